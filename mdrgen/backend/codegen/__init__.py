"""From a build to the text of its C files and its manifest."""

from mdrgen.backend.codegen.files import render

__all__ = ["render"]
