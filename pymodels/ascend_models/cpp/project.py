"""A C++ project: its sources, how they are built and run, and what the checker is told of them."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from ..base.errors import UsageError
from ..frontends.cpp.child import Invocation
from ..frontends.cpp.executable import Executable, FileSettings, Ratio, Sources
from ..frontends.cpp.places import Place, Waiver
from ..host.launch import RATIOS
from ..settings.options import Options
from ..settings.programs import Settings
from .compile_commands import Compiled, read_database

__all__ = ["LOWER_HEADERS", "UPPER_HEADERS", "Project"]

LOWER_HEADERS = Path(__file__).with_name("include") / "lower"
"""The intrinsics, Ascend C and the host runtime."""
UPPER_HEADERS = Path(__file__).with_name("include") / "upper"
"""SHMEM and PTO, which a user's own copy of either can replace."""

_SHMEM_SUPPORT = UPPER_HEADERS / "cosim" / "shmem" / "checkout.cpp"
_PTO_SUPPORT = UPPER_HEADERS / "cosim" / "pto" / "checkout"
_LINKED = UPPER_HEADERS / "cosim" / "linked"
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}", re.ASCII)
_VARIABLE = re.compile(r"[^=\0]+=[^\0]*")
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?(=.*)?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Project:
    """What cosim.toml describes."""

    files: tuple[Path, ...]
    options: Options = field(default_factory=Options)
    waivers: tuple[Waiver, ...] = ()
    by_file: Mapping[Path, Options] = field(default_factory=dict)
    """The ``include``, ``define`` and ``ratio`` of the sources that have their own."""
    file: Path | None = None
    """The cosim.toml, if there is one."""

    def overridden(self, given: Options) -> "Project":
        """With the command line's C++ options, which come before the project's own."""
        own = self.options
        options = replace(
            own,
            include=given.include + own.include,
            library=given.library + own.library,
            define=own.define + given.define,
            ratio=own.ratio + given.ratio,
            flag=own.flag + given.flag,
            env=own.env + given.env,
            args=own.args if given.args is None else given.args,
            workdir=given.workdir or own.workdir,
            compile_commands=given.compile_commands or own.compile_commands,
            launch=given.launch or own.launch,
        )
        return replace(self, options=options)

    @property
    def parameters(self) -> list[str]:
        """The names in braces that ``-p`` has to fill in."""
        texts = (self.options.args or "", *self.options.env, *self.options.define)
        texts += tuple(macro for each in self.by_file.values() for macro in each.define)
        names = (name for text in texts for name in _PLACEHOLDER.findall(text))
        return [name for name in dict.fromkeys(names) if name not in ("pe", "pes")]

    @property
    def chip(self) -> str | None:
        """Its own choice, or else the one that its own build compiles for."""
        chips = (each.chip for each in self._compiled.values())
        return self.options.chip or next(filter(None, chips), None)

    @cached_property
    def _compiled(self) -> dict[Path, Compiled]:
        if self.options.compile_commands is None:
            return {}
        files = [file for file in self.files if file not in self.by_file]
        return read_database(self.options.compile_commands, files)

    def invocation(self, settings: Settings, pe: int) -> Invocation:
        """The arguments are split as a shell would split them, and only then filled in."""
        options, values = self.options, self._values(settings) | {"pe": pe}
        try:
            arguments = tuple(_filled(word, values) for word in shlex.split(options.args or ""))
        except ValueError as error:
            raise UsageError(f"cannot split the arguments {options.args!r}: {error}") from None
        for text in options.env:
            if not _VARIABLE.fullmatch(text):
                raise UsageError(f"an environment variable is NAME=VALUE, not {text!r}")
        if options.launch == "once" and self._is_told_its_pe:
            raise UsageError("main is launched once for all the PEs, so it cannot be given {pe}")
        if options.workdir is not None and not os.path.isdir(options.workdir):  # noqa: PTH112
            raise UsageError(f"there is no folder {options.workdir!r} to run main in")
        pairs = (text.split("=", 1) for text in options.env)
        variables = {name: _filled(value, values) for name, value in pairs}
        return Invocation(arguments, variables, options.workdir)

    def is_launched_once(self, executable: Executable) -> bool:
        """Whether one ``main`` serves all the PEs."""
        if self.options.launch is not None:
            return self.options.launch == "once"
        return executable.starts_its_pes and not self._is_told_its_pe

    @property
    def _is_told_its_pe(self) -> bool:
        return any("{pe}" in text for text in (self.options.args or "", *self.options.env))

    def flags(self) -> list[Place]:
        places = {text: Place.parse(text) for text in self.options.flag}
        for text, place in places.items():
            if place is None:
                raise UsageError(f"a flag is named by FILE:LINE or by a FUNCTION, not by {text!r}")
        return list(filter(None, places.values()))

    def sources(self, settings: Settings | None, *, has_host: bool) -> Sources:
        """What a run with these settings builds. Raises ``UsageError``."""
        options, values = self.options, self._values(settings)
        for file in self.files:
            if not os.path.isfile(file):  # noqa: PTH113 - Path raises for a name that is too long.
                raise UsageError(f"there is no file {str(file)!r}")
        by_file = {file: each.settings for file, each in self._compiled.items()}
        by_file |= {file: _own_settings(each, values) for file, each in self.by_file.items()}
        libraries = _folders(options.library)
        return Sources(
            files=tuple(dict.fromkeys(self.files)),
            include=_folders(options.include),
            library=tuple(chain.from_iterable(map(_header_folders, libraries))),
            support=(_SHMEM_SUPPORT,) if any(map(_is_shmem_checkout, libraries)) else (),
            define=_macros(options.define, values),
            by_file=by_file,
            ratios=tuple(map(_ratio, options.ratio)),
            has_host=has_host,
            headers=(UPPER_HEADERS, LOWER_HEADERS),
            linked=tuple(sorted(_LINKED.glob("*.cpp"))) if has_host else (),
        )

    def _values(self, settings: Settings | None) -> dict[str, object]:
        given = {**settings.params, "pes": settings.pes} if settings else {}
        return {**self.options.params, **given}


def _filled(text: str, values: Mapping[str, object]) -> str:
    def value(match: re.Match[str]) -> str:
        found = values.get(match[1], match[0])
        return str(int(found) if isinstance(found, bool) else found)

    return _PLACEHOLDER.sub(value, text)


def _macros(macros: Iterable[str], values: Mapping[str, object]) -> tuple[str, ...]:
    for macro in macros:
        if not _MACRO.fullmatch(macro):
            raise UsageError(f"a macro is NAME or NAME=VALUE, on one line, not {macro!r}")
        if "{pe}" in macro:
            raise UsageError(f"all PEs run one build, so the macro {macro!r} cannot hold {{pe}}")
    return tuple(_filled(macro, values) for macro in macros)


def _own_settings(options: Options, values: Mapping[str, object]) -> FileSettings:
    ratios = dict(map(_ratio, options.ratio))
    for kernel in filter(None, ratios):
        raise UsageError(f"the ratio of the kernel {kernel} belongs above the first [[files]]")
    return FileSettings(
        include=_folders(options.include),
        define=_macros(options.define, values),
        ratio=ratios.get(""),
    )


def _folders(names: Iterable[str]) -> tuple[Path, ...]:
    for name in names:
        if not os.path.isdir(name):  # noqa: PTH112 - As above.
            raise UsageError(f"there is no folder {name!r} to take headers from")
    return tuple(Path(name).absolute() for name in names)


def _is_shmem_checkout(folder: Path) -> bool:
    return (folder / "include" / "shmem.h").is_file() and (folder / "src" / "device").is_dir()


def _header_folders(library: Path) -> list[Path]:
    """A checkout's root also holds its tests and examples, which are not the library."""
    if _is_shmem_checkout(library):
        return [library / "include", library / "src" / "device", library / "src"]
    headers = library / "include" if (library / "include").is_dir() else library
    is_pto = (headers / "pto" / "common" / "pto_instr_impl.hpp").is_file()
    return [_PTO_SUPPORT, headers] if is_pto else [headers]


def _ratio(text: str) -> tuple[str, Ratio]:
    kernel, _, given = text.rpartition("=")
    ratios = {f"{cubes}:{vectors}": (cubes, vectors) for cubes, vectors in RATIOS}
    if given.strip() not in ratios:
        raise UsageError(f"a ratio is [KERNEL=] and one of {', '.join(ratios)}, not {text!r}")
    return kernel.strip(), ratios[given.strip()]
