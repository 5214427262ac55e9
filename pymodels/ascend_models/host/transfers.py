"""The copies and fills that a stream makes for its host."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, cast

from ..base.errors import Fault
from ..base.memory import LINE, Allocation
from ..base.time_use import Cause
from ..drivers.pe import DrivenPe
from ..engine.process import Process
from ..events import AccessMode, filling
from .host import Host
from .pinned import Pinned
from .stream import Stream

__all__ = ["Rows", "fill", "queue_copy", "queue_fill", "store"]

_READ, _WRITE = AccessMode.READ, AccessMode.WRITE
_Landing = Callable[[], None]
"""Puts a transfer's bytes in place."""


class Rows(NamedTuple):
    """One side of a transfer: ``height`` runs of ``width`` bytes, which start ``pitch`` apart."""

    memory: Allocation | Pinned
    offset: int
    width: int
    height: int = 1
    pitch: int = 0

    @property
    def allocation(self) -> Allocation:
        return self.memory.allocation if isinstance(self.memory, Pinned) else self.memory

    @property
    def offsets(self) -> range:
        pitch = self.pitch or 1
        return range(self.offset, self.offset + self.height * pitch, pitch)

    @property
    def addresses(self) -> Iterator[int]:
        return (self.allocation.address + offset for offset in self.offsets)

    def read(self) -> list[bytes]:
        if isinstance(self.memory, Pinned):
            return [self.memory.read(offset, self.width) for offset in self.offsets]
        return [self.memory.region.read(address, self.width) for address in self.addresses]

    def write(self, stream: Stream, rows: list[bytes]) -> None:
        for offset, data in zip(self.offsets, rows, strict=True):
            if isinstance(self.memory, Pinned):
                self.memory.write(offset, data)
            else:
                store(stream, self.memory, self.memory.address + offset, memoryview(data))

    def fill(self, stream: Stream, byte: int) -> None:
        for offset in self.offsets:
            if isinstance(self.memory, Pinned):
                self.memory.fill(offset, self.width, byte)
            else:
                fill(stream, self.memory, self.memory.address + offset, self.width, byte)


def store(process: Process, allocation: Allocation, address: int, data: memoryview) -> None:
    """Put a host's bytes into device memory."""
    pe = cast(DrivenPe, process.world.pes[allocation.pe])
    if pe.memory.is_contended(address, len(data)):
        pe.bridge.write_among_atomics(process, allocation, address, data)
    else:
        allocation.region.write_sparsely(address, data)
        pe.memory.written(address, len(data))


def fill(process: Process, allocation: Allocation, address: int, size: int, byte: int) -> None:
    """As ``store`` of ``size`` equal bytes, which are never made: they may be gigabytes."""
    memory, start, end = process.world.pes[allocation.pe].memory, address, address + size
    for line in [*sorted(memory.contended_lines(address, size)), end]:
        first, last = max(line, address), min(line + LINE, end)
        if start < first:
            allocation.region.fill(start, first - start, byte)
            memory.written(start, first - start)
        if first < last:
            store(process, allocation, first, memoryview(bytes([byte]) * (last - first)))
        start = last


def queue_copy(host: Host, stream: Stream, target: Rows, source: Rows) -> None:
    on_host = [isinstance(side.memory, Pinned) for side in (target, source)]
    if all(on_host):
        raise Fault("a stream cannot copy from host memory to host memory; copy it yourself")
    events, size = stream.events, target.width

    def begin() -> _Landing:
        agent, origin = stream.agent, stream.origin
        for to, start in zip(target.addresses, source.addresses, strict=True):
            if any(on_host):  # Host memory counts as written, so it carries no mark of garbage.
                events.access(agent, _READ, source.allocation, start, size, origin)
                events.partly_used(agent, source.allocation, start, size, origin)
                events.access(agent, _WRITE, target.allocation, to, size, origin)
            else:
                events.copy(agent, target.allocation, to, source.allocation, start, size, origin)
        return partial(target.write, stream, source.read())

    _queue(host, stream, "memcpy_async", begin, target, source)


def queue_fill(host: Host, stream: Stream, target: Rows, byte: int) -> None:
    def begin() -> _Landing:
        (address,) = target.addresses
        agent, allocation = stream.agent, target.allocation
        value = filling(byte, target.width)
        stream.events.access(agent, _WRITE, allocation, address, target.width, stream.origin, value)
        return partial(target.fill, stream, byte)

    _queue(host, stream, "memset_async", begin, target)


def _queue(
    host: Host, stream: Stream, name: str, begin: Callable[[], _Landing], *sides: Rows
) -> None:
    """The first of the ``sides`` is the target. Its bytes land together, at the end."""
    target = sides[0]
    size = target.width * target.height
    ended_as: list[int] = []

    def run() -> None:
        land = begin()
        stream.path.note(
            stream.agent, stream.origin, Cause.LATENCY, stream.time + stream.timing.launch
        )
        stream.sleep(stream.timing.launch + size // stream.timing.copy_in_bytes)
        stream.path.note(stream.agent, stream.origin, Cause.PIPE, stream.time)
        land()
        stream.launches_ended[stream] += 1
        ended_as.append(stream.launches_ended[stream])

    def is_back(waiter: Host) -> bool:
        return bool(ended_as) and waiter.launches_ended[stream] >= ended_as[0]

    host.call()
    if not size:
        return
    for side in sides:
        if side.height > 1 and side.pitch < side.width:
            raise Fault(f"rows of {side.width} bytes cannot start only {side.pitch} bytes apart")
        if isinstance(side.memory, Allocation) and side.memory.pe != stream.pe.number:
            raise Fault(
                f"ascend-cosim does not model a stream's copy to or from another device: "
                f"{stream.agent} is given {side.memory.name} on PE {side.memory.pe}"
            )
        reach = side.offsets[-1] + side.width - side.offset
        host.check_range(side.allocation, side.allocation.address + side.offset, reach)
    for side, mode in zip(sides, (_WRITE, _READ), strict=False):
        for offset in side.offsets if isinstance(side.memory, Pinned) else ():
            cast(Pinned, side.memory).lend(range(offset, offset + side.width), mode, is_back)
    stream.enqueue(name, run)
