"""Each broken rule is one finding, which names the cause and the user's line."""

import numpy as np
import pytest

from ascend_models import acl, cce, shmem
from ascend_models.shmem import TEAM_INVALID, TEAM_WORLD, Opcode, WorkRequest
from tests.models.harness import fails, on_device


def peer():
    return 1 - shmem.my_pe()


def post(*args, **keywords):
    on_device(lambda: shmem.udma_post_send(WorkRequest(*args, **keywords), peer()))


def use_destroyed_team(p):
    team = shmem.team_split_strided(TEAM_WORLD, 0, 1, 2)
    shmem.team_destroy(team)
    shmem.barrier(team)


MISUSES = {
    "no queue to the caller's own PE": lambda p: shmem.udma_put_nbi(p, p, 1, shmem.my_pe()),
    "the PE must be 0 to 1, not 2": lambda p: shmem.put(p, p, 1, 2),
    "the count must be 0 to": lambda p: shmem.udma_get_nbi(p, p, -1, peer()),
    "is int32 and the source uint8": lambda p: shmem.put(p, p.cast(np.uint8), 1, peer()),
    "must be a pointer, not int": lambda p: shmem.putmem(p, 64, 1, peer()),
    "must be in this PE's own memory": lambda p: shmem.udma_put_nbi(
        p, shmem.ptr(p, peer()), 1, peer()
    ),
    "must be 8 B aligned": lambda p: shmem.udma_put_signal_nbi(p, p, 1, p + 1, 1, peer()),
    "wqe_pipe must be": lambda p: shmem.udma_put_nbi(p, p, 1, peer(), wqe_pipe=cce.PIPE_V),
    "sync_id must be 0 to 7": lambda p: shmem.udma_put_nbi(p, p, 1, peer(), sync_id=8),
    "buf must be 32 B aligned": lambda p: on_device(
        lambda: shmem.udma_get_nbi(p, p, 1, peer(), buf=cce.ubuf(8))
    ),
    "takes a signal": lambda p: post(Opcode.WRITE_WITH_NOTIFY, p),
    "inline data or SGEs": lambda p: post(Opcode.WRITE, p, [(p, 1)], inline=b"a"),
    "an atomic takes one SGE": lambda p: post(Opcode.FAA, p, operands=bytes(4)),
    "takes int32, uint32, int64, uint64, not uint8": lambda p: shmem.atomic_inc(p.cast("u1"), 0),
    "SIGNAL_SET or SIGNAL_ADD, not 2": lambda p: shmem.signal_op(p, 1, 2, 0),
    "must be one of CMP_EQ": lambda p: shmem.signal_wait_until_on_stream(p, 6, 0),
    "stride must be at least 1, not 0": lambda p: shmem.iput(p, p, 0, 1, 2, 0),
    "a cube core lacks": lambda p: on_device(lambda: shmem.put(p, p, 1, 0), ratio=(1, 0)),
    "a barrier needs vector cores": lambda p: on_device(shmem.barrier_all, ratio=(1, 0)),
    "The heap is symmetric": lambda p: shmem.malloc(64 + shmem.my_pe()),
    "aligns to": lambda p: shmem.align(64 << shmem.my_pe(), 8),
    "must be a power of two, not 48": lambda p: shmem.align(48, 8),
    "has no room for": lambda p: shmem.malloc(2 << 30),
    "the size must be at least 1": lambda p: shmem.malloc(0),
    "is a host call": lambda p: on_device(lambda: shmem.malloc(8)),
    "free needs the start": lambda p: shmem.free(p + 1),
    "this PE frees": lambda p: shmem.free([p, shmem.malloc(8)][shmem.my_pe()]),
    "collectives do not match": lambda p: shmem.free(p) if peer() else shmem.finalize(),
    "SHMEM was finalized at": lambda p: (shmem.finalize(), shmem.barrier_all()),
    "init_attr must come once": lambda p: shmem.init_attr(),
    "sq_depth must be a power of two": lambda p: shmem.init_attr(sq_depth=12),
    "cq_depth must be 2 to 32768": lambda p: shmem.init_attr(cq_depth=1 << 16),
    "a multiple of 32": lambda p: shmem.set_udma_config(8, 128, 0),
    "would be rank 2 of a parent of 2": lambda p: shmem.team_split_strided(TEAM_WORLD, 1, 1, 2),
    "the team is TEAM_INVALID": lambda p: shmem.team_split_2d(TEAM_INVALID, 1),
    "world team cannot be destroyed": lambda p: shmem.team_destroy(TEAM_WORLD),
    "it was destroyed": use_destroyed_team,
}
FAULTS = {
    "must be in the symmetric heap": lambda p: shmem.put(acl.malloc(4).cast("i4"), p, 1, peer()),
    "already points to PE": lambda p: shmem.p(shmem.ptr(p, peer()), 1, peer()),
    "which has 64 bytes": lambda p: shmem.udma_put_nbi(p + 15, p, 2, peer()),
    "which was freed at": lambda p: (shmem.free(p), shmem.udma_atomic_inc(p, peer())),
}


@pytest.mark.parametrize("text", [*MISUSES, *FAULTS])
def test_it_is_reported_at_the_users_line(cosim, text):
    call, kind = (MISUSES[text], "misuse") if text in MISUSES else (FAULTS[text], "access-fault")
    result = fails(cosim, lambda: call(shmem.zeros(16, np.int32)), kind, text)
    assert result.errors[0].sites[0].file.endswith(("test_misuse.py", "harness.py"))


def test_hosts_must_agree_on_the_options(cosim):
    fails(cosim, lambda: shmem.init_attr(sq_depth=8 << shmem.my_pe()), "misuse", "sq_depth = ")
