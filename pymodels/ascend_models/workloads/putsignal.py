"""An all-gather in which each UDMA put also sets the sender's signal on its target."""

import numpy as np

from ascend_models import Pointer, acl, kernel, program, shmem

from ._checks import Guarded, Slices, SliceSize, expect, limit_gathered_bytes

ARRIVED = 1000


@kernel(ratio=(0, 1))
def put_with_signal(slices: Pointer, signals: Pointer, size: int, value: int) -> None:
    me = shmem.my_pe()
    mine = slices + me * size
    for peer in range(shmem.n_pes()):
        if peer != me:
            shmem.udma_put_signal_nbi(mine, mine, size, signals + me, value, peer)
            shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(
    chip="950",
    pes=8,
    pe_range=(2, 64),
    needs="udma",
    validate=limit_gathered_bytes,
    traffic="allgather:size",
)
def main(size: SliceSize = 64) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    stream = acl.create_stream()
    slices = Slices(shmem.malloc, pes, size)
    signals = Guarded(shmem.malloc, pes, np.uint64)
    acl.write(signals.data, np.zeros(pes, np.uint64))
    slices.fill(me)
    shmem.barrier_all()  # Or a quick peer's signal could land first, and be zeroed.

    put_with_signal[1, stream](slices.data, signals.data, size, ARRIVED)
    acl.synchronize_stream(stream)

    slices.check()
    wanted = np.where(np.arange(pes) == me, 0, ARRIVED).astype(np.uint64)
    expect(signals.data, wanted, "the signals")
    signals.check_guards()
    shmem.free(slices.whole)
    shmem.free(signals.whole)
    shmem.finalize()
