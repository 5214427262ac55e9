"""Which line of the user's source an action comes from.

Every module of this package, the workloads aside, is library code and is passed over.
"""

import os
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from .findings import Kind

__all__ = ["Origin", "Waivers", "is_library", "origin_of"]

Waivers = tuple[tuple[Kind, str], ...]

_LIBRARY = f"{Path(__file__).parents[1]}{os.sep}"
_WORKLOADS = f"{_LIBRARY}workloads{os.sep}"


class Origin(NamedTuple):
    file: str | None = None
    line: int | None = None
    call: str = ""
    """The library function that the line called, or an opcode. Empty for ``p[i]``."""
    pc: int | None = None
    waivers: Waivers = ()

    @property
    def place(self) -> str:
        """Such as ``kernel.py:12``."""
        if self.file is None:
            return "an unknown line" if self.pc is None else f"pc {self.pc}"
        line = f"{Path(self.file).name}:{self.line}"
        return line if self.pc is None else f"{line} (pc {self.pc})"

    def named(self, otherwise: str) -> str:
        """Such as ``barrier_all at kernel.py:12``."""
        return f"{self.call or otherwise} at {self.place}"


class _LibraryFiles(dict[str, bool]):
    def __missing__(self, file: str) -> bool:
        ours = file.startswith(_LIBRARY) and not file.startswith(_WORKLOADS)
        self[file] = ours or file.endswith("contextlib.py")
        return self[file]


_library_files = _LibraryFiles()
is_library = _library_files.__getitem__


def origin_of(frame: FrameType | None, waivers: Waivers, fallback: Origin) -> Origin:
    """The innermost line of the user's on this stack. A library's own kernel has none."""
    call = ""
    while frame is not None:
        code = frame.f_code
        if not _library_files[code.co_filename]:
            name = "" if call[:1] == "_" else call
            return tuple.__new__(Origin, (code.co_filename, frame.f_lineno, name, None, waivers))
        call = code.co_name
        frame = frame.f_back
    return fallback._replace(waivers=waivers) if waivers else fallback
