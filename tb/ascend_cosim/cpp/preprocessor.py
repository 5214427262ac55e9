"""Runs the preprocessor, and supplies the headers that it turns out to need."""

import re
from collections.abc import Callable
from pathlib import Path

from ascend_models.base.errors import CompileError

from ..sim.compilers import digest
from ..support import cache
from ..toolchain import locked
from .clang import Clang

__all__ = ["Preprocessor"]

_MISSING = re.compile(r"fatal error: '([\w+-]+(?:/[\w+-][\w.+-]*)+)' file not found")
_GOOGLETEST = ("gtest/", "gmock/")
_OUT_OF_SCOPE = re.compile(
    r"(torch|torch_npu|ATen|c10|simt_api|device_simt)/|pto/.*\b(sdma|rdma)|hccl/.*(rdma|roce)"
)
_EMPTY_HEADERS = "empty-headers"


class Preprocessor:
    """One for each build.

    googletest is installed on first use. It comes before a project's own copy, whose headers would
    not match the library that we link. A header of what is out of scope is taken as empty, so that
    only a call is an error.
    """

    def __init__(self, clang: Clang, progress: Callable[[str], None]) -> None:
        self._clang, self._progress = clang, progress
        self.googletest: Path | None = None
        """Its prefix, once a file has needed it."""

    @property
    def system_folders(self) -> tuple[Path, ...]:
        empty = cache.cache_dir() / _EMPTY_HEADERS
        return (self._clang.prefix, empty, *filter(None, [self.googletest]))

    def run(self, command: list[str | Path]) -> bytes:
        googletest = self.googletest
        try:
            text = self._clang.run(
                [f"-I{googletest / 'include'}", *command] if googletest else command
            )
            if googletest or b'/gtest/gtest.h"' not in text:
                return text
        except CompileError as error:
            missing = match[1] if (match := _MISSING.search(str(error))) else ""
            if _OUT_OF_SCOPE.match(missing) and (folder := _empty(missing)) not in command:
                return self.run([*command, "-idirafter", folder])
            if googletest or not missing.startswith(_GOOGLETEST):
                raise
        self.googletest = locked.environment("googletest", "googletest", self._progress)
        return self.run(command)


def _empty(header: str) -> Path:
    def make(folder: Path) -> None:
        (folder / header).parent.mkdir(parents=True)
        (folder / header).touch()

    return cache.entry(_EMPTY_HEADERS, digest([header]), make)
