"""What a cache holds, and the removal of what no run is using."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .holds import unless_held

__all__ = ["LIMIT_VARIABLE", "TOOLS", "WHOLE", "Part", "limit", "parts_of", "remove", "trim"]

TOOLS = "tools"
WHOLE = ".whole"
"""The file that says that an entry has been made in full. Its time is that of the last use."""
LIMIT_VARIABLE = "ASCEND_COSIM_CACHE_LIMIT"

_DEFAULT_LIMIT = "10G"
_SPARED_SECONDS = 3600
_SECONDS_BETWEEN_TRIMS = 600
_LAST_TRIM = ".trimmed"
# The user may have named a folder that has files of theirs, so a part is known by its name.
_ENTRY = re.compile(rf"[^/]+/[0-9a-f]{{16,}}|{TOOLS}/[\w-]+-[0-9a-f]{{12}}")
_LOOSE = re.compile(r"logs/(scratch-\w{16}|bench-\w{20}\.log)|durations/\w{20}\.json")


@dataclass(frozen=True)
class Part:
    """An entry, whole or not; or else a log or a note."""

    root: Path
    path: Path
    is_entry: bool

    @property
    def kind(self) -> str:
        return self.path.parent.name

    @property
    def lock(self) -> Path:
        return self.path.with_name(f"{self.path.name}.lock")

    @property
    def last_used(self) -> float:
        for path in (self.path / WHOLE, self.path):
            with suppress(OSError):
                return path.lstat().st_mtime
        return 0

    @cached_property
    def size(self) -> int:
        """The bytes that it takes on the disk. Hard links count once, and symbolic ones as such."""
        paths = [str(self.path)]
        for folder, folders, files in os.walk(self.path):
            paths += (os.path.join(folder, name) for name in (*folders, *files))  # noqa: PTH118
        blocks = {}
        for path in paths:
            with suppress(OSError):  # A build may be under way.
                status = os.lstat(path)
                blocks[status.st_ino] = status.st_blocks
        return 512 * sum(blocks.values())


def limit() -> int | None:
    """The bytes that all but the tools may take, or ``None`` for any number."""
    # Only here: `make` may install the tools with Python 3.10, which cannot import these.
    from ascend_models.base.errors import UsageError
    from ascend_models.settings.parameters import parse_size

    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT
    if text.lower() == "none":
        return None
    with suppress(ValueError):
        if (size := parse_size(text)) >= 0:
            return size
    raise UsageError(f"{LIMIT_VARIABLE} must be a size such as 500M or 20G, or none, not {text!r}")


def parts_of(root: Path) -> list[Part]:
    """The least recently used first. What a link leads to is no part of this cache."""
    parts = []
    for path in (path for kind in _within(root) for path in _within(kind)):
        name = f"{path.parent.name}/{path.name}"
        if _LOOSE.fullmatch(name):
            parts.append(Part(root, path, is_entry=False))
        elif _ENTRY.fullmatch(name):
            entry = Part(root, path, is_entry=True)
            if any(map(os.path.exists, (path / WHOLE, entry.lock))):
                parts.append(entry)
    return sorted(parts, key=lambda part: part.last_used)


def remove(part: Part, unused_since: float = float("inf")) -> bool:
    """Returns whether it has gone. It stays if it is in use, or has been after that time."""
    from filelock import FileLock, Timeout

    with unless_held(part.root, part.path) as is_free, ExitStack() as stack:
        if not is_free or part.last_used > unused_since:
            return False
        if part.is_entry:
            try:  # An older version, which holds nothing, may be making it.
                stack.enter_context(FileLock(part.lock, timeout=0))
            except Timeout:
                return False
            (part.path / WHOLE).unlink(missing_ok=True)  # First, in case we are killed.
        with suppress(FileNotFoundError):
            (shutil.rmtree if part.path.is_dir() else os.unlink)(part.path)
        part.lock.unlink(missing_ok=True)
    return True


def trim(root: Path, most_bytes: int) -> None:
    """Come down to that size, as far as parts that nobody has used for an hour allow.

    Measuring takes time, so it does nothing if it has run in the last few minutes.
    """
    now, stamp = time.time(), root / _LAST_TRIM
    with suppress(FileNotFoundError):
        if 0 <= now - stamp.stat().st_mtime < _SECONDS_BETWEEN_TRIMS:
            return
    stamp.touch()
    parts = [part for part in parts_of(root) if part.kind != TOOLS]
    excess = sum(part.size for part in parts) - most_bytes
    for part in parts:
        if excess <= 0:
            break
        with suppress(OSError):  # It may be another user's.
            excess -= part.size * remove(part, now - _SPARED_SECONDS)


def _within(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from [path for path in folder.iterdir() if not path.is_symlink()]
