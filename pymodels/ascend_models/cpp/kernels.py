"""``load``: C++ kernels that a Python host launches."""

import os
from collections.abc import Callable, Iterable, Mapping
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import Fault, UsageError
from ..ccu.assembler import is_assembling
from ..engine.pointer import Pointer
from ..engine.world import Pe, World
from ..frontends.cpp.addresses import Tags
from ..frontends.cpp.executable import CompiledKernel, KernelParameter
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import sized
from ..frontends.python.caller import callers_folder
from ..host.host import current_host
from ..host.stream import Stream
from ..settings.options import Options
from .calls import dtype_named
from .ccu_setup import ENTRY, record_compiled
from .project import Project
from .project_file import PROJECT_FILE, read_project
from .running import Built
from .runtime import launch_compiled
from .shmem_checkout import attach

__all__ = ["Kernels", "load", "loaded_projects"]

PathLike = str | os.PathLike[str]

loaded_projects: list[Project] = []
"""Each project that ``load`` has been given, so that its files can be sent to a cluster."""


def load(
    *files: PathLike,
    include: PathLike | Iterable[PathLike] = (),
    define: Mapping[str, object] | Iterable[str] = (),
    ratio: str | Mapping[str, str] | Iterable[str] = (),
    library: PathLike | Iterable[PathLike] = (),
    flag: str | Iterable[str] = (),
) -> "Kernels":
    """The kernels of these C++ files, or of a cosim.toml or its folder.

    The keywords are the command line's options. Paths start from the calling file's folder if the
    first of them is there, and otherwise from the current one. The files are compiled at the first
    launch, for the run's chip.
    """
    if not files:
        raise UsageError("cpp.load needs a C++ file, or a cosim.toml")
    folder = callers_folder()
    folder = folder if (folder / files[0]).exists() else Path.cwd()
    paths = tuple(folder / file for file in files)
    given = Options().changed(
        include=include, define=define, ratio=ratio, library=library, flag=flag
    )
    if len(paths) == 1 and (paths[0].suffix == ".toml" or paths[0].is_dir()):
        project = read_project(paths[0] / PROJECT_FILE if paths[0].is_dir() else paths[0])
    else:
        project = Project(files=paths)
    project = project.overridden(given.with_paths(lambda path: folder / path))
    project.sources(None, has_host=False)
    if project not in loaded_projects:
        loaded_projects.append(project)
    return Kernels(project)


class Kernels:
    """What ``load`` gives. ``kernels.name[blocks, stream](*args)`` launches one.

    An instance of a template is ``kernels["name<float>"]``. For a function of a
    ``cosim::CcuSetup``, ``ccu.register(kernels.name, channels, **parameters)`` gives a CCU kernel.
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    def __getattr__(self, name: str) -> "_Launcher":
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> "_Launcher":
        return _Launcher(self._project, name)


class _Launcher:
    def __init__(self, project: Project, name: str) -> None:
        self._project, self._name = project, name
        self.__name__ = name

    def __getitem__(self, where: int | tuple[int, Stream | None]) -> Callable[..., None]:
        def launch(*args: object) -> None:
            pe = current_host().pe
            instance = pe.world.state(_Processes).instance(self._project, pe)
            kernel = self._find(instance.executable.kernels)
            launch_compiled(instance, kernel, where, _packed(kernel, args, instance.tags))

        return launch

    def __call__(self, channels: object = (), /, *args: object, **parameters: object) -> None:
        """As ``ccu.register`` calls it, for a CCU kernel."""
        if not is_assembling():
            raise Fault(
                f"launch a kernel as {self._name}[blocks, stream](...), "
                "or give a CCU kernel's function to ccu.register"
            )
        if args:
            raise Fault(f"after its channels, {self._name} takes parameters only by name")
        pe = current_host().pe
        instance = pe.world.state(_Processes).instance(self._project, pe, ENTRY)
        record_compiled(instance, self._name, channels, parameters)

    def _find(self, kernels: Iterable[CompiledKernel]) -> CompiledKernel:
        wanted = "".join(self._name.split())
        # A template's instance may be in several files, and is the same kernel in each.
        distinct = {each.mangled: each for each in kernels}.values()
        found = [each for each in distinct if wanted in (_key(each), _key(each).partition("<")[0])]
        if len(found) == 1:
            return found[0]
        names = ", ".join(each.name for each in found or distinct) or "none"
        problem = "several kernels are" if found else "no kernel is"
        raise UsageError(f"{problem} called {self._name}; the C++ has {names}")


def _key(kernel: CompiledKernel) -> str:
    return "".join(kernel.name.split())


class _Processes:
    """A project is built once in a run, however many PEs and calls of ``load`` name it."""

    def __init__(self, world: World) -> None:
        self._built: list[tuple[tuple[Project, str | None], Built, dict[int, Instance]]] = []

    def instance(self, project: Project, pe: Pe, main: str | None = None) -> Instance:
        """CCU kernels are host code, so they get a build of their own, which starts at ``main``."""
        entry = next((each for each in self._built if each[0] == (project, main)), None)
        if entry is None:
            settled = project.overridden(pe.world.settings)
            built = Built(pe.world, settled, has_host=main is not None, entry=main)
            self._built.append(entry := ((project, main), built, {}))
            # All the PEs' barriers change over together.
            if built.executable.support_kernels and main is None:
                for each in pe.world.pes:
                    attach(self.instance(project, each), each)
        _, built, instances = entry
        if pe.number not in instances:
            instances[pe.number] = built.start_for_kernels(pe)
        return instances[pe.number]


def _packed(kernel: CompiledKernel, args: tuple[object, ...], tags: Tags) -> bytes:
    if len(args) != len(kernel.parameters):
        names = ", ".join(each.name or "unnamed" for each in kernel.parameters)
        raise Fault(f"{kernel.name}({names}) was launched with {len(args)} arguments")
    values = []
    for number, (parameter, given) in enumerate(zip(kernel.parameters, args, strict=True), 1):
        value = tags.address_of(given) if isinstance(given, Pointer) else given
        try:
            values.append(_bytes_of(parameter, value))
        except (TypeError, ValueError, OverflowError):
            wanted = {
                "pointer": "a pointer or None",
                "struct": f"{parameter.size} bytes, such as a numpy record or a ctypes structure",
            }.get(parameter.form, f"a number that {parameter.form} can hold")
            which = parameter.name or f"argument {number}"
            raise Fault(f"{which} of {kernel.name} must be {wanted}, not {given!r}") from None
    return sized(values)


def _bytes_of(parameter: KernelParameter, value: Any) -> bytes:
    if parameter.form == "struct":
        data = value.tobytes() if isinstance(value, np.generic | np.ndarray) else None
        data = bytes(memoryview(value)) if data is None else data
        if len(data) != parameter.size:
            raise ValueError
        return data
    if parameter.form == "pointer":
        return index(0 if value is None else value).to_bytes(8, "little")
    dtype = dtype_named(parameter.form)
    if dtype.kind in "iu":
        return index(value).to_bytes(dtype.itemsize, "little", signed=dtype.kind == "i")
    return np.array(value + 0).astype(dtype).reshape(1).tobytes()
