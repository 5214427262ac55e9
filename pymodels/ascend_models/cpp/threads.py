"""The calls with which a C++ host starts threads and processes, and waits for them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

from ..engine.world import World
from ..frontends.cpp.instance import Instance
from ..host.host import Host
from .host_clock import HostClock
from .job import Handover, current_thread

__all__: list[str] = []

_PIPES = 1 << 63
"""From here up, an object is a pipe or a socket, which is the same in every process."""
_NOT_OURS = -1


class _Objects:
    """The locks, atomics and pipes through which threads have met."""

    def __init__(self, world: World) -> None:
        self.handovers: dict[Hashable, Handover] = defaultdict(Handover)
        self.waiters: dict[Host, Hashable] = {}


def _keys(instance: Instance, addresses: Iterable[int]) -> list[Hashable]:
    """An address means something else in each process, unless its memory is shared."""
    shared = []
    for line in Path(f"/proc/{instance.child.pid}/maps").read_bytes().splitlines():
        span, access, offset, device, inode, *_ = line.split()
        if access.endswith(b"s"):
            start, end = (int(each, 16) for each in span.split(b"-"))
            shared.append((range(start, end), (device, inode), int(offset, 16) - start))

    def key(address: int) -> Hashable:
        found = ((file, address + shift) for span, file, shift in shared if address in span)
        return address if address >= _PIPES else next(found, (instance, address))

    return list(map(key, addresses))


def start() -> int:
    thread = current_thread()
    return thread.job.start(thread).number


def fork(process_id: int) -> None:
    thread = current_thread()
    thread.job.start(thread, thread.instance.forked(process_id))


def hand_over(acquired: bytes, released: bytes) -> None:
    """The addresses of what the thread has taken, and has given up, since its last call."""
    thread = current_thread()
    objects = thread.host.world.state(_Objects)
    taken, given = (memoryview(each).cast("Q") for each in (acquired, released))
    keys = _keys(thread.instance, [*taken, *given])
    for key in keys[: len(taken)]:
        if key in objects.handovers:
            objects.handovers[key].acquire(thread.host)
    for key in keys[len(taken) :]:
        objects.handovers[key].release(thread.host)
        for host in [host for host, wanted in objects.waiters.items() if wanted == key]:
            host.wake()


def go_on(may_be_spinning: bool) -> None:
    if may_be_spinning:
        host = current_thread().host
        host.world.state(HostClock).sleep(host, 0)


def wait(address: int, what: str, deadline: int | None) -> bool:
    """Returns whether a thread has released the object, as opposed to the deadline coming."""
    thread = current_thread()
    host, waiters = thread.host, thread.host.world.state(_Objects).waiters
    (waiters[host],) = _keys(thread.instance, [address])
    try:
        if deadline is not None:
            return host.world.state(HostClock).suspend(host, what, deadline)
        host.suspend(what)
        return True
    finally:
        del waiters[host]


def reap(process_id: int, may_block: bool) -> int:
    """The child that has ended, or 0 if none has yet. A ``process_id`` of 0 stands for any."""
    thread = current_thread()
    job, host = thread.job, thread.host
    children = job.children.get(thread.instance, [])
    while wanted := [each for each in children if process_id in (0, each.instance.child.pid)]:
        for child in wanted:
            if child.instance.has_exited:
                children.remove(child)
                child.ended.acquire(host)
                return child.instance.child.pid
        if not may_block:
            go_on(may_be_spinning=True)
            return 0
        job.await_any_end(host, "for a child process to end")
    return _NOT_OURS


def signalled(process_id: int) -> None:
    thread = current_thread()
    for child in thread.job.children.get(thread.instance, []):
        instance = child.instance
        if process_id == instance.child.pid and instance.child.is_about_to_end():
            instance.dead = instance.has_exited = True
            thread.job.end_process(instance)


def pause() -> None:
    """Only a signal would end this, so the run does not wait for it."""
    thread = current_thread()
    thread.job.retire([thread])
    while True:
        thread.host.suspend("")
