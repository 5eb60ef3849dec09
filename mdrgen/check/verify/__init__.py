"""Compares the generated C with its design and any model, on the host and in simulators."""

from typing import TYPE_CHECKING

from lazy_loader import attach

if TYPE_CHECKING:
    from mdrgen.check.verify.run import Verification, verify_output

__all__ = ["Verification", "verify_output"]
__getattr__, *_ = attach(__name__, submod_attrs={"run": __all__})
