"""Short programs that each end with one status, and the layout of a random case's memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ascend_hdl.formats.ccu import BufferType, Opcode, ReduceOpCode, encode
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.transfer import DataType

from .assembler import Assembler, Loop

__all__ = ["FAULTS", "MEMORY", "UNMAPPED", "XN_WINDOW", "emit_fault", "faults_of"]

MEMORY, UNMAPPED, XN_WINDOW = range(3)
"""The regions that every rank has."""

_VALID = 1 << 52
_Recipe = Callable[[Assembler], object]


def _copy(
    opcode: Opcode,
    *,
    length: int = 8,
    region: int = MEMORY,
    offset: int = 0,
    token_flip: int = 0,
    spoil: str = "",
    **operands: Any,
) -> _Recipe:
    """A copy that is good but for the arguments. The address and token changed are ``spoil``'s."""

    def emit(a: Assembler) -> None:
        peer = (a.number + 1) % len(a.case.ranks) if "Rmt" in opcode.name else a.number
        fields = {"channelId": a.channel(peer), **a.length(length)}
        if "LocMS" in opcode.name:
            fields["locMSId"] = a.buffers[0]
        for side, owner in (("loc", a.number), ("rmt", peer)):
            if f"{side.title()}Mem" in opcode.name:
                spoilt = side == spoil
                place = a.case.ranks[owner].regions[region if spoilt else MEMORY]
                address = place.base + offset * spoilt & (1 << 64) - 1
                fields |= a.memory(side, address, place.token ^ token_flip * spoilt)
        a.emit(opcode, **fields | _resolved(a, operands), **_done(a))

    return emit


def _resolved(a: Assembler, operands: dict[str, Any]) -> dict[str, Any]:
    return {name: value(a) if callable(value) else value for name, value in operands.items()}


def _done(a: Assembler) -> dict[str, int]:
    return {"setCKEId": a.ckes[0], "setCKEMask": 1}


def _one(opcode: Opcode, **operands: Any) -> _Recipe:
    return lambda a: a.emit(opcode, **_resolved(a, operands))


def _fold(length: int = 8, count: int = 2, past_end: int | None = None, **operands: int) -> _Recipe:
    def emit(a: Assembler) -> None:
        buffers = [a.buffers[index % 2] for index in range(8)]
        if past_end is not None:
            buffers[past_end] = a.case.config.buffers
        fields: dict[str, Any] = {
            "msId": buffers,
            "XnIdLength": a.xn(length),
            **operands,
            **_done(a),
        }
        word = int.from_bytes(encode(Opcode.Add, **fields), "little") | count - 2 << 177
        a.put(word.to_bytes(32, "little"))

    return emit


def _group(*bodies: _Recipe, engine_step: int = 1, **changes: Any) -> _Recipe:
    def emit(a: Assembler) -> None:
        loops = []
        with a.skipped():
            for index, body in enumerate(bodies):
                start = a.pc
                body(a)
                loop = Loop(range(start, a.pc), a.engines[index * engine_step])
                loops.append(replace(loop, **_resolved(a, changes)))
        a.loop_group(loops)

    return emit


def _forever(a: Assembler) -> None:
    a.wait(a.ckes[0], 2)


def _not_a_loop(a: Assembler) -> None:
    a.emit(Opcode.LoopGroup, startLoopInstrId=a.pc - 1, xnId=a.xn(1 << 41), xmId=a.xn(0))


def _jump_past_the_end(a: Assembler) -> None:
    target = a.xn(a.random.choice((a.case.config.instructions + 1, 1 << 32 | a.pc)))
    a.emit(Opcode.Jump, dstInstrXnId=target, conditionXnId=target)


def _count(resource: str, less: int = 0) -> Callable[[Assembler], int]:
    return lambda a: int(getattr(a.case.config, resource)) - less


def _unconnected(a: Assembler) -> int:
    return next(each for each in range(a.case.config.channels) if each not in a.rank.channels)


def _to_peer(a: Assembler) -> int:
    return a.channel((a.number + 1) % len(a.case.ranks))


_LOAD, _STORE = Opcode.TransLocMemToLocMS, Opcode.TransLocMSToLocMem
_GET, _PUT = Opcode.TransRmtMemToLocMS, Opcode.TransLocMSToRmtMem
_WRITE = Opcode.TransLocMemToRmtMem
_SUM: dict[str, Any] = {"reduceEn": 1, "reduceOpCode": ReduceOpCode.SUM}

FAULTS: list[tuple[Code, _Recipe]] = [
    (Code.UNSUPPORTED_OPCODE, lambda a: a.put(b"\x03\x08" + bytes(30))),
    (Code.UNSUPPORTED_OPCODE, lambda a: a.put(b"\x03\x80" + bytes(30))),
    (Code.LOCAL_LENGTH, _copy(_PUT, length=4097)),
    (Code.LOCAL_LENGTH, _copy(_LOAD, length=32769)),
    (Code.LOCAL_LENGTH, _copy(_WRITE, length=(1 << 28) + 1)),
    (Code.LOCAL_LENGTH, _copy(_WRITE, length=(1 << 40) + 8)),
    (Code.LOCAL_LENGTH, _fold(length=4100)),
    (Code.LOCAL_ACCESS, _copy(_WRITE, spoil="loc", offset=-64)),
    (Code.REMOTE_UNSUPPORTED, _copy(_WRITE, length=3, reduceDataType=DataType.FP32, **_SUM)),
    (Code.REMOTE_ACCESS, _copy(_PUT, spoil="rmt", token_flip=1)),
    (Code.REMOTE_ACCESS, _copy(_GET, spoil="rmt", token_flip=1 << 51)),
    (Code.REMOTE_ACCESS, _copy(_PUT, spoil="rmt", token_flip=_VALID)),
    (Code.REMOTE_ACCESS, _copy(_GET, spoil="rmt", region=UNMAPPED)),
    (Code.KEY_MISMATCH, _forever),
    (Code.KILLED, _forever),
    (Code.KILLED, _group(_forever, _forever)),
    (Code.BAD_ID, _one(Opcode.LoadImdToXn, xnId=_count("xns"))),
    (Code.BAD_ID, _one(Opcode.LoadImdToGSA, gsaId=_count("gsas"))),
    (Code.BAD_ID, _one(Opcode.LoadXX, xnId=_count("xns"))),
    (Code.BAD_ID, _one(Opcode.LoadGSAGSA, gsAmId=_count("gsas"))),
    (Code.BAD_ID, _one(Opcode.LoadSqeArgsToXn, sqeArgsId=13)),
    (Code.BAD_ID, _one(Opcode.SetCKE, setCKEId=_count("ckes"), setCKEMask=1)),
    (Code.BAD_ID, _one(Opcode.SetCKE, waitCKEId=_count("ckes"), waitCKEMask=1)),
    (Code.BAD_ID, _one(Opcode.SyncXn, rmtXnId=_count("xns"), channelId=_to_peer)),
    (Code.BAD_ID, _one(Opcode.SyncCKE, rmtCKEId=_count("ckes"), locCKEMask=1, channelId=_to_peer)),
    (Code.BAD_ID, _one(Opcode.SyncGSA, setCKEId=_count("ckes"), setCKEMask=1, channelId=_to_peer)),
    (Code.BAD_ID, _group(_forever, _one(Opcode.LoadImdToXn, xnId=0xFFFF))),
    (Code.BAD_BUFFER, _copy(_LOAD, length=4097, locMSId=_count("buffers", 1))),
    (Code.BAD_BUFFER, _copy(_PUT, locMSId=0x8000)),
    (Code.BAD_BUFFER, _fold(past_end=1)),
    (Code.BAD_BUFFER, _fold(length=2049, past_end=2, dataType=BufferType.INT8)),
    (Code.BAD_CHANNEL, _copy(_PUT, channelId=_unconnected)),
    (Code.BAD_CHANNEL, _one(Opcode.SyncXn, channelId=lambda a: _to_peer(a) + 256)),
    (Code.BAD_CHANNEL, _copy(_LOAD, channelId=_to_peer)),
    (Code.BAD_ADDRESS, _copy(_PUT, spoil="rmt", offset=1 << 48)),
    (Code.BAD_ADDRESS, _copy(_LOAD, locGSAId=lambda a: a.gsa((1 << 48) - 7))),
    (Code.BAD_PC, _jump_past_the_end),
    (Code.BAD_PC, _group(_forever, body=lambda a: range(a.case.config.instructions, 1 << 16))),
    (Code.ZERO_LENGTH, _copy(_GET, length=0)),
    (Code.ZERO_LENGTH, _fold(length=0)),
    (Code.BAD_REDUCE, _copy(_WRITE, reduceEn=1, reduceOpCode=11)),
    (Code.BAD_REDUCE, _copy(_WRITE, reduceDataType=9, **_SUM)),
    (Code.BAD_REDUCE, _fold(dataType=BufferType.FP8E4M3)),
    (Code.BAD_REDUCE, _fold(length=6)),
    (Code.BAD_REDUCE, _fold(count=9)),
    (Code.BAD_LOOP, _group(_forever, iterations=0)),
    (Code.BAD_LOOP, _group(_forever, engine=_count("loop_engines"))),
    (Code.BAD_LOOP, _group(_forever, body=range(5, 5))),
    (Code.BAD_LOOP, _not_a_loop),
    (Code.LOOP_OUTSIDE_GROUP, _one(Opcode.Loop)),
    (Code.BRANCH_IN_LOOP, _group(_one(Opcode.Jump))),
    (Code.BRANCH_IN_LOOP, _group(_one(Opcode.LoopGroup))),
    (Code.LOOP_ENGINE_BUSY, _group(_forever, _forever, engine_step=0)),
    (Code.LOCAL_DECODE, _copy(_LOAD, spoil="loc", region=UNMAPPED)),
    (Code.LOCAL_DECODE, _copy(_STORE, spoil="loc", region=UNMAPPED)),
    (Code.LOCAL_TOKEN, _copy(_LOAD, spoil="loc", token_flip=1 << 32)),
    (Code.LOCAL_TOKEN, _copy(_STORE, spoil="loc", token_flip=1 << 31)),
    (Code.LOCAL_TOKEN, _copy(_STORE, spoil="loc", token_flip=_VALID)),
]


def emit_fault(a: Assembler, index: int) -> None:
    """One launch that ends with the status of ``FAULTS[index]``, whatever the timing."""
    status, recipe = FAULTS[index]
    a.xn(index)
    recipe(a)
    a.wait(a.ckes[0], 1)  # An operation that fails does not set it.
    launch = a.finish_launch()
    launch.hangs = status is Code.KILLED
    launch.key ^= status is Code.KEY_MISMATCH


def faults_of(*statuses: Code) -> list[int]:
    """The indices in ``FAULTS`` of the programs that end with one of these."""
    return [index for index, (status, _) in enumerate(FAULTS) if status in statuses]
