"""SYNCALL: checks its arguments, and picks the form."""

from enum import StrEnum
from typing import TypeVar

import numpy as np

from .. import cce
from ..aicore.core import AiCore, current_core
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from .hard import hard_barrier
from .kinds import SyncAllMode, SyncCoreType
from .soft import SlotBarrier, counter_barrier

E = TypeVar("E", bound=StrEnum)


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
    mode = _choose("mode", SyncAllMode, mode)
    core_type = _choose("core_type", SyncCoreType, core_type)
    cce.pipe_barrier(cce.PIPE_ALL)
    if core_type is (SyncCoreType.AIV_ONLY if core.is_cube else SyncCoreType.AIC_ONLY):
        return
    if mode is SyncAllMode.HARD:
        hard_barrier(core, core_type)
        return
    if gm_workspace is None:
        raise Fault("a soft syncall needs a workspace of zeroed global memory")
    workspace = core.require("the workspace", gm_workspace, MemorySpace.GM).cast(np.int32)
    cores = integer(core.spell("used_cores"), used_cores, 0, 1 << 18) or _launched_cores(
        core, core_type
    )
    if ub_workspace is None and l1_workspace is None:
        counter_barrier(core, workspace, cores)
    else:
        SlotBarrier(core, core_type, workspace, cores, ub_workspace, l1_workspace).run()
    cce.pipe_barrier(cce.PIPE_ALL)


def _choose(name: str, choices: type[E], given: str) -> E:
    try:
        return choices(given)
    except ValueError:
        name = current_core().spell(name)
        raise Fault(f"{name} must be one of {', '.join(choices)}, not {given!r}") from None


def _launched_cores(core: AiCore, core_type: SyncCoreType) -> int:
    launch, argument = core.launch, core.spell("used_cores")
    if core_type is SyncCoreType.MIX:
        if not (launch.cubes and launch.vectors):
            raise Fault(f"a soft mix syncall that spans two kernels needs {argument}")
        return launch.blocks * (1 + launch.vectors)
    if cce.get_subblockdim() > 1:
        raise Fault(
            "a soft vector-only syncall counts one core a block by default, and would let half of "
            f"this 1:2 launch through early; pass {argument}={2 * launch.blocks}"
        )
    return launch.blocks
