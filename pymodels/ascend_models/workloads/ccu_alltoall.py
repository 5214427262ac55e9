"""All-to-all from memory to memory, with the PE's own block copied while the others travel."""

import numpy as np

from ascend_models import acl, ccu, program

from ._ccu_data import TypeName, check_size, dtype_of, sample, to_device, verify
from ._ccu_mesh import MESH_PES, OUTPUT, TOKEN, local_at, post_sync, pre_sync, remote_at
from ._checks import Guarded, SliceSize


def alltoall(channels: list[ccu.Channel], me: int) -> None:
    source, output, token, length, own_block = ccu.load_args(5)
    size = ccu.GoSize.from_args(ccu.LOCAL_COPY)
    pre_sync(channels, {OUTPUT: output, TOKEN: token})

    block, sent = ccu.LocalAddr(source, token), ccu.Event()
    for bit, channel in enumerate(channels):
        if channel.peer == me + 1:
            block.addr += length  # Past this PE's own.
        ccu.write(channel, remote_at(channel, OUTPUT, own_block), block, length, sent, 1 << bit)
        block.addr += length
    ccu.group_copy(local_at(output, own_block, token), local_at(source, own_block, token), size)
    ccu.event_wait(sent, (1 << len(channels)) - 1)
    post_sync(channels)


@program(
    chip="950", pes=8, pe_range=MESH_PES, needs="ccu", validate=check_size, traffic="alltoall:size"
)
def main(size: SliceSize = 10000, dtype: TypeName = "fp32") -> None:
    """Every PE's CCU writes a different block to each PE."""
    me, n = acl.get_device(), acl.get_device_count()
    mine = [sample(dtype_of(dtype), size, me, pe) for pe in range(n)]
    source, output = to_device(np.concatenate(mine)), Guarded(acl.malloc, n * size)
    kernel = ccu.register(alltoall, ccu.mesh_channels(), me)

    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](
        source, output.data, token, size, me * size, *ccu.cal_go_size(size, ccu.LOCAL_COPY)
    )
    acl.synchronize_stream(stream)

    verify(output, np.concatenate([sample(dtype_of(dtype), size, pe, me) for pe in range(n)]))
