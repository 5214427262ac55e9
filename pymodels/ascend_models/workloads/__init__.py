"""The built-in workloads, written as a user would write them.

Each public module here is one, and has a ``@program`` called ``main``. Shared code goes in modules
whose names start with an underscore.
"""

import importlib
import pkgutil

from ..base.errors import UsageError
from ..settings.programs import Program

__all__ = ["find", "load", "names"]

_ALIASES = {"mixsyncall": "syncall"}


def names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))


def find(name: str) -> str:
    """The proper spelling of a workload's name, ignoring case, ``-`` and ``_``."""
    wanted = _ALIASES.get(_plain(name), _plain(name))
    for known in names():
        if _plain(known) == wanted:
            return known
    raise UsageError(
        f"unknown workload {name!r}; choose from {', '.join(names())}, "
        "or give a .py program, C++ files, a cosim.toml or a .json ccu-case"
    )


def load(name: str) -> Program:
    program: Program = importlib.import_module(f".{find(name).replace('-', '_')}", __name__).main
    return program


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
