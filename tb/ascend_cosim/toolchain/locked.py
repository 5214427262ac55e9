"""Installs the conda-forge packages of a lock file into the cache, without root."""

import hashlib
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from ..support import cache
from ..support.errors import ToolchainError
from .spaces import mend
from .tools import REQUIREMENTS, SIMULATORS, Tool, Toolchain, find_c_compiler

__all__ = ["LOCKS", "environment", "find", "install", "is_available"]

LOCKS = Path(__file__).parent / "locks"


def is_available() -> bool:
    """Whether the locked packages run on this machine."""
    return (sys.platform, platform.machine()) == ("linux", "x86_64")


def find(tool: Tool) -> Toolchain | None:
    """The locked tool, if it is installed already."""
    prefix = cache.find("tools", _key(REQUIREMENTS[tool].lock))
    return _toolchain(tool, prefix) if prefix else None


def install(tool: Tool, progress: Callable[[str], None]) -> Toolchain:
    wanted = REQUIREMENTS[tool]
    return _toolchain(tool, environment(wanted.lock, wanted.title, progress))


def environment(lock: str, title: str, progress: Callable[[str], None]) -> Path:
    """The prefix that holds the packages of ``locks/<lock>.lock``. ``title`` is for messages."""
    return cache.entry(
        "tools",
        _key(lock),
        lambda prefix: _fill(prefix, lock, title, progress),
        waiting=lambda: progress(f"Waiting for another run to install {title}"),
    )


def _key(lock: str) -> str:
    digest = hashlib.sha256((LOCKS / f"{lock}.lock").read_bytes()).hexdigest()
    return f"{lock}-{platform.machine()}-{digest[:12]}"


def _toolchain(tool: Tool, prefix: Path) -> Toolchain:
    wanted = REQUIREMENTS[tool]
    program = prefix / "bin" / wanted.program
    records = sorted((prefix / "conda-meta").glob(f"{wanted.package}-[0-9]*.json"))
    if not (records and program.exists()):
        raise ToolchainError(f"{program} has gone missing; delete {prefix} to install it again")
    return Toolchain(
        version=records[0].name.rsplit("-", 2)[1].replace("_", "."),
        program=program,
        c_compiler=(find_c_compiler(prefix) or "") if tool in SIMULATORS else "",
        prefix=prefix,
    )


def _fill(prefix: Path, lock: str, title: str, progress: Callable[[str], None]) -> None:
    import asyncio

    import rattler

    if not is_available():
        raise ToolchainError(
            f"{title} is installed for you only on x86-64 Linux, not on {platform.machine()} "
            f"{sys.platform}; install it yourself and put it on PATH"
        )
    locked = rattler.LockFile.from_path(LOCKS / f"{lock}.lock").default_environment()
    assert locked is not None
    records = locked.conda_repodata_records_for_platform(locked.platforms()[0]) or []
    megabytes = sum(record.size or 0 for record in records) // 10**6
    progress(f"Installing {title} from conda-forge ({len(records)} packages, {megabytes} MB)")
    # Inside the entry, so that a download that was killed is thrown away with it.
    downloads = prefix / ".downloads"
    try:
        asyncio.run(
            rattler.install(
                records,
                target_prefix=prefix,
                cache_dir=downloads,
                show_progress=False,
                execute_link_scripts=True,
            )
        )
    except Exception as error:  # rattler's exceptions share no base class.
        cause = " ".join(str(error).split())
        raise ToolchainError(
            f"could not install {title} from conda-forge ({cause}); check the network and try "
            "again, or put it on PATH yourself"
        ) from error
    shutil.rmtree(downloads)
    mend(prefix)
