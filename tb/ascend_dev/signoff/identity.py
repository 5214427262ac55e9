"""The hash by which a recorded figure names the RTL that it describes."""

import ast
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

import ascend_hdl

__all__ = ["rtl_hash"]

_PACKAGE = Path(ascend_hdl.__file__).parent


def rtl_hash(is_own: Callable[[str], bool], package: Path = _PACKAGE) -> str:
    """Of a unit's own source files and all that they import, so any edit of those changes it."""
    pending = [path for path in package.rglob("*.py") if is_own(str(path.relative_to(package)))]
    files: set[Path] = set()
    while pending:
        if (path := pending.pop()) not in files:
            files.add(path)
            pending += _used_by(path)
    state = hashlib.sha256()
    for path in sorted(files):
        state.update(f"{path.relative_to(package)}\0".encode() + path.read_bytes())
    return state.hexdigest()[:10]


def _used_by(path: Path) -> Iterator[Path]:
    """The RTL imports itself only by relative names. ``x.py`` instances any ``x.v`` beside it."""
    if path.suffix != ".py":
        return
    candidates = [path.with_suffix(".v")]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            modules = [base] if node.module else [base / alias.name for alias in node.names]
            for module in modules:
                candidates += [module.with_suffix(".py"), module / "__init__.py"]
    yield from filter(Path.is_file, candidates)
