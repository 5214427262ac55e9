"""A reference model of the sync unit, and a scoreboard that holds the RTL to it.

The model follows docs/hardware/ffts.md with sets and counters. It shares only the formats with the
RTL: it keeps no tallies or masks, and looks at every member each time.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ascend_hdl.config import FftsConfig
from ascend_hdl.formats import ffts
from ascend_hdl.formats.ffts import COMMAND, LEFTOVER, REPLY, TRACE, Answer, Event, Mode, Op
from ascend_hdl.formats.port import Port

from .bins import cover
from .clock import BenchClock
from .streams import StreamSink, StreamSource

__all__ = ["FftsModel", "FftsScoreboard"]

_WAITS = (Op.WAIT, Op.WAIT_INTRA_BLOCK)
_LEFTOVER_COUNTS = ("counters", "intra_block", "unmatched_0", "unmatched_1", "unmatched_2")
_Flag = tuple[bool, int]  # Whether it is an intra-block flag, and its id.


class _RefusedError(Exception):
    pass


def _require(condition: object, otherwise: Answer = Answer.BAD_COMMAND) -> None:
    if not condition:
        raise _RefusedError(otherwise)


@dataclass(eq=False)
class _Launch:
    number: int
    shape: Any
    blocks: list["_Block"] = field(default_factory=list)


@dataclass(eq=False)
class _Block:
    launch: _Launch
    cubes: list[int]
    vectors: list[int]


@dataclass
class _Core:
    block: _Block | None = None
    base: int | None = None
    counters: Counter[_Flag] = field(default_factory=Counter)
    unmatched: Counter[tuple[int, int]] = field(default_factory=Counter)  # By mode and id.
    waits: dict[int, _Flag] = field(default_factory=dict)  # By pipe.


class FftsModel:
    """A reference model of the sync unit.

    ``apply`` a command, and ``expected`` gains the records that the RTL owes for it.
    """

    def __init__(self, config: FftsConfig) -> None:
        self.config = config
        self.cubes = [ffts.cube_core(index) for index in range(config.blocks)]
        self.vectors = [ffts.vector_core(index) for index in range(2 * config.blocks)]
        self.cores = {number: _Core() for number in self.cubes + self.vectors}
        self.launches: dict[int, _Launch] = {}
        self.expected: dict[Port, deque[dict[str, int]]] = {
            port: deque() for port in (REPLY, LEFTOVER, TRACE)
        }
        self._command: Any = None

    def is_whole(self, block: _Block) -> bool:
        """Whether the block still has all its cores."""
        return all(self.cores[core].block is block for core in block.cubes + block.vectors)

    def apply(self, bits: int) -> None:
        self._command = command = COMMAND.codec.unpack(bits)
        actions = {Op.LAUNCH: self._launch, Op.START: self._start, Op.FINISH: self._finish}
        try:
            actions.get(command.op, self._core_command)(command)
        except _RefusedError as refusal:
            self._reply(refusal.args[0], core=command.core, pipe=command.pipe)

    def _launch(self, command: Any) -> None:
        _require(command.launch < len(self.cores) and command.launch not in self.launches)
        _require(command.blocks and command.vectors <= 2 and command.cubes + command.vectors)
        self.launches[command.launch] = _Launch(command.launch, command)

    def _start(self, command: Any) -> None:
        _require(command.launch in self.launches)
        launch = self.launches[command.launch]
        cubes = [command.cube][: launch.shape.cubes]
        vectors = [command.vector0, command.vector1][: launch.shape.vectors]
        _require(set(cubes) <= set(self.cubes) and set(vectors) <= set(self.vectors))
        _require(len(set(vectors)) == len(vectors) and len(launch.blocks) < launch.shape.blocks)
        launch.blocks.append(_Block(launch, cubes, vectors))
        for number in sorted(cubes + vectors):
            self._leave(number)
            self.cores[number].block = launch.blocks[-1]

    def _finish(self, command: Any) -> None:
        _require(command.launch in self.launches)
        launch = self.launches.pop(command.launch)
        for number, core in sorted(self.cores.items()):
            if core.block in launch.blocks:
                self._leave(number)
        self._reply(Answer.FINISHED)

    def _leave(self, number: int) -> None:
        core = self.cores[number]
        if core.block and (+core.counters or +core.unmatched):
            counts = Counter[str]()
            for (intra_block, flag), count in core.counters.items():
                counts["intra_block" if intra_block else "counters"] += count << 4 * flag
            for (mode, flag), count in core.unmatched.items():
                counts[f"unmatched_{mode}"] += count << 4 * flag
            self.expected[LEFTOVER].append(
                {"launch": core.block.launch.number, "core": number}
                | {name: counts[name] for name in _LEFTOVER_COUNTS}
            )
        self.cores[number] = _Core(counters=core.counters)

    def _core_command(self, command: Any) -> None:
        _require(command.core in self.cores)
        core = self.cores[command.core]
        if core.block is None:
            raise _RefusedError(Answer.BAD_COMMAND)
        if command.op == Op.SET_BASE:
            core.base = command.address
            return
        _require(command.op not in _WAITS or command.pipe not in core.waits)
        _require(core.block.launch.shape.enabled, Answer.DISABLED)
        if self.config.needs_base_address:
            _require(core.base is not None, Answer.BASE_MISSING)
            _require(core.base == ffts.SYNC_BASE_ADDRESS, Answer.BASE_WRONG)

        if command.op == Op.SET:
            _require(command.message & 0xF0FF in (0x01, 0x11, 0x21), Answer.BAD_MESSAGE)
            self._set(core.block, command.core, command.message >> 4 & 3, command.message >> 8)
            return
        intra_block = command.op != Op.WAIT
        _require(self.config.intra_block or not intra_block, Answer.BAD_FLAG)
        flags = 32 if intra_block and command.core in self.cubes else 16
        _require(command.flag < flags, Answer.BAD_FLAG)
        if command.op in _WAITS:
            core.waits[command.pipe] = (intra_block, command.flag)
            self._wake(command.core)
        else:
            self._set_intra_block(core.block, command.core, command.flag)

    def _set(self, block: _Block, sender: int, mode: int, flag: int) -> None:
        is_cube, launch = sender in self.cubes, block.launch
        possible = True
        if mode == Mode.ALL:
            senders = [c for b in launch.blocks for c in (b.cubes if is_cube else b.vectors)]
            receivers = senders
            possible = sum(map(self.is_whole, launch.blocks)) == launch.shape.blocks
        elif mode == Mode.VECTORS:
            senders = receivers = [] if is_cube else block.vectors
        elif is_cube:
            senders, receivers = block.cubes, block.vectors
        else:
            senders, receivers = block.vectors, block.cubes
        _require(receivers, Answer.NO_PARTNER)
        _require(self.cores[sender].unmatched[mode, flag] < 15, Answer.TOO_MANY_SETS)

        self._trace(Event.SET, mode=mode, flag=flag)
        self.cores[sender].unmatched[mode, flag] += 1
        if possible and all(self.cores[number].unmatched[mode, flag] for number in senders):
            for number in senders:
                self.cores[number].unmatched[mode, flag] -= 1
            self._fire(mode, flag, senders, receivers)

    def _set_intra_block(self, block: _Block, sender: int, flag: int) -> None:
        if sender in self.cubes:
            receivers, received = block.vectors[flag // 16 :][:1], flag % 16
        else:
            receivers, received = block.cubes, flag + 16 * block.vectors.index(sender)
        _require(receivers, Answer.NO_PARTNER)
        self._trace(Event.SET, mode=Mode.INTRA_BLOCK, flag=flag)
        self._fire(Mode.INTRA_BLOCK, received, [sender], receivers)

    def _fire(self, mode: int, flag: int, senders: list[int], receivers: list[int]) -> None:
        self._trace(
            Event.FIRE,
            mode=mode,
            flag=flag,
            senders=sum(1 << number for number in senders),
            receivers=sum(1 << number for number in receivers),
        )
        intra_block = mode == Mode.INTRA_BLOCK
        for number in sorted(receivers):
            counters = self.cores[number].counters
            if counters[intra_block, flag] == 15:
                self._reply(Answer.OVERFLOW, core=number, intra_block=intra_block, flag=flag)
            else:
                counters[intra_block, flag] += 1
                self._wake(number)

    def _wake(self, number: int) -> None:
        core = self.cores[number]
        for pipe, (intra_block, flag) in sorted(core.waits.items()):
            if core.counters[intra_block, flag]:
                core.counters[intra_block, flag] -= 1
                del core.waits[pipe]
                place = {"core": number, "pipe": pipe, "flag": flag}
                self._reply(Answer.RELEASED, intra_block=intra_block, **place)
                self._trace(Event.CONSUME, mode=Mode.INTRA_BLOCK if intra_block else 0, **place)

    def _reply(self, answer: Answer, **fields: int) -> None:
        echoed = {name: getattr(self._command, name) for name in ("op", "tag", "launch")}
        self.expected[REPLY].append({"answer": answer} | echoed | fields)

    def _trace(self, event: Event, **fields: int) -> None:
        echoed = {name: getattr(self._command, name) for name in ("tag", "core", "pipe")}
        self.expected[TRACE].append({"event": event} | echoed | fields)


class FftsScoreboard:
    """Sends commands to the RTL and to a model, and compares every record that comes out."""

    def __init__(self, clock: BenchClock, config: FftsConfig, idle: float = 0.0) -> None:
        self._clock = clock
        self._commands = StreamSource(clock, COMMAND.name, idle)
        self.model = FftsModel(config)
        self.seen: dict[Port, list[Any]] = {port: [] for port in self.model.expected}
        """Every record since the last ``settle``, each with its ``cycle``."""
        for port in self.seen:
            StreamSink(clock, port.name, on_item=partial(self._check, port))

    def send(self, op: Op, **fields: int) -> None:
        bits = COMMAND.codec.pack(op=op, **fields)
        self.model.apply(bits)
        self._commands.send(bits)

    async def settle(self) -> dict[Port, list[Any]]:
        """Wait for the unit to go idle, check that it owes nothing, and return what it said."""
        await self._commands.drained()
        await self._clock.quiet()
        for port, owed in self.model.expected.items():
            assert not owed, f"{port.name}: never came: {owed[0]}"
        seen, self.seen = self.seen, {port: [] for port in self.seen}
        return seen

    async def reset(self) -> None:
        await self._clock.reset()
        self.model = FftsModel(self.model.config)
        self.seen = {port: [] for port in self.seen}

    def _check(self, port: Port, bits: int) -> None:
        record = port.codec.unpack(bits)
        assert self.model.expected[port], f"{port.name}: unexpected {record}"
        wanted = self.model.expected[port].popleft()
        got = {name: getattr(record, name) for name in wanted}
        assert got == wanted, f"{port.name}: got {got}, wanted {wanted}"
        record.cycle = self._clock.cycle
        self.seen[port].append(record)
        if port is REPLY:
            cover(Answer(record.answer).name)
            cover("parked wait released", record.answer == Answer.RELEASED and record.op == Op.SET)
            cover("intra-block overflow", record.answer == Answer.OVERFLOW and record.intra_block)
        elif port is LEFTOVER:
            for name in _LEFTOVER_COUNTS:
                cover(f"leftover {name}", getattr(record, name))
        elif record.event == Event.FIRE:
            kind = "cube" if record.core in self.model.cubes else "vector"
            cover(f"{kind} fires {Mode(record.mode).name}")
            cover("72 cores meet", record.senders.bit_count() == 72)
