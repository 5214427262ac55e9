"""What is run: a workload, a ``.py`` program, C++, a ``ccu-case``, or a program in this process."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascend_models import workloads
from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options
from ascend_models.settings.programs import Program

from .source import load_source

if TYPE_CHECKING:
    from ascend_models.cpp.project import Project

__all__ = ["CPP_SUFFIXES", "Target", "TargetLike", "find_target", "grouped", "likely_name"]

_Name = str | os.PathLike[str]
TargetLike = _Name | Sequence[_Name] | Program

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".cce", ".asc")
_PROJECT_FILE = "cosim.toml"


@dataclass(frozen=True)
class Target:
    """What to run. With no ``file`` and no ``program``, ``name`` is a workload's."""

    name: str
    file: Path | None = None
    function: str | None = None
    program: Program | None = None
    """Set if the caller gave the program itself."""
    more_files: tuple[Path, ...] = ()
    """The rest of a C++ program's."""

    @property
    def arguments(self) -> tuple[str, ...]:
        """How the command line names it."""
        if self.file is None:
            return (self.name,)
        first = f"{self.file}:{self.function}" if self.function else str(self.file)
        return (first, *map(str, self.more_files))

    @property
    def suffix(self) -> str:
        return self.file.suffix.lower() if self.file else ""

    def project(self, options: Options) -> "Project | None":
        """The C++ that it is, if it is C++."""
        if self.file is None or self.suffix not in (".toml", *CPP_SUFFIXES):
            return None
        from ascend_models.cpp.project import Project
        from ascend_models.cpp.project_file import read_project

        if self.suffix == ".toml":
            return read_project(self.file).overridden(options)
        return Project(files=(self.file, *self.more_files)).overridden(options)

    @contextmanager
    def load(self, options: Options) -> Iterator[Program]:
        if self.program is not None:
            yield self.program
        elif self.file is None:
            yield workloads.load(self.name)
        elif project := self.project(options):
            from ascend_models.cpp.program import cpp_program

            yield cpp_program(project, self.name)
        elif self.suffix == ".json":
            from ascend_models.ccu.cases import load_case

            yield load_case(self.file)
        else:
            with load_source(self.file, self.function) as program:
                yield program


def grouped(names: Sequence[str]) -> list[list[str]]:
    """A command's targets. All its C++ files are one, and each other name is one of its own."""
    cpp = [name for name in names if _is_cpp(name)]
    return [
        cpp if name in cpp else [name] for name in names if name not in cpp[1:] or name == cpp[0]
    ]


def find_target(given: TargetLike) -> Target:
    """Raises ``UsageError`` if there is no such workload or file."""
    if isinstance(given, Program):
        module = sys.modules.get(getattr(given.main, "__module__", ""))
        home = getattr(module, "__file__", None)
        return Target(given.name, Path(home) if home else None, given.name, given)
    names: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not (names and all(isinstance(name, str | os.PathLike) for name in names)):
        raise UsageError(f"the target must be a name, a path or a @program, not {given!r}")
    text, *others = map(os.fspath, names)
    for name in (text, *others) if others else ():
        if not _is_cpp(name):
            raise UsageError(f"several files run together only if all are C++, and {name!r} is not")
    function = None
    if match := re.fullmatch(r"(.+\.py):(\w+)", text):
        text, function = match[1], match[2]
    if Path(text).suffix.lower() not in (".py", ".json", ".toml", *CPP_SUFFIXES):
        return _workload_or_folder(text)
    file = _existing(text)
    name = f"{file.stem}.{function}" if function else file.stem
    if file.name == _PROJECT_FILE:
        name = file.resolve().parent.name or name
    return Target(name, file, function, more_files=tuple(map(_existing, others)))


def likely_name(given: Sequence[str]) -> str:
    """The name of a command's first target, even if that is refused or its file has gone."""
    try:
        return find_target(given[0]).name
    except UsageError:
        text, _, function = given[0].partition(".py:")
        return f"{Path(text).name}.{function}" if function else Path(text).stem.strip(".")


def _is_cpp(name: str) -> bool:
    return Path(name).suffix.lower() in CPP_SUFFIXES


def _workload_or_folder(text: str) -> Target:
    # These two functions, unlike Path's methods, do not raise for a name that is too long.
    is_folder, is_file = os.path.isdir(_expanded(text)), os.path.isfile  # noqa: PTH112
    is_project = is_folder and is_file(_expanded(text) / _PROJECT_FILE)
    if os.sep not in text and text not in (".", ".."):
        try:
            return Target(workloads.find(text))
        except UsageError:
            if not is_project:
                raise
    if is_project:
        return find_target(_expanded(text) / _PROJECT_FILE)
    if is_folder:
        raise UsageError(f"cannot run the folder {text!r}: it has no {_PROJECT_FILE}")
    raise UsageError(
        f"cannot run {text!r}: a file must be a .py program, C++ ({', '.join(CPP_SUFFIXES)}), "
        f"a {_PROJECT_FILE} or a .json ccu-case"
    )


def _expanded(text: str) -> Path:
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def _existing(text: str) -> Path:
    if not os.path.isfile(_expanded(text)):  # noqa: PTH113 - As above.
        raise UsageError(f"there is no file {text!r}")
    return _expanded(text).absolute()
