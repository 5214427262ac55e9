"""Loads a user's ``.py`` program, as Python would run a script."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import machinery
from pathlib import Path
from types import ModuleType

from ascend_models.base.errors import UsageError
from ascend_models.settings.programs import Program

__all__ = ["is_neighbour", "load_source"]

_MODULE = "__program__"


class _TracelessLoader(machinery.SourceFileLoader):
    """Leaves no ``__pycache__`` in the user's folder."""

    def set_data(self, path: str, data: object, *, _mode: int = 0o666) -> None:
        pass


@contextmanager
def load_source(path: Path, function: str | None) -> Iterator[Program]:
    """The file's program. Until the block ends it can import its neighbours.

    They are forgotten afterwards, as is all from the folders that it adds to ``sys.path``, so that
    the next load in this process starts afresh.
    """
    folder, known, searched = str(path.parent), set(sys.modules), set(sys.path)
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.path.insert(0, folder)
    sys.path_importer_cache[folder] = machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_TracelessLoader, machinery.SOURCE_SUFFIXES),
    )
    try:
        _execute(path, module)
        yield _choose(path, module, function)
    finally:
        added = set(sys.modules) - known
        homes = {path.parent, *(Path(each).absolute() for each in {*sys.path} - searched)}
        for name in [name for name in added if any(is_neighbour(name, each) for each in homes)]:
            del sys.modules[name]
        sys.modules.pop(_MODULE, None)
        sys.path_importer_cache.pop(folder, None)
        if folder in sys.path:
            sys.path.remove(folder)


def is_neighbour(name: str, folder: Path) -> bool:
    """Whether this loaded module came from ``folder``, and not from an environment inside it."""
    top = name.partition(".")[0]
    module = sys.modules.get(top)
    homes = {getattr(module, "__file__", None), *getattr(module, "__path__", ())}
    return bool(homes & {str(folder / f"{top}.py"), str(folder / top)})


def _execute(path: Path, module: ModuleType) -> None:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        where = f"{error.filename or path}:{error.lineno or 1}"
        raise UsageError(f"{where}: {type(error).__name__}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{path}:{lines[-1]}" if lines else str(path)
        cause = " ".join(str(error).split())
        if not isinstance(error, UsageError):
            cause = f"{type(error).__name__} while loading: {cause}"
        raise UsageError(f"{where}: {cause}") from error


def _choose(path: Path, module: ModuleType, function: str | None) -> Program:
    programs = {name: each for name, each in vars(module).items() if isinstance(each, Program)}
    if not programs:
        raise UsageError(
            f'{path} has no @program; mark the host\'s function with @program(chip="950", pes=2)'
        )
    if function is None:
        function = next(iter(programs)) if len(programs) == 1 else "main"
    if function not in programs:
        choices = ", ".join(f"{path.name}:{name}" for name in programs)
        raise UsageError(f"{path} has no @program called {function}; choose from {choices}")
    return programs[function]
