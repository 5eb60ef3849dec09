"""These names have moved to `mdrgen.program`."""

from mdrgen.program.walk import Walked as Walked
from mdrgen.program.walk import Walker as Walker
from mdrgen.program.walk import answer_paths as answer_paths
from mdrgen.program.walk import walk as walk
