"""Barriers by FFTS flags: PTO's SYNCALL, and Ascend C's SyncAll, which SHMEM uses."""

from .. import cce
from ..aicore.core import AiCore
from ..aicore.pipes import Pipe
from ..base.defects import Defect
from .kinds import SyncCoreType

SYNC_AIC_FLAG = 11
SYNC_AIV_FLAG = 12
SYNC_AIC_AIV_FLAG = 13
SYNC_AIV_ONLY_ALL = 14

_SECOND_VECTOR_CORE = 16
"""What a 950's cube core adds to an intra-block id to mean its vector core 1."""
_NO_FFTS_CONTEXT = Defect(
    "launch it at 1:2, and leave the vector cores idle",
    "hw-native-sys/pto-isa at 3186c381, docs/isa/SYNCALL.md, Constraints",
)


def sync_all(core: AiCore, vectors_only: bool) -> None:
    """Ascend C's barrier. Unlike PTO's, it has a form for a 1:1 launch on 950."""
    is_950, is_left_out = core.world.chip.is_950, vectors_only and core.is_cube
    if not (is_950 and is_left_out):
        cce.pipe_barrier(cce.PIPE_ALL)
    if is_left_out:
        return
    if is_950 and not vectors_only and core.launch.vectors == 1:
        _mix_by_block_messages(core, release_on=cce.PIPE_FIX)
    else:
        hard_barrier(core, SyncCoreType.AIV_ONLY if vectors_only else SyncCoreType.MIX)


def hard_barrier(core: AiCore, core_type: SyncCoreType) -> None:
    if core_type is SyncCoreType.AIV_ONLY:
        _meet_own_kind(cce.PIPE_MTE3, SYNC_AIV_ONLY_ALL)
    elif core_type is SyncCoreType.AIC_ONLY:
        if not (core.world.chip.is_950 or core.launch.vectors):
            origin = core.here()
            what = (
                f"{origin.named('the barrier')} is in a cube-only kernel, which on "
                f"{core.world.chip.name} is reported to get no FFTS context, and to hang"
            )
            _NO_FFTS_CONTEXT.warn(core.world.report, what, (core.agent, origin))
        _meet_own_kind(cce.PIPE_FIX, SYNC_AIC_FLAG)
    elif core.world.chip.is_950:
        _mix_by_intra_block_flags(core)
    else:
        _mix_by_block_messages(core, release_on=cce.PIPE_MTE3)


def _meet_own_kind(pipe: Pipe, flag: int) -> None:
    cce.ffts_cross_core_sync(pipe, cce.ffts_msg(mode=0, flag_id=flag))
    cce.wait_flag_dev(flag)


def _mix_by_block_messages(core: AiCore, release_on: Pipe) -> None:
    """Vector cores report to their cube core; the cube cores meet; each releases its own."""
    if core.is_cube:
        cce.wait_flag_dev(SYNC_AIV_FLAG)
        _meet_own_kind(cce.PIPE_FIX, SYNC_AIC_FLAG)
        cce.ffts_cross_core_sync(release_on, cce.ffts_msg(mode=2, flag_id=SYNC_AIC_AIV_FLAG))
    else:
        cce.ffts_cross_core_sync(cce.PIPE_MTE3, cce.ffts_msg(mode=2, flag_id=SYNC_AIV_FLAG))
        cce.wait_flag_dev(SYNC_AIC_AIV_FLAG)


def _mix_by_intra_block_flags(core: AiCore) -> None:
    """The same steps. It counts on two vector cores, so it hangs at 1:1, as the vendor's does."""
    if core.is_cube:
        for side in (0, _SECOND_VECTOR_CORE):
            cce.wait_intra_block(cce.PIPE_S, SYNC_AIV_FLAG + side)
        _meet_own_kind(cce.PIPE_FIX, SYNC_AIC_FLAG)
        for side in (0, _SECOND_VECTOR_CORE):
            cce.set_intra_block(cce.PIPE_S, SYNC_AIC_AIV_FLAG + side)
    else:
        cce.set_intra_block(cce.PIPE_MTE3, SYNC_AIV_FLAG)
        cce.wait_intra_block(cce.PIPE_S, SYNC_AIC_AIV_FLAG)
