"""The host runtime: device memory, streams and events."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ascend_hdl.formats.ffts import SYNC_BASE_ADDRESS

from .base.arguments import integer
from .base.errors import Fault
from .base.findings import Kind
from .base.memory import MemorySpace
from .base.vocabulary import allocation_name
from .engine.pointer import Pointer
from .engine.process import current
from .events import AccessMode, content, filling
from .host.events import Event, Latch
from .host.host import DEFAULT_STREAM, Host, current_host, stream_of
from .host.pinned import HostArray
from .host.stream import Marker, Stream
from .host.transfers import Rows, fill, queue_copy, queue_fill, store
from .settings.chips import Chip

__all__ = [
    "Event",
    "HostArray",
    "Stream",
    "create_event",
    "create_stream",
    "destroy_stream",
    "event_elapsed_time",
    "free",
    "free_host",
    "get_chip",
    "get_device",
    "get_device_count",
    "get_hardware_sync_addr",
    "malloc",
    "malloc_host",
    "memcpy_2d_async",
    "memcpy_async",
    "memset",
    "memset_async",
    "query_event",
    "query_stream",
    "read",
    "record_event",
    "reset_event",
    "stream_wait_event",
    "synchronize_device",
    "synchronize_event",
    "synchronize_stream",
    "write",
]

_POLLED_BYTES = 4096
_MOST_STREAMS = 1984


def get_device() -> int:
    """This PE's number."""
    return current().pe.number


def get_device_count() -> int:
    return len(current().world.pes)


def get_chip() -> Chip:
    """The part that is being simulated, with its ``name``, ``cubes`` and ``vectors``."""
    return current().world.chip


def get_hardware_sync_addr() -> int:
    """What a kernel passes to ``cce.set_ffts_base_addr``."""
    current_host()
    return SYNC_BASE_ADDRESS


def malloc(size: int) -> Pointer:
    """``size`` bytes of this PE's global memory, 64 B aligned and not zeroed."""
    host = current_host()
    size = integer("the size", size, low=1)
    host.call()
    return Pointer(host.pe.device_memory.allocate(size, allocation_name("malloc", host.here())))


def free(pointer: Pointer) -> None:
    """Give back what ``malloc`` returned. It waits for no stream."""
    host = current_host()
    if _own(host, pointer).offset:
        call, name = host.here().call, pointer.allocation.name
        raise Fault(f"{call} needs the start of {name}, not byte {pointer.offset}")
    host.call()
    host.world.pes[pointer.pe].device_memory.free(pointer.allocation, host.agent, host.here())


def write(pointer: Pointer, array: ArrayLike | bytes) -> None:
    """Copy an array's bytes to the device. It waits for no stream.

    A list is converted to the pointer's dtype first.
    """
    host = current_host()
    _own(host, pointer)
    if isinstance(array, bytes | bytearray | memoryview):
        array = np.frombuffer(array, np.uint8)
    elif not isinstance(array, np.ndarray | np.generic):
        array = np.array(array, pointer.dtype)
    if array.dtype.hasobject:
        raise Fault("write needs an array of numbers")
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    allocation, address, size = pointer.allocation, pointer.address, len(data)
    host.call()
    if not size:
        return
    host.check_bounds(pointer, size)
    host.polls.reset()
    if host.flagging:
        host.events.flag_write(host.agent, allocation, address, bytes(data), host.here())
    else:
        origin, value = host.here(), content(data) if host.observed else None
        host.events.access(host.agent, AccessMode.WRITE, allocation, address, size, origin, value)
    store(host, allocation, address, data)


def memset(pointer: Pointer, value: int, size: int) -> None:
    """Set ``size`` bytes to ``value``. It waits for no stream."""
    host, size = current_host(), integer("the size", size)
    host.check_bounds(_own(host, pointer), size)
    byte = integer("the value", value, -128, 255) & 0xFF
    if host.flagging or not size:
        write(pointer, bytes([byte]) * size)
        return
    allocation, address = pointer.allocation, pointer.address
    host.call()
    host.check_bounds(pointer, size)  # Another thread may have freed it meanwhile.
    host.polls.reset()
    origin, written = host.here(), filling(byte, size)
    host.events.access(host.agent, AccessMode.WRITE, allocation, address, size, origin, written)
    fill(host, allocation, address, size, byte)


def read(pointer: Pointer, count: int) -> NDArray[Any]:
    """A copy of ``count`` elements from the device. It waits for no stream."""
    host = current_host()
    size = integer("the count", count) * _own(host, pointer).itemsize
    allocation, address = pointer.allocation, pointer.address
    host.call()
    if not size:
        return np.empty(0, pointer.dtype)
    host.check_bounds(pointer, size)
    if size <= _POLLED_BYTES or host.flagging:
        fetched = host.polls.fetch(allocation, address, size)
        found = host.announce_read(AccessMode.READ, allocation, address, fetched, host.here())
        data = np.frombuffer(found, np.uint8).copy()
    else:
        host.polls.read_unwatched()
        start = address - allocation.region.address
        data = allocation.region.array[start : start + size].copy()
        host.events.access(host.agent, AccessMode.READ, allocation, address, size, host.here())
    if not host.flagging:
        host.events.partly_used(host.agent, allocation, address, size, host.here())
    if size <= _POLLED_BYTES:
        host.polls.loaded(allocation, address, data.tobytes(), None)
    return data.view(pointer.dtype)


def malloc_host(count: int, dtype: DTypeLike = np.uint8) -> HostArray:
    """``count`` elements of page-locked host memory, for the asynchronous calls."""
    host, count = current_host(), integer("the count", count, low=1)
    host.call()
    return HostArray.allocate(host, count, dtype)


def free_host(array: HostArray) -> None:
    """Give back what ``malloc_host`` returned. It waits for no stream."""
    host = current_host()
    if not isinstance(array, HostArray) or array.offset:
        raise Fault("free_host needs what malloc_host returned")
    host.call()
    array.memory.free(host)


def memcpy_async(
    dst: Pointer | HostArray, src: Pointer | HostArray, size: int, stream: Stream | None = None
) -> None:
    """Queue a copy of ``size`` bytes. Both sides are the stream's until the host has waited."""
    memcpy_2d_async(dst, size, src, size, size, 1, stream)


def memcpy_2d_async(
    dst: Pointer | HostArray,
    dpitch: int,
    src: Pointer | HostArray,
    spitch: int,
    width: int,
    height: int,
    stream: Stream | None = None,
) -> None:
    """The same for ``height`` rows of ``width`` bytes, which start a pitch of bytes apart."""
    host, shape = current_host(), (integer("the size", width), integer("the height", height))
    target = _rows(host, dst, *shape, integer("dpitch", dpitch))
    source = _rows(host, src, *shape, integer("spitch", spitch))
    queue_copy(host, stream_of(host, stream), target, source)


def memset_async(
    dst: Pointer | HostArray, value: int, size: int, stream: Stream | None = None
) -> None:
    """Queue the setting of ``size`` bytes to ``value``."""
    host, byte = current_host(), integer("the value", value, -128, 255) & 0xFF
    queue_fill(host, stream_of(host, stream), _rows(host, dst, integer("the size", size)), byte)


def create_stream() -> Stream:
    host = current_host()
    host.call()
    made = sum(not each.destroyed and each.agent.name != DEFAULT_STREAM for each in host.streams)
    if made + 1 >= _MOST_STREAMS:
        raise Fault(f"a device has {_MOST_STREAMS} streams, with the default one; destroy some")
    return host.create_stream(f"stream{len(host.streams)}")


def destroy_stream(stream: Stream) -> None:
    """Wait for the stream, and refuse it from then on."""
    synchronize_stream(stream)
    stream_of(current_host(), stream).destroyed = True


def synchronize_stream(stream: Stream | None = None) -> None:
    """Wait for all that is queued on the stream. ``None`` is the default stream, here as below."""
    host = current_host()
    stream = stream_of(host, stream)
    host.call()
    Marker(stream).wait(host)


def query_stream(stream: Stream | None = None) -> bool:
    """Whether all that is queued on the stream is done. ``True`` counts as a wait for it."""
    host = current_host()
    stream = stream_of(host, stream)
    host.settle()
    return host.query(stream.marker_at_end())


def synchronize_device() -> None:
    """Wait for every stream of this PE."""
    for stream in current_host().streams:
        if not stream.destroyed:
            synchronize_stream(stream)


def create_event(*, resettable: bool = False) -> Event:
    """A ``resettable`` one is a bit that a record sets and a wait needs, until it is reset."""
    current_host()
    return Latch() if resettable else Event()


def record_event(event: Event, stream: Stream | None = None) -> None:
    """The event stands for what is queued on the stream now, until it is recorded again."""
    host = current_host()
    stream = stream_of(host, stream)
    host.call()
    _event(event).record(stream)


def stream_wait_event(stream: Stream | None, event: Event) -> None:
    """Hold the stream's later tasks until the event's latest record, if it has one, is reached."""
    host = current_host()
    waiter, event = stream_of(host, stream), _event(event)
    host.call()
    event.hold(waiter)


def synchronize_event(event: Event) -> None:
    host, marker = current_host(), _event(event).marker
    host.call()
    if marker is not None:
        marker.wait(host)


def query_event(event: Event) -> bool:
    """Whether the event's latest record, if any, is reached. ``True`` counts as a wait for it."""
    return current_host().query(_event(event).marker)


def reset_event(event: Event, stream: Stream | None = None) -> None:
    """Queue the clearing of a resettable event, so that later waits need a new record."""
    host = current_host()
    stream = stream_of(host, stream)
    if not isinstance(latch := _event(event), Latch):
        raise Fault(f"only an event that was made with {host.spell('resettable=True')} is reset")
    host.call()
    latch.reset(stream)


def event_elapsed_time(start: Event, end: Event) -> float:
    """The simulated milliseconds between two records, both of which the host has waited for."""
    host = current_host()
    host.call()
    cycles = _event(end).cycle_for(host) - _event(start).cycle_for(host)
    return cycles / host.world.chip.core_mhz / 1000


def _rows(host: Host, start: Pointer | HostArray, *shape: int) -> Rows:
    if isinstance(start, HostArray):
        return Rows(start.memory, start.offset, *shape)
    if not isinstance(start, Pointer):
        raise Fault(f"expected a pointer or memory from malloc_host, not {type(start).__name__}")
    return Rows(_own(host, start).allocation, start.offset, *shape)


def _event(event: Event) -> Event:
    if not isinstance(event, Event):
        maker = current().spell("acl.create_event()")
        raise Fault(f"expected an event from {maker}, not {event!r}")
    return event


def _own(host: Host, pointer: Pointer) -> Pointer:
    if not isinstance(pointer, Pointer) or pointer.space is not MemorySpace.GM:
        raise Fault(f"expected a pointer to global memory, not {type(pointer).__name__}")
    if pointer.pe != host.pe.number:
        if not host.reaches_all_pes:
            message = f"a host reaches only its own PE's memory, and this is PE {pointer.pe}'s"
            raise Fault(message, Kind.ACCESS_FAULT)
        host.world.couple_pes()
    return pointer
