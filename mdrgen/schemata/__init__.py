"""The .kb language: Horsch and Poole's schemata, and their grounding.

Text becomes statements (`syntax`, `parser`), then a `KnowledgeBase` (`read`), and with individuals
a `GroundModel` (`grounding`). `write` goes back to text.
"""

from mdrgen.schemata.grounding import GroundModel, ground
from mdrgen.schemata.knowledge import KnowledgeBase
from mdrgen.schemata.read import parse_schemata, read_schemata

__all__ = ["GroundModel", "KnowledgeBase", "ground", "parse_schemata", "read_schemata"]
