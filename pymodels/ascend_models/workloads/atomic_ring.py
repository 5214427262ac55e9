"""A token goes round the PEs by atomic adds, and each holder draws a ticket from one counter."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, acl, cce, kernel, program, shmem

from ._checks import Guarded, expect

HOME = 0
"""The PE that keeps the counter."""


@kernel(ratio=(0, 1))
def take_turns(counter: Pointer, turns: Pointer, tickets: Pointer, rounds: int) -> None:
    me = shmem.my_pe()
    right = (me + 1) % shmem.n_pes()
    draw = shmem.atomic_fetch_inc if me == HOME else shmem.udma_atomic_fetch_inc
    for turn in range(rounds):
        shmem.wait_until(turns, shmem.CMP_GE, turn if me == HOME else turn + 1)
        tickets[turn] = draw(counter, HOME)
        shmem.udma_atomic_inc(turns, right)
        shmem.udma_quiet(right)  # Or its old value could land on the next ticket.
    cce.dcci(tickets, cce.ENTIRE_DATA_CACHE)
    shmem.barrier_all_vec()


@program(chip="950", pes=8, pe_range=(2, 64), needs="udma")
def main(rounds: Annotated[int, Range(1, 1000), "laps of the token"] = 4) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    counter = Guarded(lambda size: shmem.calloc(size, 1), 1, np.uint64)
    turns = Guarded(lambda size: shmem.calloc(size, 1), 1, np.int32)
    tickets = Guarded(acl.malloc, rounds, np.uint64)

    take_turns[1](counter.data, turns.data, tickets.data, rounds)
    acl.synchronize_stream()

    expect(tickets.data, (me + pes * np.arange(rounds)).astype(np.uint64), "the tickets")
    expect(counter.data, np.array([pes * rounds if me == HOME else 0], np.uint64), "the counter")
    expect(turns.data, np.array([rounds], np.int32), "the turns")
    for buffer in (counter, turns, tickets):
        buffer.check_guards()
