"""Writes down a program's CCU launches as a case."""

import dataclasses
import functools
import hashlib
import json
from collections import defaultdict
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
from ...drivers.ccu.resources import LOOPBACK, XN_WINDOW
from ...drivers.pe import DrivenPe
from ...engine.world import World
from ...host.host import current_host
from ...settings.programs import Program
from ..runtime import Runtime, watchers
from .files import MAX_FILE_BYTES
from .schema import parse_case

__all__ = ["Recorder"]

_MOST_BYTES = MAX_FILE_BYTES // 2
_MOST_KEPT = 2 * MAX_FILE_BYTES


@dataclass
class _Part:
    """One PE's share of one launch."""

    sqes: Sequence[Sqe] = ()
    before: dict[Allocation, bytes] = field(default_factory=dict)
    touched: dict[Allocation, None] = field(default_factory=dict)
    after: dict[Allocation, str] = field(default_factory=dict)
    writes: set[tuple[int, Allocation]] = field(default_factory=set)
    """What its transfers wrote, on any PE."""


class Recorder:
    """The n-th launches of all PEs become the case's n-th launch.

    A region is an allocation that a transfer touched. It starts as it was when its PE's kernel
    started, and is expected as it was when the last kernel that wrote to it ended.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._world: World | None = None
        self._pes: list[DrivenPe] = []
        self._parts: dict[tuple[int, int], _Part] = defaultdict(_Part)
        self._started: dict[int, int] = defaultdict(int)
        self._running: set[int] = set()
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

    def starting(self, runtime: Runtime, sqes: Sequence[Sqe]) -> None:
        pe = runtime.pe.number
        if pe in self._running:
            self._refusal = f"PE {pe} runs two CCU kernels at once, and a case runs them in turn"
        self._running.add(pe)
        part = self._parts[self._started[pe], pe]
        self._started[pe] += 1
        part.sqes = sqes
        for allocation in runtime.pe.memory.allocations:
            if allocation.region in runtime.regions and allocation.size <= _MOST_BYTES:
                part.before[allocation] = _contents(allocation)

    def finished(self, runtime: Runtime) -> None:
        pe = runtime.pe.number
        self._running.discard(pe)
        index = self._started[pe] - 1
        part = self._parts[index, pe]
        part.before = {each: part.before[each] for each in part.touched if each in part.before}
        self._kept += sum(map(len, part.before.values()))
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
        return {
            "format": "ccu-case",
            "version": 1,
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


def _contents(allocation: Allocation) -> bytes:
    return allocation.region.read(allocation.address, allocation.size)


def _rank(runtime: Runtime) -> dict[str, Any]:
    steps, channels = runtime.device.image.steps, runtime.device.channels
    return {
        "startId": 0,
        "loopback": LOOPBACK,
        "onesCke": runtime.pool.ones,
        "instructions": [steps[pc].raw.hex() for pc in range(len(steps))],
        "channels": {str(number): peer for number, peer in channels.items() if number != LOOPBACK},
        "xnWindow": {"address": hex(XN_WINDOW), "token": hex(runtime.token)},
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
        "sqes": [
            {
                "missionId": sqe.mission,
                "instStartId": sqe.start,
                "instCnt": sqe.length,
                "args": [hex(arg) for arg in (*sqe.args, *[0] * SQE_ARGS)[:SQE_ARGS]],
            }
            for sqe in part.sqes
        ],
        "expect": [
            {"region": name, "offset": 0, "bytes": each.size, "sha256": part.after[each]}
            for each, name in names.items()
            if each in part.after
        ],
    }
