"""These names have moved to `mdrgen.program`."""

from mdrgen.program.rules import Rule as Rule
