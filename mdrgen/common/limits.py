"""The stated limits on input. Past one of them, input is refused before work begins."""

NETWORK_FILE_BYTES = 64 * 2**20
"""The size of a network file."""

SOURCE_FILE_BYTES = 8 * 2**20
"""The size of schemata, a deployment file, or a list of individuals or pairs."""

NETWORK_SIGNS = 4_000_000
"""Line ends, semicolons, opening brackets, quotes and comment signs in a text network file."""

LIST_LINES = 500_000
"""Lines in a list of individuals or pairs."""

NESTING = 100
"""Levels of brackets, blocks or XML elements."""

STATES = 4096
"""States of one variable."""

TABLE_ENTRIES = 2**24
"""Numbers in one variable's probability table."""

MODEL_ENTRIES = 2**26
"""Numbers in all of a model's distinct probability tables together."""

GROUND_VARIABLES = 500_000
"""Variables in the part of a model that one command needs."""

ROW_TOLERANCE = 0.01
"""How far a row's sum may be from 1. A row this near was rounded, and is normalised."""

JOINT_STATES = 1024
"""Outputs of one agent under `joint`. The search weighs each for every combination of readings."""

ALARM_BITS = 32
"""Events in one agent's alarm."""

PARENTS = 32
"""Parents of one variable in a network file. Only parents with a single state can reach this."""

LOG_FILE_BYTES = 2**30
"""The size of one CSV log: about ten million rows of 16 columns."""

LOG_COLUMNS = 4096
"""Columns in one CSV log."""

LOG_STATES = 64
"""Different values of a label or a text column, where `fit` makes the model."""

XML_ELEMENTS = 1_000_000
"""XML elements in one network file."""

GROUND_ARCS = 4_000_000
"""Arcs in the part of a model that one command needs."""

ARGUMENTS = 8
"""Arguments of one variable in a schema."""

INDIVIDUALS = 100_000
"""Individuals of one type."""

NODES = 65_534
"""Agents in one deployment: the short addresses that IEEE 802.15.4 leaves free."""

PACKET_BYTES = 102
"""The size of a push or a reply: an IEEE 802.15.4 frame of 127 bytes, less 25 of MAC overhead."""

RADIO_WORDS = 65_535
"""16-bit words that describe all of a deployment's distinct sensor lists and replies."""

CROWD_VARIABLES = 2_000_000
"""Variables in all the problems of agents that may ask everyone and all depend on each other."""

ROUNDS = 10**9
"""Rounds in one simulation."""

CARRIED_STATES = 256
"""Joint states of the variables that depend on each other from round to round."""

LONGEST_SLEEP = 65_535
"""Rounds in one sleep."""

LONGEST_SLEEP_SECONDS = (2**32 - 1) / 1000
"""No sleep that mdrgen chooses is longer, since firmware counts its milliseconds in 32 bits."""

LOG_CELLS = 2**28
"""Rows times columns of one log, also after its readings are joined by time."""

REPLAY_ROUNDS = 2**24
"""Rounds in a replay, where a log's rows are further apart than the deployment's period."""

FALLBACK_UNDER_A_RISK = 2**10
"""Combinations of readings up to which a table with no risk takes over after a silence."""
