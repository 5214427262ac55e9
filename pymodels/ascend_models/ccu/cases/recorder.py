"""Writes down a program's CCU launches as a case."""

import dataclasses
import functools
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ascend_hdl.formats.ccu import SQE_ARGS
from ascend_hdl.formats.transfer import Space

from ...base.errors import UsageError
from ...base.memory import Allocation
from ...drivers.ccu.microcode import Sqe
from ...drivers.ccu.records import Transfer, watch_transfers
from ...drivers.ccu.resources import LOOPBACK
from ...drivers.pe import DrivenPe
from ...engine.world import World
from ...host.host import current_host
from ...host.stream import Stream
from ...settings.programs import Program
from ..dies import Die
from ..runtime import Runtime, watchers
from .files import MAX_FILE_BYTES
from .parsing import parse_case

__all__ = ["Recorder"]

_MOST_BYTES = MAX_FILE_BYTES // 2
_MOST_KEPT = 2 * MAX_FILE_BYTES


@dataclass
class _Part:
    """One PE's share of one launch."""

    sqes: list[dict[str, Any]] = field(default_factory=list)
    spans: dict[Stream, range] = field(default_factory=dict)
    """For each stream, which of its launches and copies these kernels are, counted from 0."""
    kept: int = 0
    before: dict[Allocation, bytes] = field(default_factory=dict)
    touched: dict[Allocation, None] = field(default_factory=dict)
    after: dict[Allocation, str] = field(default_factory=dict)
    writes: set[tuple[int, Allocation]] = field(default_factory=set)
    """What its transfers wrote, on any PE."""


class Recorder:
    """The n-th launches of all PEs become the case's n-th launch.

    Kernels of one PE make one launch, with several streams, if nothing orders them.

    A region is an allocation that a transfer touched. It starts as it was when its PE's kernel
    started, and is expected as it was when the last kernel that wrote to it ended.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._world: World | None = None
        self._pes: list[DrivenPe] = []
        self._parts: dict[tuple[int, int], _Part] = defaultdict(_Part)
        self._started: dict[int, int] = defaultdict(int)
        self._running: Counter[int] = Counter()
        self._kept = 0
        self._refusal = ""

    def watch(self, program: Program) -> Program:
        """The same program, with its launches recorded here."""

        @functools.wraps(program.main)
        def main(**params: object) -> object:
            if self._world is None:
                self._world, self._pes = current_host().world, current_host().pe.peers
                self._world.state(watchers).append(self)
                if self._world.chip.config.ccu is not None:
                    watch_transfers(self._world, self._transferred)
            return program.main(**params)

        return dataclasses.replace(program, main=main)

    def starting(self, runtime: Runtime, stream: Stream, die: int, sqes: Sequence[Sqe]) -> None:
        pe, ended = runtime.pe.number, stream.launches_ended
        self._running[pe] += 1
        part = self._parts[self._started[pe] - 1, pe]
        if all(ended[other] >= span.stop for other, span in part.spans.items()):
            part = self._parts[self._started[pe], pe]
            self._started[pe] += 1
        own = part.spans.get(stream, range(ended[stream], ended[stream]))
        follows = (
            ended[other] > each.start for other, each in part.spans.items() if other is not stream
        )
        if own.stop != ended[stream] or any(follows):
            self._refusal = (
                f"while a CCU kernel of PE {pe} may still run, another is put after other work. "
                "The streams of a case hold only CCU kernels, and meet only between launches"
            )
        part.spans[stream] = range(own.start, ended[stream] + 1)
        number = list(part.spans).index(stream)
        part.sqes += [_sqe(sqe, die, number) for sqe in sqes]
        for allocation in runtime.pe.memory.allocations:
            is_open = allocation.region in runtime.regions and allocation.size <= _MOST_BYTES
            if is_open and (len(part.sqes) == len(sqes) or allocation not in part.touched):
                part.before[allocation] = _contents(allocation)

    def finished(self, runtime: Runtime) -> None:
        pe = runtime.pe.number
        self._running[pe] -= 1
        index = self._started[pe] - 1
        part = self._parts[index, pe]
        if not self._running[pe]:
            part.before = {each: part.before[each] for each in part.touched if each in part.before}
            kept = sum(map(len, part.before.values()))
            self._kept, part.kept = self._kept + kept - part.kept, kept
        if self._kept > _MOST_KEPT:
            self._refusal = f"its launches use more than {_MOST_KEPT >> 20} MiB of memory in all"
            self._parts.clear()
        for owner, allocation in part.writes:
            digest = hashlib.sha256(_contents(allocation)).hexdigest()
            self._parts[index, owner].after[allocation] = digest

    def _transferred(self, pe: int, transfer: Transfer) -> None:
        index = self._started[pe] - 1
        source, target = transfer.ends(pe)
        self._touch(index, source, transfer.source_space, transfer.source_address)
        found = self._touch(index, target, transfer.destination_space, transfer.destination_address)
        if found is not None and index >= 0:
            self._parts[index, pe].writes.add((target, found))

    def _touch(self, index: int, pe: int, space: int, address: int) -> Allocation | None:
        assert self._world is not None
        allocation = self._world.pes[pe].memory.find(address) if space == Space.MEMORY else None
        if allocation is None or index < 0:
            return None
        part = self._parts[index, pe]
        part.touched[allocation] = None
        if allocation.size > _MOST_BYTES:
            self._refusal = f"{allocation.name} is too large for a case"
        elif allocation not in part.before:  # Its PE has not launched, and may never.
            part.before[allocation] = _contents(allocation)
        return allocation

    def write(self, path: Path) -> None:
        """Raises ``UsageError``, and writes nothing, if the launches do not make a case."""
        try:
            document = self._document()
            parse_case(document)
            text = json.dumps(document, indent=1) + "\n"
            if len(text) > MAX_FILE_BYTES:
                raise UsageError(f"the case would pass the limit of {MAX_FILE_BYTES >> 20} MiB")
            path.write_text(text, encoding="utf-8")
        except (UsageError, OSError) as error:
            raise UsageError(f"cannot write {path}: {error}") from None

    def _document(self) -> dict[str, Any]:
        if self._world is None or not any(self._started.values()):
            raise UsageError("the program launched no kernel from ccu.register")
        if self._refusal:
            raise UsageError(self._refusal)
        runtimes = [pe.state(Runtime) for pe in self._pes]
        document = {
            "format": "ccu-case",
            "version": 2,
            "name": self._name,
            "about": f"The CCU launches of {self._name}. The hashes are those of the recorded run.",
            "ranks": [_rank(runtime) for runtime in runtimes],
            "launches": [
                {
                    "name": f"launch{index}",
                    "ranks": [_part(self._parts[index, each.pe.number], each) for each in runtimes],
                }
                for index in range(max(self._started.values()))
            ],
        }
        has_dies = any(len(runtime.dies) > 1 for runtime in runtimes)
        if not has_dies and all(len(part.spans) < 2 for part in self._parts.values()):
            _make_version_1(document)
        return document


def _contents(allocation: Allocation) -> bytes:
    return allocation.region.read(allocation.address, allocation.size)


def _make_version_1(document: dict[str, Any]) -> None:
    """A case is written in the earliest version that can hold it, which more tools can read."""
    document["version"] = 1
    document["ranks"] = ranks = [rank["dies"][0] for rank in document["ranks"]]
    for rank in ranks:
        (rank["onesCke"],) = rank["onesCke"]
        rank["channels"] = {number: end["rank"] for number, end in rank["channels"].items()}
    for part in (part for launch in document["launches"] for part in launch["ranks"]):
        for sqe in part["sqes"]:
            del sqe["dieId"], sqe["stream"]


def _rank(runtime: Runtime) -> dict[str, Any]:
    return {"dies": [_die(die, runtime.token) for _, die in sorted(runtime.dies.items())]}


def _die(die: Die, token: int) -> dict[str, Any]:
    steps, channels = die.device.image.steps, die.device.channels
    return {
        "startId": 0,
        "loopback": LOOPBACK,
        "onesCke": [die.pool.ones],
        "instructions": [steps[pc].raw.hex() for pc in range(len(steps))],
        "channels": {
            str(number): {"rank": end.pe, "die": end.die}
            for number, end in channels.items()
            if number != LOOPBACK
        },
        "xnWindow": {"address": hex(die.pool.xn_window), "token": hex(token)},
    }


def _sqe(sqe: Sqe, die: int, stream: int) -> dict[str, Any]:
    return {
        "dieId": die,
        "stream": stream,
        "missionId": sqe.mission,
        "instStartId": sqe.start,
        "instCnt": sqe.length,
        "args": [hex(arg) for arg in (*sqe.args, *[0] * SQE_ARGS)[:SQE_ARGS]],
    }


def _init(data: bytes) -> dict[str, Any]:
    return {"fill": data[0]} if data.count(data[0]) == len(data) else {"hex": data.hex()}


def _part(part: _Part, runtime: Runtime) -> dict[str, Any]:
    allocations = sorted(part.touched, key=lambda allocation: allocation.address)
    names = {each: f"{index}: {each.name}" for index, each in enumerate(allocations)}
    return {
        "memory": [
            {
                "name": name,
                "address": hex(each.address),
                "bytes": each.size,
                "token": hex(runtime.token),
                "init": _init(part.before[each]),
            }
            for each, name in names.items()
        ],
        "sqes": [dict(sqe) for sqe in part.sqes],
        "expect": [
            {"region": name, "offset": 0, "bytes": each.size, "sha256": part.after[each]}
            for each, name in names.items()
            if each in part.after
        ],
    }
