"""Drives the RTL's load/store bridge, which carries every remote access and every atomic."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascend_hdl.formats.transfer import FLOW_BITS, TRANSFER_ID_BITS, DataType, ReduceOp, Status
from ascend_hdl.formats.transport import ACCESS, ACCESS_REPLY, HEAP_WINDOW, AccessKind

from ..base.errors import Fault
from ..base.findings import Kind
from ..base.memory import LINE, Allocation
from ..engine.process import Process
from ..engine.world import Pe
from .driver import Driver
from .links import Links

__all__ = ["Bridge", "failure", "reduce_fields"]

Done = Callable[[Status, int], None]

_INLINE_BYTES = 8
_SCALAR_FLOW = (1 << FLOW_BITS) - 1
_RESERVED_IDS = 96
"""For flows that have nothing in flight, so that no core waits for another's many bursts."""

_REDUCE_TYPES = {
    "int8": DataType.INT8,
    "int16": DataType.INT16,
    "int32": DataType.INT32,
    "uint8": DataType.UINT8,
    "uint16": DataType.UINT16,
    "uint32": DataType.UINT32,
    "float16": DataType.FP16,
    "float32": DataType.FP32,
    "bfloat16": DataType.BF16,
    "int64": DataType.INT64,
    "uint64": DataType.INT64,
}


def reduce_fields(op: ReduceOp, dtype: np.dtype[Any]) -> dict[str, int]:
    """The fields of an access that make it atomic. Raises ``Fault`` for a type that has none."""
    code = _REDUCE_TYPES.get(dtype.name)
    if code is None or (code is DataType.INT64 and op is not ReduceOp.ADD):
        raise Fault(f"there is no atomic {op.name.lower()} of {dtype}")
    return {"reduce_op": op, "reduce_dtype": code}


def failure(status: Status, allocation: Allocation, address: int, size: int) -> Fault:
    reason = status.name.lower().replace("_", " ")
    message = f"the access to {allocation.describe(address, size)} failed: {reason}"
    return Fault(message, Kind.MISUSE if status is Status.UNSUPPORTED else Kind.ACCESS_FAULT)


class _Reply(NamedTuple):
    id: int
    status: Status
    value: int


class Bridge(Driver):
    """Carries out a core's accesses to its peers' heaps, and its atomics."""

    def __init__(self, pe: Pe) -> None:
        super().__init__(pe)
        pe.world.state(Links)
        self._window = range(0)
        self._free_ids = deque(range(1 << TRANSFER_ID_BITS))
        self._in_flight: dict[int, tuple[int, Done]] = {}
        self._ids_held: Counter[int] = Counter()
        self._backlogs: dict[int, deque[tuple[dict[str, int], Done]]] = {}
        """By flow, in the order of their turns."""
        self._listen(ACCESS_REPLY, _Reply, self._on_reply)

    @property
    def stride(self) -> int:
        """Of its window, or 0 until that is opened."""
        return self._window.step if self._window else 0

    def open_window(self, base: int, stride: int) -> None:
        """From now on PE p owns the addresses from ``base + p * stride``, a power of two."""
        pes = len(self.world.pes)
        self._window = range(base, base + pes * stride, stride)
        fields = {"base": base, "stride_log2": stride.bit_length() - 1, "pes": pes}
        self._configure(HEAP_WINDOW, **fields)

    def require_reachable(self, allocation: Allocation) -> None:
        window = self._window
        if allocation.pe != self.pe.number and not window.start <= allocation.address < window.stop:
            message = f"{allocation.name} on PE {allocation.pe} is not in the symmetric heap"
            raise Fault(f"{message}, so no other PE's core can reach it", Kind.ACCESS_FAULT)

    def submit(self, done: Done, flow: int = _SCALAR_FLOW, **fields: int) -> None:
        """Start an access with these fields of ``ACCESS``. ``done`` gets its status and value."""
        if flow in self._backlogs or not self._has_id_for(flow):
            self._backlogs.setdefault(flow, deque()).append((fields, done))
        else:
            self._start(flow, fields, done)

    def perform(
        self,
        process: Process,
        kind: AccessKind,
        allocation: Allocation,
        address: int,
        length: int,
        **fields: int,
    ) -> int:
        """Make an access, wait for it, and return its value."""
        self.require_reachable(allocation)
        process.settle()
        replies: list[tuple[Status, int]] = []
        combining = self.world.pes[allocation.pe].combining
        if combines := kind is AccessKind.COMPARE_SWAP or "reduce_op" in fields:
            combining.begin(process, address, address + length)
        path, trail = process.path, process.path.trail
        if kind is not AccessKind.LOAD:
            path.will_write(allocation.pe, address)

        def done(status: Status, value: int) -> None:
            path.trail = trail
            if combines:
                combining.end(process)
            replies.append((status, value))
            process.wake()

        self.submit(done, kind=kind, address=address, length=length, **fields)
        process.suspend(f"for an access to {allocation.name}")
        status, value = replies[0]
        if status is not Status.OK:
            raise failure(status, allocation, address, length)
        return value

    def write_among_atomics(
        self, process: Process, allocation: Allocation, address: int, data: memoryview
    ) -> None:
        """A host's write to its own PE. The bridge carries only the lines that are contended."""
        memory, start, end = self.pe.memory, address, address + len(data)
        for line in sorted(memory.contended_lines(address, len(data))):
            first, last = max(line, address), min(line + LINE, end)
            memory.write(allocation.region, start, data[start - address : first - address])
            for word in range(first & -_INLINE_BYTES, last, _INLINE_BYTES):
                at = max(word, first)
                part = data[at - address : word + _INLINE_BYTES - address]
                fields = {"inline": 1, "immediate": int.from_bytes(part, "little")}
                self.perform(process, AccessKind.STORE, allocation, at, len(part), **fields)
            start = last
        memory.write(allocation.region, start, data[start - address :])

    def _has_id_for(self, flow: int) -> bool:
        has_some = flow != _SCALAR_FLOW and self._ids_held[flow]
        return len(self._free_ids) > (_RESERVED_IDS if has_some else 0)

    def _start(self, flow: int, fields: dict[str, int], done: Done) -> None:
        number = self._free_ids.popleft()
        self._in_flight[number] = flow, done
        self._ids_held[flow] += 1
        self._send(ACCESS, id=number, flow=flow, **fields)

    def _on_reply(self, reply: _Reply) -> None:
        flow, done = self._in_flight.pop(reply.id)
        self._ids_held[flow] -= 1
        self._free_ids.append(reply.id)
        while (turn := next(filter(self._has_id_for, self._backlogs), None)) is not None:
            backlog = self._backlogs.pop(turn)
            self._start(turn, *backlog.popleft())
            if backlog:
                self._backlogs[turn] = backlog
        done(reply.status, reply.value)
