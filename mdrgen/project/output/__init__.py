"""The output folder: a build stored in it, and its files replaced safely."""

from typing import TYPE_CHECKING

from lazy_loader import attach

from mdrgen.project.output.atomic import refuse_inputs, replace_file

if TYPE_CHECKING:
    from mdrgen.project.output.folder import check_output, write_output
    from mdrgen.project.output.record import read_output

__all__ = ["check_output", "read_output", "refuse_inputs", "replace_file", "write_output"]

__getattr__, *_ = attach(
    __name__, submod_attrs={"folder": ["check_output", "write_output"], "record": ["read_output"]}
)
