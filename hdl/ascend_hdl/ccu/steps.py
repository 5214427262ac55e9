"""What moves down the CCU's pipeline.

A step is one turn of a context, or one event from outside. Its fields are separate signals, not one
wide struct, which simulates faster and reads better in waves.
"""

from typing import Any

from amaranth import Module, Value
from amaranth.lib import data
from amaranth.lib.wiring import Out

from ..formats.ccu import MAX_FOLD_INPUTS, MissionStatus, Opcode
from ..formats.ccu_ports import CONTEXT_BITS, MISSION_BITS, ContextState, Engine
from ..formats.enums import IntEnum
from ..formats.transfer import (
    ADDRESS_BITS,
    PE_BITS,
    TRANSFER_ID_BITS,
    DataType,
    Guard,
    Operation,
    ReduceOp,
    RegisterFile,
    Space,
)
from ..lib.fields import bundle, copy

__all__ = [
    "CKE_ID_BITS",
    "TURNS",
    "Context",
    "Kind",
    "Offsets",
    "Phase",
    "Step",
    "Turn",
    "fail",
    "forward",
]

# Wide enough that an id plus its largest loop offset cannot wrap back into range.
CKE_ID_BITS = 18
_BUFFER_ID_BITS = 19


class Phase(IntEnum, shape=3):
    """Where a context is within the instruction at its pc."""

    START = 0
    WAITED = 1
    """The instruction's wait has passed, and its action is still to come."""
    FORK = 2
    JOIN = 3
    DRAIN = 4


class Kind(IntEnum, shape=5):
    """What a step does when it commits. ``NONE`` is an empty stage."""

    NONE = 0
    LOAD = 1
    JUMP = 2
    WAIT = 3
    SIGNAL = 4
    """The action of SetCKE or ClearCKE."""
    TRANSFER = 5
    SYNC = 6
    FOLD = 7
    GROUP = 8
    FORK = 9
    JOIN = 10
    STOP = 11
    """The context has reached its end, or its mission has a fault."""
    FAULT = 12
    PROBE = 13
    """Software reads a context or kills a mission."""
    COMPLETE = 14
    NOTIFY = 15
    """The data of a TransLocMSToRmtMS has arrived, and the peer's CKE is to be set."""
    PEER = 16
    HOST = 17


TURNS = (
    *(Kind.LOAD, Kind.JUMP, Kind.WAIT, Kind.SIGNAL, Kind.TRANSFER, Kind.SYNC, Kind.FOLD),
    *(Kind.GROUP, Kind.FORK, Kind.JOIN, Kind.STOP, Kind.FAULT),
)
"""The steps that are a context's turn. The others come from software, an engine or a peer."""

Offsets = data.StructLayout({"address": 46, "buffer": 18, "cke": 17})
"""What a loop adds to its operands. A mission's are 0."""

Context = data.StructLayout(
    {
        "pc": 16,
        "phase": Phase,
        "mission": MISSION_BITS,  # That started a loop.
        "start": 16,  # Of a loop's body. For a mission that forks, the next Loop.
        "end": 17,  # A loop's last instruction, or the one after a mission's last.
        "iteration": 13,
        "last_iteration": 13,
        "copy": 7,
        "stride": 32,
        "offsets": Offsets,
        "awaited": data.StructLayout({"cke": 16, "mask": 16}),  # While parked on a CKE.
    }
)


_Flags = bundle(cke=CKE_ID_BITS, mask=16)

_Side = bundle(space=Space, guard=Guard, address=ADDRESS_BITS, token=52)

Turn = bundle(valid=1, probe=1, context=CONTEXT_BITS, state=ContextState, record=Context, pc=16)
"""A context on its way to the decoder. ``pc`` is the instruction fetched."""

Step = bundle(
    kind=Kind,
    context=CONTEXT_BITS,
    mission=MISSION_BITS,
    pc=16,
    record=Context,
    opcode=Opcode,
    status=MissionStatus,
    chained=1,  # The context's next instruction is in the pipeline already.
    ends_iteration=1,  # It is the last instruction of a loop's body.
    ends_loop=1,  # And this is the last iteration.
    state=ContextState,
    # A register to write, here or at the peer.
    file=RegisterFile,
    index=16,
    value=64,
    second=64,  # The other XN of a LoopGroup or a Jump.
    taken=1,
    # The one CKE that the step touches.
    cke=CKE_ID_BITS,
    mask=16,
    set=16,
    clear=16,
    finishes=1,  # A wait that is all of its instruction.
    # An operation.
    engine=Engine,
    id=TRANSFER_ID_BITS,
    operation=Operation,
    channel=16,
    peer=PE_BITS,
    die=1,  # Of the peer.
    local=_Side,
    remote=_Side,
    length=64,
    reduce_op=ReduceOp,
    reduce_type=DataType,
    buffers=Out(_BUFFER_ID_BITS).array(MAX_FOLD_INPUTS),  # For a transfer: local, then remote.
    count=4,
    data_type=5,
    cast=2,
    widening=2,
    done=_Flags,  # Set here on completion.
    notify=_Flags,  # Set at the peer.
)


def forward(m: Module, target: Any, source: Any) -> None:
    """Move a step on by one stage. Later statements may amend it."""
    m.d.sync += target.kind.eq(Kind.NONE)
    with m.If(source.kind != Kind.NONE):
        m.d.sync += copy(target, source)


def fail(m: Module, step: Any, condition: Value, status: MissionStatus | Value) -> None:
    """Make the step that is being registered a fault. The last call that applies wins."""
    with m.If(condition):
        m.d.sync += [step.kind.eq(Kind.FAULT), step.status.eq(status)]
