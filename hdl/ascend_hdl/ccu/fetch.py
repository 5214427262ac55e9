"""The front of the pipeline: choose a context, and fetch its record and its instruction."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ..config import CcuConfig
from ..formats.ccu import INSTRUCTION_BYTES
from ..formats.ccu_ports import CONTEXT_BITS, Engine
from ..lib.fields import assign, bundle, copy, fields_of
from ..lib.ram import Ram
from ..lib.storage import Table
from .scheduler import Scheduler, changes
from .steps import Context, Phase, Turn

__all__ = ["Fetch", "InstructionWrite", "Probe", "RecordWrite"]

_INSTRUCTION_BITS = 8 * INSTRUCTION_BYTES
_CHAIN_BITS = 4  # A chain gives way to other contexts every 2**4 instructions.
_OF_MISSIONS = ("pc", "phase", "start", "end", "awaited")  # The other fields are only a loop's.

InstructionWrite = bundle(valid=1, index=16, word=_INSTRUCTION_BITS)
RecordWrite = bundle(valid=1, context=CONTEXT_BITS, record=Context)
Probe = bundle(valid=1, context=CONTEXT_BITS, taken=In(1))


class Fetch(wiring.Component):
    """Chooses a context, and fetches its record and its instruction.

    Latency: 3 cycles from the choice to ``turn``.

    Ports:
        instruction: Writes the instruction store.
        changes, room: For the scheduler: what a step did to the contexts, and which engines have
            room.
        store, spawn: Write the record of a context, and of a loop that starts.
        chain: Sends a mission round again before its register instruction commits, since that
            cannot block.
        probe: Software wants a turn of this context, to read or to kill it.
        gap_wanted: An event is waiting, so leave one cycle in four free.
        turn, word: The context, and its instruction.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__(
            {
                "instruction": In(InstructionWrite),
                "changes": In(changes(config.contexts)),
                "room": In(len(Engine)),
                "store": In(RecordWrite),
                "spawn": In(RecordWrite),  # Of a loop, and only beside a mission's store.
                "chain": In(bundle(valid=1, context=CONTEXT_BITS, pc=16, taken=In(1))),
                "probe": In(Probe),
                "gap_wanted": In(1),
                "turn": Out(Turn),
                "word": Out(_INSTRUCTION_BITS),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, chain, probe = self._config, self.chain, self.probe
        m.submodules.scheduler = scheduler = Scheduler(config.contexts)
        m.submodules.instructions = store = Ram(width=_INSTRUCTION_BITS, depth=config.instructions)
        connect(m, flipped(self.changes), scheduler.changes)
        chosen = bundle(valid=1, probe=1, chained=1, context=CONTEXT_BITS, pc=16).create(
            path=("chosen",)
        )
        fetching = Turn.create(path=("fetching",))

        gap = self.gap_wanted & chosen.valid & fetching.valid & self.turn.valid
        gives_way = (scheduler.valid | probe.valid) & (chain.pc[:_CHAIN_BITS] == 0)
        m.d.comb += [
            scheduler.room.eq(self.room),
            chain.taken.eq(chain.valid & ~gap & ~gives_way),
            probe.taken.eq(probe.valid & ~gap & ~chain.taken),
            scheduler.take.eq(scheduler.valid & ~gap & ~chain.taken & ~probe.valid),
            self.busy.eq(scheduler.busy | chosen.valid | fetching.valid | self.turn.valid),
        ]
        m.d.sync += [
            chosen.valid.eq(chain.taken | probe.taken | scheduler.take),
            chosen.chained.eq(chain.taken),
            chosen.probe.eq(probe.taken),
            chosen.pc.eq(chain.pc),
            chosen.context.eq(
                Mux(chain.taken, chain.context, Mux(probe.valid, probe.context, scheduler.context))
            ),
        ]

        record = self._records(m, chosen.context)
        with m.If(chosen.chained):
            m.d.comb += [record.pc.eq(chosen.pc), record.phase.eq(Phase.START)]
        pc = Mux(record.phase == Phase.FORK, record.start, record.pc)
        write = self.instruction
        m.d.comb += [
            scheduler.inspect.eq(chosen.context),
            store.read[0].enable.eq(chosen.valid),
            store.read[0].address.eq(pc),
            store.write.lanes.eq(write.valid & (write.index < config.instructions)),
            store.write.address.eq(write.index),
            store.write.data.eq(write.word),
        ]
        m.d.sync += [fetching.valid.eq(chosen.valid), self.turn.valid.eq(fetching.valid)]
        with m.If(chosen.valid):
            m.d.sync += [
                fetching.probe.eq(chosen.probe),
                fetching.context.eq(chosen.context),
                fetching.state.eq(scheduler.inspected),
                fetching.record.eq(record),
                fetching.pc.eq(pc),
            ]
        with m.If(fetching.valid):
            m.d.sync += [*copy(self.turn, fetching), self.word.eq(store.read[0].data)]
        return m

    def _records(self, m: Module, context: Signal) -> Any:
        """Missions and loops have a RAM each, because a fork writes one of each in a cycle."""
        missions, store, spawn = self._config.missions, self.store, self.spawn
        shapes = {name: Context[name].shape for name in _OF_MISSIONS}
        of_missions = Table(m, "mission_records", missions, **shapes)
        write_mission, read_mission = of_missions.write_port, of_missions.read_port()
        of_loops = Table(m, "loop_records", self._config.contexts, Context)
        write_loop, read_loop = of_loops.write_port, of_loops.read_port()
        record = Signal(Context)
        m.d.comb += [
            write_mission.en.eq(store.valid & (store.context < missions)),
            write_mission.addr.eq(store.context),
            *assign(write_mission.data, **fields_of(store.record, *_OF_MISSIONS)),
            write_loop.en.eq(spawn.valid | store.valid & (store.context >= missions)),
            write_loop.addr.eq(Mux(spawn.valid, spawn.context, store.context)),
            write_loop.data.eq(Mux(spawn.valid, spawn.record, store.record)),
            read_mission.addr.eq(context),
            read_loop.addr.eq(context),
            record.eq(read_loop.data),
        ]
        with m.If(context < missions):  # Nothing reads the loop's fields that are left as they are.
            stored = fields_of(read_mission.data, *_OF_MISSIONS)
            m.d.comb += assign(record, **stored, iteration=0, copy=0, offsets=0)
        return record
