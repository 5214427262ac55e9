"""Sixteen cores take tickets in rounds, and each takes the ticket's quotient for the round.

They keep in step by chance. It fails when one is a round late. Cure: count the rounds.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

BLOCKS, ROUNDS = 16, 3


@kernel(ratio=(0, 1))
def vote(tickets, votes, fixed):
    for turn in range(ROUNDS):
        ticket = cce.atomic_add(tickets, 1)
        cce.atomic_add(votes + (turn if fixed else ticket // BLOCKS), cce.get_block_idx())
        cce.spend(4000)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    tickets, votes = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    vote[BLOCKS](tickets, votes, fixed)
    acl.synchronize_stream()
    assert (acl.read(votes, ROUNDS) == sum(range(BLOCKS))).all()
