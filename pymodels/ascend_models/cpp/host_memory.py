"""What ``aclrtMallocHost`` has given a C++ host, and the streams' copies to and from it.

The host's own code reaches that memory natively. So while a stream has some of it, the process
protects those pages, and reports each access to them.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

from ..base.errors import Fault
from ..base.findings import Kind
from ..engine.world import World
from ..events import AccessMode
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import Command
from ..host.host import Host, current_host, stream_of
from ..host.pinned import Pinned
from ..host.stream import Stream
from ..host.transfers import Rows, queue_copy, queue_fill
from .job import current_thread
from .runtime import require_device

__all__: list[str] = []

_WORDS = struct.Struct("<QQ")
_GUARD = struct.Struct("<QQQ")


class _Loan(NamedTuple):
    span: range
    """Of offsets."""
    mode: AccessMode
    is_back: Callable[[Host], bool]


class _Buffer(Pinned):
    def __init__(self, host: Host, instance: Instance, start: int, size: int) -> None:
        super().__init__(host, size)
        self.start, self.size = start, size
        self.loans: list[_Loan] = []
        self._instance = instance

    @property
    def _is_there(self) -> bool:
        return self.allocation.freed is None and not self._instance.dead

    def read(self, offset: int, size: int) -> bytes:
        if not self._is_there:
            return bytes(size)
        return self._instance.child.exchange(
            Command.READ, 0, _WORDS.pack(self.start + offset, size)
        )

    def write(self, offset: int, data: bytes) -> None:
        if self._is_there:
            place = _WORDS.pack(self.start + offset, len(data))
            self._instance.child.exchange(Command.WRITE, 0, place + data)

    def lend(self, span: range, mode: AccessMode, is_back: Callable[[Host], bool]) -> None:
        self.loans.append(_Loan(span, mode, is_back))
        self._instance.before_host_resumes = _buffers(self._instance).renew_guards

    def touch(self, host: Host, mode: AccessMode, offset: int, size: int) -> None:
        """The checker judges the first access that meets a loan, which then needs no more guard."""

        def is_met(loan: _Loan) -> bool:
            overlaps = offset < loan.span.stop and loan.span.start < offset + size
            return overlaps and AccessMode.WRITE in (mode, loan.mode)

        if any(map(is_met, self.loans)):
            self.loans = [loan for loan in self.loans if not is_met(loan)]
            self.access(host, mode, offset, min(size, self.size - offset))


class _Buffers:
    """Those of one process."""

    def __init__(self, instance: Instance) -> None:
        self.by_start: dict[int, _Buffer] = {}
        self._instance = instance
        self._guards = b""

    def holding(self, address: int) -> _Buffer | None:
        found = (each for each in self.by_start.values() if 0 <= address - each.start <= each.size)
        return self.by_start.get(address) or next(found, None)

    def renew_guards(self) -> None:
        host, guards = current_host(), []
        for buffer in self.by_start.values():
            buffer.loans = [loan for loan in buffer.loans if not loan.is_back(host)]
            guards += [
                _GUARD.pack(buffer.start + span.start, len(span), mode is AccessMode.READ)
                for span, mode, _ in buffer.loans
            ]
        if (wanted := b"".join(guards)) != self._guards:
            self._instance.child.exchange(Command.GUARD, 0, wanted)
            self._guards = wanted
        if not wanted:
            self._instance.before_host_resumes = None


def _by_process(world: World) -> dict[Instance, _Buffers]:
    return {}


def _buffers(instance: Instance | None = None) -> _Buffers:
    instance = instance or current_thread().instance
    known = instance.world.state(_by_process)
    return known.setdefault(instance, _Buffers(instance))


def add(start: int, size: int) -> None:
    _buffers().by_start[start] = _Buffer(current_host(), current_thread().instance, start, size)


def remove(start: int) -> None:
    if start in _buffers().by_start:
        _buffers().by_start.pop(start).free(current_host())
    elif start:
        raise Fault("aclrtFreeHost was given memory that is freed, or not from aclrtMallocHost")


def is_pinned(address: int) -> bool:
    return _buffers().holding(address) is not None


def touch(address: int, size: int, is_write: bool) -> None:
    """The host's own code, or the C library for it, is about to reach a guarded page."""
    if (buffer := _buffers().holding(address)) is not None:
        mode = AccessMode.WRITE if is_write else AccessMode.READ
        buffer.touch(current_host(), mode, address - buffer.start, size)


def use(address: int, size: int, is_write: bool) -> None:
    """A runtime call is about to, and has to keep to the bounds."""
    buffer = _buffers().holding(address)
    if buffer is not None and address + size > buffer.start + buffer.size:
        offset = address - buffer.start
        raise Fault(
            f"{current_host().here().call} reaches bytes {offset}..{offset + size - 1} of "
            f"{buffer.allocation.name}, which has {buffer.size} bytes",
            Kind.ACCESS_FAULT,
        )
    touch(address, size, is_write)


def _rows(address: int, width: int, height: int = 1, pitch: int = 0) -> Rows:
    if (buffer := _buffers().holding(address)) is not None:
        return Rows(buffer, address - buffer.start, width, height, pitch)
    thread = current_thread()
    allocation, address = thread.instance.resolve(address, thread.host.here().call)
    return Rows(allocation, address - allocation.address, width, height, pitch)


def copy(
    dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, stream: Stream | None
) -> None:
    require_device()
    host = current_host()
    target, source = _rows(dst, width, height, dpitch), _rows(src, width, height, spitch)
    queue_copy(host, stream_of(host, stream), target, source)


def fill(address: int, byte: int, size: int, stream: Stream | None) -> None:
    require_device()
    host = current_host()
    queue_fill(host, stream_of(host, stream), _rows(address, size), byte)
