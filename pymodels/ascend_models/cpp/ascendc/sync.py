"""``SyncAll`` and the cross-core flags."""

from ascend_hdl.formats.ffts import SYNC_BASE_ADDRESS

from ... import cce
from ...aicore.core import current_core
from ...aicore.pipes import Pipe

__all__: list[str] = []

# The flags that the vendor keeps for SyncAll.
_CUBES_MET, _VECTORS_ARRIVED, _VECTORS_RELEASED, _VECTORS_MET = 11, 12, 13, 14
_SECOND_VECTOR = 16
_ALL_OF_A_KIND, _CUBE_AND_VECTORS, _INTRA_BLOCK = 0, 2, 4


def set_cross_core(mode: int, pipe: Pipe, flag: int) -> None:
    if mode == _INTRA_BLOCK:
        cce.set_intra_block(pipe, flag)
        return
    _start_up()
    cce.ffts_cross_core_sync(pipe, cce.ffts_msg(mode, flag))


def wait_cross_core(mode: int, pipe: Pipe, flag: int) -> None:
    if mode == _INTRA_BLOCK:
        cce.wait_intra_block(pipe, flag)
        return
    _start_up()
    cce.wait_flag_dev(pipe if current_core().world.chip.is_950 else Pipe.S, flag)


def _start_up() -> None:
    """The vendor's build sets the base address on entry. SHMEM's build turns that off."""
    core = current_core()
    if not (core.has_sync_base or core.world.chip.is_950 or core.here().in_library):
        cce.set_ffts_base_addr(SYNC_BASE_ADDRESS)


def sync_vectors(trigger: Pipe, held: Pipe) -> None:
    if not current_core().is_cube:
        cce.pipe_barrier(trigger)
        set_cross_core(_ALL_OF_A_KIND, Pipe.MTE3 if trigger is Pipe.ALL else trigger, _VECTORS_MET)
        wait_cross_core(_ALL_OF_A_KIND, Pipe.S if held is Pipe.ALL else held, _VECTORS_MET)


def sync_all() -> None:
    """The vector cores report to their cube core, which meets the others and then releases them."""
    core = current_core()
    is_950 = core.world.chip.is_950
    is_wired = is_950 and core.launch.vectors == 2
    mode = _INTRA_BLOCK if is_wired else _CUBE_AND_VECTORS
    cce.pipe_barrier(Pipe.ALL)
    if not core.is_cube:
        set_cross_core(mode, Pipe.MTE3, _VECTORS_ARRIVED)
        wait_cross_core(mode, Pipe.S, _VECTORS_RELEASED)
        return
    sides = (0, _SECOND_VECTOR) if is_wired else (0,)
    for side in sides:
        wait_cross_core(mode, Pipe.S, _VECTORS_ARRIVED + side)
    set_cross_core(_ALL_OF_A_KIND, Pipe.FIX, _CUBES_MET)
    wait_cross_core(_ALL_OF_A_KIND, Pipe.S, _CUBES_MET)
    for side in sides:
        pipe = Pipe.S if is_wired else Pipe.FIX if is_950 else Pipe.MTE3
        set_cross_core(mode, pipe, _VECTORS_RELEASED + side)
