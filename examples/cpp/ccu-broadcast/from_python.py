"""The same C++ kernel, registered and launched by a Python host."""

import numpy as np

from ascend_models import acl, ccu, cpp, program, shmem

kernels = cpp.load("setup.cpp", "kernel.cpp")


@program(chip="950", pes=4)
def broadcast(root: int = 0, size: int = 40000) -> None:
    data = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    buffer = acl.malloc(size)
    acl.write(buffer, data if shmem.my_pe() == root else np.zeros_like(data))

    kernel = ccu.register(kernels.broadcast, ccu.mesh_channels(), root=root)
    stream = acl.create_stream()
    kernel[stream](buffer, ccu.get_mem_token(buffer), *divmod(size, 4 * 4096))
    acl.synchronize_stream(stream)
    np.testing.assert_array_equal(acl.read(buffer, size), data)
