"""A user's files, packed so that a worker needs no shared folder."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ascend_models.base.errors import UsageError

from ..runs.request import Request
from ..runs.source import is_neighbour
from ..runs.target import Target
from .batch import Attempt

__all__ = ["Bundle", "bundle", "restore"]

_BYTES_TO_TELL_TEXT = 1024


@dataclass(frozen=True)
class Bundle:
    """The content of the files that a run reads, by their absolute paths."""

    files: dict[Path, bytes]

    def unpack(self, request: Request, root: Path) -> Request:
        """The same request, on a copy in which ``root`` stands for the file system's root.

        So the files keep their places relative to each other.
        """

        def copy_of(path: Path) -> Path:
            return root.joinpath(*Path(os.path.normpath(path)).parts[1:])

        for path, content in self.files.items():
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(content)
        for path in request.options.paths():
            if not copy_of(path).exists():
                copy_of(path).mkdir(parents=True)  # A folder with nothing to send.
        target = replace(request.target, file=request.target.file and copy_of(request.target.file))
        return replace(request, target=target, options=request.options.with_paths(copy_of))


def bundle(target: Target, paths: tuple[Path, ...]) -> Bundle:
    """The target's files, and those at ``paths``. Of a folder, only the text files travel."""
    try:
        files = {*_target_files(target), *(file for path in paths for file in _files_at(path))}
        return Bundle({file: file.read_bytes() for file in files})
    except OSError as error:
        raise UsageError(f"cannot send {error.filename} to the cluster: {error.strerror}") from None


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


def _target_files(target: Target) -> Iterator[Path]:
    """A case; or a program, the ``.py`` files beside it, and the packages there that it imports."""
    if target.file is None:
        return
    yield target.file
    if target.file.suffix.lower() == ".py":
        folder = target.file.parent
        yield from folder.glob("*.py")
        with target.load():
            packages = [name for name in list(sys.modules) if is_neighbour(name, folder)]
        yield from (file for name in packages for file in (folder / name).rglob("*.py"))


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(_is_text, files)


def _is_text(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return b"\0" not in content.read(_BYTES_TO_TELL_TEXT)
