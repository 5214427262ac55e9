"""The MPI calls with which a program's ranks find each other. A rank is a PE's host."""

from dataclasses import dataclass

from ..base.arguments import integer
from ..base.errors import Fault
from ..engine.world import Pe
from ..host.host import Host, current_host

__all__: list[str] = []

_COMM_WORLD = 0x4400_0000


@dataclass
class _Session:
    pe: Pe
    has_begun: bool = False
    has_ended: bool = False


def _session() -> _Session:
    return current_host().pe.state(_Session)


def _member(communicator: int) -> Host:
    host, session = current_host(), _session()
    if not session.has_begun or session.has_ended:
        raise Fault(f"{host.here().call} must come between MPI_Init and MPI_Finalize")
    if communicator != _COMM_WORLD:
        raise Fault("ascend-cosim does not model an MPI communicator other than MPI_COMM_WORLD")
    return host


def initialise() -> None:
    current_host().call()
    if _session().has_begun:
        raise Fault("MPI_Init may be called only once")
    _session().has_begun = True


def is_initialised() -> bool:
    return _session().has_begun


def finalise() -> None:
    _member(_COMM_WORLD).barrier("MPI_Finalize")
    _session().has_ended = True


def rank(communicator: int) -> int:
    return _member(communicator).pe.number


def size(communicator: int) -> int:
    return len(_member(communicator).world.pes)


def barrier(communicator: int) -> None:
    _member(communicator).barrier("MPI_Barrier")


def broadcast(communicator: int, data: bytes, root: int) -> bytes:
    """MPI lets a rank wait for the others, or not. So each waits, but follows only the root."""
    host = _member(communicator)
    root = integer("the root", root, 0, size(communicator) - 1)
    offers = host.all_gather("MPI_Bcast", (root, data), source=root)
    for other, (their_root, _) in enumerate(offers):
        if their_root != root:
            raise Fault(f"MPI_Bcast has the root {root} here, but {their_root} on PE {other}")
    return _of_one_size(host, [data for _, data in offers], len(data))[root]


def all_gather(communicator: int, data: bytes, room: int) -> bytes:
    """``room`` is what this rank has for each rank's data."""
    host = _member(communicator)
    return b"".join(_of_one_size(host, host.all_gather("MPI_Allgather", data), room))


def _of_one_size(host: Host, parts: list[bytes], wanted: int) -> list[bytes]:
    for other, part in enumerate(parts):
        if len(part) != wanted:
            call = host.here().call
            raise Fault(f"{call} expects {wanted} bytes here, but PE {other} has {len(part)}")
    return parts
