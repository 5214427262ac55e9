"""Builds a program from its sources. Each step is cached by the whole of its input."""

import pickle
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from ascend_models.base.errors import UsageError
from ascend_models.frontends import cpp as front_end
from ascend_models.frontends.cpp.executable import (
    CompiledKernel,
    Executable,
    FileSettings,
    Ratio,
    Sources,
)
from ascend_models.host.launch import RATIOS
from ascend_models.settings.chips import Chip

from ..sim.compilers import digest
from ..sim.sources import fingerprint
from ..support import cache
from ..support.files import usable_cores
from . import dialect
from .clang import Clang
from .preprocessor import Preprocessor
from .rewrite import rewrite_module

__all__ = ["build_executable"]

_NATIVE = Path(front_end.__file__).with_name("native")
_OBJECT, _KERNELS, _PROGRAM = "code.o", "kernels.pickle", "program"
_DEFAULT_RATIO = (1, 2)
_MIX_MACRO = "__CCE_AICORE_ENABLE_MIX__"
"""Code that tests it needs a second vector pass, for the kernels that have cube cores."""
_RUN_ALL_TESTS = "_ZN7testing8UnitTest3RunEv"
_STARTERS = re.compile(rb"\0(fork|pthread_create|_ZNSt6thread15_M_start_thread\w+)\0")

# Nothing is optimised, so that every line and variable is there for findings and for gdb, and so
# that no undefined behaviour is optimised out of sight.
_CODE_FLAGS = (
    *("-O0", "-g", "-fno-pic", "-fno-omit-frame-pointer", "-fstack-clash-protection"),
    *("-fsanitize-minimal-runtime", "-fno-sanitize-recover=all"),
    "-fsanitize=integer-divide-by-zero",
    "-fclang-abi-compat=17",  # addr2line cannot demangle some of the later names of templates.
    "-Wno-non-pod-varargs",  # The vendor builds its hosts with GCC, which takes that.
    *("-w", "-ferror-limit=5", "-undef", *dialect.KEYWORD_MACROS),
)
# The host's atomics become calls of the runtime, which sees from them how threads are ordered.
_HOST_FLAGS = (
    *("-Xclang", "-fsanitize=thread", "-mllvm", "-tsan-instrument-memory-accesses=0"),
    *("-mllvm", "-tsan-instrument-func-entry-exit=0", "-mllvm", "-tsan-instrument-memintrinsics=0"),
)
_DEVICE_PASS = ("-Xclang", "-fcuda-is-device")
_DEVICE_FLAGS = (
    *("-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", "-fno-math-errno"),
    # An uninitialised local holds the same garbage in every run.
    *("-fsanitize=array-bounds", "-ftrivial-auto-var-init=pattern"),
)


@dataclass
class _Object:
    folder: Path | None
    """``None`` for the device pass of a file that has no device code."""
    inputs: set[Path]
    kernels: list[CompiledKernel] = field(default_factory=list)


def build_executable(sources: Sources, chip: Chip, progress: Callable[[str], None]) -> Executable:
    """Raises ``CompileError`` for the user's mistakes, and ``ToolchainError`` for the rest."""
    build = _Build(sources, chip, progress)
    ratios_by_unit = {_unit(file): own.ratio for file, own in sources.by_file.items() if own.ratio}
    with ThreadPoolExecutor(usable_cores()) as pool:

        def compile_all(files: Iterable[Path], *passes: str) -> list[_Object]:
            jobs = [(file, each) for each in passes for file in files]
            return list(pool.map(lambda job: build.compile(*job), jobs))

        def compile_group(
            files: Iterable[Path], ratios: dict[str, Ratio]
        ) -> tuple[list[_Object], tuple[CompiledKernel, ...]]:
            objects = compile_all(files, "vector", *["host"] * sources.has_host)
            kernels = _with_ratios(
                [kernel for each in objects for kernel in each.kernels], ratios, ratios_by_unit
            )
            if not any(map(_has_cubes, kernels)):
                return objects, kernels
            # A file that is built for vector cores alone need not compile for a cube core.
            with_cubes = {kernel.unit for kernel in kernels if _has_cubes(kernel)}
            files = [
                f for f in files if ratios_by_unit.get(_unit(f)) != (0, 1) or _unit(f) in with_cubes
            ]
            inputs = {file for each in objects for file in each.inputs}
            if not any(_MIX_MACRO.encode() in file.read_bytes() for file in inputs):
                return objects + compile_all(files, "cube"), kernels
            mixed = (k._replace(vector_pass="mixed") if _has_cubes(k) else k for k in kernels)
            return objects + compile_all(files, "cube", "mixed"), tuple(mixed)

        runtime = pool.submit(build.runtime)
        unconfigured = _Build(Sources(files=(), headers=sources.headers), chip, progress)
        linked = [pool.submit(unconfigured.compile, file, "host") for file in sources.linked]
        objects, kernels = compile_group(sources.files, dict(sources.ratios))
        support, support_kernels = compile_group(sources.support, {})
        objects += support
        code = b"".join((each.folder / _OBJECT).read_bytes() for each in objects if each.folder)
        objects += [each.result() for each in linked]
        program = build.link([runtime.result(), *filter(None, (each.folder for each in objects))])
    return Executable(
        path=program,
        kernels=kernels,
        support_kernels=support_kernels,
        addr2line=build.clang.addr2line,
        system_folders=build.preprocessor.system_folders,
        has_googletest=build.preprocessor.googletest is not None,
        starts_its_pes=bool(_STARTERS.search(code)) and b"MPI_Init" not in code,
        inputs=tuple(sorted({file for each in objects for file in each.inputs})),
        launches_ccu=b"HcommCcuKernelLaunch" in code,
    )


class _Build:
    def __init__(self, sources: Sources, chip: Chip, progress: Callable[[str], None]) -> None:
        self.clang = Clang(progress)
        self._sources, self._chip = sources, chip
        self._progress = progress
        self._announcers: dict[Path, str] = {}
        # The compiler's lock is in its prefix's name, and our flags and our rewrite are code.
        ours = (Path(__file__).parent, _NATIVE.parent)
        self._tools = [self.clang.prefix, *map(fingerprint, ours)]
        self.preprocessor = Preprocessor(self.clang, progress)

    def compile(self, file: Path, target: str) -> _Object:
        """``target`` is ``host``, ``vector``, ``mixed`` or ``cube``."""
        mode = [*self.clang.cuda_mode, *(() if target == "host" else _DEVICE_PASS)]
        text = self.preprocessor.run([*mode, *self._preprocessing(file, target), "-E", file])
        ours = (*self.preprocessor.system_folders, *self._sources.headers)
        parts = [(path, part) for path, part in dialect.parts_by_file(text) if path.is_absolute()]
        users = {
            path for path in {path for path, _ in parts} if not any(map(path.is_relative_to, ours))
        }
        libraries = {path for path in users if any(map(path.is_relative_to, self._sources.library))}
        own = (users - libraries) | {file}
        if not any(path in own and dialect.has_device_code(part) for path, part in parts):
            if target != "host":
                return _Object(None, users)
            if libraries:  # It is ordinary C++, to which a library shows only its host's side.
                ordinary = [*mode, *self._preprocessing(file, target), "-U__CCE_AICORE__"]
                text = self.preprocessor.run([*ordinary, "-E", file])
            text = dialect.without_builtins(text)
        unit = _unit(file)

        def make(folder: Path) -> None:
            if file in users and self._announcers.setdefault(file, target) == target:
                self._progress(f"Compiling {file.name}")
            command, source = [*mode, *_CODE_FLAGS, "-"], dialect.for_clang(text)
            if target == "host":
                self._compile_host(command, source, unit, folder)
            else:
                self._compile_device(command, source, unit, target, folder)

        folder = cache.entry("cpp", digest([*self._tools, target, unit, text]), make)
        kernels = [] if target == "host" else pickle.loads((folder / _KERNELS).read_bytes())
        return _Object(folder, users, kernels)

    def runtime(self, part: Path = _NATIVE, *include: Path) -> Path:
        headers = self._sources.headers[-1]

        def make(folder: Path) -> None:
            whole = "".join(f'#include "{file.name}"\n' for file in sorted(part.glob("*.cpp")))
            flags = ["-O1", "-fno-pic", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]
            flags += ["-std=gnu++17", "-Wall", "-Wextra", "-Werror"]
            flags += [f"-I{each}" for each in (part, _NATIVE, headers, *include)]
            command = [*flags, "-x", "c++", "-", "-c", "-o", str(folder / _OBJECT)]
            self.clang.run(command, given=whole.encode(), ours=True)

        wire = (headers / "cosim" / "wire.h").read_bytes()
        return cache.entry("cpp", digest([*self._tools, part.name, *include, wire]), make)

    def link(self, folders: list[Path]) -> Path:
        # The runtime finds a kernel by its symbol, and needs the addresses to be the linker's.
        flags = [*self.clang.linking, "-no-pie", "-rdynamic", "-pthread", "-ldl", "-lm"]
        if (googletest := self.preprocessor.googletest) and self._sources.has_host:
            folders = [*folders, self.runtime(_NATIVE / "googletest", googletest / "include")]
            libraries = str(googletest / "lib")
            flags += [f"-L{libraries}", "-lgmock", "-lgtest", f"-Wl,--wrap={_RUN_ALL_TESTS}"]
            flags += ["-Xlinker", "-rpath", "-Xlinker", libraries]
        if self._sources.has_host:
            flags.append("-Wl,--wrap=dlopen,--wrap=dlsym,--wrap=dlclose")  # For our MPI.
        else:
            flags.append("-Wl,--defsym=main=__cosim_check_callee")  # It never runs.
        if self._sources.entry:
            flags.append(f"-Wl,--defsym=main={self._sources.entry}")

        def make(folder: Path) -> None:
            self.clang.run([*(each / _OBJECT for each in folders), *flags, "-o", folder / _PROGRAM])

        return cache.entry("cpp", digest([*folders, *flags]), make) / _PROGRAM

    def _preprocessing(self, file: Path, target: str) -> list[str]:
        """The vendor's macros are inferred from the ``#if``s of its public sources."""
        sources, own = self._sources, self._sources.by_file.get(file, FileSettings())
        first = (file.parent, *own.include, *sources.include, *sources.library)
        # Naming a folder again would move it behind ours.
        later = [each for each in own.later_include if not any(map(each.samefile, first))]
        core, architecture = (310, 3510) if self._chip.is_950 else (220, 2201)
        macros = [f"__CCE_AICORE__={core}", f"__NPU_ARCH__={architecture}", "__ASCEND_COSIM__"]
        if target != "host":
            kind = "CUBE" if target == "cube" else "VEC"
            macros += [f"__DAV_{kind}__", f"__DAV_C{core}_{kind}__"]
            macros += [_MIX_MACRO] * (target != "vector")
        return [
            # libstdc++'s checks call a host function, which would keep std::array out of kernels.
            *("-w", "-U__CUDA__", "-U__CUDA_ARCH__", "-D_GLIBCXX_NO_ASSERTIONS"),
            *(f"-D{macro}" for macro in (*macros, *own.define, *sources.define)),
            *(f"-I{folder}" for folder in first),
            *(f"-isystem{folder}" for folder in (*sources.headers, *later)),
            *("-include", str(sources.headers[-1] / "cosim" / "dialect.h")),
            *(word for header in own.forced for word in ("-include", header)),
        ]

    def _compile_host(self, command: list[str], source: bytes, unit: str, folder: Path) -> None:
        # clang registers each kernel together with this "GPU binary", and so with its file.
        (folder / "unit").write_text(f"{unit}\0")
        embed = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(folder / "unit")]
        self.clang.run([*command, *_HOST_FLAGS, *embed, "-c", "-o", folder / _OBJECT], given=source)

    def _compile_device(
        self, command: list[str], source: bytes, unit: str, core: str, folder: Path
    ) -> None:
        emit = [*_DEVICE_FLAGS, "-S", "-emit-llvm", "-o", "-"]
        text = self.clang.run([*command, *emit], given=source).decode("latin-1")
        text, kernels = rewrite_module(text, unit, core)
        (folder / _KERNELS).write_bytes(pickle.dumps(kernels))
        assemble = ["-x", "ir", "-", "-O0", "-fno-pic", "-c", "-o", str(folder / _OBJECT)]
        self.clang.run(assemble, given=text.encode("latin-1"), ours=True)


def _unit(file: Path) -> str:
    return digest([file])


def _has_cubes(kernel: CompiledKernel) -> bool:
    return bool(kernel.ratio and kernel.ratio[0])


def _with_ratios(
    kernels: Iterable[CompiledKernel], given: dict[str, Ratio], by_unit: dict[str, Ratio]
) -> tuple[CompiledKernel, ...]:
    settled, names = [], {""}
    for kernel in kernels:
        spellings = (kernel.name, kernel.name.partition("<")[0])
        names.update(spellings)
        default = by_unit.get(kernel.unit) or given.get("", _DEFAULT_RATIO)
        chosen = next((given[name] for name in spellings if name in given), default)
        if kernel.ratio not in (None, *RATIOS):
            raise UsageError(
                f"{kernel.name} declares the ratio {kernel.ratio}; choose from {RATIOS}"
            )
        settled.append(kernel._replace(ratio=kernel.ratio or chosen))
    for name in given.keys() - names:
        known = ", ".join(sorted({each.name for each in settled})) or "none"
        raise UsageError(f"a ratio is given for {name!r}, which is no kernel; the C++ has {known}")
    return tuple(settled)
