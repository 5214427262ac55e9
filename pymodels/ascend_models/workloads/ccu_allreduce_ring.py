"""Ring all-reduce: n - 1 steps reduce a share into the next PE's memory, and n - 1 pass it on."""

import itertools
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ascend_models import acl, ccu, program

from ._ccu_data import (
    OPERATORS,
    OpName,
    TypeName,
    check_size,
    dtype_of,
    sample,
    to_device,
    verify,
)
from ._ccu_mesh import OUTPUT, TOKEN
from ._checks import Guarded, SliceSize

# Each step has a bit in both directions, so that no PE can signal twice before its neighbour waits.
STEP_NOTIFY = 1
READY, DELIVERED = 1, 2


def ring(left: ccu.Channel, right: ccu.Channel, me: int, n: int, dtype: str, op: str) -> None:
    source, output, token, size = ccu.load_args(4)
    offsets, lengths = ccu.load_args(n), ccu.load_args(n)
    here, there, done = ccu.LocalAddr(output, token), ccu.RemoteAddr(), ccu.Event()

    ccu.write_variable_with_notify(left, output, OUTPUT, 0, 1 << OUTPUT)
    ccu.write_variable_with_notify(left, token, TOKEN, 0, 1 << TOKEN)
    ccu.local_copy(here, ccu.LocalAddr(source, token), size, done)
    ccu.event_wait(done)
    ccu.notify_wait(right, 0, 1 << OUTPUT | 1 << TOKEN)
    there.token = ccu.get_res_by_channel(right, TOKEN)

    for step in range(2 * (n - 1)):
        share = (me - step) % n
        ccu.notify_record(left, STEP_NOTIFY, READY)
        ccu.notify_wait(right, STEP_NOTIFY, READY)
        with ccu.if_(lengths[share] != 0):
            here.addr = output + offsets[share]
            there.addr = ccu.get_res_by_channel(right, OUTPUT) + offsets[share]
            if step < n - 1:
                ccu.write_reduce(right, there, here, lengths[share], dtype_of(dtype), op, done)
            else:
                ccu.write(right, there, here, lengths[share], done)
            ccu.event_wait(done)
        ccu.notify_record(right, STEP_NOTIFY, DELIVERED)
        ccu.notify_wait(left, STEP_NOTIFY, DELIVERED)


def around_the_ring(parts: list[NDArray[Any]], first: int, op: str) -> NDArray[Any]:
    """One share's result, rounded at each hop as memory holds it."""
    result = parts[first]
    for part in parts[first + 1 :] + parts[:first]:
        result = OPERATORS[op](part, result)
    return result


@program(
    chip="950", pes=8, pe_range=(2, 64), needs="ccu", validate=check_size, traffic="allreduce:size"
)
def main(
    size: SliceSize = 10000,
    dtype: Literal[TypeName, "uint16", "uint32"] = "fp32",
    op: OpName = "sum",
) -> None:
    """The CCUs pass shares of a vector round a ring, reducing in each other's memory."""
    me, n = acl.get_device(), acl.get_device_count()
    inputs = [np.array_split(sample(dtype_of(dtype), size, pe), n) for pe in range(n)]
    source, output = to_device(np.concatenate(inputs[me])), Guarded(acl.malloc, size)
    left, right = (me - 1) % n, (me + 1) % n
    channels = {peer: ccu.create_channel(peer) for peer in {left, right}}
    kernel = ccu.register(ring, channels[left], channels[right], me, n, dtype, op)

    lengths = [part.nbytes for part in inputs[me]]
    offsets = [0, *itertools.accumulate(lengths[:-1])]
    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](source, output.data, token, size, *offsets, *lengths)
    acl.synchronize_stream(stream)

    shares = [around_the_ring([parts[pe] for parts in inputs], pe, op) for pe in range(n)]
    verify(output, np.concatenate(shares))
