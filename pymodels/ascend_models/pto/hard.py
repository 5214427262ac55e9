"""SYNCALL by FFTS flags."""

from .. import cce
from ..aicore.core import AiCore
from ..aicore.pipes import Pipe
from .kinds import SyncCoreType

SYNC_AIC_FLAG = 11
SYNC_AIV_FLAG = 12
SYNC_AIC_AIV_FLAG = 13
SYNC_AIV_ONLY_ALL = 14

_SECOND_VECTOR_CORE = 16
"""What a 950's cube core adds to an intra-block id to mean its vector core 1."""


def hard_barrier(core: AiCore, core_type: SyncCoreType) -> None:
    if core_type is SyncCoreType.AIV_ONLY:
        _meet_own_kind(cce.PIPE_MTE3, SYNC_AIV_ONLY_ALL)
    elif core_type is SyncCoreType.AIC_ONLY:
        _meet_own_kind(cce.PIPE_FIX, SYNC_AIC_FLAG)
    elif core.world.chip.is_950:
        _mix_by_intra_block_flags(core)
    else:
        _mix_by_block_messages(core)


def _meet_own_kind(pipe: Pipe, flag: int) -> None:
    cce.ffts_cross_core_sync(pipe, cce.ffts_msg(mode=0, flag_id=flag))
    cce.wait_flag_dev(flag)


def _mix_by_block_messages(core: AiCore) -> None:
    """Vector cores report to their cube core; the cube cores meet; each releases its own."""
    if core.is_cube:
        cce.wait_flag_dev(SYNC_AIV_FLAG)
        _meet_own_kind(cce.PIPE_FIX, SYNC_AIC_FLAG)
        cce.ffts_cross_core_sync(cce.PIPE_MTE3, cce.ffts_msg(mode=2, flag_id=SYNC_AIC_AIV_FLAG))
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
