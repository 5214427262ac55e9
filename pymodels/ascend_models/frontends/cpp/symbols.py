"""Turns the return addresses of a call into its ``Origin``."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ...base.findings import Frame
from ...base.origin import Language, Origin, is_users_own
from .executable import Executable
from .places import Place, Waiver

__all__ = ["Symbols", "plain_name"]

_LOCATION = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")
_OPERATOR = re.compile(r"\boperator(?:\(\)|\[\]|[^\w\s(]+| (?:new|delete)\b)?")
_BRACKETED = re.compile(r"<[^<>()]*>|\([^<>()]*\)|\[abi:\w+\]")
_PASS_OF_A_C_NAME = re.compile(r"(?<=\w)(\.\w+)+$")
"""An ``extern "C"`` function is known only by its symbol, which differs in each pass."""
_CCU_WRAPPERS = "AscendC::ccu::"
"""The vendor's classes over its C functions. HCCL keeps a copy among its own sources."""


class Symbols:
    """One ``addr2line`` process serves all the PEs that run an executable."""

    def __init__(
        self,
        executable: Executable,
        *,
        intrinsics: Iterable[Path],
        libraries: Iterable[Path],
        own_files: Iterable[Path],
        waivers: Sequence[Waiver],
        flags: Sequence[Place],
    ) -> None:
        """Code under ``intrinsics`` or ``libraries`` is not the user's, but for ``own_files``."""
        self._libraries = _prefixes(libraries)
        self._foreign = (*self._libraries, *_prefixes([*intrinsics, *executable.system_folders]))
        self._own_files = set(map(str, own_files))
        self._waivers, self._flags = waivers, flags
        self._frames: dict[int, list[Frame]] = {}
        self._origins: dict[bytes, tuple[Origin | None, bool]] = {}
        self._process = subprocess.Popen(
            [executable.addr2line, "-a", "-f", "-i", "-C", "-e", executable.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    @property
    def descriptors(self) -> list[int]:
        return [pipe.fileno() for pipe in (self._process.stdin, self._process.stdout) if pipe]

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def locate(self, return_addresses: bytes) -> tuple[Origin | None, bool]:
        """The user's line, if there is one, and whether the user has called it a flag's access."""
        if (known := self._origins.get(return_addresses)) is None:
            addresses = memoryview(return_addresses).cast("I")
            demangled = list(chain.from_iterable(map(self._frames_at, addresses)))
            frames = [replace(each, function=plain_name(each.function)) for each in demangled]
            is_flag = any(place.holds(frame) for place in self._flags for frame in frames)
            known = self._origins[return_addresses] = self._origin_of(frames, demangled), is_flag
        return known

    def _origin_of(self, frames: list[Frame], demangled: list[Frame]) -> Origin | None:
        depths = [depth for depth, frame in enumerate(frames) if self._is_users(frame)]
        if not depths:
            return None
        stack = _told_apart([(frames[depth], demangled[depth].function) for depth in depths])
        called = frames[depths[0] - 1] if depths[0] else Frame("", 0, "")
        call = called.function.rpartition("::")[2]
        return Origin(
            stack[0].file,
            stack[0].line,
            "" if call.startswith(("_", "operator")) else call,
            waivers=tuple(
                (each.kind, each.reason)
                for each in self._waivers
                if any(map(each.place.holds, frames))
            ),
            in_library=called.file.startswith(self._libraries) and not is_users_own(call),
            stack=stack,
            language=Language.CPP,
        )

    def _is_users(self, frame: Frame) -> bool:
        if frame.function.startswith(_CCU_WRAPPERS):
            return False
        return frame.line > 0 and (
            frame.file in self._own_files or not frame.file.startswith(self._foreign)
        )

    def _frames_at(self, return_address: int) -> list[Frame]:
        """Several, innermost first, if functions were inlined there."""
        if return_address not in self._frames:
            self._frames[return_address] = list(self._ask(return_address - 1))
        return self._frames[return_address]

    def _ask(self, address: int) -> Iterable[Frame]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None and answers is not None
        # An answer has no end mark, so the answer for address 0 serves as one.
        requests.write(f"{address:#x}\n0\n".encode())
        requests.flush()
        lines = (os.fsdecode(line).rstrip("\n") for line in answers)
        next(lines)
        for function in lines:
            match = _LOCATION.fullmatch(next(lines))
            if re.fullmatch("0x0+", function):
                next(lines)
                return
            if match is not None and match[2] != "?":
                file = os.path.realpath(match[1]) if "/../" in match[1] else match[1]
                yield Frame(os.path.normpath(file), int(match[2]), function)


def _prefixes(folders: Iterable[Path]) -> tuple[str, ...]:
    return tuple(f"{spelling}{os.sep}" for each in folders for spelling in (each, each.resolve()))


def _told_apart(frames: list[tuple[Frame, str]]) -> tuple[Frame, ...]:
    """Overloads that call each other get their parameters, or they would pass for a recursion."""
    overloads: dict[str, set[str]] = defaultdict(set)
    for frame, demangled in frames:
        overloads[frame.function].add(_parameters(demangled))
    return tuple(
        replace(frame, function=frame.function + _parameters(demangled))
        if len(overloads[frame.function]) > 1
        else frame
        for frame, demangled in frames
    )


def _parameters(demangled: str) -> str:
    return "".join(demangled.replace("(anonymous namespace)::", "").partition("(")[1:])


@lru_cache(maxsize=4096)
def plain_name(demangled: str) -> str:
    """``Courier::Fill`` for ``void Courier<long, 8>::Fill(long) const``."""
    name = _PASS_OF_A_C_NAME.sub("", demangled).replace("(anonymous namespace)::", "")
    name = _OPERATOR.sub("operator", name)
    name = re.sub(r"operator (?=\w)[^(]*", "operator", name)  # A conversion.
    count = 1
    while count:
        name, count = _BRACKETED.subn("", name)
    name = re.sub(r"(\{lambda#\d+\}|\$_\d+)::operator", "<lambda>", name)
    name = re.sub(r" (const|volatile|&&?)(?=::| |$)", "", name)
    return name.split()[-1].lstrip("*&") if name.strip() else demangled
