"""One core copies ``n`` halves, element by element. That is ``2 * n`` scalar accesses."""

import numpy as np

from ascend_models import Pointer, acl, cce, kernel, program


@kernel(ratio=(0, 1))
def copy(dst: Pointer, src: Pointer, n: int) -> None:
    for i in range(n):
        dst[i] = src[i]
    cce.dcci(dst, cce.ENTIRE_DATA_CACHE)


@program(chip="910B1", pes=1)
def main(n: int = 200_000) -> None:
    values = np.random.default_rng(0).random(n).astype(np.float16)
    dst, src = (acl.malloc(2 * n).cast(np.float16) for _ in range(2))
    acl.write(src, values)
    stream = acl.create_stream()
    copy[1, stream](dst, src, n)
    acl.synchronize_stream(stream)
    assert np.array_equal(acl.read(dst, n), values)
