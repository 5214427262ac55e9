"""Reduce-scatter by reading: the data is folded in the CCU's buffers, and written once."""

import numpy as np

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
from ._ccu_mesh import INPUT, MESH_PES, TOKEN, local_at, post_sync, pre_sync, remote_at
from ._checks import Guarded, SliceSize


def reduce_scatter(channels: list[ccu.Channel], dtype: str, op: str) -> None:
    source, output, token, own_block = ccu.load_args(4)
    size = ccu.GoSize.from_args()
    pre_sync(channels, {INPUT: source, TOKEN: token})
    own = local_at(source, own_block, token)
    theirs = [remote_at(channel, INPUT, own_block) for channel in channels]
    dst = ccu.LocalAddr(output, token)
    ccu.group_reduce(channels, dst, theirs, own, size, dtype_of(dtype), result_type(dtype, op), op)
    post_sync(channels)


@program(
    chip="950",
    pes=8,
    pe_range=MESH_PES,
    needs="ccu",
    validate=check_fold,
    traffic="reducescatter:size",
)
def main(size: SliceSize = 10000, dtype: TypeName = "fp32", op: OpName = "sum") -> None:
    """Each PE's CCU reads its own block from every PE, and reduces those."""
    me, n = acl.get_device(), acl.get_device_count()
    mine = [sample(dtype_of(dtype), size, me, block) for block in range(n)]
    for_me = [sample(dtype_of(dtype), size, pe, me) for pe in range(n)]
    expected = folded(for_me, me, op, result_type(dtype, op))
    source, output = to_device(np.concatenate(mine)), Guarded(acl.malloc, expected.nbytes)
    kernel = ccu.register(reduce_scatter, ccu.mesh_channels(), dtype, op)

    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](source, output.data, token, me * size, *ccu.cal_go_size(size))
    acl.synchronize_stream(stream)

    verify(output, expected)
