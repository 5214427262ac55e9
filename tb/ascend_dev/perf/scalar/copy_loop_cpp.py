"""The loop of copy_loop.py in C++."""

import numpy as np

from ascend_models import acl, cpp, program

kernels = cpp.load("copy_loop.cpp")


@program(chip="910B1", pes=1)
def main(n: int = 200_000) -> None:
    values = np.random.default_rng(0).random(n).astype(np.float16)
    dst, src = (acl.malloc(2 * n).cast(np.float16) for _ in range(2))
    acl.write(src, values)
    stream = acl.create_stream()
    kernels.copy[1, stream](dst, src, n)
    acl.synchronize_stream(stream)
    assert np.array_equal(acl.read(dst, n), values)
