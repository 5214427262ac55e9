"""What the testbench needs of this machine: whole files, and its cores."""

import os
from functools import lru_cache
from pathlib import Path

from ascend_models.base.errors import UsageError

__all__ = ["source_line", "usable_cores", "write_whole"]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


def source_line(file: str | None, line: int | None) -> str:
    """That line of the user's source, stripped; empty if there is none."""
    try:
        lines = _lines_of(file, Path(file).stat().st_mtime_ns) if file else []
    except (OSError, ValueError):
        return ""
    return lines[line - 1].strip() if line and line <= len(lines) else ""


@lru_cache(maxsize=64)
def _lines_of(file: str, _modified: int) -> list[str]:
    return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
