"""The per-user cache of tools and builds, safe under concurrent and killed runs.

Whatever it hands out is held, so that no process removes it while this one lives.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ascend_models.base.address_space import room

from . import eviction
from .errors import ToolchainError
from .eviction import TOOLS, WHOLE
from .holds import hold

__all__ = ["cache_dir", "entry", "find", "housing_other_tools", "scratch"]

_environment_lock = threading.RLock()


def cache_dir() -> Path:
    """``$ASCEND_COSIM_CACHE``, or else the platform's cache folder for this user."""
    if chosen := os.environ.get("ASCEND_COSIM_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("ascend-cosim")


def find(kind: str, key: str) -> Path | None:
    """The folder of an entry, if it has been made in full."""
    root = cache_dir()
    hold(root, folder := root / kind / key)
    if not (folder / WHOLE).exists():
        return None
    with suppress(OSError):  # A cache that cannot be written still serves.
        os.utime(folder / WHOLE)
    return folder


def entry(
    kind: str,
    key: str,
    make: Callable[[Path], None],
    *,
    waiting: Callable[[], None] | None = None,
) -> Path:
    """Return the folder of an entry, first calling ``make(folder)`` to fill it if need be.

    ``make`` gets an empty folder at its final path, since tools record where they were built. It
    runs under a lock, and the entry counts only once it has returned. ``waiting`` is called if
    another process holds the lock. A new entry may push old ones out.
    """
    if folder := find(kind, key):
        return folder
    from filelock import FileLock, Timeout

    limit = None if kind == TOOLS else eviction.limit()
    folder = cache_dir() / kind / key
    lock = FileLock(folder.with_name(f"{key}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if waiting:
                waiting()
            lock.acquire()
    except OSError as error:
        raise _unwritable(error) from error
    try:
        if not find(kind, key):
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            make(folder)
            (folder / WHOLE).touch()
    finally:
        lock.release()
    if limit is not None:
        with suppress(OSError):
            eviction.trim(cache_dir(), limit)
    return folder


def scratch(kind: str) -> Path:
    """A new empty folder, which the caller deletes."""
    root = cache_dir()
    hold(root, folder := root / kind / f"scratch-{os.urandom(8).hex()}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(0o700)
        return folder
    except OSError as error:
        raise _unwritable(error) from error


@contextmanager
def housing_other_tools() -> Iterator[None]:
    """Programs started meanwhile keep their own caches inside ours, and not under ``~/.cache``.

    Under a limit on memory, Yosys also reserves no more than it needs.
    """
    ours = cache_dir()
    changes = {"ASCEND_COSIM_CACHE": str(ours), "XDG_CACHE_HOME": str(ours / "other-tools")}
    if room() is not None:
        folders = str(Path(__file__).with_name("small_wasm")), os.environ.get("PYTHONPATH")
        changes["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    with _environment_lock:
        saved = {name: os.environ.get(name) for name in changes}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name, value in reversed(saved.items()):
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value


def _unwritable(error: OSError) -> ToolchainError:
    return ToolchainError(
        f"cannot write to the cache folder {cache_dir()} ({error.strerror}); "
        "set ASCEND_COSIM_CACHE to another folder"
    )
