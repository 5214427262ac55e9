"""MoE dispatch and combine in C++, checked against numpy.

At the size of a large model: ascend-cosim run moe.py --pes 8 -p tokens=16 -p hidden=7168 -p top=8
"""

from typing import Annotated

import numpy as np

from ascend_models import Range, acl, cpp, program, shmem

kernels = cpp.load("kernels.cpp")
FLAG_BYTES = 64


def to_device(array):
    pointer = acl.malloc(array.nbytes).cast(array.dtype)
    acl.write(pointer, array.ravel())
    return pointer


def apply_experts(rows, experts):
    """Each expert only scales its rows, by a factor of its own."""
    return (rows * (1 + experts[..., None] / 64)).astype(np.float16)


@program(chip="910B1", pes=2)
def main(
    tokens: Annotated[int, Range(1, 256), "on each PE"] = 4,
    hidden: Annotated[int, Range(32, 32768), "halves in a token: a multiple of 32"] = 256,
    top: Annotated[int, Range(1, 64), "experts that each token goes to"] = 2,
    experts: Annotated[int, Range(1, 64), "on each PE"] = 4,
):
    me, pes = shmem.my_pe(), shmem.n_pes()
    assert hidden % 32 == 0, "a row has to fill whole cache lines"
    assert top <= pes * experts, "a token cannot go to one expert twice"
    rng = np.random.default_rng(0)  # Every PE works out what all of them have.
    inputs = rng.standard_normal((pes, tokens, hidden), np.float32).astype(np.float16)
    routes = rng.random((pes, tokens, pes * experts)).argsort()[..., :top].astype(np.int32)
    weights = rng.random((pes, tokens, top), np.float32)
    shape = np.array([tokens, hidden, top, experts], np.int32).tobytes()

    # The rows that come here, in the order of their experts, their senders and their tokens.
    origins = np.argwhere(routes // experts == me)
    origins = origins[routes[tuple(origins.T)].argsort(kind="stable")]
    arrivals = inputs[origins[:, 0], origins[:, 1]]

    slots, choices = experts * pes * tokens, tokens * top
    there, back = (shmem.align(64, 2 * hidden * count) for count in (slots, choices))
    tickets, ready, counts, returned = (
        shmem.align(64, FLAG_BYTES * count) for count in (slots, slots, experts * pes, choices)
    )
    for flags in (ready, counts, returned):
        acl.write(flags, np.zeros(flags.allocation.size, np.uint8))
    shmem.barrier_all()
    rows = acl.malloc(2 * hidden * slots).cast(np.float16)
    found, ends = (acl.malloc(4 * count).cast(np.int32) for count in (3 * slots, experts * pes))
    output = acl.malloc(2 * hidden * tokens).cast(np.float16)
    own_input, own_routes, own_weights = (to_device(each[me]) for each in (inputs, routes, weights))

    stream = acl.create_stream()
    window = there, tickets, ready, counts
    kernels.dispatch[pes, stream](shape, own_input, own_routes, *window, rows, found, ends)
    acl.synchronize_stream(stream)
    if len(origins):
        np.testing.assert_array_equal(acl.read(found, origins.size), origins.ravel())
        np.testing.assert_array_equal(acl.read(rows, arrivals.size), arrivals.ravel())
        acl.write(rows, apply_experts(arrivals, routes[tuple(origins.T)]).ravel())

    routing = found, ends, own_routes, own_weights
    kernels.combine[pes, stream](shape, rows, *routing, back, returned, output)
    acl.synchronize_stream(stream)
    results = apply_experts(inputs[me, :, None], routes[me]).astype(np.float32)
    wanted = np.einsum("tkh,tk->th", results, weights[me])
    np.testing.assert_allclose(acl.read(output, wanted.size), wanted.ravel(), 1e-3, 1e-4)
