"""The SHMEM calls that C++ cannot pass straight to ``ascend_models.shmem``.

A C++ host must initialise the library, as on a device. And some of the vendor's calls fail with a
null pointer or a status, which a program may expect, where the Python calls raise ``Fault``.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import TypeVar, cast

from .. import shmem
from ..aicore.core import current_core
from ..base.errors import Fault, OutOfMemory
from ..base.origin import Origin
from ..engine.pointer import Pointer
from ..engine.process import current
from ..engine.world import Pe
from ..frontends.cpp.context import Context
from ..host.host import current_host
from ..shmem.barriers import handle_wait_in_kernel
from ..shmem.core_barrier import software_core_barrier
from ..shmem.library import DataOpEngine, local
from ..shmem.queues import require_udma
from ..shmem.teams import team_of
from .runtime import require_device
from .shmem_checkout import attach, detach
from .shmem_state import heap_bases

T = TypeVar("T")
Failure = TypeVar("Failure")

_NULL = 0
_UNMODELLED_ENGINES = {2: "SDMA", 4: "RoCE"}
_ADDRESS = re.compile(rb"(?:tcp://[\w.:-]+|tcp6://\[[\w.:]+\]):(?P<port>\d+)")


class _Status(IntEnum):
    SUCCESS = 0
    INVALID_PARAM = -1


class _Bootstrap(IntFlag):
    DEFAULT = 1
    MPI = 2
    UNIQUEID = 8


@dataclass
class _Session:
    """What one PE's C++ host has done with the library."""

    pe: Pe
    initialised: Origin | None = None
    finalized: Origin | None = None
    last_failure: str = ""


def _session() -> _Session:
    return current().pe.state(_Session)


def is_initialised() -> bool:
    session = _session()
    return session.initialised is not None and session.finalized is None


def require_initialised() -> None:
    """Raise ``Fault`` unless this PE's C++ host is between its init and its finalize."""
    session = _session()
    if session.initialised is None:
        raise Fault("SHMEM is not initialised on this PE: call aclshmemx_init_attr first")
    if session.finalized is not None:
        raise Fault(f"SHMEM was finalized at {session.finalized.place}")


def init_attr(
    pe: int, pes: int, heap_size: int, engines: int, bootstrap: int, address: bytes, has_id: bool
) -> None:
    require_device()
    process, session = current(), _session()
    if session.initialised is not None and session.finalized is None:
        raise Fault(f"SHMEM was initialised already, at {session.initialised.place}")
    if (pe, pes) != (process.pe.number, len(process.world.pes)):
        raise Fault(
            f"the attributes say PE {pe} of {pes}, but this is PE {process.pe.number} of "
            f"{len(process.world.pes)}. Pass the program its numbers with {{pe}} and {{pes}} in "
            "--args, and set the count with --pes"
        )
    for bit, name in _UNMODELLED_ENGINES.items():
        if engines & bit:
            raise Fault(f"ascend-cosim does not model {name}, which data_op_engine_type asks for")
    _check_bootstrap(bootstrap, address, has_id)
    shmem.init_attr(local_mem_size=heap_size, data_op_engine_type=DataOpEngine(engines))
    session.initialised, session.finalized = process.here(), None
    attach(cast(Context, process.source).instance, process.pe)


def _check_bootstrap(flags: int, address: bytes, has_id: bool) -> None:
    """No connection is made, but the vendor's hosts could not meet without these."""
    if flags & _Bootstrap.UNIQUEID:
        if not has_id:
            raise Fault("comm_args must point to a unique id from aclshmemx_get_uniqueid")
    elif flags & _Bootstrap.MPI:
        raise Fault("ascend-cosim does not model ACLSHMEMX_INIT_WITH_MPI")
    elif flags & _Bootstrap.DEFAULT:
        match = _ADDRESS.fullmatch(address)
        if not has_id and not (match and 1024 < int(match["port"]) < 65536):
            raise Fault(
                "ip_port must be tcp://HOST:PORT or tcp6://[HOST]:PORT with a port above 1024, "
                f"not {address.decode(errors='replace')!r}"
            )
    else:
        raise Fault(f"the bootstrap must be one of the ACLSHMEMX_INIT_WITH values, not {flags}")


def finalize() -> None:
    """With nothing to finalize it succeeds, as the vendor's does."""
    if is_initialised():
        state = local()
        shmem.finalize()
        detach(state)
        _session().finalized = current().here()


def my_pe() -> int:
    return -1 if _session().initialised is None else current().pe.number


def n_pes() -> int:
    return -1 if _session().initialised is None else len(current().world.pes)


def ffts_config() -> int:
    """The vendor's init fetches it, so it is 0 until then."""
    return 0 if _session().initialised is None else shmem.util_get_ffts_config()


def last_failure() -> bytes:
    """Why the last call that gave a null pointer or a bad status did so."""
    return _session().last_failure.encode()


def malloc(size: int) -> Pointer | int:
    return _allocate(size, lambda: shmem.malloc(size))


def calloc(count: int, size: int) -> Pointer | int:
    return _allocate(count * size, lambda: shmem.calloc(count, size))


def align(alignment: int, size: int) -> Pointer | int:
    if alignment.bit_count() != 1:
        return _meet_and_fail(f"the alignment must be a power of two, not {alignment}")
    return _allocate(size, lambda: shmem.align(alignment, size))


def _allocate(size: int, allocate: Callable[[], Pointer]) -> Pointer | int:
    if not 0 < size < 1 << 48:
        return _meet_and_fail(f"no allocation has {size} bytes")
    require_initialised()
    try:
        return allocate()
    except OutOfMemory as fault:
        return _meet_and_fail(str(fault))


def _meet_and_fail(cause: str) -> int:
    """An allocation that fails is still a host barrier."""
    require_initialised()
    current_host().barrier("an allocation that fails")
    _session().last_failure = cause
    return _NULL


def ptr(pointer: Pointer, pe: int) -> Pointer | int:
    require_initialised()
    return _attempt(lambda: shmem.ptr(pointer, pe), _NULL)


def team_split_strided(parent: int, start: int, stride: int, size: int) -> tuple[int, ...]:
    return _attempt(
        lambda: (_Status.SUCCESS, shmem.team_split_strided(parent, start, stride, size)),
        (_Status.INVALID_PARAM, shmem.TEAM_INVALID),
    )


def team_split_2d(parent: int, x_range: int) -> tuple[int, ...]:
    return _attempt(
        lambda: (_Status.SUCCESS, *shmem.team_split_2d(parent, x_range)),
        (_Status.INVALID_PARAM, shmem.TEAM_INVALID, shmem.TEAM_INVALID),
    )


def _attempt(call: Callable[[], T], on_failure: Failure) -> T | Failure:
    try:
        require_initialised()
        return call()
    except Fault as fault:
        _session().last_failure = str(fault)
        return on_failure


def heap_base() -> int:
    return heap_bases()[current().pe.number] if is_initialised() else _NULL


def barrier_of_cores() -> None:
    software_core_barrier(current_core())


def handle_wait_on_core(team: int) -> None:
    require_udma()
    handle_wait_in_kernel(team_of(team))
