"""What is run: a workload, a ``.py`` program, a ``ccu-case`` file, or a program in this process."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ascend_models import workloads
from ascend_models.base.errors import UsageError
from ascend_models.settings.programs import Program

from .source import load_source

__all__ = ["Target", "TargetLike", "find_target"]

TargetLike = str | os.PathLike[str] | Program


@dataclass(frozen=True)
class Target:
    """What to run. With no ``file`` and no ``program``, ``name`` is a workload's."""

    name: str
    file: Path | None = None
    function: str | None = None
    program: Program | None = None
    """Set if the caller gave the program itself."""

    @property
    def argument(self) -> str:
        """How the command line names it."""
        if self.file is None:
            return self.name
        return f"{self.file}:{self.function}" if self.function else str(self.file)

    @contextmanager
    def load(self) -> Iterator[Program]:
        if self.program is not None:
            yield self.program
        elif self.file is None:
            yield workloads.load(self.name)
        elif self.file.suffix.lower() == ".json":
            from ascend_models.ccu.cases import load_case

            yield load_case(self.file)
        else:
            with load_source(self.file, self.function) as program:
                yield program


def find_target(given: TargetLike) -> Target:
    """Raises ``UsageError`` if there is no such workload or file."""
    if isinstance(given, Program):
        module = sys.modules.get(getattr(given.main, "__module__", ""))
        home = getattr(module, "__file__", None)
        return Target(given.name, Path(home) if home else None, given.name, given)
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"the target must be a name, a path or a @program, not {given!r}")
    text, function = os.fspath(given), None
    if match := re.fullmatch(r"(.+\.py):(\w+)", text):
        text, function = match[1], match[2]
    file = Path(text).expanduser() if text.startswith("~/") else Path(text)
    is_known_kind = file.suffix.lower() in (".py", ".json")
    if not is_known_kind and os.sep not in text:
        return Target(workloads.find(text))
    if not is_known_kind:
        raise UsageError(f"cannot run {text!r}: a file must be a .py program or a .json ccu-case")
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
        raise UsageError(f"there is no file {text!r}")
    name = f"{file.stem}.{function}" if function else file.stem
    return Target(name, file.absolute(), function)
