"""Joins each record of a named event to the kernel that waits for it, on either die.

The event is a CKE of the die that waits. A record is built as if that were its own die, since the
waiter may be registered later, and is replaced once the waiter turns out to be on the other one.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ascend_hdl.formats.ccu import Opcode, encode

from ..drivers.ccu.resources import LOOPBACK
from .dies import Die

__all__ = ["NamedEvents", "Signal"]


class Signal(NamedTuple):
    """The instruction at ``pc`` of ``die`` sets ``mask`` in the event ``tag``."""

    tag: str
    mask: int
    die: Die
    pc: int


class NamedEvents:
    """Those of some kernels of one PE."""

    def __init__(self) -> None:
        self._waiters: dict[str, list[Die]] = defaultdict(list)
        self._unjoined: list[Signal] = []

    def waiters(self, tag: str) -> int:
        return len(self._waiters[tag])

    def add(self, die: Die, awaited: Iterable[str], signals: Iterable[Signal]) -> None:
        """A kernel has been loaded on ``die``."""
        for tag in awaited:
            self._waiters[tag].append(die)
            die.device.image.cke_roles[die.pool.tagged_cke(tag)] = f"the event {tag!r}"
        signals, self._unjoined = [*self._unjoined, *signals], []
        for signal in signals:
            if not self._waiters[signal.tag]:
                self._unjoined.append(signal)
            elif (waiter := self._waiters[signal.tag][0]) is not signal.die:
                _send_across(signal, waiter)


def _send_across(signal: Signal, waiter: Die) -> None:
    instruction = encode(
        Opcode.SyncCKE,
        rmtCKEId=waiter.pool.tagged_cke(signal.tag),
        locCKEId=signal.die.pool.ones,
        locCKEMask=signal.mask,
        channelId=LOOPBACK,
        clearType=1,
    )
    device = signal.die.device
    device.load(signal.pc, [instruction], [device.image.origin(signal.pc)])
