"""These names have moved to `mdrgen.program`."""

from mdrgen.program.interpreter import Decisions as Decisions
from mdrgen.program.interpreter import Status as Status
from mdrgen.program.interpreter import TableDecisions as TableDecisions
from mdrgen.program.interpreter import TableRunner as TableRunner
