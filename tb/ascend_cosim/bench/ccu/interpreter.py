"""A reference interpreter of CCU V1 microcode.

It picks the instruction words apart by itself, so it shares no layout with the RTL. Contexts and
operations in flight take turns in a seeded random order; a race-free program cannot tell.
"""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from struct import unpack

from ascend_hdl.formats.ccu import MissionStatus as Code

from .case import Case, Ending, Launch, Result
from .machine import Fault, Machine, Place, bits

__all__ = ["interpret"]

_WORD = (1 << 64) - 1

_Thread = Iterator[Callable[[], object]]
"""Yields the condition under which it can go on."""

# The destination and the source of each Trans opcode: local or remote, buffer or memory.
_COPIES = {
    0x1000: ("lb", "lm"),
    0x1001: ("lb", "rm"),
    0x1002: ("lm", "lb"),
    0x1003: ("rm", "lb"),
    0x1004: ("lm", "rb"),
    0x1005: ("lb", "lb"),
    0x1006: ("lb", "rb"),
    0x1007: ("rb", "lb"),
    0x1008: ("lm", "rm"),
    0x1009: ("rm", "lm"),
    0x100A: ("lm", "lm"),
}


def interpret(case: Case, seed: int = 0) -> list[Result]:
    """Run every launch, changing the case's memory. Raises ``RuntimeError`` on a deadlock."""
    return _System(case, seed).run()


def _always() -> bool:
    return True


@dataclass
class _Mission:
    launch: Launch
    fault: Ending | None = None
    loops: int = 0
    operations: int = 0
    engines: set[int] = field(default_factory=set)


class _System:
    def __init__(self, case: Case, seed: int) -> None:
        self.case = case
        self.machines = [Machine(case.config, rank) for rank in case.ranks]
        self.hanging: list[_Context] = []
        self._random = random.Random(seed)
        self._threads: list[tuple[Callable[[], object], _Thread]] = []

    def spawn(self, thread: _Thread) -> None:
        self._threads.append((_always, thread))

    def run(self) -> list[Result]:
        for number, rank in enumerate(self.case.ranks):
            queues: dict[int, deque[Launch]] = defaultdict(deque)
            for launch in rank.launches:
                queues[launch.mission].append(launch)
            for queue in queues.values():
                self.spawn(self._launches(number, queue))
        while self._threads:
            ready = [index for index, (can_run, _) in enumerate(self._threads) if can_run()]
            if ready:
                _, thread = self._threads.pop(self._random.choice(ready))
                if condition := next(thread, None):
                    self._threads.append((condition, thread))
            elif self.hanging:
                self.hanging.pop().fail(Code.KILLED)
            else:
                raise RuntimeError(f"deadlock: {len(self._threads)} contexts wait")
        return [machine.result for machine in self.machines]

    def _launches(self, rank: int, queue: deque[Launch]) -> _Thread:
        for launch in queue:
            endings = self.machines[rank].result.endings[launch.mission]
            if launch.key != self.case.key:
                endings.append(Ending(Code.KEY_MISMATCH, launch.mission, launch.start))
                continue
            context = _Context(self, rank, _Mission(launch), launch.mission, launch.start)
            if launch.hangs:
                endings.append(Ending(Code.MISSION_BUSY, launch.mission, launch.start))
                self.hanging.append(context)
            yield from context.run_mission()
            endings.append(context.mission.fault or Ending(Code.OK, launch.mission, context.pc))


@dataclass
class _Context:
    system: _System
    rank: int
    mission: _Mission
    number: int
    pc: int
    iteration: int = 0
    address_offset: int = 0
    buffer_offset: int = 0
    cke_offset: int = 0

    def __post_init__(self) -> None:
        self.machine = self.system.machines[self.rank]
        self.config = self.system.case.config

    def fail(self, status: int, pc: int | None = None) -> None:
        if not self.mission.fault:
            self.mission.fault = Ending(status, self.number, self.pc if pc is None else pc)

    def run_mission(self) -> _Thread:
        mission, launch = self.mission, self.mission.launch
        while self.pc != launch.start + launch.count and not mission.fault:
            yield from self._step()
        yield lambda: not mission.loops and not mission.operations
        self.machine.engines -= mission.engines

    def _run_loop(self, end: int, iterations: int, stride: int) -> _Thread:
        start = self.pc
        for iteration in range(iterations):
            self.pc, self.iteration = start, iteration
            while self.pc <= end and not self.mission.fault:
                yield from self._step()
            self.address_offset += stride
        self.mission.loops -= 1

    def _fetch(self, pc: int) -> tuple[int, ...]:
        if pc >= self.config.instructions:
            raise Fault(Code.BAD_PC)
        return unpack("<16H", self.machine.rank.instructions.get(pc, bytes(32)))

    def _issued(self, pc: int, opcode: int) -> None:
        self.machine.result.issues[self.number].append((pc, opcode, self.iteration))

    def _step(self) -> _Thread:
        try:
            pc, w = self.pc, self._fetch(self.pc)
            if w[0] in (0x0802, 0x0804):
                yield from self._wait(w[4], w[5], w[1] & 1)
            elif 0x1000 <= w[0] <= 0x100D or 0x1800 <= w[0] <= 0x1802:
                yield from self._wait(w[14], w[15], w[11] & 1)
            if self.mission.fault:
                return
            if w[0] in (0x0801, 0x0805) and self.number >= self.config.missions:
                raise Fault(Code.BRANCH_IN_LOOP)
            if w[0] == 0x0801:
                yield from self._loop_group(w)
            else:
                self.pc = self._execute(w)
                self._issued(pc, w[0])
            yield _always
        except Fault as fault:
            self.fail(fault.status)

    def _wait(self, cke: int, mask: int, consumes: int) -> _Thread:
        if not mask:
            return
        cke, flags = self.machine.cke_id(cke + self.cke_offset, mask), self.machine.result.cke
        yield lambda: flags.get(cke, 0) & mask == mask or self.mission.fault
        if consumes and not self.mission.fault:
            flags[cke] &= ~mask

    def _execute(self, w: tuple[int, ...]) -> int:
        """Returns the next pc."""
        machine = self.machine
        x, g = machine.read_xn, machine.read_gsa

        def wide(first: int) -> int:
            return sum(word << 16 * n for n, word in enumerate(w[first : first + 4]))

        match w[0]:
            case 0x0000:
                machine.write_gsa(w[1], self._arg(w[2]))
            case 0x0001:
                machine.write_xn(w[1], self._arg(w[2]))
            case 0x0002:
                machine.write_gsa(w[1], wide(2))
            case 0x0003:
                machine.write_xn(w[1], wide(2))
            case 0x0004:
                machine.write_gsa(w[1], g(w[2]) + x(w[3]) & _WORD)
            case 0x0005:
                machine.write_gsa(w[1], g(w[2]) + g(w[3]) & _WORD)
            case 0x0006:
                machine.write_xn(w[1], x(w[2]) + x(w[3]) & _WORD)
            case 0x0800:
                raise Fault(Code.LOOP_OUTSIDE_GROUP)
            case 0x0802:
                machine.set_cke(w[2] + self.cke_offset, w[3])
            case 0x0804:
                machine.clear_cke(w[2] + self.cke_offset, w[3])
            case 0x0805:
                target = x(w[1])
                if x(w[2]) != wide(3):
                    if target > self.config.instructions:
                        raise Fault(Code.BAD_PC)
                    return target
            case 0x100B | 0x100C | 0x100D:
                self._start(w, self._sync(w))
            case 0x1800 | 0x1801 | 0x1802:
                self._start(w, self._fold(w))
            case opcode if opcode in _COPIES:
                self._start(w, self._copy(w))
            case _:
                raise Fault(Code.UNSUPPORTED_OPCODE)
        return self.pc + 1

    def _arg(self, index: int) -> int:
        if index >= 13:
            raise Fault(Code.BAD_ID)
        return [*self.mission.launch.args, *[0] * 13][index]

    def _loop_group(self, w: tuple[int, ...]) -> _Thread:
        mission, machine, group_pc = self.mission, self.machine, self.pc
        parallel, offsets = machine.read_xn(w[2]), machine.read_xn(w[3])
        total, repeat_from, repeats = (bits(parallel, low, 7) for low in (41, 48, 55))
        self._issued(group_pc, w[0])
        for copy in range(repeats + 1):
            for index in range(repeat_from if copy else 0, total):
                self.pc = w[1] + index
                self._fork(copy, copy * (total - repeat_from), offsets)
        self.pc = group_pc
        yield lambda: not mission.loops
        machine.engines -= mission.engines
        mission.engines.clear()
        self.pc += 1

    def _fork(self, copy: int, engine_offset: int, offsets: int) -> None:
        opcode, start, end, xn, *_ = self._fetch(self.pc)
        if opcode != 0x0800:
            raise Fault(Code.BAD_LOOP)
        word = self.machine.read_xn(xn)
        iterations, engine = bits(word, 0, 13), bits(word, 45, 8) + engine_offset
        if not iterations or end < start or engine >= self.config.loop_engines:
            raise Fault(Code.BAD_LOOP)
        if engine in self.machine.engines:
            raise Fault(Code.LOOP_ENGINE_BUSY)
        self._issued(self.pc, opcode)
        self.machine.engines.add(engine)
        self.mission.engines.add(engine)
        self.mission.loops += 1
        loop = _Context(
            self.system,
            self.rank,
            self.mission,
            self.config.missions + engine,
            start,
            address_offset=copy * bits(offsets, 21, 32),
            buffer_offset=copy * bits(offsets, 10, 11),
            cke_offset=copy * bits(offsets, 0, 10),
        )
        self.system.spawn(loop._run_loop(end, iterations, bits(word, 13, 32)))

    def _start(self, w: tuple[int, ...], effect: Callable[[], None]) -> None:
        """Operands have been read. The effect comes at any later time, and then the set."""
        cke, pc = self.machine.cke_id(w[12] + self.cke_offset, w[13]), self.pc

        def operation() -> _Thread:
            yield _always
            try:
                effect()
                self.machine.set_cke(cke, w[13])
            except Fault as fault:
                self.fail(fault.status, pc)
            self.mission.operations -= 1

        self.mission.operations += 1
        self.system.spawn(operation())

    def _peer(self, channel: int) -> int:
        if channel not in self.machine.rank.channels:
            raise Fault(Code.BAD_CHANNEL)
        return self.machine.rank.channels[channel]

    def _sync(self, w: tuple[int, ...]) -> Callable[[], None]:
        machine, peer = self.machine, self.system.machines[self._peer(w[4])]
        if w[0] == 0x100B:
            cke = peer.cke_id(w[1], w[3])
            mask = machine.result.cke.get(machine.cke_id(w[2], w[3]), 0) & w[3]
            return lambda: peer.set_cke(cke, mask)
        read, write = (
            (machine.read_xn, peer.write_xn)
            if w[0] == 0x100D
            else (machine.read_gsa, peer.write_gsa)
        )
        read(w[1])  # The peer has as many registers as we do.
        value, cke = read(w[2]), peer.cke_id(w[5], w[6])

        def deliver() -> None:
            write(w[1], value)
            peer.set_cke(cke, w[6])

        return deliver

    def _fold(self, w: tuple[int, ...]) -> Callable[[], None]:
        length = self.machine.length(self.machine.read_xn(w[9]), 4096)
        count, cast, data_type = bits(w[11], 1, 3) + 2, bits(w[11], 4, 2), bits(w[11], 11, 5)
        if count > 8:
            raise Fault(Code.BAD_REDUCE)
        buffers = [buffer + self.buffer_offset for buffer in w[1:9]]
        return self.machine.plan_fold(w[0] - 0x1800, data_type, cast, buffers, count, length)

    def _copy(self, w: tuple[int, ...]) -> Callable[[], None]:
        machine, sides = self.machine, _COPIES[w[0]]
        words = iter(w[1:])
        operands = [(next(words), next(words) if side[1] == "m" else None) for side in sides]
        length_id, channel = next(words), next(words)
        rank = self._peer(channel)
        if rank != self.rank and not any(side[0] == "r" for side in sides):
            raise Fault(Code.BAD_CHANNEL)
        peer = self.system.machines[rank]
        memory_to_memory = sides[0][1] == sides[1][1] == "m"
        limit = 1 << 28 if memory_to_memory else 32768 if w[0] in (0x1000, 0x1002) else 4096
        length = machine.length(machine.read_xn(length_id) if w[11] & 2 else 4096, limit)

        places = []
        for side, (first, token_id) in zip(sides, operands, strict=True):
            owner, remote = (peer, True) if side[0] == "r" else (machine, False)
            if token_id is None:
                places.append(Place(owner, (first + self.buffer_offset) * 4096, length))
                continue
            token = machine.read_xn(token_id)
            address = machine.read_gsa(first) + (self.address_offset << bits(token, 53, 2)) & _WORD
            trusted = not remote and w[0] in (0x1008, 0x1009)
            places.append(Place(owner, address, length, True, None if trusted else token, remote))
        destination, source = places

        reduction = None
        if w[0] in (0x1008, 0x1009) and w[11] & 4:
            reduction = bits(w[7], 12, 4), bits(w[7], 8, 4)
        move = machine.plan_copy(destination, source, reduction)
        cke, mask = (peer.cke_id(w[5], w[6]), w[6]) if w[0] == 0x1007 else (0, 0)
        machine.cke_id(w[12] + self.cke_offset, w[13])
        machine.result.transfers[self.number].append(
            (rank, source.address, destination.address, length)
        )

        def deliver() -> None:
            move()
            peer.set_cke(cke, mask)

        return deliver
