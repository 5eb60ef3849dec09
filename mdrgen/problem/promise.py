"""These names have moved to `mdrgen.program`."""

from mdrgen.program.promise import PROMISES as PROMISES
from mdrgen.program.promise import TIE as TIE
from mdrgen.program.promise import Alarm as Alarm
from mdrgen.program.promise import Bound as Bound
from mdrgen.program.promise import ErrorLimits as ErrorLimits
from mdrgen.program.promise import MostLikely as MostLikely
from mdrgen.program.promise import OneState as OneState
from mdrgen.program.promise import Promise as Promise
from mdrgen.program.promise import StateLimits as StateLimits
from mdrgen.program.promise import describe_chances as describe_chances
