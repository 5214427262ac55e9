"""Takes each source's include folders, macros and kind of core from a compile_commands.json.

The file may come from another machine, such as the one that has the vendor's toolkit.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import UsageError
from ..frontends.cpp.executable import FileSettings

__all__ = ["Compiled", "database_file", "read_database"]

_FLAG = re.compile(
    r"(-I|-isystem|-iquote|-idirafter|-D|-U|-include(?!-)|--cce-aicore-arch|--npu-arch)=?(.*)", re.S
)
_CHIPS = {"dav-c220": "910B", "dav-2201": "910B", "dav-c310": "950", "dav-3510": "950"}
_RATIOS = {"vec": (0, 1), "cube": (1, 0)}
_NOT_OURS_TO_TAKE = re.compile(
    r"(__CCE|__DAV|__NPU_ARCH__|_GLIBCXX_|_FORTIFY_SOURCE)\w*|\w+_EXPORTS"
)
"""Those of a compiler pass, of the other standard library, and of CMake's shared libraries."""


class Compiled(NamedTuple):
    """How the project's own build compiles one file."""

    settings: FileSettings
    chip: str | None


class _Entry(NamedTuple):
    file: Path
    folder: Path
    words: list[str] | str


def database_file(given: str) -> Path:
    path = Path(given).absolute()
    return path / "compile_commands.json" if os.path.isdir(path) else path  # noqa: PTH112


def read_database(given: str, files: Sequence[Path]) -> dict[Path, Compiled]:
    """For those of ``files`` that it has. Raises ``UsageError``."""
    database = database_file(given)
    try:
        entries = _entries(json.loads(database.read_bytes()), database.parent)
        found = {file: each for file in files if (each := _compiled(file, entries))}
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{database}: {error}") from None
    if files and not found:
        raise UsageError(f"{database} has none of the sources, such as {files[0].name}")
    return found


def _entries(document: Any, home: Path) -> list[_Entry]:
    if not isinstance(document, list):
        raise UsageError("it has to be a list of commands")
    entries = []
    for number, each in enumerate(document, 1):
        match each:
            case {"directory": str(folder), "file": str(file), "arguments": list(words)}:
                words = list(map(str, words))
            case {"directory": str(folder), "file": str(file), "command": str(words)}:
                pass
            case _:
                raise UsageError(f"entry {number} needs directory, file, and command or arguments")
        entries.append(_Entry(Path(normpath(home / folder / file)), home / folder, words))
    return entries


def _shared_ending(one: Path, other: Path) -> int:
    return len(list(takewhile(bool, map(eq, reversed(one.parts), reversed(other.parts)))))


def _compiled(file: Path, entries: list[_Entry]) -> Compiled | None:
    """A file's entries are those whose paths end most like its own."""
    here = Path(normpath(file))
    named = [each for each in entries if each.file.name == here.name]
    # One that is on this machine is this file or is another, whatever its name.
    same = [each for each in named if each.file.exists() and each.file.samefile(file)]
    moved = [
        each for each in named if not each.file.exists() or _shared_ending(each.file, here) > 1
    ]
    longest = max((_shared_ending(each.file, here) for each in moved), default=0)
    chosen = same or [each for each in moved if _shared_ending(each.file, here) == longest]
    ways = {_parsed(each, each.file if same else here) for each in chosen}
    if len(ways) > 1:
        raise UsageError(
            f"{file.name} is compiled in {len(ways)} different ways; give it its own settings "
            "under [[files]] in cosim.toml"
        )
    return next(iter(ways), None)


def _flags(words: Iterable[str], folder: Path) -> Iterator[tuple[str, str]]:
    rest = iter(words)
    for word in rest:
        if word.startswith("@"):
            yield from _flags(shlex.split((folder / word[1:]).read_text()), folder)
        elif match := _FLAG.fullmatch(word):
            yield match[1], match[2] or next(rest, "")


def _parsed(entry: _Entry, here: Path) -> Compiled:
    shared = _shared_ending(entry.file, here)
    old_root, new_root = (Path(*each.parts[:-shared]) for each in (entry.file, here))

    def moved(name: str) -> Path:
        path = Path(normpath(entry.folder / name))
        is_inside = entry.file != here and path.is_relative_to(old_root)
        return new_root / path.relative_to(old_root) if is_inside else path

    words = shlex.split(entry.words) if isinstance(entry.words, str) else entry.words
    folders, macros, headers, architecture = [], {}, [], ""
    for flag, value in _flags(words, moved(".")):
        name = re.split("[=(]", value)[0]
        if flag == "-D":
            macros[name] = value
        elif flag == "-U":
            macros.pop(name, None)
        elif flag == "-include":
            headers.append(str(moved(value)) if moved(value).is_file() else value)
        elif flag.endswith("-arch"):
            architecture = value
        else:
            folders.append(moved(value))
    settings = FileSettings(
        later_include=_without_toolkit(folders, here),
        define=tuple(
            text for name, text in macros.items() if not _NOT_OURS_TO_TAKE.fullmatch(name)
        ),
        forced=tuple(headers),
        ratio=_RATIOS.get(architecture.rpartition("-")[2]),
    )
    return Compiled(settings, _CHIPS.get(architecture[: len("dav-c220")]))


def _without_toolkit(folders: list[Path], source: Path) -> tuple[Path, ...]:
    """The toolkit is what lies around its ``include/acl``. The system's C library goes too."""
    toolkits = [each.parent.resolve() for each in folders if (each / "acl" / "acl.h").is_file()]
    toolkits = [each for each in toolkits if not source.resolve().is_relative_to(each)]
    return tuple(
        each
        for each in dict.fromkeys(folders)
        if each.is_dir()
        and not any(map(each.resolve().is_relative_to, toolkits))
        and not (each / "stdio.h").exists()
    )
