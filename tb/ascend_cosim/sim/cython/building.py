"""Keeps the compiled modules in the cache, by their source and by the Python that loads them."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import version
from pathlib import Path

import ascend_models
from ascend_models.base.compiled import MODULES

from ...support import cache
from ...support.compiled import PLAIN_VARIABLE, SUFFIX, python_headers, why_plain
from ...support.errors import ToolchainError
from ...support.files import usable_cores
from ...toolchain import Toolchain
from ..compilers import Steps, digest
from ..sources import fingerprint

__all__ = ["compiled_models"]

_DIRECTIVES = (
    "language_level=3",
    "annotation_typing=False",  # It would refuse a numpy integer for an ``int``.
    "binding=False",
    # With these two, a mistake raises, as it does in Python. A ``len`` is a machine word.
    "nonecheck=True",
    "overflowcheck=True",
)
_C_FLAGS = ("-O2", "-DNDEBUG", "-fwrapv", "-fno-strict-aliasing", "-fno-plt", "-fPIC", "-shared")


def compiled_models(tools: Toolchain, log: Path, progress: Callable[[str], None]) -> Path | None:
    """The folder that has them, made first if need be. ``None`` if they are to run as Python."""
    if why_plain():
        return None
    root = Path(ascend_models.__file__).parents[1]
    names = [f"{ascend_models.__name__}.{name}" for name in MODULES]
    sources = {name: (root / _path(name)).read_bytes() for name in names}

    def make(into: Path) -> None:
        progress("Compiling the checker with Cython")
        with tempfile.TemporaryDirectory(prefix="ascend-cosim-") as scratch:
            try:
                _compile(sources, Steps(Path(scratch), tools, log), into)
            except ToolchainError as error:
                raise ToolchainError(f"{error}, or do without: set {PLAIN_VARIABLE}=1") from error

    python = sys.version, EXTENSION_SUFFIXES[0], version("cython")
    key = digest([*python, fingerprint(Path(__file__).parent), *sources, *sources.values()])
    return cache.entry("checker", key, make)


def _path(module: str) -> Path:
    return Path(*module.split(".")).with_suffix(".py")


def _compile(sources: dict[str, bytes], steps: Steps, into: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from .declarations import declarations

    for name, text in declarations(sources).items():
        for package in reversed(_path(name).parents[:-1]):
            (steps.folder / package).mkdir(exist_ok=True)
            (steps.folder / package / "__init__.py").touch()
        (steps.folder / _path(name)).write_bytes(sources[name])
        (steps.folder / _path(name).with_suffix(".pxd")).write_text(text)
    # Debian's pyconfig.h includes a file from the folder above, where conda's gcc does not look.
    headers = "-I", str(python_headers()), "-idirafter", str(python_headers().parent)

    def compile_share(names: list[str]) -> None:
        """Cython takes longer to start than to translate a module."""
        files = [str(_path(name)) for name in names]
        steps.run(sys.executable, "-m", "cython", "-X", ",".join(_DIRECTIVES), *files)
        for name in names:
            c_file, library = str(_path(name).with_suffix(".c")), f"{name}{SUFFIX}"
            steps.run(steps.tools.c_compiler, *_C_FLAGS, *headers, c_file, "-o", library)
            shutil.copy(steps.folder / library, into)

    by_size = sorted(sources, key=lambda name: len(sources[name]))
    count = min(usable_cores(), len(sources))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(compile_share, (by_size[first::count] for first in range(count))))
