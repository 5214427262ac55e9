"""``ascend-cosim cache``: what the cache holds, and clearing it."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from ascend_models.base.errors import UsageError

from .status import Status

__all__ = ["cache"]

_RTL = ("system", "verilated", "verilator-runtime", "verilog", "pins", "committed")
_TITLES = {
    **dict.fromkeys(_RTL, "RTL builds"),
    **dict.fromkeys(("cpp", "empty-headers", "sources"), "C++"),
    "checker": "Checker",
    "bench": "Block benches",
    "tools": "Tools",
}


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Remove every build that no run is using.")
    ] = False,
    tools: Annotated[
        bool, Option("--tools", help="With --clear, remove the installed tools too.")
    ] = False,
) -> Status:
    """Show the size of the build cache, or clear it."""
    from ..support import eviction
    from ..support.cache import cache_dir
    from .screen import Screen

    if tools and not clear:
        raise UsageError("--tools goes with --clear")
    root, limit = cache_dir(), eviction.limit()
    parts, lines = eviction.parts_of(root), [f"Cache: {root}"]
    if clear:
        python, freed = Path(sys.base_prefix).resolve(), []
        chosen = [part for part in parts if tools or part.kind != eviction.TOOLS]
        for part in chosen:
            size = part.size
            if not python.is_relative_to(part.path.resolve()) and eviction.remove(part):
                freed.append(size)
        kept = f", and kept {len(chosen) - len(freed):,} in use" * (len(freed) < len(chosen))
        lines.append(f"Removed {len(freed):,} of its parts ({_size(sum(freed))}){kept}")
        parts = eviction.parts_of(root)
    sizes: Counter[str] = Counter()
    for part in parts:
        sizes[_TITLES.get(part.kind, "Other")] += part.size
    for title in (*dict.fromkeys(_TITLES.values()), "Other"):
        if title in sizes:
            lines.append(f"  {title:<14}{_size(sizes[title]):>10}")
    counted = sum(part.size for part in parts if part.kind != eviction.TOOLS)
    most = "no limit" if limit is None else f"a limit of {_size(limit)}"
    lines.append(
        f"All but the tools take {_size(counted)}, with {most} ({eviction.LIMIT_VARIABLE})"
    )
    Screen().show(*lines)
    return Status.PASSED


def _size(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
