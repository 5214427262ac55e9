"""Each PE puts its slice to every other by UDMA, and all meet at a barrier."""

from ascend_models import Pointer, acl, cce, kernel, program, shmem

from ._checks import Slices, SliceSize, limit_gathered_bytes


@kernel(ratio=(0, 1))
def all_gather(slices: Pointer, size: int) -> None:
    me = shmem.my_pe()
    mine, wqe_buffer = slices + me * size, cce.ubuf(0)
    for peer in range(shmem.n_pes()):
        if peer != me:
            shmem.udma_put_nbi(mine, mine, size, peer, buf=wqe_buffer)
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
    stream = acl.create_stream()
    slices = Slices(shmem.malloc, shmem.n_pes(), size)
    slices.fill(shmem.my_pe())

    all_gather[1, stream](slices.data, size)
    acl.synchronize_stream(stream)

    slices.check()
    shmem.free(slices.whole)
    shmem.finalize()
