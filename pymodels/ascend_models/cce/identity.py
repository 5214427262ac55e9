"""Which core this is, and the time."""

from ..aicore.core import current_core


def get_block_idx() -> int:
    """The block, from 0. A cube core and its vector cores share it."""
    return current_core().block.index


def get_block_num() -> int:
    return current_core().launch.blocks


def get_subblockid() -> int:
    """Which of its block's vector cores this is; 0 on a cube core."""
    return current_core().subblock


def get_subblockdim() -> int:
    """How many cores of this kind a block has."""
    core = current_core()
    return 1 if core.is_cube else core.launch.vectors


def get_ratio() -> tuple[int, int]:
    """The cube and vector cores of each block, as ``@kernel`` gave them."""
    launch = current_core().launch
    return launch.cubes, launch.vectors


def is_cube() -> bool:
    return current_core().is_cube


def is_vector() -> bool:
    return not current_core().is_cube


def get_system_cycle() -> int:
    """The system counter, which runs at 50 MHz, or at 1 GHz on 950: slower than the core."""
    core = current_core()
    core.spend(1)
    core.polls.read_unwatched()
    core.has_read_the_clock = True
    return core.time * core.world.chip.counter_mhz // core.world.chip.core_mhz
