"""The CCU's parts, joined."""

from typing import Any

from amaranth import Cat, DomainRenamer, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ..config import CcuConfig
from ..formats.ccu_ports import PORTS
from ..formats.port import members
from ..formats.transfer import PE_BITS, RemoteRegisterWrite
from ..lib.fields import copy
from ..lib.interfaces import TransferPort, WindowReadPort, WindowWritePort
from ..lib.replica import replica
from .cke import CkeFile
from .commit import Commit
from .decode import Decoder
from .events import Events
from .execute import Execute
from .fetch import Fetch
from .fold import Fold
from .host import Host
from .loops import Loops
from .operations import Operations
from .registers import Registers
from .report import OUTPUTS, Report
from .steps import Kind
from .windows import Windows

__all__ = ["Ccu"]


class Ccu(wiring.Component):
    """A barrel processor for V1 microcode. docs/hardware/ccu.md has its rules.

    The pipeline never stalls: a context that cannot go on leaves it, and tries again later. The
    fold engine is in the clock domain ``fold``, which is synchronous with ``sync``.

    Latency: a step commits 7 cycles after its context was chosen, at one step a cycle.

    Ports:
        pe: The number of this PE.
        command: Configuration, launches and register access.
        ended, value, context: Replies: a mission is over; a register's value; a context's state.
        wait, issue, transfer, sync, fold, completion, cke, flow: Traces; see ``formats.ccu_ports``.
        remote, local: To the transport: transfers with a peer, and copies within this PE.
        source_window, serve_window, sink_window: The transport's way to the buffers and the XN
            file.
        register_writes: The peers' writes to registers and CKEs.
        busy, fold_busy: High while ``sync``, and ``fold``, needs a clock edge.
    """

    def __init__(self, config: CcuConfig, *, data_bytes: int) -> None:
        self.config = config
        self._data_bytes = data_bytes
        super().__init__(
            {
                "pe": In(PE_BITS),
                **members(PORTS),
                "remote": Out(TransferPort()),
                "local": Out(TransferPort()),
                "source_window": In(WindowReadPort(data_bytes)),
                "serve_window": In(WindowReadPort(data_bytes)),
                "sink_window": In(WindowWritePort(data_bytes)),
                "register_writes": In(stream.Signature(RemoteRegisterWrite)),
                "busy": Out(1),
                "fold_busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self.config
        m.submodules.host = host = Host(config)
        m.submodules.fetch = fetch = Fetch(config)
        m.submodules.decoder = decoder = Decoder(config)
        m.submodules.events = events = Events()
        m.submodules.registers = registers = Registers(config)
        m.submodules.execute = execute = Execute(config)
        m.submodules.ckes = ckes = CkeFile(config)
        m.submodules.loops = loops = Loops(config)
        m.submodules.commit = commit = Commit(config)
        m.submodules.operations = operations = Operations(config)
        m.submodules.report = report = Report()
        m.submodules.windows = windows = Windows(config.buffers, self._data_bytes)
        folder = Fold(self._data_bytes)
        m.submodules.folder = DomainRenamer("fold")(
            replica(platform, f"fold_{self._data_bytes}", folder)
        )

        for initiator, target in [
            (flipped(self.command), host.command),
            (flipped(self.register_writes), events.peer),
            (flipped(self.source_window), windows.source),
            (flipped(self.serve_window), windows.serve),
            (flipped(self.sink_window), windows.sink),
            (operations.remote, flipped(self.remote)),
            (operations.local, flipped(self.local)),
            *((getattr(report, p.name), flipped(getattr(self, p.name))) for p in OUTPUTS),
            (host.instruction, fetch.instruction),
            (host.probe, fetch.probe),
            (host.channel, execute.channel),
            (host.arg, registers.arg),
            (host.request, events.host),
            (fetch.turn, decoder.turn),
            (registers.operands, execute.operands),
            (execute.store, registers.store),
            (execute.computed, loops.step),
            (execute.o, commit.step),
            (execute.o, operations.step),
            (execute.o, report.step),
            (commit.cke, ckes.access),
            (commit.forking, loops.forking),
            (commit.dispatch, operations.dispatch),
            (commit.store, fetch.store),
            (commit.spawn, fetch.spawn),
            (commit.changes, fetch.changes),
            (commit.outcome, report.outcome),
            (operations.finished, events.finished),
            (operations.fold, folder.command),
            (folder.done, operations.folded),
            (folder.read, windows.fold_read),
            (folder.write, windows.fold_write),
            (windows.xn, registers.window),
        ]:
            connect(m, initiator, target)

        # Events fill the cycles in which no context comes to be decoded.
        decoded = execute.i
        m.d.sync += decoded.kind.eq(Kind.NONE)
        with m.If(fetch.turn.valid):
            m.d.sync += copy(decoded, decoder.step)
            m.d.comb += copy(registers.reads, decoder.reads)
        with m.Elif(events.valid):
            m.d.sync += copy(decoded, events.step)
            m.d.comb += [*copy(registers.reads, events.reads), events.take.eq(1)]

        steps = (decoded, execute.gathered, execute.computed, execute.o)
        activity = [part.busy for part in (host, fetch, operations, report, windows)]
        activity += [events.valid, self.register_writes.valid]
        m.d.comb += [
            fetch.gap_wanted.eq(events.valid),
            fetch.room.eq(operations.room),
            fetch.chain.valid.eq(execute.chainable & (decoded.context < config.missions)),
            fetch.chain.context.eq(decoded.context),
            fetch.chain.pc.eq(decoded.pc + 1),
            decoder.word.eq(fetch.word),
            decoder.dying.eq(commit.dying),
            registers.mission.eq(decoder.step.mission),
            execute.pe.eq(self.pe),
            execute.die.eq(host.die),
            operations.die.eq(host.die),
            execute.chained.eq(fetch.chain.taken),
            execute.bad_loop.eq(loops.bad_loop),
            ckes.index.eq(execute.gathered.cke),
            commit.cke_wake.eq(ckes.wake),
            commit.room.eq(operations.room),
            commit.action.eq(host.request.action),
            report.action.eq(host.request.action),
            host.running.eq(commit.running),
            host.done.eq(execute.o.kind.matches(Kind.HOST, Kind.PROBE)),
            self.busy.eq(Cat(*activity, *(step.kind != Kind.NONE for step in steps)).any()),
            self.fold_busy.eq(folder.busy),
        ]
        return m
