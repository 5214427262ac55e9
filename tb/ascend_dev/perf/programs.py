"""Programs that keep one part of the hardware as busy as it can be."""

import numpy as np

from ascend_models import Pointer, acl, ccu, kernel, program, shmem

__all__ = ["puts", "register_instructions"]


@kernel(ratio=(0, 1))
def _put(target: Pointer, source: Pointer, size: int, count: int) -> None:
    for index in range(count):
        shmem.udma_put_nbi(target + index * size, source, size, 1)
    shmem.udma_quiet(1)


@program(chip="950", pes=2)
def puts(size: int, count: int = 1, target_offset: int = 0, source_offset: int = 0) -> None:
    """PE 0 puts to PE 1. Any other PE does nothing."""
    source = shmem.align(4096, size + 4096) + source_offset
    target = shmem.align(4096, count * size + 4096) + target_offset
    if shmem.my_pe() < 2:
        data = np.random.default_rng(size).integers(1, 256, size, np.uint8)
    if shmem.my_pe() == 0:
        acl.write(source, data)
        _put[1, acl.create_stream()](target, source, size, count)
        acl.synchronize_device()
    shmem.free(shmem.malloc(64))  # The hosts meet here, with no traffic on the links.
    if shmem.my_pe() == 1:
        np.testing.assert_array_equal(acl.read(target, count * size), np.tile(data, count))


@program(chip="950", pes=1)
def register_instructions(missions: int, length: int = 1000) -> None:
    """Each mission runs a chain of additions, each of which needs the one before."""

    def add_up() -> None:
        total, step = ccu.Variable(0), ccu.Variable(1)
        for _ in range(length):
            total += step

    launches = [ccu.register(add_up)[acl.create_stream()] for _ in range(missions)]
    for launch in launches:
        launch()
    acl.synchronize_device()
