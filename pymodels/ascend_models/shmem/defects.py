"""What hicann/shmem gets wrong at 643bfb7. Each is a warning, and the call does what was meant."""

from ..base.defects import Defect
from ..base.report import Place
from ..engine.process import current

_AT = "hicann/shmem at 643bfb7, "
_TEAMS = f"{_AT}src/host/team/shmem_team.cpp"
_BARRIER = f"{_AT}src/device/gm2gm/shmemi_device_cc.h"
_UDMA = f"{_AT}src/device/gm2gm/engine/shmem_device_udma.hpp"
_FROM_UB = f"{_AT}src/device/ub2gm/mte/shmem_device_mte.hpp"

TOO_MANY_TEAMS = Defect("destroy the teams that are done with", f"{_TEAMS}:196")
TEAM_NUMBERS_DIFFER = Defect(
    "before the split, give the members that have fewer teams a team of their own for each that "
    "they lack",
    f"{_TEAMS}:341",
)
TEAM_COUNTS_DIFFER = Defect(
    "keep the old team until the new one is made, so that the new one gets an unused number",
    f"{_TEAMS}:487",
)
SPLIT_OF_A_SPLIT = Defect("split the world team, with world PE numbers", f"{_TEAMS}:310")
TOO_MANY_CORES = Defect(
    "launch at most 48 blocks, or use a mixed kernel, whose cores meet by flags",
    f"{_AT}include/host_device/shmem_common_types.h:231",
)
ONE_CORE_POOL = Defect(
    "order the two streams with an event, or use mixed kernels, whose cores meet by flags",
    f"{_BARRIER}:48",
)
UDMA_TO_SELF = Defect("use an MTE call for this PE's own memory", f"{_UDMA}:418")
PAST_THE_RING = Defect(
    "keep two-block WQEs (put_signal and integer atomics) at even slots: post the one-block ones "
    "to this peer in pairs",
    f"{_UDMA}:399",
)
RING_OVERRUN = Defect("quiet this peer before half a ring of WQEs is posted", f"{_UDMA}:335")
ONE_SCRATCH_WORD = Defect("quiet this peer between the two", f"{_UDMA}:302")
PAST_THE_UB_LIMIT = Defect("keep the tile in the first 192 KiB", f"{_FROM_UB}:124")
UB_ROWS_ROUNDED = Defect("make the rows in UB a multiple of 32 B apart", f"{_FROM_UB}:174")


def warn(defect: Defect, what: str, *others: Place) -> None:
    """Report it at the user's call, which is also the subject of ``what``."""
    process = current()
    origin = process.here()
    what = f"{origin.named('the call')} {what}"
    defect.warn(process.world.report, what, (process.agent, origin), *others)
