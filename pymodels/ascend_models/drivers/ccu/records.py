"""What the CCU's records hold. ``ascend_hdl.formats.ccu_ports`` says when each is given."""

from collections.abc import Callable
from typing import NamedTuple

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import MissionStatus, Opcode
from ascend_hdl.formats.ccu_ports import Actor, ContextState, Engine, Flow
from ascend_hdl.formats.transfer import RegisterFile, Space

from ...engine.world import World
from ..driver import decoder

__all__ = [
    "CkeChange",
    "Completion",
    "Context",
    "Ended",
    "FlowChange",
    "Fold",
    "Issue",
    "Sync",
    "Transfer",
    "WaitTry",
    "watch_transfers",
]

_REMOTE_SOURCE = {opcode for opcode in Opcode if opcode.name.startswith("TransRmt")}
_REMOTE_TARGET = {opcode for opcode in Opcode if "ToRmt" in opcode.name}


class Ended(NamedTuple):
    """An SQE is over. After a fault, ``context`` and ``pc`` locate it."""

    context: int
    mission: int
    pc: int
    status: MissionStatus


class Context(NamedTuple):
    """What a mission or a loop engine is doing."""

    context: int
    pc: int
    state: ContextState
    cke: int
    mask: int
    value: int


class WaitTry(NamedTuple):
    """A wait looked at its CKE, and passed or parked."""

    context: int
    pc: int
    cke: int
    mask: int
    passed: int
    consumed: int


class Issue(NamedTuple):
    """An instruction ran. Its opcode may be one that nobody knows."""

    context: int
    pc: int
    opcode: int


class Transfer(NamedTuple):
    """An instruction started to move bytes."""

    context: int
    mission: int
    pc: int
    opcode: Opcode
    engine: Engine
    id: int
    peer: int
    source_space: Space
    source_address: int
    destination_space: Space
    destination_address: int
    length: int
    reduces: int

    def ends(self, pe: int) -> tuple[int, int]:
        """The PEs of its source and its destination, if ``pe`` issued it."""
        return (
            self.peer if self.opcode in _REMOTE_SOURCE else pe,
            self.peer if self.opcode in _REMOTE_TARGET else pe,
        )


class Sync(NamedTuple):
    """An instruction started to set a peer's CKE, and perhaps to write one of its registers."""

    context: int
    mission: int
    pc: int
    opcode: Opcode
    id: int
    peer: int
    die: int
    file: RegisterFile
    index: int  # type: ignore[assignment]


class Fold(NamedTuple):
    """An instruction started to reduce buffers."""

    context: int
    mission: int
    pc: int
    id: int
    buffers: tuple[int, ...]
    count: int  # type: ignore[assignment]
    length: int
    widening: int


class Completion(NamedTuple):
    """An operation finished."""

    engine: Engine
    id: int
    status: MissionStatus


class CkeChange(NamedTuple):
    """Bits of a CKE were set or cleared, other than by a wait."""

    actor: Actor
    context: int
    pc: int
    engine: Engine
    id: int
    source: int
    source_die: int
    cke: int
    set: int
    cleared: int


class FlowChange(NamedTuple):
    """A mission or a loop started, stopped or faulted."""

    event: Flow
    context: int
    mission: int
    pc: int


def watch_transfers(world: World, handler: Callable[[int, Transfer], None]) -> None:
    """Hand each transfer of every CCU to ``handler``, with the number of the PE that issued it."""
    decode = decoder(ports.TRANSFER, Transfer)
    for port in map(ports.TRANSFER.on, range(world.chip.config.dies)):
        world.scheduler.on_record(port, lambda raw: handler(raw.pe, decode(raw.payload)))
