"""A compiled program as the models know it, and what they need of the testbench to get one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ...settings.chips import Chip

__all__ = [
    "CompiledKernel",
    "CppTools",
    "Executable",
    "FileSettings",
    "KernelParameter",
    "Ratio",
    "Sources",
    "ToolShelf",
]

Ratio = tuple[int, int]
"""The cube and vector cores of each block."""


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    """What one source is built with, beside what all are."""

    include: tuple[Path, ...] = ()
    later_include: tuple[Path, ...] = ()
    """Folders that come after our own, since they may hold the vendor's headers of those names."""
    define: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()
    """Headers that are included before its first line."""
    ratio: Ratio | None = None
    """For its kernels that declare none, and are not given one by name."""


@dataclass(frozen=True, kw_only=True)
class Sources:
    """All that decides a build, but for the chip. The paths are absolute."""

    files: tuple[Path, ...]
    include: tuple[Path, ...] = ()
    library: tuple[Path, ...] = ()
    support: tuple[Path, ...] = ()
    """Our own sources that a checkout of a library needs built against it."""
    define: tuple[str, ...] = ()
    ratios: tuple[tuple[str, Ratio], ...] = ()
    """For kernels that declare none, by name; the name of the default is empty. The last wins."""
    by_file: Mapping[Path, FileSettings] = field(default_factory=dict)
    has_host: bool = True
    """Whether ``main`` runs. A Python host needs only the kernels."""
    entry: str | None = None
    """The function of ours that the host's code runs in place of ``main``, if any."""
    headers: tuple[Path, ...] = ()
    """Our own include folders, which come last."""
    linked: tuple[Path, ...] = ()
    """Our own host code, for the calls that a program may reach without a header of ours."""


class KernelParameter(NamedTuple):
    """One parameter of a kernel, for a Python host to fill in."""

    name: str
    form: str
    """``pointer``, ``struct``, or numpy's name for a number's type."""
    size: int


class CompiledKernel(NamedTuple):
    """One ``__global__`` function, or one instance of such a template."""

    name: str
    """As the source spells it, such as ``scale<float>``."""
    unit: str
    """Stands for its file, since two files may each have a static kernel of one name."""
    mangled: str
    ratio: Ratio | None
    parameters: tuple[KernelParameter, ...]
    vector_pass: str = "vector"
    """``mixed`` if its vector cores run code that was compiled for mixed kernels."""

    def symbol(self, core: str) -> str:
        """Its code from the ``vector``, ``mixed`` or ``cube`` pass."""
        return f"{self.mangled}.{self.unit}.{core}"


@dataclass(frozen=True, kw_only=True)
class Executable:
    """A whole program."""

    path: Path
    kernels: tuple[CompiledKernel, ...]
    """Each with its ratio settled."""
    support_kernels: tuple[CompiledKernel, ...] = ()
    addr2line: Path
    system_folders: tuple[Path, ...]
    """Where the compiler's own headers are, and googletest's."""
    has_googletest: bool
    starts_its_pes: bool
    """A guess, from its starting threads or processes, and having no MPI."""
    inputs: tuple[Path, ...]
    """The user's sources, and the headers that they include."""
    launches_ccu: bool = False
    """Whether the user's code calls ``HcommCcuKernelLaunch``."""


class CppTools(Protocol):
    """What the testbench does for the models, which know no compiler and no terminal."""

    def build(self, sources: Sources, chip: Chip) -> Executable:
        """Compile and link, or find the result in the cache. Raises ``CompileError``."""

    def attach_debugger(self, process_id: int, executable: Executable) -> None:
        """Return once a debugger at the user's terminal holds this process."""


class ToolShelf:
    """Where a run keeps its ``CppTools``: ``world.state(ToolShelf)``."""

    def __init__(self, _world: object) -> None:
        self.tools: CppTools | None = None
