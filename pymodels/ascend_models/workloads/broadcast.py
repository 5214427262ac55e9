"""The steps are those of hicann/hccl's mesh broadcast kernel, and so is the instruction count."""

from typing import Annotated

from ascend_models import Range, Settings, UsageError, acl, ccu, program

from ._ccu_data import to_device, verify
from ._ccu_mesh import MESH_PES, OUTPUT, TOKEN, local_at, post_sync, pre_sync, remote_at
from ._checks import Guarded, SliceSize, pattern


def broadcast(channels: list[ccu.Channel], is_root: bool) -> None:
    source, output, token, offset = ccu.load_args(4)
    size = ccu.GoSize.from_args()
    pre_sync(channels, {OUTPUT: output, TOKEN: token})
    if is_root:
        src = ccu.LocalAddr(source, token)
        own = local_at(output, offset, token)
        theirs = [remote_at(channel, OUTPUT, offset) for channel in channels]
        ccu.group_broadcast(channels, own, theirs, src, size)
    post_sync(channels)


def check_root(settings: Settings) -> None:
    if (root := settings.params["root"]) >= settings.pes:
        raise UsageError(
            f"root must be 0 to {settings.pes - 1} with {settings.pes} PEs, not {root}"
        )


@program(
    chip="950", pes=8, pe_range=MESH_PES, needs="ccu", validate=check_root, traffic="broadcast:size"
)
def main(
    size: SliceSize = 10000, root: Annotated[int, Range(0, MESH_PES[1] - 1), "the sender"] = 0
) -> None:
    """The root's CCU sends a buffer to every PE, in slices on 128 loop engines."""
    me = acl.get_device()
    source, output = to_device(pattern(size, me)), Guarded(acl.malloc, size)
    kernel = ccu.register(broadcast, ccu.mesh_channels(), is_root=me == root)

    stream, token = acl.create_stream(), ccu.get_mem_token(output.data)
    kernel[stream](source, output.data, token, 0, *ccu.cal_go_size(size))
    acl.synchronize_stream(stream)

    verify(output, pattern(size, root))
