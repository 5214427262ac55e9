"""Random race-free programs for several ranks.

Missions have disjoint resources, and each talks to the same mission of the other ranks. A mission
runs in phases with a barrier between them. Within a phase, an operation claims the bytes that it
touches; only its own rank may use them again, and only after waiting for it.
"""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascend_hdl.config import CcuConfig
from ascend_hdl.formats.ccu import BUFFER_BYTES, TOKEN, BufferType, Opcode, ReduceOpCode
from ascend_hdl.formats.transfer import DataType

from ..reduce import NUMPY_TYPES
from .assembler import Assembler, Loop
from .case import Case, Rank, Region
from .faults import MEMORY, XN_WINDOW, emit_fault
from .machine import FOLD_TYPES

__all__ = ["random_case"]

_SHARE = 0x10000  # Bytes of memory for each mission. The last part gets its buffers at the end.
_WORKING = 0x6000
_SHORT = 200  # Most lengths are below this, to keep simulations short.
_ROOM = 110  # Instructions that the longest move, a barrier and the ending may need.
_COPIES = [opcode for opcode in Opcode if opcode.name.startswith("Trans")]
_FOLDS = (Opcode.Add, Opcode.Max, Opcode.Min)

# A mission's CKEs, by their place in its share. Its loops use those from _LOOPS on.
_ONES, _EVENTS, _MAIL, _FLAGS, _BARRIER, _LOOPS = 0, 1, 2, 3, 4, 6
# Its XNs that are not scratch. Loops use those from _KEPT on, and the XN window the rest.
_TOTAL, _COUNTER, _MAILBOX, _KEPT, _WINDOWED = 0, 1, 2, 3, 9


def random_case(
    config: CcuConfig,
    seed: int,
    *,
    ranks: int = 2,
    missions: int = 2,
    phases: int = 2,
    moves: int = 6,
    faults: Iterable[int] = (),
) -> Case:
    """A random program, for comparing the RTL with the interpreter.

    In each phase, each mission makes up to ``moves`` moves on each rank.

    One more mission runs beside them: the entries ``faults`` of ``FAULTS``, then a good launch.
    """
    rng = random.Random(seed)
    shares = missions + 1
    case = Case(
        config, [_rank(config, ranks, shares, rng) for _ in range(ranks)], rng.getrandbits(32)
    )
    for mission in range(missions):
        team = _Team([Assembler(case, rank, mission, shares, rng) for rank in range(ranks)], rng)
        team.write(phases, moves)
    faulty = [Assembler(case, rank, missions, shares, rng) for rank in range(ranks)]
    for turn, index in enumerate(faults):
        emit_fault(faulty[turn % ranks], index)
    for a in faulty:
        a.emit(Opcode.SetCKE, setCKEId=a.ckes[1], setCKEMask=0x5A5A)
        a.finish_launch()
    return case


def _rank(config: CcuConfig, ranks: int, shares: int, rng: random.Random) -> Rank:
    def region(slot: int, size: int, **contents: Any) -> Region:
        token = TOKEN.pack(tokenValue=rng.getrandbits(32), tokenId=rng.getrandbits(20), valid=1)
        return Region(slot << 46 | rng.getrandbits(33) << 12, size, token, **contents)

    memory = bytearray(rng.randbytes(shares * _SHARE))
    return Rank(
        channels=dict(zip(rng.sample(range(config.channels), ranks), range(ranks), strict=True)),
        regions=[
            region(3, len(memory), data=memory),
            region(1, 4096),
            region(2, 8 * config.xns, is_xn_window=True),
        ],
    )


class _Span(NamedTuple):
    rank: int
    store: str
    start: int
    length: int

    def overlaps(self, other: "_Span") -> bool:
        apart = self.start + self.length <= other.start or other.start + other.length <= self.start
        return self[:2] == other[:2] and not apart


@dataclass
class _Claim:
    rank: int
    reads: list[_Span]
    writes: list[_Span]


@dataclass
class _Member:
    """One rank's part in a phase."""

    events: dict[int, _Claim] = field(default_factory=dict)  # Not yet waited for, by mask.
    mail: int = 0  # Bits that peers will set.
    mailboxes: set[Opcode] = field(default_factory=set)


class _Team:
    """One mission of every rank."""

    def __init__(self, assemblers: list[Assembler], rng: random.Random) -> None:
        self._assemblers, self._random = assemblers, rng
        self._buffers = assemblers[0].buffers
        self._base = assemblers[0].mission * _SHARE
        self._claims: list[_Claim] = []
        self._members = [_Member() for _ in assemblers]
        self._filled = {(a.number, buffer): _SHORT for a in assemblers for buffer in self._buffers}

    def write(self, phases: int, moves: int) -> None:
        for a in self._assemblers:
            a.emit(Opcode.SetCKE, setCKEId=a.ckes[_ONES], setCKEMask=0xFFFF)
            a.emit(Opcode.LoadImdToXn, xnId=a.xns[_TOTAL], immediate=self._random.getrandbits(64))
            self._move_buffers(a, Opcode.TransLocMemToLocMS, 0)
        self._barrier(0)
        choices = (self._copy, self._fold, self._send, self._loops, self._branch, self._flags)
        for phase in range(1, phases + 1):
            for a in self._assemblers * moves:
                if len(a.code) - (a.pc - a.code.start) > _ROOM + 12 * (phases - phase):
                    self._random.choices(choices, (10, 3, 3, 2, 1, 1))[0](a)
            self._barrier(phase)
        for a in self._assemblers:
            self._move_buffers(a, Opcode.TransLocMSToLocMem, _WORKING)
            a.finish_launch()

    def _move_buffers(self, a: Assembler, opcode: Opcode, offset: int) -> None:
        region = a.rank.regions[MEMORY]
        for index, buffer in enumerate(self._buffers):
            address = region.base + self._base + offset + index * (BUFFER_BYTES + 1)
            a.emit(
                opcode,
                locMSId=buffer,
                **a.memory("loc", address, region.token),
                **a.length(self._filled[a.number, buffer]),
                channelId=a.channel(),
                setCKEId=a.ckes[_EVENTS],
                setCKEMask=1 << index,
            )
        a.wait(a.ckes[_EVENTS], (1 << len(self._buffers)) - 1)

    def _barrier(self, phase: int) -> None:
        for a, member in zip(self._assemblers, self._members, strict=True):
            a.wait(a.ckes[_EVENTS], sum(member.events))
            a.wait(a.ckes[_MAIL], member.mail)
            if Opcode.SyncXn in member.mailboxes:
                self._add_to_total(a, a.xns[_MAILBOX])
            cke = a.ckes[_BARRIER + phase % 2]
            for peer in range(len(self._assemblers)):
                a.emit(
                    Opcode.SyncCKE,
                    rmtCKEId=cke,
                    locCKEId=a.ckes[_ONES],
                    locCKEMask=1 << a.number,
                    channelId=a.channel(peer),
                )
            a.wait(cke, (1 << len(self._assemblers)) - 1)
            if self._random.random() < 0.4:
                a.finish_launch()
        self._claims.clear()
        self._members = [_Member() for _ in self._assemblers]

    @staticmethod
    def _add_to_total(a: Assembler, xn: int) -> None:
        a.emit(Opcode.LoadXX, xdId=a.xns[_TOTAL], xmId=a.xns[_TOTAL], xnId=xn)

    def _claim(
        self, a: Assembler, reads: list[_Span], writes: list[_Span]
    ) -> tuple[_Claim, int] | None:
        """The claim, and the events that must be waited for first. None if it would race."""

        def clashes(claim: _Claim) -> bool:
            pairs = [(w, other) for w in writes for other in claim.reads + claim.writes]
            pairs += [(r, other) for r in reads for other in claim.writes]
            return any(ours.overlaps(theirs) for ours, theirs in pairs)

        blocking = [claim for claim in self._claims if clashes(claim)]
        if any(claim.rank != a.number for claim in blocking):
            return None
        events, mask = self._members[a.number].events, 0
        for bit, claim in list(events.items()):
            if any(claim is each for each in blocking) or len(events) == 16:
                del events[bit]
                mask |= bit
        for span in writes:
            for offset in range(0, span.length, BUFFER_BYTES) if span.store == "MS" else ():
                key = span.rank, (span.start + offset) // BUFFER_BYTES
                self._filled[key] = max(self._filled[key], min(span.length - offset, BUFFER_BYTES))
        self._claims.append(_Claim(a.number, reads, writes))
        return self._claims[-1], mask

    def _tail(self, a: Assembler, claim: _Claim, wait: int) -> dict[str, int]:
        """The CKE fields of an operation. It may set the very bit that it has waited for."""
        events, cke = self._members[a.number].events, a.ckes[_EVENTS]
        bit = self._random.choice([1 << n for n in range(16) if 1 << n not in events])
        events[bit] = claim
        waits = {"waitCKEId": cke if wait else 0xFFFF, "waitCKEMask": wait, "clearType": 1}
        return {"setCKEId": cke, "setCKEMask": bit, **waits}

    def _mail(self, a: Assembler, peer: int) -> dict[str, int]:
        member = self._members[peer]
        bit = member.mail + 1 & 0xFFFF
        member.mail |= bit
        return {"setRmtCKEId": a.ckes[_MAIL], "setRmtCKEMask": bit}

    def _length(self, *long: int) -> int:
        is_long = self._random.random() < 0.06
        return self._random.choice(long) if is_long else self._random.randint(1, _SHORT)

    def _memory_span(self, rank: int, length: int, alignment: int = 1) -> _Span:
        start = self._random.randrange(0, _WORKING - length, alignment)
        return _Span(rank, "Mem", self._base + start, length)

    def _buffer_span(self, rank: int, length: int) -> _Span:
        fits = self._buffers[: len(self._buffers) - (length - 1) // BUFFER_BYTES]
        return _Span(rank, "MS", BUFFER_BYTES * self._random.choice(fits), length)

    def _operands(
        self, a: Assembler, side: str, span: _Span, token_bits: int = 0
    ) -> dict[str, int]:
        if span.store == "MS":
            return {f"{side}MSId": span.start // BUFFER_BYTES}
        region = a.case.ranks[span.rank].regions[XN_WINDOW if span.store == "XN" else MEMORY]
        return a.memory(side, region.base + span.start, region.token ^ token_bits)

    def _copy(self, a: Assembler) -> None:
        rng = self._random
        opcode = rng.choice([*_COPIES, Opcode.TransLocMemToLocMem])
        sides = opcode.name.removeprefix("Trans").split("To")  # Source, then destination.
        peer = rng.randrange(len(self._assemblers)) if "Rmt" in opcode.name else a.number
        spans_buffers = opcode in (Opcode.TransLocMemToLocMS, Opcode.TransLocMSToLocMem)
        length, element = self._length(4096, 8191 if spans_buffers else 4095), 1
        fields: dict[str, int] = {}
        is_direct = sorted(sides) == ["LocMem", "RmtMem"]
        if is_direct and rng.random() < 0.6:
            dtype = DataType(rng.randrange(9))
            element = NUMPY_TYPES[dtype].itemsize
            length += -length % element
            op = rng.choice(list(ReduceOpCode))
            fields = {"reduceEn": 1, "reduceDataType": dtype, "reduceOpCode": op}
        spans = [
            self._buffer_span(rank, length)
            if side.endswith("MS")
            else self._memory_span(rank, length, element)
            for side in sides
            for rank in [peer if side.startswith("Rmt") else a.number]
        ]
        if opcode is Opcode.TransLocMemToLocMem and rng.random() < 0.6:
            window = a.xns[_WINDOWED:][:16]
            length, skip = rng.randint(1, 8 * len(window) - 8), rng.choice((0, 8, 3))
            spans = [self._memory_span(a.number, length)]
            spans.insert(rng.randrange(2), _Span(a.number, "XN", 8 * window[0] + skip, length))
        if spans[0].overlaps(spans[1]) or not (claimed := self._claim(a, spans[:1], spans[1:])):
            return
        names = ["src", "dst"] if sides[0] == sides[1] else [side[:3].lower() for side in sides]
        for name, span in zip(names, spans, strict=True):
            unchecked = is_direct and name == "loc"
            fields |= self._operands(a, name, span, rng.getrandbits(53) if unchecked else 0)
        if opcode is Opcode.TransLocMSToRmtMS:
            fields |= self._mail(a, peer)
        fields |= a.length(length) | self._tail(a, *claimed)
        a.emit(opcode, channelId=a.channel(peer), **fields)

    def _fold(self, a: Assembler) -> None:
        rng = self._random
        opcode, code = rng.choice(_FOLDS), rng.choice([*FOLD_TYPES, BufferType.INT8])
        buffers = rng.sample(self._buffers, len(self._buffers))
        count = rng.randint(2, len(buffers))
        length, growth = self._length(4096, 2500), 1
        length += -length % NUMPY_TYPES[FOLD_TYPES[code]].itemsize
        fields = {}
        if opcode is Opcode.Add:
            fields["castEn"] = code if code in (BufferType.FP16, BufferType.BF16) else 0
            if code == BufferType.INT8:
                fields["castEn"] = rng.randrange(3)
                growth = 2 if fields["castEn"] else 4
                length = min(length, BUFFER_BYTES * len(buffers) // growth)
        reads = [_Span(a.number, "MS", BUFFER_BYTES * each, length) for each in buffers[:count]]
        writes = [
            _Span(a.number, "MS", BUFFER_BYTES * each, min(BUFFER_BYTES, length * growth - done))
            for each, done in zip(buffers, range(0, length * growth, BUFFER_BYTES), strict=False)
        ]
        if claimed := self._claim(a, reads, writes):
            fields |= {"XnIdLength": a.xn(length), **self._tail(a, *claimed)}
            unused = [0xFFFF] * (8 - len(buffers))
            a.emit(opcode, msId=buffers + unused, count=count, dataType=code, **fields)

    def _send(self, a: Assembler) -> None:
        peer = self._random.randrange(len(self._assemblers))
        opcode = self._random.choice((Opcode.SyncXn, Opcode.SyncGSA))
        member, value = self._members[peer], self._random.getrandbits(64)
        if opcode in member.mailboxes or member.mail == 0xFFFF:
            return
        member.mailboxes.add(opcode)
        if opcode is Opcode.SyncXn:
            fields = {"rmtXnId": a.xns[_MAILBOX], "locXnId": a.xn(value)}
        else:
            fields = {"rmtGSAId": a.gsas[0], "locGSAId": a.gsa(value)}
        if claimed := self._claim(a, [], []):
            fields |= self._mail(a, peer) | self._tail(a, *claimed)
            a.emit(opcode, channelId=a.channel(peer), **fields)

    def _branch(self, a: Assembler) -> None:
        """A counted loop whose body has an if."""
        counter, last = a.xns[_COUNTER], (1 << 64) - 1
        a.emit(Opcode.LoadImdToXn, xnId=counter, immediate=last - self._random.randint(1, 3))
        top = a.pc
        with a.skipped(unless=(counter, last - 1)):
            self._add_to_total(a, a.xns[_TOTAL])
        self._add_to_total(a, counter)
        a.emit(Opcode.LoadXX, xdId=counter, xmId=counter, xnId=a.xn(1))
        a.emit(Opcode.Jump, dstInstrXnId=a.xn(top), conditionXnId=counter, expectData=last)

    def _flags(self, a: Assembler) -> None:
        """Sets, clears and waits that leave their mark in a CKE."""
        cke, bits = a.ckes[_FLAGS], self._random.getrandbits
        mask = bits(16)
        a.emit(Opcode.SetCKE, setCKEId=cke, setCKEMask=mask)
        wait = {"waitCKEId": cke, "waitCKEMask": mask & bits(16), "clearType": bits(1)}
        if bits(1):
            a.emit(Opcode.ClearCKE, clearCKEId=cke, clearMask=bits(16) & bits(16), **wait)
        else:
            a.emit(Opcode.SetCKE, setCKEId=cke, setCKEMask=bits(16) & bits(16), **wait)
        a.emit(
            Opcode.SyncCKE,
            rmtCKEId=a.ckes[-1],
            locCKEId=cke,
            locCKEMask=bits(16) & bits(16),
            channelId=a.channel(self._random.randrange(len(self._assemblers))),
        )

    def _loops(self, a: Assembler) -> None:
        """One or two loops, each passing slices of memory through a buffer."""
        rng = self._random
        engines = a.engines[: len(self._buffers)]
        total = rng.randint(1, 2)
        repeat_from = rng.randint(0, total - 1)
        repeated = total - repeat_from
        repeats = rng.randint(0, (len(engines) - total) // repeated)
        length = rng.randint(1, _SHORT // 2)
        step = length + rng.randrange(3)
        stride = step * (repeats + 1)
        plans = []
        for _ in range(total):
            iterations, expansion = rng.randint(1, 3), rng.choice((0, 0, 1, 2))
            source, destination = (
                self._memory_span(
                    rng.randrange(len(self._assemblers)), stride * iterations << shift
                )
                for shift in (0, expansion)
            )
            plans.append((source, destination, iterations, expansion))
        spans = [span for plan in plans for span in plan[:2]]
        used = self._buffers[: total + repeats * repeated]
        staging = [_Span(a.number, "MS", BUFFER_BYTES * buffer, length) for buffer in used]
        if any(x.overlaps(y) for index, x in enumerate(spans) for y in spans[:index]):
            return
        if not (claimed := self._claim(a, spans[::2], spans[1::2] + staging)):
            return
        a.wait(a.ckes[_EVENTS], claimed[1])  # LoopGroup blocks, so it needs no event of its own.
        kept = a.xns[_KEPT:]
        loops = [
            self._loop(a, plan, length, used[index], index, kept[3 * index :])
            for index, plan in enumerate(plans)
        ]
        a.loop_group(
            [
                Loop(body, engine, plan[2], stride)
                for body, engine, plan in zip(loops, engines, plans, strict=False)
            ],
            repeats=repeats,
            repeat_from=repeat_from,
            gsaOffset=step,
            msOffset=repeated,
            ckeOffset=repeated,
        )

    def _loop(
        self,
        a: Assembler,
        plan: tuple[_Span, _Span, int, int],
        length: int,
        buffer: int,
        index: int,
        xns: range,
    ) -> range:
        """The body. Its registers are not scratch, since they must last as long as the group."""
        source, destination, _, expansion = plan
        cke = a.ckes[_LOOPS + index]
        a.emit(Opcode.LoadImdToXn, xnId=xns[2], immediate=length)
        copies = []
        for half, (span, shift) in enumerate(((source, 0), (destination, expansion))):
            region, gsa = a.case.ranks[span.rank].regions[MEMORY], a.gsas[1 + 2 * index + half]
            side = "loc" if span.rank == a.number else "rmt"
            a.emit(Opcode.LoadImdToGSA, gsaId=gsa, immediate=region.base + span.start)
            token = region.token | TOKEN.pack(expansion=shift)
            a.emit(Opcode.LoadImdToXn, xnId=xns[half], immediate=token)
            name = f"TransLocMSTo{side.title()}Mem" if half else f"Trans{side.title()}MemToLocMS"
            fields = {f"{side}GSAId": gsa, f"{side}XnId": xns[half], "setCKEMask": 1 << half}
            copies.append((Opcode[name], fields | {"channelId": a.channel(span.rank)}))
        shared = {"locMSId": buffer, "lengthXnId": xns[2], "lengthEn": 1, "setCKEId": cke}
        with a.skipped():
            start = a.emit(copies[0][0], **copies[0][1], **shared)
            a.emit(
                copies[1][0], **copies[1][1], **shared, waitCKEId=cke, waitCKEMask=1, clearType=1
            )
            a.wait(cke, 2)
        return range(start, a.pc)
