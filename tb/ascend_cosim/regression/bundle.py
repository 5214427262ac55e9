"""A user's files, packed so that a worker needs no shared folder."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ascend_models.base.errors import UsageError
from ascend_models.cpp.compile_commands import database_file
from ascend_models.cpp.kernels import loaded_projects
from ascend_models.cpp.project import Project

from ..cpp import build_executable
from ..runs.request import Request
from ..runs.source import is_neighbour
from ..runs.target import CPP_SUFFIXES
from ..runs.trial_load import trial_load
from ..sim.compilers import digest
from ..support import cache
from .batch import Attempt

__all__ = ["Bundle", "bundle", "on_copy", "restore"]

_CPP_ENDINGS = (*CPP_SUFFIXES, ".h", ".hpp", ".hh", ".inc", "cosim.toml")


@dataclass(frozen=True)
class Bundle:
    """The content of the files that a run reads, by their absolute paths."""

    files: dict[Path, bytes]
    folders: set[Path]
    """Those that have to be there, even if nothing in them is read."""

    def unpack(self, scratch: Path) -> Path:
        """Write the files, and return the folder that stands for the file system's root.

        Compiled code is cached by its paths too, so C++ goes to a lasting folder, not ``scratch``.
        """
        if not any(file.suffix.lower() in CPP_SUFFIXES for file in self.files):
            self._write(scratch)
            return scratch
        contents = (part for each in sorted(self.files.items()) for part in each)
        return cache.entry("sources", digest([*contents, *sorted(self.folders)]), self._write)

    def _write(self, root: Path) -> None:
        # A path such as a/../b.h needs the folder that it passes through.
        for folder in {*self.folders, *(each for file in self.files for each in file.parents)}:
            _under(root, folder).mkdir(parents=True, exist_ok=True)
        for path, content in self.files.items():
            _under(root, path).write_bytes(content)


def on_copy(request: Request, root: Path) -> Request:
    """The same request, on the files that were unpacked in ``root``."""
    copy_of = partial(_under, root)
    target = replace(
        request.target,
        file=request.target.file and copy_of(request.target.file),
        more_files=tuple(map(copy_of, request.target.more_files)),
    )
    options = request.options.with_paths(copy_of)
    return replace(request, target=target, options=options, executable=None)


def _under(root: Path, path: Path) -> Path:
    return root.joinpath(*Path(os.path.normpath(path)).parts[1:])


def bundle(request: Request, progress: Callable[[str], None]) -> Bundle:
    """The target's files, and those that its options name."""
    target, options = request.target, request.options
    named = options.paths()
    files = {path for path in (target.file, *named) if path and not path.is_dir()}
    try:
        if (project := target.project(options)) and request.executable:
            files.update(request.executable.inputs)
            files.update(_databases([project]))
            named = _paths(project)
        elif target.file and target.suffix == ".py":
            python_files, projects = _python_files(request, target.file.parent)
            files.update(python_files)
            files.update(_kernel_files(request, projects, [target.file.parent, *named], progress))
            files.update(_databases(projects))
            named += tuple(path for each in projects for path in _paths(each))
        contents = {file: file.read_bytes() for file in files}
    except OSError as error:
        raise UsageError(f"cannot send {error.filename} to the cluster: {error.strerror}") from None
    return Bundle(contents, {path for path in named if path.is_dir()})


def _paths(project: Project) -> tuple[Path, ...]:
    return tuple(
        path for each in (project.options, *project.by_file.values()) for path in each.paths()
    )


def _databases(projects: list[Project]) -> Iterator[Path]:
    return map(database_file, filter(None, (each.options.compile_commands for each in projects)))


def restore(attempt: Attempt, original: Request, root: Path) -> Attempt:
    """An attempt on the copy in ``root``, told in terms of the user's own files."""

    def told(value: Any) -> Any:
        if type(value) is str:
            return value.replace(str(root), "")
        if type(value) is tuple:
            return tuple(map(told, value))
        if hasattr(value, "__dataclass_fields__"):
            return replace(value, **{name: told(each) for name, each in vars(value).items()})
        return value

    result = attempt.result and replace(told(attempt.result), replay=original.replay)
    crash, output = told(attempt.crash), told(attempt.output)
    return replace(attempt, request=original, result=result, crash=crash, output=output)


def _python_files(request: Request, folder: Path) -> tuple[list[Path], list[Project]]:
    """The ``.py`` files in ``folder`` and the packages there that the program imports; its C++."""
    loaded_projects.clear()
    with trial_load(request.early_input), request.target.load(request.options):
        packages = [name for name in list(sys.modules) if is_neighbour(name, folder)]
    in_packages = (file for name in packages for file in (folder / name).rglob("*.py"))
    return [*folder.glob("*.py"), *in_packages], list(loaded_projects)


def _kernel_files(
    request: Request, projects: list[Project], folders: list[Path], progress: Callable[[str], None]
) -> Iterator[Path]:
    """The compiler says what each project reads.

    One that is loaded inside ``main`` is not known yet, so all the C++ in ``folders`` travels too.
    """
    for project in projects:
        with trial_load(request.early_input), request.target.load(request.options) as program:
            settings = request.settings(program)
        sources = project.overridden(settings).sources(settings, has_host=False)
        yield from build_executable(sources, request.chip, progress).inputs
        yield from filter(None, [project.file])
    for top in folders if _loads_kernels(request) else ():
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            files = (Path(folder, name) for name in names if name.endswith(_CPP_ENDINGS))
            yield from filter(Path.is_file, files)


def _loads_kernels(request: Request) -> bool:
    return request.target.file is not None and b"cpp" in request.target.file.read_bytes()
