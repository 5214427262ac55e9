"""Stimulus for the RTL: tiny rings, ordered WQEs, odd addresses and crowded ports."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, acl, ccu, kernel, program, shmem
from ascend_models.shmem import Opcode, PlaceOrder, ReduceOpcode, WorkRequest

from ._ccu_mesh import post_sync
from ._checks import Guarded, expect, pattern

SIZE, HEAD, SKEW = 9001, 100, 37
"""The bytes of a round, of its first SGE, and by which its destination is misaligned."""
ADDS, WORDS, COPIES = 4, 24, 15


@kernel(ratio=(0, 1))
def in_order(source: Pointer, inbox: Pointer, back: Pointer, echo: Pointer, rounds: int) -> None:
    """Each WQE needs the one before it, and only a place order or a fence says so."""
    right = (shmem.my_pe() + 1) % shmem.n_pes()
    for turn in range(rounds):
        data, there = source + turn * SIZE, inbox + SKEW + turn * SIZE
        here, pieces = back + turn * SIZE, [(data, HEAD), (data + HEAD, SIZE - HEAD)]
        for request in (
            WorkRequest(Opcode.WRITE, there, pieces, place_odr=PlaceOrder.RELAXED),
            WorkRequest(Opcode.READ, there, [(here, SIZE)], place_odr=PlaceOrder.STRONG),
            WorkRequest(Opcode.WRITE, echo + turn * SIZE, [(here, SIZE)], fence=True),
        ):
            shmem.udma_post_send(request, right)
        shmem.udma_quiet(right)
    shmem.barrier_all_vec()


@kernel(ratio=(0, 1))
def at_once(source: Pointer, inbox: Pointer, back: Pointer, sums: Pointer, size: int) -> None:
    """A put and a get share each PE's writer, and reductions follow each other to one place."""
    right = (shmem.my_pe() + 1) % shmem.n_pes()
    shmem.udma_get_nbi(back, source, size, right)
    shmem.udma_put_nbi(inbox, source, size, right)
    shmem.udma_quiet(right)
    add = WorkRequest(Opcode.WRITE, sums, [(source, 4 * WORDS)], reduce=ReduceOpcode.ADD)
    for _ in range(ADDS):
        shmem.udma_post_send(add, right)
    shmem.udma_quiet(right)
    shmem.barrier_all_vec()


def copy_pieces(channels: list[ccu.Channel]) -> None:
    """The copies end close together on one CKE, and a notify is in flight as the mission ends."""
    source, target, token = ccu.load_args(3)
    here, there, done = ccu.LocalAddr(source, token), ccu.LocalAddr(target, token), ccu.Event()
    for bit in range(COPIES):
        length = HEAD if bit else SIZE - (COPIES - 1) * HEAD
        ccu.local_copy(there, here, length, done, 1 << bit)
        here.addr += length
        there.addr += length
    ccu.event_wait(done, (1 << COPIES) - 1)
    post_sync(channels)


@program(chip="950", pes=2, pe_range=(2, 16), needs="udma")
def main(rounds: Annotated[int, Range(1, 100), "laps of three ordered WQEs"] = 4) -> None:
    shmem.init_attr(sq_depth=8, cq_depth=8)
    me, pes, size = shmem.my_pe(), shmem.n_pes(), rounds * SIZE
    left, right = (me - 1) % pes, (me + 1) % pes
    source, back, echo, inbox = (Guarded(shmem.malloc, size + SKEW) for _ in range(4))
    sums = Guarded(lambda size: shmem.calloc(size, 1), WORDS, np.int32)
    acl.write(source.data, pattern(size, me))
    shmem.barrier_all()

    in_order[1](source.data, inbox.data, back.data, echo.data, rounds)
    acl.synchronize_stream()
    expect(echo.data, pattern(size, left), "the echo")
    shmem.barrier_all()

    at_once[1](source.data, inbox.data, back.data, sums.data, size)
    acl.synchronize_stream()
    expect(inbox.data, pattern(size, left), "the put")
    expect(back.data, pattern(size, right), "the get")
    expect(sums.data, ADDS * pattern(size, left)[: 4 * WORDS].view(np.int32), "the sums")

    copy = ccu.register(copy_pieces, ccu.mesh_channels())
    copy(source.data, echo.data, ccu.get_mem_token(echo.data))
    acl.synchronize_stream()
    expect(echo.data, pattern(size, me)[:SIZE], "the copies")
    for buffer in (source, back, echo, inbox, sums):
        buffer.check_guards()
