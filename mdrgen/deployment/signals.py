"""These names have moved to `mdrgen.program`."""

from mdrgen.program.signals import HIGHEST as HIGHEST
from mdrgen.program.signals import MOST_ROUNDS as MOST_ROUNDS
from mdrgen.program.signals import MOST_THRESHOLD as MOST_THRESHOLD
from mdrgen.program.signals import NO_VALUE as NO_VALUE
from mdrgen.program.signals import STEPS as STEPS
from mdrgen.program.signals import Signal as Signal
from mdrgen.program.signals import moved_average as moved_average

SignalKind = str
