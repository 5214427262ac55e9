"""Reads cosim.toml."""

import glob
import os
import tomllib
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..base.errors import UsageError
from ..base.findings import Kind
from ..frontends.cpp.places import Place, Waiver
from ..settings.options import Options
from .project import Project

__all__ = ["PROJECT_FILE", "read_project"]

PROJECT_FILE = "cosim.toml"

_OPTIONS = (
    *("include", "define", "library", "ratio", "flag", "args"),
    *("env", "workdir", "launch", "gtest_filter", "compile_commands"),
    *("chip", "pes", "params", "max_cycles", "traffic"),
)
_FILE_OPTIONS = ("include", "define", "ratio")
_WAIVER_FIELDS = {"kind": str, "reason": str, "file": str, "line": int, "function": str}
_WAIVABLE = [kind for kind in Kind if kind.waivable]


def read_project(file: Path) -> Project:
    """``file`` is absolute. Raises ``UsageError``."""
    try:
        return _project(tomllib.loads(file.read_text(encoding="utf-8-sig")), file)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8, which TOML has to be") from None
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None


def _project(table: dict[str, Any], file: Path) -> Project:
    folder = file.parent
    _refuse_other_keys(table, ["sources", *_OPTIONS, "files", "waivers"], "key")
    waivers = _tables(table, "waivers")
    by_file: dict[Path, Options] = {}
    for each in _tables(table, "files"):
        _refuse_other_keys(each, ["sources", *_FILE_OPTIONS], "key of [[files]]")
        sources = _sources(each, folder)
        by_file |= dict.fromkeys(sources, _options(each, folder))
    files = _sources(table, folder) if "sources" in table or not by_file else []
    return Project(
        files=(*files, *by_file),
        options=_options(table, folder),
        by_file=by_file,
        waivers=tuple(_waiver(each, folder) for each in waivers),
        file=file,
    )


def _tables(table: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = table.pop(key, [])
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise UsageError(f"each of the {key} is a table under [[{key}]]")
    return tables


def _sources(table: dict[str, Any], folder: Path) -> list[Path]:
    patterns = table.pop("sources", [])
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not (patterns and isinstance(patterns, list) and all(type(p) is str for p in patterns)):
        raise UsageError('it needs a list of files, such as sources = ["main.cpp", "kernel.cpp"]')
    return [each for pattern in patterns for each in _files(pattern, folder)]


def _options(table: dict[str, Any], folder: Path) -> Options:
    options = Options().changed(**table)
    include = tuple(each for pattern in options.include for each in _folders(pattern, folder))
    return replace(options, include=include).with_paths(lambda path: folder / _expanded(path))


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path raises for an unknown user.


def _refuse_other_keys(table: dict[str, Any], known: list[str], noun: str) -> None:
    for key in table:
        if key not in known:
            hint = "".join(f" (did you mean {each}?)" for each in get_close_matches(key, known, 1))
            raise UsageError(f"unknown {noun} {key!r}{hint}; choose from {', '.join(known)}")


def _files(pattern: str, folder: Path) -> list[Path]:
    pattern = str(_expanded(pattern))
    if os.path.isfile(folder / pattern):  # noqa: PTH113 - Path raises for a name that is too long.
        return [folder / pattern]
    if not (found := _matches(pattern, folder)):
        raise UsageError(f"no file matches the source {pattern!r}")
    return [folder / name for name in found]


def _folders(pattern: str, folder: Path) -> list[str]:
    """If nothing matches, the pattern itself, which the build then refuses by name."""
    if os.path.isdir(folder / _expanded(pattern)):  # noqa: PTH112 - As above.
        return [pattern]
    return _matches(f"{_expanded(pattern)}/", folder) or [pattern]


def _matches(pattern: str, folder: Path) -> list[str]:
    # Unlike Path.glob, this takes a pattern that is absolute.
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207


def _waiver(table: dict[str, Any], folder: Path) -> Waiver:
    _refuse_other_keys(table, list(_WAIVER_FIELDS), "key of a waiver")
    for key, value in table.items():
        if type(value) is not _WAIVER_FIELDS[key]:
            wanted = "a number" if key == "line" else "text"
            raise UsageError(f"a waiver's {key} must be {wanted}, not {value!r}")
    if table.get("kind") not in _WAIVABLE:
        raise UsageError(f"cannot waive {table.get('kind')!r}; choose from {', '.join(_WAIVABLE)}")
    if not table.get("reason", "").strip():
        raise UsageError("a waiver needs a reason")
    file, function = table.get("file", ""), table.get("function", "")
    if not (file or function) or ("line" in table and not file):
        raise UsageError("a waiver needs a file, a file and a line, or a function")
    if ".." in Path(file).parts:
        file = os.path.realpath(folder / file)
    return Waiver(Kind(table["kind"]), Place(file, table.get("line"), function), table["reason"])
