"""What each mission has in flight, and its first fault."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..formats.ccu import MissionStatus
from ..formats.ccu_ports import CONTEXT_BITS, MISSION_BITS
from ..lib.storage import Table

__all__ = ["Missions"]

_Fault = data.StructLayout({"status": MissionStatus, "context": CONTEXT_BITS, "pc": 16})
_Account = data.StructLayout({"fault": _Fault, "loops": 9, "operations": 10})


def _count(value: Value, up: Value, down: Value) -> Value:
    """The strobes come late in the cycle, so they choose a sum instead of feeding one."""
    return Mux(up, value + 1, Mux(down, value - 1, value))


class Missions(wiring.Component):
    """Keeps, for each mission, its loops and operations in flight and its first fault.

    Latency: none to read; a change shows in the next cycle.

    Ports:
        mission: The mission that all below is about.
        launch, end: It starts, or is over.
        block: It sleeps until its last loop or its last operation is done.
        wake: That has happened.
        fail, fault: It meets this fault.
        first_fault: That fault is its first.
        loop_started, loop_done, operation_started, operation_done: Count up and down.
        account: Its counts and its fault, before this cycle's changes.
        running, dying: A bit for each mission that is launched, and for each that has a fault.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        strobes = ("launch", "end", "block", "fail")
        counted = ("loop_started", "loop_done", "operation_started", "operation_done")
        super().__init__(
            {
                "mission": In(MISSION_BITS),
                **dict.fromkeys(strobes + counted, In(1)),
                "fault": In(_Fault),
                "account": Out(_Account),
                "first_fault": Out(1),
                "wake": Out(1),
                "running": Out(count),
                "dying": Out(count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        accounts = Table(m, "accounts", self._count, _Account)
        write, read = accounts.write_port, accounts.read_port()
        account, updated = self.account, write.data
        own = Signal(self._count)
        blocked = Signal(self._count)
        last_done = self.loop_done & (account.loops == 1) | self.operation_done & (
            account.operations == 1
        )
        m.d.comb += [
            own.eq(1 << self.mission),
            read.addr.eq(self.mission),
            account.eq(read.data),
            self.first_fault.eq(self.fail & (self.running & ~self.dying & own).any()),
            self.wake.eq(last_done & (blocked & own).any()),
            write.addr.eq(self.mission),
            write.en.eq(1),  # Whether anything changes is known too late.
        ]
        with m.If(~self.launch):
            m.d.comb += [
                updated.fault.eq(account.fault),
                updated.loops.eq(_count(account.loops, self.loop_started, self.loop_done)),
                updated.operations.eq(
                    _count(account.operations, self.operation_started, self.operation_done)
                ),
            ]
        with m.If(self.first_fault):
            m.d.comb += updated.fault.eq(self.fault)
            m.d.sync += self.dying.eq(self.dying | own)
        with m.If(self.launch):
            m.d.sync += self.running.eq(self.running | own)
        with m.If(self.end):
            m.d.sync += [self.running.eq(self.running & ~own), self.dying.eq(self.dying & ~own)]
        with m.If(self.block):
            m.d.sync += blocked.eq(blocked | own)
        with m.Elif(self.wake):
            m.d.sync += blocked.eq(blocked & ~own)
        return m
