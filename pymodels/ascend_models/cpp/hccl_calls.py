"""An HCCL communicator, as kernels that do their own communication use it: for its windows."""

import struct
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import cast

from ..base.arguments import integer
from ..base.errors import Fault, OutOfMemory
from ..base.memory import Allocation
from ..base.vocabulary import allocation_name
from ..base.wording import numbers_text
from ..drivers.pe import DrivenPe
from ..engine.memory import Allocator
from ..engine.pointer import Pointer
from ..engine.process import Process
from ..engine.world import World
from ..events import SyncPoint
from ..frontends.cpp.context import Context
from ..host.host import current_host, stream_of
from ..host.stream import Stream
from ..shmem.library import GIB, HEAP_BASE, MIB
from .runtime import require_device

__all__ = ["find_member"]

_STRIDE = 64 * GIB
"""Of the bridge's window, if SHMEM has not placed that yet. It leaves room for SHMEM's heap."""
_CONTEXT_HEAD = struct.Struct("<16xIIQ")
"""After a workspace, which is left null: the rank, the number of ranks, and a window's size."""
_CONTEXT_BYTES = 4096
_FIRST_HANDLE = 0x6000


@dataclass
class _Meeting:
    point: SyncPoint = field(default_factory=SyncPoint)
    present: dict[int, Process] = field(default_factory=dict)


@dataclass
class _Group:
    """The ranks that present one root info."""

    name: str
    size: int = 0
    members: dict[int, "_Member"] = field(default_factory=dict)
    meetings: dict[tuple[str, int], _Meeting] = field(default_factory=lambda: defaultdict(_Meeting))


@dataclass
class _Member:
    """One rank's communicator."""

    pe: DrivenPe
    group: _Group
    rank: int
    met: Counter[str] = field(default_factory=Counter)
    allocator: Allocator | None = None
    windows: list[Allocation] = field(default_factory=list)
    context: Allocation | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Gives back what else it has been given, when it is destroyed."""

    def meet(self, process: Process, call: str) -> None:
        """Wait until every rank has made this call as often, and come after all of them."""
        group, key = self.group, (call, self.met[call])
        meeting = group.meetings[key]

        def describe() -> str:
            absent = numbers_text(set(range(group.size)) - meeting.present.keys())
            return f"in {call} for the ranks that never arrived: {absent}"

        self.met[call] += 1
        meeting.present[self.rank] = process
        process.events.release(process.agent, meeting.point, process.here())
        if len(meeting.present) < group.size:
            process.suspend(describe)
        else:
            for each in group.meetings.pop(key).present.values():
                each.wake()
        process.events.acquire(process.agent, meeting.point)
        process.sleep(process.timing.host_barrier + process.skew("a host barrier"))


@dataclass
class _Communicators:
    world: World
    groups: list[_Group] = field(default_factory=list)
    members: dict[int, _Member] = field(default_factory=dict)
    """By handle, until they are destroyed."""
    made: int = 0


def _all() -> _Communicators:
    return current_host().world.state(_Communicators)


def find_member(handle: int) -> _Member:
    member = _all().members.get(handle)
    if member is None or member.pe is not current_host().pe:
        raise Fault(
            "expected a communicator from HcclCommInitRootInfo, but this was never made, or was "
            "destroyed"
        )
    return member


def get_root_info() -> int:
    """The number that a root info holds. It is never 0, which one that nobody filled in has."""
    require_device()
    current_host().call()
    groups = _all().groups
    groups.append(_Group(f"group{len(groups)}"))
    return len(groups)


def initialise(ranks: int, root_info: int, rank: int) -> int:
    require_device()
    host, known = current_host(), _all()
    host.call()
    if not 0 < root_info <= len(known.groups):
        raise Fault("the root info is not from HcclGetRootInfo: send the root's to every rank")
    group = known.groups[root_info - 1]
    ranks = integer("the number of ranks", ranks, 1, len(host.world.pes))
    rank, group.size = integer("the rank", rank, 0, ranks - 1), group.size or ranks
    if ranks != group.size:
        raise Fault(f"the communicator has {ranks} ranks here, but {group.size} on another PE")
    if rank in group.members:
        raise Fault(f"PE {group.members[rank].pe.number} has taken rank {rank} of this root info")
    known.made += 1
    handle = _FIRST_HANDLE + known.made
    member = known.members[handle] = group.members[rank] = _Member(host.pe, group, rank)
    member.meet(host, "HcclCommInitRootInfo")
    return handle


def get_rank(handle: int) -> int:
    return find_member(handle).rank


def get_size(handle: int) -> int:
    return find_member(handle).group.size


def get_name(handle: int) -> bytes:
    return f"{find_member(handle).group.name}\0".encode()


def find(name: str) -> int:
    for handle, member in _all().members.items():
        if member.pe is current_host().pe and member.group.name == name:
            return handle
    raise Fault(f"this PE has no communicator named {name!r}; HcclGetCommName gives the name")


def barrier(handle: int, given: Stream | None) -> None:
    """The streams meet. The host does not wait."""
    host, member = current_host(), find_member(handle)
    if given is None:
        raise Fault("HcclBarrier needs a stream, and does not take the default one")
    stream = stream_of(host, given)
    host.call()
    stream.enqueue("HcclBarrier", lambda: member.meet(stream, "HcclBarrier"))


def allocate_resources(handle: int, megabytes: int) -> Pointer:
    """Returns the record that tells a kernel where each rank's two windows are."""
    host, member = current_host(), find_member(handle)
    group, most = member.group, 64 if host.world.chip.is_950 else 32
    host.call()
    if member.context is None:
        integer(f"on {host.world.chip.name} the ranks that have windows", group.size, 1, most)
        size = integer("HCCL_BUFFSIZE", megabytes, 1, 16 << 10) * MIB
        _open_windows(member, size)
        member.meet(host, "HcclAllocComResourceByTiling")
        address_of = cast(Context, host.source).instance.tags.address_of
        record = _CONTEXT_HEAD.pack(member.rank, group.size, size)
        for side in range(2):
            windows = (group.members[rank].windows[side] for rank in range(group.size))
            addresses = [address_of(Pointer(window)) for window in windows]
            record += struct.pack(f"<{group.size}Q", *addresses).ljust(8 * most, b"\0")
        name = allocation_name("HCCL context", host.here())
        member.context = host.pe.device_memory.allocate(_CONTEXT_BYTES, name, zeroed=True)
        member.context.region.write(member.context.address, record)
    return Pointer(member.context)


def _open_windows(member: _Member, size: int) -> None:
    """They lie at the top of the addresses that the bridge gives the PE, above SHMEM's heap."""
    pe, place = member.pe, current_host().here().place
    stride = pe.bridge.stride or _STRIDE
    for peer in pe.peers:
        if not peer.bridge.stride:
            peer.bridge.open_window(HEAP_BASE, stride)
    bottom = HEAP_BASE + pe.number * stride
    for start in range(bottom + stride - 2 * size, bottom, -2 * size):
        if not any(pe.memory.region_at(each).end for each in (start, start + 2 * size - 1)):
            break
    else:
        raise OutOfMemory(f"there is no room for two more windows of {size // MIB} MiB")
    member.allocator = Allocator(pe.memory, pe.memory.map(start, 2 * size), "HCCL's windows")
    member.windows = [
        member.allocator.allocate(size, f"HCCL's {side} window (from {place})", zeroed=True)
        for side in ("input", "output")
    ]


def destroy(handle: int) -> None:
    """It waits for no stream and no other rank."""
    host, member = current_host(), find_member(handle)
    host.call()
    del _all().members[handle]
    member.cleanup.close()
    if member.allocator and member.context:
        host.pe.device_memory.free(member.context, host.agent, host.here())
        for window in member.windows:
            member.allocator.free(window, host.agent, host.here())
        host.pe.memory.unmap(member.windows[0].region)
