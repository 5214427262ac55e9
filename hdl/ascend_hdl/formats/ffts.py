"""The cross-core sync unit's message, which is the vendor's, and its ports, which are ours.

Software picks the physical cores of a launch, and tells the unit, in this order:

1. ``LAUNCH``, with a launch number that is not in use.
2. ``START`` for each block, as cores become free. A core may be started again, for any launch,
   once every core of its block has ended.
3. The sets and waits of the running cores. A set is sent when it reaches the head of its pipe.
4. ``FINISH``, when every block has ended or the launch is abandoned.

Commands are carried out one at a time, in order. A wait is answered exactly once, by ``RELEASED``
or by a refusal, unless its core leaves the launch first. ``FINISH`` is answered by ``FINISHED``.
Other commands are answered only if something is wrong. docs/hardware/ffts.md has the rules.
"""

from collections.abc import Iterator

from amaranth.lib import data

from .enums import IntEnum
from .port import Port, PortKind
from .transfer import ADDRESS_BITS

__all__ = [
    "COMMAND",
    "CORE_BITS",
    "COUNT_BITS",
    "FLAGS",
    "LEFTOVER",
    "MAX_CORES",
    "MAX_COUNT",
    "PIPES",
    "PORTS",
    "REPLY",
    "SYNC_BASE_ADDRESS",
    "TRACE",
    "Answer",
    "Event",
    "Message",
    "Mode",
    "Op",
    "cores_in",
    "counts_in",
    "cube_core",
    "vector_core",
]

FLAGS = 16
"""Flag ids of a core. It has as many intra-block ids again, and a cube core twice as many."""
COUNT_BITS = 4
MAX_COUNT = (1 << COUNT_BITS) - 1
PIPES = 8
"""Waits that a core can have parked: one for each value of ``pipe``."""
MAX_CORES = 108
CORE_BITS = 7
SYNC_BASE_ADDRESS = 0xFFF0_0000_0000
"""The unit's register window: what the host hands to a kernel as the sync base address."""


def cube_core(index: int) -> int:
    """The core number of the chip's ``index``-th cube core."""
    return 3 * index


def vector_core(index: int) -> int:
    """The core number of the chip's ``index``-th vector core."""
    return 3 * (index // 2) + 1 + index % 2


def cores_in(mask: int) -> list[int]:
    """The core numbers in a mask of cores."""
    return [core for core in range(mask.bit_length()) if mask >> core & 1]


def counts_in(counts: int) -> Iterator[tuple[int, int]]:
    """The flag id and value of each count that is not 0, in a field of ``LEFTOVER``."""
    for flag, shift in enumerate(range(0, counts.bit_length(), COUNT_BITS)):
        if count := counts >> shift & MAX_COUNT:
            yield flag, count


class Mode(IntEnum, shape=3):
    """Which cores take part in a cross-core flag."""

    ALL = 0
    """Among all the launch's cores of the sender's kind."""
    VECTORS = 1
    """Among the vector cores of a block."""
    CUBE_VECTOR = 2
    """From a block's cube core to its vector cores, or from all of those to the cube core."""
    INTRA_BLOCK = 4
    """Between a cube core and one vector core. It has commands of its own, and no message."""


Message = data.StructLayout({"count": 4, "mode": 2, "reserved0": 2, "flag": 4, "reserved1": 4})
"""The argument of ``ffts_cross_core_sync``. ``count`` must be 1, and the reserved bits 0."""


class Op(IntEnum, shape=3):
    """Each names the fields that it reads. ``tag`` is software's own, and is only echoed."""

    LAUNCH = 0
    """Open ``launch``: ``blocks`` blocks, each of ``cubes`` cube and ``vectors`` vector cores.

    FFTS is off for it unless ``enabled``. Launch numbers, like core numbers, are below 3 times the
    configuration's ``blocks``.
    """
    START = 1
    """Start a block of ``launch`` on ``cube``, ``vector0`` and ``vector1``, as far as it has them.

    Any cores of the right kind will do. Their base address becomes invalid.
    """
    FINISH = 2
    """Close ``launch``. Its cores leave it."""
    SET_BASE = 3
    """``set_ffts_base_addr(address)`` on ``core``."""
    SET = 4
    """``ffts_cross_core_sync(pipe, message)`` on ``core``."""
    WAIT = 5
    """``wait_flag_dev(pipe, flag)`` on ``core``."""
    SET_INTRA_BLOCK = 6
    """``set_intra_block(pipe, flag)`` on ``core``."""
    WAIT_INTRA_BLOCK = 7
    """``wait_intra_block(pipe, flag)`` on ``core``."""


class Answer(IntEnum, shape=4):
    """From ``BAD_MESSAGE`` on, each is a refusal: the command changed nothing."""

    RELEASED = 0
    """The wait of ``core`` on ``pipe`` has taken 1 from ``flag``."""
    FINISHED = 1
    """``launch`` is closed. Its ``LEFTOVER`` records came in earlier cycles."""
    OVERFLOW = 2
    """Counter ``flag`` of ``core``, a receiver, would have passed 15. It stays at 15."""
    BAD_MESSAGE = 3
    """A count other than 1, mode 3, or a reserved bit."""
    BAD_FLAG = 4
    """The core has no flag of this id; or no intra-block flags at all."""
    NO_PARTNER = 5
    """The block has no core that this set could reach, or a cube core used mode 1."""
    TOO_MANY_SETS = 6
    """The core has 15 sets of this mode and id that its peers have not matched."""
    DISABLED = 7
    """The launch has FFTS off."""
    BASE_MISSING = 8
    BASE_WRONG = 9
    BAD_COMMAND = 10
    """A fault of the driver, not of a kernel.

    A launch or core number out of range, a launch opened twice or not at all, an empty shape, a
    core of the wrong kind or in no launch, or a second wait on one pipe.
    """


class Event(IntEnum, shape=2):
    """What a trace record of the sync unit tells of."""

    SET = 0
    """``core`` set ``flag`` in ``mode``. A refused set leaves no record."""
    FIRE = 1
    """The oldest unmatched set of each of ``senders`` adds 1 to a counter of each of ``receivers``.

    ``core``, ``pipe`` and ``tag`` are those of the set that came last. ``flag`` is the receivers'
    id, which differs from the sender's only in mode ``INTRA_BLOCK``. Such a set always fires at
    once, so its ``FIRE`` is the next record.
    """
    CONSUME = 2
    """A wait of ``core`` on ``pipe`` took 1 from ``flag``. It comes with the ``RELEASED``.

    ``mode`` tells only the two kinds of counter apart: it is ``INTRA_BLOCK`` or 0. If the wait was
    parked, ``tag`` is that of the set that ended it.
    """


COMMAND = Port(
    "ffts",
    "command",
    PortKind.COMMAND,
    data.StructLayout(
        {
            "op": Op,
            "tag": 16,
            "core": CORE_BITS,
            "pipe": range(PIPES),
            "message": Message.size,
            "flag": 8,
            "address": ADDRESS_BITS,
            "launch": CORE_BITS,
            "blocks": 16,
            "cubes": 1,
            "vectors": 2,
            "enabled": 1,
            "cube": CORE_BITS,
            "vector0": CORE_BITS,
            "vector1": CORE_BITS,
        }
    ),
    "Launches, and the sets and waits of their cores.",
)

REPLY = Port(
    "ffts",
    "reply",
    PortKind.REPLY,
    data.StructLayout(
        {
            "answer": Answer,
            # These two are of the command being carried out: the set, if it ends a parked wait.
            "op": Op,
            "tag": 16,
            "launch": CORE_BITS,  # As in that command.
            "core": CORE_BITS,
            "pipe": range(PIPES),
            "intra_block": 1,
            "flag": 8,
        }
    ),
    "Ends of waits and of launches, and errors.",
)

LEFTOVER = Port(
    "ffts",
    "leftover",
    PortKind.REPLY,
    data.StructLayout(
        {
            "launch": CORE_BITS,
            "core": CORE_BITS,
            # Read these with `counts_in`. The counters stay, for whatever runs on the core next.
            "counters": FLAGS * COUNT_BITS,
            "intra_block": 2 * FLAGS * COUNT_BITS,
            # Sets that the core's peers never matched, by mode. They are dropped.
            "unmatched": data.ArrayLayout(FLAGS * COUNT_BITS, 3),
        }
    ),
    "A core left its launch, by FINISH or by a new START, with a count that is not 0.",
)

TRACE = Port(
    "ffts",
    "trace",
    PortKind.TRACE,
    data.StructLayout(
        {
            "event": Event,
            "tag": 16,
            "core": CORE_BITS,
            "pipe": range(PIPES),
            "mode": Mode,
            "flag": range(2 * FLAGS),
            "senders": MAX_CORES,  # Read these with `cores_in`.
            "receivers": MAX_CORES,
        }
    ),
    "Every set, fire and consume, in order.",
)

PORTS = (COMMAND, REPLY, LEFTOVER, TRACE)
