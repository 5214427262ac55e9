"""What a CCU host takes from its communicator: links, channels, threads, memory and an instance."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from .. import acl, ccu
from ..base.arguments import integer
from ..base.errors import Fault
from ..engine.pointer import Pointer
from ..engine.world import Pe
from ..host.events import Latch
from ..host.host import current_host, stream_of
from ..host.stream import Stream
from . import ccu_instances
from .ccu_recording import session
from .hccl_calls import find_member

__all__: list[str] = []

_MOST_NOTIFIES = 1 << 16


@dataclass
class _Held:
    """By one communicator."""

    channels: dict[tuple[int, ...], int] = field(default_factory=dict)
    contexts: dict[str, tuple[int, int]] = field(default_factory=dict)
    buffer: tuple[Pointer, int] | None = None
    instance: int = 0


def _by_communicator(pe: Pe) -> dict[int, _Held]:
    return defaultdict(_Held)


def _held(comm: int) -> _Held:
    return find_member(comm).pe.state(_by_communicator)[comm]


def _rank(comm: int, rank: int) -> int:
    return integer("the rank", rank, 0, find_member(comm).group.size - 1)


def count_links(comm: int, layer: int, source: int, destination: int) -> int:
    """Layer n joins the dies n."""
    integer("the layer", layer, 0, current_host().world.chip.config.dies - 1)
    return int(_rank(comm, source) != _rank(comm, destination))


def channel(comm: int, rank: int, die: int, peer_die: int, serial: int) -> int:
    member, channels = find_member(comm), _held(comm).channels
    if (key := (rank, die, peer_die, serial)) not in channels:
        peer = member.group.members[_rank(comm, rank)].pe.number
        handle = channels[key] = session().keep(ccu.create_channel(peer, die, peer_die))
        member.cleanup.callback(session().things.pop, handle)
    return channels[key]


def _notifies(pe: Pe) -> dict[Stream, list[Latch]]:
    """Those of each thread."""
    return defaultdict(list)


def thread(comm: int, stream: Stream | None, notifies: int) -> Stream:
    find_member(comm)
    if stream is None:
        raise Fault("a thread needs a stream, and does not take the default one")
    stream = stream_of(current_host(), stream)
    own = stream.pe.state(_notifies)[stream]
    own += [Latch() for _ in range(len(own), integer("notifyNum", notifies, 0, _MOST_NOTIFIES))]
    return stream


def new_thread(comm: int, notifies: int) -> Stream:
    return thread(comm, acl.create_stream(), notifies)


def _notify(owner: Stream | None, index: int) -> Latch:
    own = current_host().pe.state(_notifies)[owner] if owner else []
    if not 0 <= index < len(own):
        raise Fault(
            f"the thread was acquired with {len(own)} notifies, so it has no notify {index}"
        )
    return own[index]


def record_notify(stream: Stream, target: Stream | None, index: int) -> None:
    (host := current_host()).call()
    _notify(target, index).record(stream_of(host, stream))


def wait_notify(stream: Stream, index: int) -> None:
    """The wait takes the signal away."""
    (host := current_host()).call()
    notify = _notify(stream, index)
    notify.hold(stream := stream_of(host, stream))
    notify.reset(stream)


def buffer(comm: int, megabytes: int) -> tuple[Pointer, int]:
    held = _held(comm)
    if held.buffer is None:
        size = 2 * integer("HCCL_BUFFSIZE", megabytes, 1, 16 << 10) << 20
        held.buffer = acl.malloc(size), size
        find_member(comm).cleanup.callback(acl.free, held.buffer[0])
    return held.buffer


def add_context(comm: int, tag: str, address: int, size: int) -> None:
    contexts = _held(comm).contexts
    if tag in contexts:
        raise Fault(f"the communicator has a context with the tag {tag!r} already")
    contexts[tag] = address, integer("the size", size, 1, 1 << 32)


def find_context(comm: int, tag: str) -> tuple[int, int]:
    return _held(comm).contexts.get(tag, (0, 0))


def assign_instance(comm: int, handle: int) -> None:
    held, found = _held(comm), ccu_instances.find(handle)
    if held.instance or found.is_assigned:
        raise Fault("a communicator has one CCU instance, and an instance one communicator")
    held.instance, found.is_assigned = handle, True
    find_member(comm).cleanup.callback(partial(ccu_instances.release, handle))


def instance(comm: int) -> int:
    """If it has none, it gets what the other instances have left."""
    if not _held(comm).instance:
        assign_instance(comm, ccu_instances.create_from_free())
    return _held(comm).instance
