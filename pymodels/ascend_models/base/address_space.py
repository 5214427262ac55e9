"""The limits that a batch system puts on this process's memory, as ``ulimit -v`` and ``-d`` do.

Both count what is mapped, even if it is never touched.
"""

import errno
import re
import resource
from pathlib import Path

__all__ = ["MemoryLimit", "is_exhaustion", "limit_text", "room"]

_LIMITS = {"-v": (resource.RLIMIT_AS, "VmSize"), "-d": (resource.RLIMIT_DATA, "VmData")}
# How the dynamic loader, Python's threads and a C++ program say it.
_SYMPTOMS = re.compile(
    "failed to map segment|cannot map zero-fill|can't start new thread|std::bad_alloc"
    "|[Cc]annot allocate memory"
)


class MemoryLimit(BaseException):
    """A run needs more memory than it may have. The program is not at fault."""

    def __init__(self, what: str) -> None:
        limit = limit_text()
        super().__init__(f"out of memory: {what}" + (f"; {limit}" if limit else ""))


def limit_text() -> str:
    """Words for the limits that hold; empty if there is none."""
    limits = " and ".join(f"ulimit {flag} {size >> 10}" for flag, size in _limits().items())
    return limits and f"memory is limited by `{limits}`, which may be too low"


def room() -> int | None:
    """How many more bytes may be mapped, or ``None`` for any number."""
    if not (limits := _limits()):
        return None
    used = dict(re.findall(r"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_text("latin-1")))
    return min(size - 1024 * int(used[_LIMITS[flag][1]]) for flag, size in limits.items())


def is_exhaustion(error: BaseException | None) -> bool:
    """Whether there is a limit, and this error, or one that led to it, comes from reaching it."""
    if error is None or not _limits():
        return False
    is_refusal = isinstance(error, OSError) and error.errno == errno.ENOMEM
    if is_refusal or isinstance(error, MemoryError) or _SYMPTOMS.search(str(error)):
        return True
    return is_exhaustion(error.__cause__ or error.__context__)


def _limits() -> dict[str, int]:
    sizes = {flag: resource.getrlimit(kind)[0] for flag, (kind, _) in _LIMITS.items()}
    return {flag: size for flag, size in sizes.items() if size != resource.RLIM_INFINITY}
