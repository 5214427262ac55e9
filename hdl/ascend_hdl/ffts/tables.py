"""What the sync unit remembers: a row of RAM for each core, and one for each launch."""

from amaranth import Const, Module, Signal, Value
from amaranth.lib import data
from amaranth.utils import ceil_log2

from ..config.ffts import FftsConfig
from ..formats.ffts import CORE_BITS, COUNT_BITS, FLAGS, PIPES, cube_core

__all__ = ["COUNTER_BITS", "Element", "arrived_bits", "core_row", "cubes", "launch_row"]

COUNTER_BITS = (3 * FLAGS - 1).bit_length()
"""Counters are numbered by flag id, and the intra-block ones from ``FLAGS`` on."""


def arrived_bits(config: FftsConfig) -> int:
    """Enough to count all vector cores but the last, and a power of two for ``Element``."""
    return 1 << int(ceil_log2(ceil_log2(2 * config.blocks)))


def cubes(config: FftsConfig) -> Const:
    """The mask of the cube cores."""
    return Const(sum(1 << cube_core(index) for index in range(config.blocks)), config.cores)


def core_row(config: FftsConfig) -> data.StructLayout:
    return data.StructLayout(
        {
            "joined": 1,
            "launch": CORE_BITS,
            # Its launch's shape and its block's cores, so that most commands need only this row.
            "enabled": 1,
            "cubes": 1,
            "vectors": 2,
            "cube": CORE_BITS,
            "vector0": CORE_BITS,
            "vector1": CORE_BITS,
            "base_set": 1,
            "base_right": 1,
            # By pipe. The counter of a parked wait is always 0.
            "parked": PIPES,
            "awaited": data.ArrayLayout(COUNTER_BITS, PIPES),
            "counters": (3 if config.intra_block else 1) * FLAGS * COUNT_BITS,
            "unmatched": 3 * FLAGS * COUNT_BITS,  # Sets that have yet to fire, by mode and id.
        }
    )


def launch_row(config: FftsConfig) -> data.StructLayout:
    return data.StructLayout(
        {
            "open": 1,
            "enabled": 1,
            "cubes": 1,
            "vectors": 2,
            "blocks": 16,
            "started": 16,
            "members": config.cores,  # Every core that it has had.
            # By kind of core and id: how many members have an unmatched set in mode 0.
            "arrived": 2 * FLAGS * arrived_bits(config),
        }
    )


class Element:
    """One of the numbers packed into ``word``, and that word with the number changed to ``new``.

    Shifts keep it to a few word-wide operations, where an indexed assignment would be one
    multiplexer for each number.
    """

    def __init__(self, m: Module, name: str, word: Value, index: Value, bits: int) -> None:
        self.old, self.new = Signal(bits, name=name), Signal(bits, name=f"new_{name}")
        self.word = Signal(len(word), name=f"with_new_{name}")
        offset = index.shift_left((bits - 1).bit_length())
        place = Signal(len(word), name=f"{name}_place")
        m.d.comb += [
            place.eq((1 << bits) - 1 << offset),
            self.old.eq(word >> offset),
            self.new.eq(self.old),
            self.word.eq(word & ~place | self.new.replicate(len(word) // bits) & place),
        ]
