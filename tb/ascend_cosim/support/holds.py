"""Which parts of a cache are in use, by any process that shares it.

A process holds a part by a shared lock on one byte of one file. So it needs one descriptor for
any number of parts, and the system lets go of them however the process ends.
"""

import fcntl
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

__all__ = ["for_a_task", "hold", "unless_held"]

_FILE = ".in-use"

_guard = threading.RLock()
_descriptors: dict[Path, int] = {}
"""By cache. None is ever closed, since that would end all of this process's locks on its file."""
_held: dict[tuple[int, int], bool] = {}
"""By descriptor and byte, whether the hold lasts as long as the process."""
_tasks = 0


def hold(root: Path, part: Path) -> None:
    """Keep this path, which need not exist yet. It waits for a removal that is under way."""
    # Where nothing can be locked, nothing can be removed either.
    with _guard, suppress(OSError):
        descriptor, byte = place = _place(root, part)
        if place not in _held:
            fcntl.lockf(descriptor, fcntl.LOCK_SH, 1, byte)
        _held[place] = _held.get(place, False) or not _tasks


@contextmanager
def for_a_task() -> Iterator[None]:
    """For a process that serves others for days. What tasks hold is free once none is running."""
    global _tasks
    with _guard:
        _tasks += 1
    try:
        yield
    finally:
        with _guard:
            _tasks -= 1
            for descriptor, byte in (
                [] if _tasks else [p for p, lasts in _held.items() if not lasts]
            ):
                fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, byte)
                del _held[descriptor, byte]


@contextmanager
def unless_held(root: Path, part: Path) -> Iterator[bool]:
    """Gives whether the part is free. If so, nobody can begin to use it meanwhile."""
    with _guard:
        descriptor, byte = place = _place(root, part)
        is_free = place not in _held  # A process's own locks do not stop it.
        if is_free:
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):  # POSIX allows either.
                is_free = False
        try:
            yield is_free
        finally:
            if is_free:
                fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, byte)


def _place(root: Path, part: Path) -> tuple[int, int]:
    name = os.fsencode(part.relative_to(root))
    root = Path(os.path.realpath(root))
    # Somebody may have deleted the whole cache since.
    if root not in _descriptors or not os.fstat(_descriptors[root]).st_nlink:
        root.mkdir(parents=True, exist_ok=True)
        is_writable = os.access(root / _FILE if (root / _FILE).exists() else root, os.W_OK)
        flags = os.O_RDWR | os.O_CREAT if is_writable else os.O_RDONLY
        _descriptors[root] = os.open(root / _FILE, flags, 0o666)
    return _descriptors[root], int.from_bytes(hashlib.sha256(name).digest()[:7], "little")


def _start_afresh() -> None:
    """A fork inherits no lock."""
    global _guard, _tasks
    _guard, _tasks = threading.RLock(), 0
    _held.clear()


os.register_at_fork(after_in_child=_start_afresh)
