"""All-gather as one broadcast from each PE, all at the same time."""

import numpy as np

from ascend_models import acl, ccu, program

from ._ccu_data import TypeName, check_size, dtype_of, sample, to_device, verify
from ._ccu_mesh import MESH_PES, OUTPUT, TOKEN, local_at, post_sync, pre_sync, remote_at
from ._checks import Guarded, SliceSize


def allgather(channels: list[ccu.Channel]) -> None:
    source, output, token, own_block = ccu.load_args(4)
    size = ccu.GoSize.from_args()
    pre_sync(channels, {OUTPUT: output, TOKEN: token})
    own = local_at(output, own_block, token)
    theirs = [remote_at(channel, OUTPUT, own_block) for channel in channels]
    ccu.group_broadcast(channels, own, theirs, ccu.LocalAddr(source, token), size)
    post_sync(channels)


@program(
    chip="950", pes=8, pe_range=MESH_PES, needs="ccu", validate=check_size, traffic="allgather:size"
)
def main(size: SliceSize = 10000, dtype: TypeName = "fp32") -> None:
    """Every PE's CCU writes its block into every PE's output."""
    me, n = acl.get_device(), acl.get_device_count()
    blocks = [sample(dtype_of(dtype), size, pe) for pe in range(n)]
    source, output = to_device(blocks[me]), Guarded(acl.malloc, n * size)
    kernel = ccu.register(allgather, ccu.mesh_channels())

    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](source, output.data, token, me * size, *ccu.cal_go_size(size))
    acl.synchronize_stream(stream)

    verify(output, np.concatenate(blocks))
