"""These names have moved to `mdrgen.program`."""

from mdrgen.program.diagram import IMPOSSIBLE as IMPOSSIBLE
from mdrgen.program.diagram import Answer as Answer
from mdrgen.program.diagram import Diagram as Diagram
from mdrgen.program.diagram import DiagramBuilder as DiagramBuilder
from mdrgen.program.diagram import Node as Node
from mdrgen.program.diagram import Ref as Ref
from mdrgen.program.diagram import answer_index as answer_index
from mdrgen.program.diagram import answer_ref as answer_ref
