"""Writes one mission's microcode, within its own share of a rank's resources."""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ascend_hdl.formats.ccu import (
    LOOP_PARAM,
    OFFSET_PARAM,
    PARALLEL_PARAM,
    SQE_ARGS,
    Opcode,
    encode,
)

from .case import Case, Launch

__all__ = ["Assembler", "Loop"]

_WORD = (1 << 64) - 1
_SCRATCH = 10  # Registers of each file that are reused in turn.


@dataclass
class Loop:
    """A Loop to start: the instructions of its body, its engine, and how it repeats."""

    body: range
    engine: int
    iterations: int = 1
    stride: int = 0


class Assembler:
    """Writes the microcode of one mission of a test.

    Mission ``mission`` of ``missions``, which share each resource equally.

    ``xn`` and ``gsa`` compute a value in a scratch register, by a random choice of instructions.
    ``xns`` and ``gsas`` are the mission's other registers.
    """

    def __init__(
        self, case: Case, rank: int, mission: int, missions: int, rng: random.Random
    ) -> None:
        def share(count: int, enough: int) -> range:
            """Some of the mission's part, placed at random but alike on every rank."""
            part = range(count * mission // missions, count * (mission + 1) // missions)
            return part[case.key % max(1, len(part) - enough + 1) :][:enough]

        config = case.config
        self.case, self.number, self.rank = case, rank, case.ranks[rank]
        self.mission, self.random = mission, rng
        self.code, self.ckes = share(config.instructions, 2000), share(config.ckes, 20)
        self.buffers, self.engines = share(config.buffers, 8), share(config.loop_engines, 8)
        xns, gsas = share(config.xns, 40), share(config.gsas, 16)
        self.xns, self.gsas = xns[_SCRATCH:], gsas[_SCRATCH:]
        self._scratch_xns = deque(xns[:_SCRATCH])
        self._scratch_gsas = deque(gsas[:_SCRATCH])
        self.pc = self.code.start
        self.launch = Launch(mission, self.pc, key=case.key)

    def channel(self, peer: int | None = None) -> int:
        wanted = self.number if peer is None else peer
        return next(channel for channel, rank in self.rank.channels.items() if rank == wanted)

    def put(self, instruction: bytes) -> int:
        if self.pc not in self.code:
            raise ValueError(f"mission {self.mission} has room for {len(self.code)} instructions")
        self.rank.instructions[self.pc] = instruction
        self.pc += 1
        return self.pc - 1

    def emit(self, opcode: Opcode, /, **operands: int | Sequence[int]) -> int:
        return self.put(encode(opcode, **operands))

    def finish_launch(self) -> Launch:
        """Make an SQE of the instructions since the last."""
        launch, self.launch = self.launch, Launch(self.mission, self.pc, key=self.case.key)
        launch.count = self.pc - launch.start
        self.rank.launches.append(launch)
        return launch

    @staticmethod
    def _next(scratch: deque[int]) -> int:
        scratch.rotate()
        return scratch[0]

    def _arg(self, value: int) -> int | None:
        if len(self.launch.args) == SQE_ARGS or self.random.random() > 0.2:
            return None
        self.launch.args.append(value)
        return len(self.launch.args) - 1

    def xn(self, value: int, *, plain: bool = False) -> int:
        register = self._next(self._scratch_xns)
        if (arg := self._arg(value)) is not None:
            self.emit(Opcode.LoadSqeArgsToXn, xnId=register, sqeArgsId=arg)
        elif plain or self.random.random() > 0.15:
            self.emit(Opcode.LoadImdToXn, xnId=register, immediate=value)
        else:
            part = self.random.getrandbits(64)
            self.emit(Opcode.LoadImdToXn, xnId=register, immediate=part)
            rest = self.xn(value - part & _WORD, plain=True)
            self.emit(Opcode.LoadXX, xdId=register, xmId=register, xnId=rest)
        return register

    def gsa(self, value: int) -> int:
        register, part = self._next(self._scratch_gsas), self.random.getrandbits(64)
        way = self.random.random()
        if (arg := self._arg(value)) is not None:
            self.emit(Opcode.LoadSqeArgsToGSA, gsaId=register, sqeArgsId=arg)
        elif way > 0.3:
            self.emit(Opcode.LoadImdToGSA, gsaId=register, immediate=value)
        else:
            self.emit(Opcode.LoadImdToGSA, gsaId=register, immediate=value - part & _WORD)
            if way > 0.15:
                rest = self.xn(part, plain=True)
                self.emit(Opcode.LoadGSAXn, gsAdId=register, gsAmId=register, xnId=rest)
            else:
                rest = self._next(self._scratch_gsas)
                self.emit(Opcode.LoadImdToGSA, gsaId=rest, immediate=part)
                self.emit(Opcode.LoadGSAGSA, gsAdId=register, gsAmId=rest, gsAnId=register)
        return register

    def memory(self, side: str, address: int, token: int) -> dict[str, int]:
        """The two operands of a memory side, such as ``loc`` or ``rmt``."""
        return {f"{side}GSAId": self.gsa(address), f"{side}XnId": self.xn(token, plain=True)}

    def length(self, length: int) -> dict[str, int]:
        if length == 4096 and self.random.random() < 0.7:
            return {"lengthXnId": 0xFFFF}
        return {"lengthXnId": self.xn(length, plain=True), "lengthEn": 1}

    def wait(self, cke: int, mask: int, *, consume: bool = True) -> int:
        opcode = self.random.choice((Opcode.SetCKE, Opcode.ClearCKE))
        return self.emit(opcode, waitCKEId=cke, waitCKEMask=mask, clearType=consume)

    @contextmanager
    def skipped(self, unless: tuple[int, int] | None = None) -> Iterator[None]:
        """Jump over what is emitted inside, ``unless`` this XN holds this value."""
        target = self._next(self._scratch_xns)
        condition, value = unless or (target, _WORD)
        load = self.emit(Opcode.LoadImdToXn)
        self.emit(Opcode.Jump, dstInstrXnId=target, conditionXnId=condition, expectData=value)
        yield
        self.rank.instructions[load] = encode(Opcode.LoadImdToXn, xnId=target, immediate=self.pc)

    def loop_group(
        self, loops: Sequence[Loop], *, repeats: int = 0, repeat_from: int = 0, **offsets: int
    ) -> None:
        """Emit a LoopGroup that starts these loops.

        It takes three scratch XNs, and one for each loop.
        """
        words = [
            LOOP_PARAM.pack(iterNum=loop.iterations, gsaStride=loop.stride, loopCtxId=loop.engine)
            for loop in loops
        ]
        registers = [self.xn(word, plain=True) for word in words]
        with self.skipped():
            first = self.pc
            for loop, register in zip(loops, registers, strict=True):
                start, end = loop.body.start, loop.body.stop - 1
                self.emit(Opcode.Loop, startInstrId=start, endInstrId=end, xnId=register)
        parallel = PARALLEL_PARAM.pack(
            totalLoopNum=len(loops), repeatLoopIndex=repeat_from, repeatNum=repeats
        )
        self.emit(
            Opcode.LoopGroup,
            startLoopInstrId=first,
            xnId=self.xn(parallel, plain=True),
            xmId=self.xn(OFFSET_PARAM.pack(**offsets), plain=True),
        )
