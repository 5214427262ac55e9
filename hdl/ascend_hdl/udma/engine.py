"""Joins the stages of the UDMA engine."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ..config import UdmaConfig
from ..formats.port import members
from ..formats.transfer import PE_BITS
from ..formats.udma import PORTS, WARNING
from ..formats.udma_rings import BLOCK_BYTES
from ..lib.arbiter import Merge
from ..lib.axi import ReadPort, WritePort
from ..lib.axi_rules import axi_rules
from ..lib.fields import fan_out
from ..lib.interfaces import TransferPort
from .admit import Admit
from .commands import Commands
from .complete import Complete
from .fetch import Fetch
from .gather import Gather
from .issue import Issue
from .parse import Parse
from .report import Report
from .retire import Retire
from .rules import engine_rules

__all__ = ["Udma"]


class Udma(wiring.Component):
    """Runs the WQEs of ``config.queues`` send queues, and writes their CQEs.

    docs/hardware/udma.md has the rules.

    Latency: 9 cycles and one memory latency from a doorbell to its transfer.

    Ports:
        pe: The number of this PE.
        setup, doorbell, cq_snoop: Commands: make a queue pair, announce WQEs, and announce a write
            to a CQ doorbell record.
        fetched, issued, completed, retired: Traces of each WQE and its transfers.
        error: A WQE retired with a fault.
        warning: Something is amiss that no CQE reports.
        memory_read, memory_write: AXI4, to the rings and the CQ doorbell records.
        transfers: To the transport, which moves all payload.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig, *, data_bytes: int) -> None:
        if data_bytes != BLOCK_BYTES:
            raise ValueError(f"data_bytes must be {BLOCK_BYTES} for UDMA, not {data_bytes}")
        self._config = config
        super().__init__(
            {
                "pe": In(PE_BITS),
                **members(PORTS),
                "memory_read": Out(ReadPort(data_bytes)),
                "memory_write": Out(WritePort(data_bytes)),
                "transfers": Out(TransferPort()),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        m.submodules.commands = commands = Commands(config)
        m.submodules.fetch = fetch = Fetch(config)
        m.submodules.gather = gather = Gather(config)
        m.submodules.parse = parse = Parse(config)
        m.submodules.admit = admit = Admit(config)
        m.submodules.issue = issue = Issue(config)
        m.submodules.complete = complete = Complete(config)
        m.submodules.retire = retire = Retire(config)
        m.submodules.report = report = Report(config)
        stages = (commands, fetch, gather, parse, admit, issue, complete, retire, report)

        connect(m, flipped(self.setup), commands.setup)
        connect(m, flipped(self.doorbell), commands.doorbell)
        connect(m, flipped(self.cq_snoop), commands.cq_snoop)
        connect(m, fetch.memory, flipped(self.memory_read))
        connect(m, fetch.blocks, gather.blocks)
        connect(m, gather.wqes, parse.wqes)
        connect(m, parse.pieces, issue.pieces)
        connect(m, parse.work, admit.work)
        connect(m, admit.jobs, issue.jobs)
        connect(m, issue.request, flipped(self.transfers.request))
        connect(m, issue.skipped, complete.skipped)
        connect(m, flipped(self.transfers.completion), complete.completion)
        connect(m, retire.retirements, report.retirements)
        connect(m, report.memory, flipped(self.memory_write))

        configured = (fetch, parse, admit, retire, report)
        fan_out(m, commands.installed, *(stage.installed for stage in configured))
        fan_out(m, commands.rung, fetch.rung)
        fan_out(m, commands.snooped, admit.snooped)
        fan_out(m, fetch.consumed, admit.consumed)
        fan_out(m, admit.rewind, fetch.rewind, gather.rewind)
        fan_out(m, admit.opened, issue.opened, complete.opened, retire.opened)
        fan_out(m, issue.sent, complete.sent)
        fan_out(m, complete.due, issue.due)
        fan_out(m, complete.spent_ids, issue.spent_ids)
        fan_out(m, complete.finished, admit.finished, retire.finished)
        fan_out(m, report.released, admit.released)

        connect(m, admit.fetched, flipped(self.fetched))
        connect(m, issue.issued, flipped(self.issued))
        connect(m, complete.completed, flipped(self.completed))
        connect(m, report.retired, flipped(self.retired))
        connect(m, report.error, flipped(self.error))

        sources = commands.warning, fetch.overrun, fetch.record_fault, admit.warning, report.warning
        m.submodules.warnings = warnings = Merge(WARNING.layout, len(sources))
        for source, inlet in zip(sources, warnings.i, strict=True):
            connect(m, source, inlet)
        m.d.sync += [
            self.warning.valid.eq(warnings.o.valid),
            self.warning.payload.eq(warnings.o.payload),
        ]

        m.d.comb += [
            warnings.o.ready.eq(1),
            gather.select.eq(parse.select),
            parse.content.eq(gather.content),
            fetch.wake.eq(admit.wake),
            fetch.hold.eq(commands.hold),
            issue.pe.eq(self.pe),
            commands.drained.eq(
                fetch.drained & ~gather.wqes.valid & admit.drained & report.drained
            ),
            self.busy.eq(
                Cat(*(stage.busy for stage in stages), warnings.o.valid, self.warning.valid).any()
            ),
        ]
        engine_rules(m, config, self, m.submodules)
        axi_rules(m, self, "memory_read", "memory_write")
        return m
