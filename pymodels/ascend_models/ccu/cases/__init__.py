"""``ccu-case`` files: run them, list them, and record them. docs/ccu-case.md is the format."""

from .files import disassemble_file, load_case
from .recorder import Recorder

__all__ = ["Recorder", "disassemble_file", "load_case"]
