"""Channels, and the waits and signals inside one CCU and between two."""

from dataclasses import dataclass

from ascend_hdl.formats.ccu import Opcode

from ..drivers.ccu.resources import Pool, Resource
from .assembler import BlockKind, BuildError, current, whole
from .operands import Event, Term, Variable, bit_mask, expect, xn_of

__all__ = [
    "Channel",
    "ChannelEnd",
    "channel_id",
    "event_record",
    "event_wait",
    "get_res_by_channel",
    "notify_record",
    "notify_wait",
    "write_variable_with_notify",
]

CHANNEL_SLOTS = 4


@dataclass(frozen=True)
class ChannelEnd:
    """What one PE sets aside for a channel: variables that the peer writes, and notifies."""

    pool: Pool
    id: int
    xns: range
    ckes: range

    @classmethod
    def allocate(cls, pool: Pool) -> "ChannelEnd":
        (number,) = pool.take(Resource.CHANNEL)
        xns, ckes = (pool.take(kind, CHANNEL_SLOTS) for kind in (Resource.XN, Resource.CKE))
        return cls(pool, number, xns, ckes)


class Channel:
    """A connection to a CCU of the PE ``peer``, with four variables and four notifies a side."""

    def __init__(self, peer: int, local: ChannelEnd, remote: ChannelEnd) -> None:
        self.peer = peer
        self.local, self.remote = local, remote
        self.die, self.peer_die = local.pool.die, remote.pool.die

    def __repr__(self) -> str:
        dies = f" from die {self.die} to die {self.peer_die}" * bool(self.die or self.peer_die)
        return f"<Channel {self.local.id} to PE {self.peer}{dies}>"


def _ends(channel: Channel) -> tuple[ChannelEnd, ChannelEnd]:
    if (die := expect("channel", channel, Channel).die) != current().pool.die:
        raise BuildError(
            f"this Channel belongs to die {die}, but the kernel is being registered on die "
            f"{current().pool.die}. A kernel can use only its own die's channels"
        )
    if channel.local.pool is not current().pool:
        raise BuildError("this Channel belongs to another PE")
    return channel.local, channel.remote


def channel_id(channel: Channel) -> int:
    return _ends(channel)[0].id


def _slot(name: str, ids: range, index: int) -> int:
    return ids[whole(name, index, 0, len(ids) - 1)]


def get_res_by_channel(channel: Channel, index: int) -> Variable:
    """The local variable that the peer's ``write_variable_with_notify`` to ``index`` writes."""
    local, _ = _ends(channel)
    return Variable.bind(_slot("the variable index", local.xns, index), local.xns, None)


def write_variable_with_notify(
    channel: Channel, value: Term, var_index: int, notify_index: int, mask: int = 1
) -> None:
    """Write the peer's channel variable, and then set ``mask`` in its notify."""
    current().refuse_in_loop("a write_variable_with_notify")
    local, remote = _ends(channel)
    current().emit(
        Opcode.SyncXn,
        rmtXnId=_slot("the variable index", remote.xns, var_index),
        locXnId=xn_of(value),
        channelId=local.id,
        setRmtCKEId=_slot("the notify index", remote.ckes, notify_index),
        setRmtCKEMask=bit_mask(mask),
        clearType=1,
    )


def notify_record(channel: Channel, notify_index: int, mask: int = 1) -> None:
    """Set ``mask`` in the peer's notify. It can overtake any write that was not waited for."""
    current().refuse_in_loop("a notify_record")
    local, remote = _ends(channel)
    current().emit(
        Opcode.SyncCKE,
        rmtCKEId=_slot("the notify index", remote.ckes, notify_index),
        locCKEId=current().ones,
        locCKEMask=bit_mask(mask),
        channelId=local.id,
        clearType=1,
    )


def notify_wait(channel: Channel, notify_index: int, mask: int = 1) -> None:
    """Wait until the peer has set every bit of ``mask``, and clear them."""
    local, _ = _ends(channel)
    _wait(_slot("the notify index", local.ckes, notify_index), mask)


def event_record(event: Event | str, mask: int = 1) -> None:
    """Set ``mask``. A string names an event of the one kernel, on any die, that waits for it."""
    current().refuse_in_loop("an event_record")
    mask = bit_mask(mask)
    label = current().emit(Opcode.SetCKE, setCKEId=_cke(event), setCKEMask=mask, clearType=1)
    if isinstance(event, str):
        current().recorded_tags.append((event, mask, label))


def event_wait(event: Event | str, mask: int = 1) -> None:
    """Wait until every bit of ``mask`` is set, and clear them. A mask of 0 waits for nothing."""
    if isinstance(event, str):
        awaited = current().awaited_tags
        awaited[event] = awaited.get(event, 0) | bit_mask(mask)
    _wait(_cke(event), mask)


def _cke(event: Event | str) -> int:
    if isinstance(event, str):
        return current().tagged_cke(event)
    return expect("event", event, Event).id


def _wait(cke: int, mask: int) -> None:
    assembler = current()
    opcode = Opcode.ClearCKE if assembler.block.kind is BlockKind.LOOP else Opcode.SetCKE
    assembler.emit(opcode, waitCKEId=cke, waitCKEMask=bit_mask(mask), clearType=1)
