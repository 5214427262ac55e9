"""What the testbench needs of this machine: an output folder, whole files, and its cores."""

import os
from pathlib import Path

from ascend_models.base.errors import UsageError

__all__ = ["make_folder", "usable_cores", "write_whole"]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_folder(folder: Path) -> Path:
    """Make the output folder, and return its absolute path. Raises ``UsageError``."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the output folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write to the output folder {folder}; choose another with --out")
    return folder.absolute()


def write_whole(path: Path, text: str) -> None:
    """Replace a file at once: a reader sees the old one or the new one, and never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
