"""The host runtime: device memory, streams and events."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ascend_hdl.formats.ffts import SYNC_BASE_ADDRESS

from .base.arguments import integer
from .base.errors import Fault
from .base.findings import Kind
from .base.memory import MemorySpace
from .base.vocabulary import allocation_name
from .engine.pointer import Pointer
from .engine.process import current
from .events import AccessMode
from .host.host import DEFAULT_STREAM, Host, current_host, stream_of
from .host.stream import Event, Marker, Stream
from .settings.chips import Chip

__all__ = [
    "Event",
    "Stream",
    "create_event",
    "create_stream",
    "destroy_stream",
    "free",
    "get_chip",
    "get_device",
    "get_device_count",
    "get_hardware_sync_addr",
    "malloc",
    "memset",
    "read",
    "record_event",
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
    host.pe.device_memory.free(pointer.allocation, host.agent, host.here())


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
        host.events.access(host.agent, AccessMode.WRITE, allocation, address, size, host.here())
    if host.pe.memory.is_contended(address, size):
        host.pe.bridge.write_among_atomics(host, allocation, address, data)
    else:
        host.pe.memory.write(allocation.region, address, data)


def memset(pointer: Pointer, value: int, size: int) -> None:
    """Set ``size`` bytes to ``value``. It waits for no stream."""
    host, size = current_host(), integer("the size", size)
    host.check_bounds(_own(host, pointer), size)
    write(pointer, np.full(size, integer("the value", value, -128, 255) & 0xFF, np.uint8))


def read(pointer: Pointer, count: int) -> NDArray[Any]:
    """A copy of ``count`` elements from the device. It waits for no stream."""
    host = current_host()
    size = integer("the count", count) * _own(host, pointer).itemsize
    allocation, address = pointer.allocation, pointer.address
    host.call()
    if not size:
        return np.empty(0, pointer.dtype)
    host.check_bounds(pointer, size)
    if size <= _POLLED_BYTES:
        data = np.frombuffer(host.polls.fetch(allocation, address, size), np.uint8).copy()
    else:
        host.polls.read_unwatched()
        start = address - allocation.region.address
        data = allocation.region.array[start : start + size].copy()
    if host.flagging:
        host.events.flag_read(host.agent, allocation, address, data.tobytes(), host.here())
    else:
        host.events.access(host.agent, AccessMode.READ, allocation, address, size, host.here())
        host.events.partly_used(host.agent, allocation, address, size, host.here())
    if size <= _POLLED_BYTES:
        host.polls.loaded(allocation, address, data.tobytes(), None)
    return data.view(pointer.dtype)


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


def synchronize_device() -> None:
    """Wait for every stream of this PE."""
    for stream in current_host().streams:
        if not stream.destroyed:
            synchronize_stream(stream)


def create_event() -> Event:
    current_host()
    return Event()


def record_event(event: Event, stream: Stream | None = None) -> None:
    """The event stands for what is queued on the stream now, until it is recorded again."""
    host = current_host()
    stream = stream_of(host, stream)
    host.call()
    _event(event).marker = Marker(stream)


def stream_wait_event(stream: Stream | None, event: Event) -> None:
    """Hold the stream's later tasks until the event's latest record, if it has one, is reached."""
    host = current_host()
    waiter, marker = stream_of(host, stream), _event(event).marker
    host.call()
    if marker is not None:
        waiter.enqueue("stream_wait_event", lambda: marker.wait(waiter))


def synchronize_event(event: Event) -> None:
    host, marker = current_host(), _event(event).marker
    host.call()
    if marker is not None:
        marker.wait(host)


def _event(event: Event) -> Event:
    if not isinstance(event, Event):
        maker = current().spell("acl.create_event()")
        raise Fault(f"expected an event from {maker}, not {event!r}")
    return event


def _own(host: Host, pointer: Pointer) -> Pointer:
    if not isinstance(pointer, Pointer) or pointer.space is not MemorySpace.GM:
        raise Fault(f"expected a pointer to global memory, not {type(pointer).__name__}")
    if pointer.pe != host.pe.number:
        message = f"a host reaches only its own PE's memory, and this is PE {pointer.pe}'s"
        raise Fault(message, Kind.ACCESS_FAULT)
    return pointer
