"""How software drives and observes the CCU. All of it is our design.

Every command goes to ``COMMAND`` and takes effect in order; the functions here make the payloads.
A context is a mission (0 to ``missions - 1``) or a loop engine (``missions`` + its id).

The CCU does one thing a cycle, so trace records of one cycle describe one step, and read in the
order of ``PORTS``. CKE ids, buffer ids and addresses in them include the loop offsets.
"""

from collections.abc import Sequence

from amaranth.lib import data

from .ccu import INSTRUCTION_BYTES, MAX_FOLD_INPUTS, SQE_ARGS, MissionStatus, Opcode
from .codec import Codec
from .enums import IntEnum
from .port import Port, PortKind
from .transfer import (
    ADDRESS_BITS,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    TRANSFER_ID_BITS,
    RegisterFile,
    Space,
)

__all__ = [
    "CKE",
    "COMMAND",
    "COMPLETION",
    "CONTEXT",
    "CONTEXT_BITS",
    "ENDED",
    "FLOW",
    "FOLD",
    "ISSUE",
    "MISSION_BITS",
    "PORTS",
    "SYNC",
    "TRANSFER",
    "VALUE",
    "WAIT",
    "Action",
    "Actor",
    "Channel",
    "ContextState",
    "Engine",
    "Flow",
    "Sqe",
    "clear_ckes",
    "dump_contexts",
    "kill",
    "launch",
    "read_cke",
    "read_context",
    "read_gsa",
    "read_xn",
    "set_die",
    "set_key",
    "write_channel",
    "write_cke",
    "write_gsa",
    "write_instruction",
    "write_xn",
]

MISSION_BITS = 4
CONTEXT_BITS = 9


class Action(IntEnum, shape=4):
    """What a command does. A write to an index out of range is dropped, and a read gives 0."""

    WRITE_INSTRUCTION = 0
    WRITE_CHANNEL = 1
    SET_KEY = 2
    LAUNCH = 3
    KILL = 4
    WRITE_XN = 5
    WRITE_GSA = 6
    WRITE_CKE = 7
    CLEAR_CKES = 8
    READ_XN = 9
    READ_GSA = 10
    READ_CKE = 11
    READ_CONTEXT = 12
    DUMP_CONTEXTS = 13
    SET_DIE = 14


class Engine(IntEnum, shape=2):
    """What carries out an operation. Each engine numbers its own, and reuses a completed id."""

    REMOTE = 0
    LOCAL = 1
    FOLD = 2


class Actor(IntEnum, shape=2):
    """Who changed a CKE."""

    CONTEXT = 0
    """SetCKE or ClearCKE: see ``context``, ``mission`` and ``pc``."""
    OPERATION = 1
    """The completion of ``engine``'s operation ``id``, which ``context`` issued at ``pc``."""
    PEER = 2
    """Operation ``id`` of the REMOTE engine of ``source_die`` in the PE ``source``."""
    HOST = 3


class ContextState(IntEnum, shape=3):
    """What a mission or a loop is doing, as software reads it."""

    IDLE = 0
    RUNNING = 1
    WAITING = 2
    """Parked on a CKE."""
    STALLED = 3
    """Its next operation's engine is full."""
    JOINING = 4
    """A mission that waits for the loops of its LoopGroup."""
    DRAINING = 5
    """A mission that has stopped, and waits for its operations and loops."""


class Flow(IntEnum, shape=3):
    """The events in the life of a mission and its loops."""

    LAUNCH = 0
    FORK = 1
    """The mission starts ``context``, as copy ``copy`` of the Loop at ``pc``."""
    EXIT = 2
    """The loop ``context`` has finished, or has stopped with its mission."""
    JOIN = 3
    """The mission goes on past its LoopGroup at ``pc``."""
    FAULT = 4
    """The mission's first fault, ``status``, which ``context`` met at ``pc``."""
    END = 5


Channel = data.StructLayout({"peer": PE_BITS, "connected": 1, "die": 1})

Sqe = data.StructLayout(
    {"instStartId": 16, "instCnt": 16, "key": 32, "args": data.ArrayLayout(64, SQE_ARGS)}
)

_WHO = {"context": CONTEXT_BITS, "mission": MISSION_BITS, "pc": 16}
_STEP = _WHO | {"iteration": 13}
_OPERATION = {"engine": Engine, "id": TRANSFER_ID_BITS}
_PLACE = data.StructLayout({"space": Space, "address": ADDRESS_BITS})


def _port(name: str, kind: PortKind, about: str, /, **fields: object) -> Port:
    return Port("ccu", name, kind, data.StructLayout(fields), about)


COMMAND = _port(
    "command",
    PortKind.COMMAND,
    "Configuration, launches and register access, in order. None waits for a mission.",
    action=Action,
    index=16,
    data=Sqe.size,
)
ENDED = _port(
    "ended",
    PortKind.REPLY,
    "One for each SQE, once its operations have drained. After a fault, context and pc locate it.",
    **_WHO,
    status=MissionStatus,
)
VALUE = _port(
    "value",
    PortKind.REPLY,
    "The answer to READ_XN, READ_GSA and READ_CKE; also the end of a DUMP_CONTEXTS.",
    action=Action,
    index=16,
    value=64,
)
CONTEXT = _port(
    "context",
    PortKind.REPLY,
    "The state of a context. If it is WAITING, it wants mask in cke, which now holds value.",
    **_STEP,
    copy=7,
    state=ContextState,
    cke=16,
    mask=16,
    value=16,
)
WAIT = _port(
    "wait",
    PortKind.TRACE,
    "A wait saw value, and passed or parked. If consumed, it then cleared mask.",
    **_STEP,
    cke=16,
    mask=16,
    value=16,
    passed=1,
    consumed=1,
)
ISSUE = _port(
    "issue", PortKind.TRACE, "An instruction ran, after its wait.", **_STEP, opcode=Opcode
)
TRANSFER = _port(
    "transfer",
    PortKind.TRACE,
    "A Trans instruction started an operation. The opcode says which side is at the peer.",
    **_STEP,
    opcode=Opcode,
    **_OPERATION,
    peer=PE_BITS,
    die=1,
    source=_PLACE,
    destination=_PLACE,
    length=MAX_TRANSFER_BYTES.bit_length(),
    reduces=1,
)
SYNC = _port(
    "sync",
    PortKind.TRACE,
    "A Sync instruction started an operation of the REMOTE engine, or a TransLocMSToRmtMS sent its "
    "signal under the id of its data. Register and CKE ids are the peer's.",
    **_STEP,
    opcode=Opcode,
    id=TRANSFER_ID_BITS,
    peer=PE_BITS,
    die=1,
    file=RegisterFile,
    index=16,
    cke=16,
    mask=16,
)
FOLD = _port(
    "fold",
    PortKind.TRACE,
    "Add, Max or Min started an operation of the FOLD engine. It reads length bytes of count "
    "buffers, and writes length << widening bytes, which fill the same list from its start.",
    **_STEP,
    opcode=Opcode,
    id=TRANSFER_ID_BITS,
    buffers=data.ArrayLayout(16, MAX_FOLD_INPUTS),
    count=4,
    length=13,
    widening=2,
)
COMPLETION = _port(
    "completion",
    PortKind.TRACE,
    "An operation finished. It sets its CKE only if status is OK.",
    **_WHO,
    **_OPERATION,
    status=MissionStatus,
)
CKE = _port(
    "cke",
    PortKind.TRACE,
    "Bits of a CKE were set or cleared, other than by a wait; before & set shows a double set. "
    "Every write of a PEER gives a record, with the register that it wrote first, if any.",
    actor=Actor,
    **_WHO,
    **_OPERATION,
    source=PE_BITS,
    source_die=1,
    file=RegisterFile,
    index=16,
    cke=16,
    set=16,
    cleared=16,
    before=16,
)
FLOW = _port(
    "flow",
    PortKind.TRACE,
    "A mission or a loop starts, stops or faults.",
    event=Flow,
    **_WHO,
    copy=7,
    status=MissionStatus,
)

PORTS = (COMMAND, WAIT, ISSUE, TRANSFER, SYNC, FOLD, COMPLETION, CKE, FLOW, ENDED, VALUE, CONTEXT)

_CHANNEL = Codec(Channel)
_SQE = Codec(Sqe)


def _command(action: Action, index: int = 0, value: int = 0, bits: int = Sqe.size) -> int:
    if not 0 <= value < 1 << bits:
        raise ValueError(f"{value:#x} does not fit in the {bits} bits of {action.name}")
    return COMMAND.codec.pack(action=action, index=index, data=value)


def write_instruction(index: int, instruction: bytes) -> int:
    if len(instruction) != INSTRUCTION_BYTES:
        raise ValueError(f"an instruction has {INSTRUCTION_BYTES} bytes, not {len(instruction)}")
    return _command(Action.WRITE_INSTRUCTION, index, int.from_bytes(instruction, "little"))


def write_channel(channel: int, peer: int | None, die: int = 0) -> int:
    """Connect a channel to one die of a peer, or with ``None`` disconnect it.

    The loopback's peer is the PE itself. Its signals go to ``die``, and its copies stay here.
    """
    entry = 0 if peer is None else _CHANNEL.pack(peer=peer, connected=1, die=die)
    return _command(Action.WRITE_CHANNEL, channel, entry)


def set_die(die: int) -> int:
    """Tell the CCU which die it is on. It is 0 after reset."""
    return _command(Action.SET_DIE, value=die, bits=1)


def set_key(key: int) -> int:
    """The key that every SQE must carry. It is 0 after reset."""
    return _command(Action.SET_KEY, value=key, bits=32)


def launch(mission: int, start: int, count: int, args: Sequence[int] = (), key: int = 0) -> int:
    """One SQE. Wait for its ``ENDED`` before the same mission's next, or that one is refused."""
    if len(args) > SQE_ARGS:
        raise ValueError(f"an SQE holds at most {SQE_ARGS} args, not {len(args)}")
    if not 0 <= mission < 1 << MISSION_BITS:
        raise ValueError(f"mission must be 0 to {(1 << MISSION_BITS) - 1}, not {mission}")
    fields = {f"args_{index}": value for index, value in enumerate(args)}
    sqe = _SQE.pack(instStartId=start, instCnt=count, key=key, **fields)
    return _command(Action.LAUNCH, mission, sqe)


def kill(mission: int) -> int:
    """End the mission as KILLED. Nothing happens if it is not running."""
    return _command(Action.KILL, mission)


def write_xn(index: int, value: int) -> int:
    return _command(Action.WRITE_XN, index, value, bits=64)


def write_gsa(index: int, value: int) -> int:
    return _command(Action.WRITE_GSA, index, value, bits=64)


def write_cke(index: int, value: int) -> int:
    """Replace all 16 bits."""
    return _command(Action.WRITE_CKE, index, value, bits=16)


def clear_ckes() -> int:
    """Zero every CKE, in one step. It leaves no ``CKE`` record."""
    return _command(Action.CLEAR_CKES)


def read_xn(index: int) -> int:
    return _command(Action.READ_XN, index)


def read_gsa(index: int) -> int:
    return _command(Action.READ_GSA, index)


def read_cke(index: int) -> int:
    return _command(Action.READ_CKE, index)


def read_context(context: int) -> int:
    """Ask for one ``CONTEXT`` reply."""
    return _command(Action.READ_CONTEXT, context)


def dump_contexts() -> int:
    """Ask for a ``CONTEXT`` reply from each context that is not idle, and then one ``VALUE``."""
    return _command(Action.DUMP_CONTEXTS)
