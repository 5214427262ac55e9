"""Finds the user's frames on a Python stack.

Every module of this package, the workloads aside, is library code and is passed over.
"""

import os
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from pathlib import Path
from types import FrameType

from ...base.compiled import MODULES
from ...base.findings import Frame
from ...base.origin import Origin, is_users_own

__all__ = ["Owner", "origin_at", "owners", "users_frames"]

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_COMPILED = {f"ascend_models/{name.replace('.', '/')}.py" for name in MODULES}
"""How a traceback names the compiled modules."""


class Owner(IntEnum):
    """Whose code a file holds. Only the user's is false."""

    USER = 0
    MODELS = auto()
    DEVICE_LIBRARY = auto()
    """SHMEM and PTO, which make accesses of their own on the user's behalf."""


class _Owners(dict[str, Owner]):
    def __missing__(self, file: str) -> Owner:
        if not file.startswith(_PACKAGE):
            is_ours = file in _COMPILED or file.endswith("contextlib.py")
            owner = Owner.MODELS if is_ours else Owner.USER
        else:
            folder = file.removeprefix(_PACKAGE).partition(os.sep)[0]
            owner = _FOLDERS.get(folder, Owner.MODELS)
        self[file] = owner
        return owner


_FOLDERS = {"workloads": Owner.USER, "shmem": Owner.DEVICE_LIBRARY, "pto": Owner.DEVICE_LIBRARY}
owners = _Owners()
"""By the name of a file."""


def users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """Those from ``frame`` outwards."""
    while frame is not None:
        if not owners[frame.f_code.co_filename]:
            yield frame
        frame = frame.f_back


def origin_at(
    lines: Iterable[tuple[FrameType, int]], call: str = "", in_library: bool = False
) -> Origin | None:
    """The origin whose stack has these frames, innermost first, each at that line."""
    stack = tuple(Frame(at.f_code.co_filename, line, at.f_code.co_name) for at, line in lines)
    if not stack:
        return None
    in_library = in_library and not is_users_own(call)
    return Origin(stack[0].file, stack[0].line, call, in_library=in_library, stack=stack)
