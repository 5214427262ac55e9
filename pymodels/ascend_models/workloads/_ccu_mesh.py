"""The handshakes that open and close a CCU kernel in which every PE talks to every other."""

from collections.abc import Sequence
from typing import TypeVar

from ascend_models import ccu

MESH_PES = (2, 16)
"""An event has 16 bits, and a kernel spends one on each PE."""

INPUT, OUTPUT, TOKEN = 0, 1, 2
"""Channel variables. Each is announced by the bit of its number in notify 0."""
FINISHED = 1 << 3

Place = TypeVar("Place", ccu.LocalAddr, ccu.RemoteAddr)


def pre_sync(channels: Sequence[ccu.Channel], variables: dict[int, ccu.Variable]) -> None:
    """Hand these to every peer, and wait for theirs. A peer that has answered is ready."""
    for channel in channels:
        for slot, variable in variables.items():
            ccu.write_variable_with_notify(channel, variable, slot, 0, 1 << slot)
    for channel in channels:
        ccu.notify_wait(channel, 0, sum(1 << slot for slot in variables))


def post_sync(channels: Sequence[ccu.Channel]) -> None:
    """Stay until no peer reads or writes this PE's memory any more."""
    for channel in channels:
        ccu.notify_record(channel, 0, FINISHED)
    for channel in channels:
        ccu.notify_wait(channel, 0, FINISHED)


def local_at(base: ccu.Variable, offset: ccu.Variable, token: ccu.Variable) -> ccu.LocalAddr:
    return _point(ccu.LocalAddr(), base, offset, token)


def remote_at(channel: ccu.Channel, slot: int, offset: ccu.Variable) -> ccu.RemoteAddr:
    """``offset`` bytes into the buffer that the peer announced in ``slot``."""
    base, token = (ccu.get_res_by_channel(channel, index) for index in (slot, TOKEN))
    return _point(ccu.RemoteAddr(), base, offset, token)


def _point(place: Place, base: ccu.Variable, offset: ccu.Variable, token: ccu.Variable) -> Place:
    place.addr = base
    place.addr += offset
    place.token = token
    return place
