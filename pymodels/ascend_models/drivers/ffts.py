"""Drives the RTL's FFTS unit, which counts the flags, and explains its answers."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ascend_hdl.formats import ffts
from ascend_hdl.formats.ffts import COMMAND, Answer, Mode, Op

from ..aicore.flag_waits import describe_wait, flag_name
from ..aicore.pipes import Pipe
from ..base.agents import Agent
from ..base.findings import Kind
from ..base.origin import Origin
from ..base.vocabulary import spell
from ..engine.world import Pe, World
from ..events import Semaphore, SyncPoint
from ..hardware import Record

if TYPE_CHECKING:
    from ..aicore.core import AiCore
    from ..host.launch import Block, Launch

__all__ = ["SyncUnit"]

_REFUSALS = {
    Answer.BAD_MESSAGE: "the message is malformed; build it with {}, in mode 0, 1 or 2",
    Answer.BAD_FLAG: "this core has no flag of that id",
    Answer.NO_PARTNER: "the launch's ratio leaves no core that this mode could reach",
    Answer.TOO_MANY_SETS: "it has 15 sets of this flag that its peers have not matched",
    Answer.DISABLED: "the kernel has {}",
    Answer.BASE_MISSING: "on this chip, each core must call set_ffts_base_addr first",
    Answer.BASE_WRONG: "the base address is not the one from {}",
}
_NAMED_IN_REFUSAL = {
    Answer.BAD_MESSAGE: "ffts_msg",
    Answer.DISABLED: "ffts=False",
    Answer.BASE_WRONG: "acl.get_hardware_sync_addr()",
}


class _Caller(NamedTuple):
    agent: Agent
    origin: Origin
    core: AiCore


def _begin_call(core: AiCore) -> None:
    core.polls.reset()
    core.first_flag_call = core.first_flag_call or core.here()


def _listen(world: World) -> None:
    def route(record: Record) -> None:
        unit = world.pes[record.pe].state(SyncUnit)
        fields = record.port.codec.unpack(record.payload)
        if record.port is ffts.REPLY:
            unit.on_reply(fields)
        elif record.port is ffts.TRACE:
            unit.on_trace(fields)
        else:
            unit.on_leftover(fields)

    for port in (ffts.REPLY, *((ffts.LEFTOVER, ffts.TRACE) if world.observed else ())):
        world.on_record(port, route)


class SyncUnit:
    def __init__(self, pe: Pe) -> None:
        self._pe = pe
        self._world = pe.world
        self._latency = pe.world.timing.ffts_latency
        self._launch_numbers = deque(range(pe.world.chip.config.ffts.cores))
        self._tags = itertools.cycle(range(1, 1 << 16))
        self._callers: dict[int, _Caller] = {}
        self._waits: dict[tuple[int, int], Callable[[], None]] = {}
        self._sent: dict[int, SyncPoint] = {}
        self._unmatched: dict[tuple[int, int, int], deque[tuple[_Caller, SyncPoint]]] = defaultdict(
            deque
        )
        self._counters: dict[tuple[int, bool, int], Semaphore] = {}
        pe.world.state(_listen)

    def start(self, block: Block) -> None:
        launch = block.launch
        if not block.index:
            launch.number = self._launch_numbers.popleft()
            shape = {"blocks": launch.blocks, "cubes": launch.cubes, "vectors": launch.vectors}
            self._send(Op.LAUNCH, launch=launch.number, enabled=int(launch.kernel.ffts), **shape)
        cores = {f"vector{core.subblock}": core.number for core in block.vectors}
        if block.cube is not None:
            cores["cube"] = block.cube.number
        self._send(Op.START, launch=launch.number, **cores)

    def finish(self, launch: Launch) -> None:
        self._send(Op.FINISH, launch=launch.number)
        self._launch_numbers.append(launch.number)  # Commands are carried out in order.

    def set_base(self, core: AiCore, address: int) -> None:
        core.sleep(1)
        self._send(Op.SET_BASE, core=core.number, address=address)

    def set(self, core: AiCore, pipe: Pipe, op: Op, mode: int, flag: int, **fields: int) -> None:
        """Send a set once the earlier work of ``pipe`` is done. ``mode`` is only for reports."""

        def prepare(agent: Agent, origin: Origin) -> Callable[[], None]:
            point = SyncPoint()
            core.events.release(agent, point, origin)

            def send() -> None:
                tag = self._tag(core, agent, origin)
                core.flag_sets[mode, flag] += 1
                if core.observed:
                    self._sent[tag] = point
                if op is Op.SET_INTRA_BLOCK:
                    fields["flag"] = flag
                self._send(op, tag=tag, core=core.number, pipe=pipe, **fields)

            return send

        def start(origin: Origin) -> None:
            queue = core.pipe(pipe)
            send = prepare(queue.agent, origin)

            def arrive() -> None:
                send()
                queue.finish(work)

            queue.after_earlier_work(lambda: core.scheduler.after(self._latency, arrive))
            work = queue.begin(origin)

        _begin_call(core)
        if pipe is Pipe.S:
            core.sleep(1 + self._latency)
            prepare(core.agent, core.here())()
        else:
            core.pipe(pipe).submit(start)

    def wait(self, core: AiCore, pipe: Pipe, intra_block: bool, flag: int) -> None:
        """Hold ``pipe`` until the RTL has taken 1 from the core's counter."""

        def ask(agent: Agent, origin: Origin, released: Callable[[], None]) -> None:
            self._waits[core.number, pipe] = released
            op = Op.WAIT_INTRA_BLOCK if intra_block else Op.WAIT
            self._send(
                op, tag=self._tag(core, agent, origin), core=core.number, pipe=pipe, flag=flag
            )

        def take(agent: Agent, origin: Origin) -> None:
            core.flag_waits[intra_block, flag] += 1
            if core.observed:
                core.events.count_down(agent, self._counter(core.number, intra_block, flag), origin)

        def describe() -> str:
            return describe_wait(core, intra_block, flag)

        def start(origin: Origin) -> None:
            queue = core.pipe(pipe)

            def released() -> None:
                take(queue.agent, origin)
                queue.resume()

            queue.hold((origin, describe))
            ask(queue.agent, origin, released)

        _begin_call(core)
        if pipe is Pipe.S:
            core.sleep(1)
            ask(core.agent, origin := core.here(), core.wake)
            core.suspend(describe)
            take(core.agent, origin)
        else:
            core.pipe(pipe).submit(start)

    def on_reply(self, reply: Any) -> None:
        answer = Answer(reply.answer)
        if answer is Answer.RELEASED:
            self._world.scheduler.after(self._latency, self._waits.pop((reply.core, reply.pipe)))
        elif answer is Answer.BAD_COMMAND:
            raise RuntimeError(f"FFTS refused a command of the core model: {reply}")
        elif answer is not Answer.FINISHED:
            self._fault(answer, reply)

    def on_trace(self, record: Any) -> None:
        intra_block = record.mode == Mode.INTRA_BLOCK
        queue = (record.mode, 0 if intra_block else record.flag)
        if record.event == ffts.Event.SET:
            entry = (self._callers[record.tag], self._sent.pop(record.tag))
            self._unmatched[record.core, *queue].append(entry)
        elif record.event == ffts.Event.FIRE:
            senders, receivers = ffts.cores_in(record.senders), ffts.cores_in(record.receivers)
            sets = [self._unmatched[core, *queue].popleft()[1] for core in senders]
            counters = [self._counter(core, intra_block, record.flag) for core in receivers]
            agent, origin, _ = self._callers[record.tag]
            self._world.events.count_up(agent, counters, sets, origin)

    def on_leftover(self, record: Any) -> None:
        for mode in (Mode.ALL, Mode.VECTORS, Mode.CUBE_VECTOR):
            for flag, count in ffts.counts_in(getattr(record, f"unmatched_{mode:d}")):
                for _ in range(count):
                    (agent, origin, _), _ = self._unmatched[record.core, mode, flag].popleft()
                    if self._world.settings.check:
                        message = (
                            f"{agent} set flag {flag} in mode {mode:d} at {origin.place}, and "
                            "left the kernel before the other cores of that mode matched it"
                        )
                        self._world.report.add(Kind.LEFTOVER, message, (agent, origin))

    def _fault(self, answer: Answer, reply: Any) -> None:
        agent, origin, core = self._callers[reply.tag]
        core.launch.faulted = self._world.failed = True
        if answer in (Answer.DISABLED, Answer.BASE_MISSING, Answer.BASE_WRONG):
            # A wait can reach the unit before an earlier set, which is just as wrong.
            agent, origin = core.agent, core.first_flag_call or origin
        place = (agent, origin._replace(waivers=()))
        if answer is Answer.OVERFLOW:
            flag = flag_name(reply.intra_block, reply.flag)
            reason = f"it takes the receiver's counter of {flag} past 15, which ends the kernel"
        else:
            # The host gets the base address and sets up the launch, and the kernel does the rest.
            author = origin if answer is Answer.BAD_MESSAGE else core.launch.origin
            reason = _REFUSALS[answer].format(spell(_NAMED_IN_REFUSAL.get(answer, ""), author))
        message = f"{agent}: FFTS refused {origin.named('a call')}: {reason}"
        if answer in (Answer.OVERFLOW, Answer.TOO_MANY_SETS):
            self._world.report.add(Kind.FLAG_OVERFLOW, message, place)
        else:
            self._world.report.add(
                Kind.MISUSE, message, place, key=(answer, core.launch.kernel.name)
            )

    def _tag(self, core: AiCore, agent: Agent, origin: Origin) -> int:
        tag = next(self._tags)
        self._callers[tag] = _Caller(agent, origin, core)
        return tag

    def _counter(self, core: int, intra_block: bool, flag: int) -> Semaphore:
        key = (core, intra_block, flag)
        if key not in self._counters:
            self._counters[key] = Semaphore(self._pe.number, flag_name(intra_block, flag))
        return self._counters[key]

    def _send(self, op: Op, **fields: int) -> None:
        self._pe.send(COMMAND, COMMAND.codec.pack(op=op, **fields))
