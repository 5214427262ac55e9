"""All-reduce in two steps: each PE reduces one share of the vector, and then broadcasts it."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_models import acl, ccu, program

from ._ccu_data import (
    OpName,
    TypeName,
    check_fold,
    dtype_of,
    folded,
    result_type,
    sample,
    to_device,
    verify,
)
from ._ccu_mesh import INPUT, MESH_PES, OUTPUT, TOKEN, local_at, post_sync, pre_sync, remote_at
from ._checks import Guarded, SliceSize


def allreduce(channels: list[ccu.Channel], dtype: str, op: str) -> None:
    source, output, token, in_offset, out_offset = ccu.load_args(5)
    in_size, out_size = ccu.GoSize.from_args(), ccu.GoSize.from_args()
    pre_sync(channels, {INPUT: source, OUTPUT: output, TOKEN: token})

    own = local_at(source, in_offset, token)
    theirs = [remote_at(channel, INPUT, in_offset) for channel in channels]
    share = local_at(output, out_offset, token)
    out_dtype = result_type(dtype, op)
    ccu.group_reduce(channels, share, theirs, own, in_size, dtype_of(dtype), out_dtype, op)

    share.addr = output + out_offset  # The routine has moved it.
    theirs = [remote_at(channel, OUTPUT, out_offset) for channel in channels]
    ccu.group_broadcast(channels, None, theirs, share, out_size)
    post_sync(channels)


@lru_cache(1)  # Every host asks for the same.
def _reduced_shares(size: int, dtype: str, op: str, pes: int) -> list[NDArray[Any]]:
    inputs = [np.array_split(sample(dtype_of(dtype), size, pe), pes) for pe in range(pes)]
    out_dtype = result_type(dtype, op)
    return [folded([parts[pe] for parts in inputs], pe, op, out_dtype) for pe in range(pes)]


@program(
    chip="950", pes=8, pe_range=MESH_PES, needs="ccu", validate=check_fold, traffic="allreduce:size"
)
def main(size: SliceSize = 10000, dtype: TypeName = "fp32", op: OpName = "sum") -> None:
    """Each PE's CCU reduces one share of all the vectors, and sends it to the others."""
    me, n = acl.get_device(), acl.get_device_count()
    vector, shares = sample(dtype_of(dtype), size, me), _reduced_shares(size, dtype, op, n)
    parts = np.array_split(vector, n)
    source, output = to_device(vector), Guarded(acl.malloc, sum(share.nbytes for share in shares))
    kernel = ccu.register(allreduce, ccu.mesh_channels(), dtype, op)

    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](
        source,
        output.data,
        token,
        sum(part.nbytes for part in parts[:me]),
        sum(share.nbytes for share in shares[:me]),
        *ccu.cal_go_size(parts[me].nbytes),
        *ccu.cal_go_size(shares[me].nbytes),
    )
    acl.synchronize_stream(stream)

    verify(output, np.concatenate(shares))
