"""SYNCALL: checks its arguments, and picks the form."""

import numpy as np

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.launch import Launch
from ..base.arguments import integer
from ..base.defects import Defect
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from ..host.overlap import meets_whole_launch
from .hard import hard_barrier
from .kinds import SyncAllMode, SyncCoreType, choose
from .soft import SlotBarrier, counter_barrier, require_one_core_a_block

_RATIO_UNKNOWN = Defect(
    "pass the count, or build with __MIX_CORE_AIV_RATIO__=2",
    "hw-native-sys/pto-isa at 3186c381, include/pto/common/syncall_soft.hpp:69",
)


def syncall(
    gm_workspace: Pointer | None = None,
    used_cores: int = 0,
    *,
    mode: SyncAllMode | str = SyncAllMode.HARD,
    core_type: SyncCoreType | str = SyncCoreType.AIV_ONLY,
    ub_workspace: Pointer | None = None,
    l1_workspace: Pointer | None = None,
) -> None:
    """Drain this core's pipes, and wait for the other cores of ``core_type``. No cache is cleaned.

    Soft mode needs a zeroed ``gm_workspace``, and counts ``used_cores``, by default the launch's.
    It keeps one counter there, or with a UB or L1 workspace, a 32 B slot for each core.
    """
    core = current_core()
    mode = choose("mode", SyncAllMode, mode)
    core_type = choose("core_type", SyncCoreType, core_type)
    cce.pipe_barrier(cce.PIPE_ALL)
    if core_type is (SyncCoreType.AIV_ONLY if core.is_cube else SyncCoreType.AIC_ONLY):
        return
    if mode is SyncAllMode.HARD:
        hard_barrier(core, core_type)
        return
    if gm_workspace is None:
        raise Fault("a soft syncall needs a workspace of zeroed global memory")
    workspace = core.require("the workspace", gm_workspace, MemorySpace.GM).cast(np.int32)
    given = integer(core.spell("used_cores"), used_cores, 0, 1 << 18)
    cores = given or _default_count(core, core_type)
    if cores >= _launched_cores(core.launch, core_type):
        meets_whole_launch(core)
    if ub_workspace is None and l1_workspace is None:
        counter_barrier(core, workspace, cores)
    else:
        SlotBarrier(core, core_type, workspace, cores, ub_workspace, l1_workspace).run()
    cce.pipe_barrier(cce.PIPE_ALL)


def _launched_cores(launch: Launch, core_type: SyncCoreType) -> int:
    cubes = launch.cubes * (core_type is not SyncCoreType.AIV_ONLY)
    vectors = launch.vectors * (core_type is not SyncCoreType.AIC_ONLY)
    return launch.blocks * (cubes + vectors)


def _default_count(core: AiCore, core_type: SyncCoreType) -> int:
    launch, argument = core.launch, core.spell("used_cores")
    if core_type is SyncCoreType.MIX:
        if not (launch.cubes and launch.vectors):
            raise Fault(f"a soft mix syncall that spans two kernels needs {argument}")
        cores = _launched_cores(launch, core_type)
        if core.is_cube and launch.vectors > 1:
            origin = core.here()
            what = (
                f"{origin.named('the barrier')} has no {argument}, and a cube core takes the "
                f"launch to be 1:1: it counts {2 * launch.blocks} of the {cores} cores, and can "
                "leave early"
            )
            _RATIO_UNKNOWN.warn(core.world.report, what, (core.agent, origin))
        return cores
    if not core.is_cube:
        require_one_core_a_block(core, launch.blocks, f"pass {argument}={2 * launch.blocks}")
    return launch.blocks
