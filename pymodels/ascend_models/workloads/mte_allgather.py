"""Vector cores share the copying of an all-gather over MTE, and count their parts in by signals."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, acl, cce, kernel, program, shmem

from ._checks import Slices, SliceSize, limit_gathered_bytes

LINE_WORDS = 16


@kernel(ratio=(0, 1))
def all_gather(slices: Pointer, arrivals: Pointer, size: int) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    core, cores = cce.get_block_idx(), cce.get_block_num()
    start, end = size * core // cores, size * (core + 1) // cores
    part, counter = slices + me * size + start, arrivals + me * LINE_WORDS
    for step in range(1, pes):
        peer = (me + step) % pes
        shmem.mte_put_nbi(part, part, end - start, peer)
        shmem.quiet()
        shmem.signal_op(counter, 1, shmem.SIGNAL_ADD, peer)
    for sender in range(core, pes, cores):
        if sender != me:
            shmem.signal_wait_until(arrivals + sender * LINE_WORDS, shmem.CMP_EQ, cores)


@program(
    chip="950", pes=8, pe_range=(2, 32), validate=limit_gathered_bytes, traffic="allgather:size"
)
def main(
    size: SliceSize = 4096, cores: Annotated[int, Range(1, 40), "vector cores per PE"] = 4
) -> None:
    pes = shmem.n_pes()
    slices = Slices(shmem.malloc, pes, size)
    arrivals = shmem.zeros(pes * LINE_WORDS, np.int32)
    slices.fill(shmem.my_pe())

    all_gather[cores](slices.data, arrivals, size)
    acl.synchronize_stream()

    slices.check()
