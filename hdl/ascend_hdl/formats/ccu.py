"""The CCU's V1 instruction set. Mnemonics, operand names and bit positions are the vendor's."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.lib import data

from .codec import Codec
from .enums import IntEnum

__all__ = [
    "BUFFER_BYTES",
    "BUFFER_DIE_BIT",
    "INSTRUCTION_BYTES",
    "LAYOUTS",
    "LOOP_PARAM",
    "MAX_FOLD_INPUTS",
    "MAX_LOCAL_BUFFER_BYTES",
    "MIN_FOLD_INPUTS",
    "OFFSET_PARAM",
    "PARALLEL_PARAM",
    "SQE_ARGS",
    "TOKEN",
    "BufferType",
    "Instruction",
    "LoopParam",
    "MissionStatus",
    "OffsetParam",
    "Opcode",
    "ParallelParam",
    "ReduceOpCode",
    "TokenWord",
    "decode",
    "encode",
]

INSTRUCTION_BYTES = 32
BUFFER_BYTES = 4096
BUFFER_DIE_BIT = 15
"""This bit of a buffer's id is the number of its die."""
MAX_LOCAL_BUFFER_BYTES = 32768
"""The most that TransLocMemToLocMS and TransLocMSToLocMem move; they run on into later buffers."""
SQE_ARGS = 13
MIN_FOLD_INPUTS = 2
MAX_FOLD_INPUTS = 8


class Opcode(IntEnum, shape=13):
    """An instruction's first 16-bit word."""

    LoadSqeArgsToGSA = 0x0000
    LoadSqeArgsToXn = 0x0001
    LoadImdToGSA = 0x0002
    LoadImdToXn = 0x0003
    LoadGSAXn = 0x0004
    LoadGSAGSA = 0x0005
    LoadXX = 0x0006
    Loop = 0x0800
    LoopGroup = 0x0801
    SetCKE = 0x0802
    ClearCKE = 0x0804
    Jump = 0x0805
    TransLocMemToLocMS = 0x1000
    TransRmtMemToLocMS = 0x1001
    TransLocMSToLocMem = 0x1002
    TransLocMSToRmtMem = 0x1003
    TransRmtMSToLocMem = 0x1004
    TransLocMSToLocMS = 0x1005
    TransRmtMSToLocMS = 0x1006
    TransLocMSToRmtMS = 0x1007
    TransRmtMemToLocMem = 0x1008
    TransLocMemToRmtMem = 0x1009
    TransLocMemToLocMem = 0x100A
    SyncCKE = 0x100B
    SyncGSA = 0x100C
    SyncXn = 0x100D
    Add = 0x1800
    Max = 0x1801
    Min = 0x1802


class BufferType(IntEnum, shape=4):
    """``dataType`` of Add, Max and Min. ``reduceDataType`` is a ``transfer.DataType`` instead."""

    FP32 = 0
    FP16 = 1
    BF16 = 2
    HIF8 = 3
    FP8E4M3 = 4
    FP8E5M2 = 5
    INT8 = 6
    UINT8 = 7
    INT16 = 8
    INT32 = 9


class ReduceOpCode(IntEnum, shape=4):
    """``reduceOpCode`` of a transfer."""

    MAX = 8
    MIN = 9
    SUM = 10


class MissionStatus(enum.IntEnum):  # Amaranth's enums cannot carry a description.
    """Why a mission ended: ``class << 8 | sub-code``. Sub-codes from 0x80 are ours."""

    description: str

    def __new__(cls, code: int, description: str = "") -> "MissionStatus":
        status = int.__new__(cls, code)
        status._value_ = code
        status.description = description
        return status

    OK = 0x0000, "the mission ran to its end"
    UNSUPPORTED_OPCODE = 0x0100, "the opcode is not one of V1's"
    LOCAL_LENGTH = 0x0201, "the length is more than the instruction can move"
    LOCAL_ACCESS = 0x0202, "the local bytes lie in no registered region"
    REMOTE_UNSUPPORTED = 0x0301, "the target refused the request, as for part of an element"
    REMOTE_ACCESS = 0x0302, "the remote bytes are not covered by the token, or not mapped"
    KEY_MISMATCH = 0x0901, "the SQE's key is not the CCU's"
    KILLED = 0x0902, "the mission was killed"
    BAD_ID = 0x0980, "an XN, GSA, CKE or argument id is out of range"
    BAD_BUFFER = 0x0981, "the bytes lie past the last MS buffer, or on the wrong die"
    BAD_CHANNEL = 0x0982, "the channel is not connected, or a local copy's is not the loopback"
    BAD_ADDRESS = 0x0983, "the address range does not fit in 48 bits"
    BAD_PC = 0x0984, "the instruction id is past the end of the instruction store"
    ZERO_LENGTH = 0x0985, "the length is 0"
    BAD_REDUCE = 0x0986, "unsupported reduction: its type, operator, input count or length"
    BAD_LOOP = 0x0987, "the Loop has no iterations, no body or no such engine, or is not a Loop"
    LOOP_OUTSIDE_GROUP = 0x0988, "a Loop was reached other than through a LoopGroup"
    BRANCH_IN_LOOP = 0x0989, "a loop body holds a Jump or a LoopGroup"
    LOOP_ENGINE_BUSY = 0x098A, "the loop engine belongs to a LoopGroup that has not finished"
    MISSION_BUSY = 0x098B, "the SQE was dropped: its mission is running or does not exist"
    LOCAL_DECODE = 0x0A03, "local memory answered with a bus error"
    LOCAL_TOKEN = 0x0A08, "the local bytes are not covered by the token"


def _bits(word: int, width: int = 16, bit: int = 0) -> data.Field:
    return data.Field(width, 16 * word + bit)


def _layout(words: str, **fields: data.Field) -> data.FlexibleLayout:
    """``words`` names w1, w2 and so on, with ``-`` for an unused word."""
    named = {name: _bits(n) for n, name in enumerate(words.split(), start=1) if name != "-"}
    return data.FlexibleLayout(8 * INSTRUCTION_BYTES, named | fields)


_SYNC = {
    "setCKEId": _bits(12),
    "setCKEMask": _bits(13),
    "waitCKEId": _bits(14),
    "waitCKEMask": _bits(15),
    "clearType": _bits(11, 1),
}
_COPY = _SYNC | {"lengthEn": _bits(11, 1, bit=1)}
_REDUCING_COPY = _COPY | {
    "reduceEn": _bits(11, 1, bit=2),
    "reduceDataType": _bits(7, 4, bit=8),
    "reduceOpCode": _bits(7, 4, bit=12),
}
_FOLD = {
    "msId": data.Field(data.ArrayLayout(16, MAX_FOLD_INPUTS), 16),
    "count": _bits(11, 3, bit=1),  # The number of inputs, less MIN_FOLD_INPUTS.
    "dataType": _bits(11, 5, bit=11),
    "XnIdLength": _bits(9),
} | _SYNC

LAYOUTS: dict[Opcode, data.FlexibleLayout] = {
    Opcode.LoadSqeArgsToGSA: _layout("gsaId sqeArgsId"),
    Opcode.LoadSqeArgsToXn: _layout("xnId sqeArgsId"),
    Opcode.LoadImdToGSA: _layout("gsaId", immediate=_bits(2, 64)),
    Opcode.LoadImdToXn: _layout("xnId", immediate=_bits(2, 64), secFlag=_bits(6)),
    Opcode.LoadGSAXn: _layout("gsAdId gsAmId xnId"),
    Opcode.LoadGSAGSA: _layout("gsAdId gsAmId gsAnId"),
    Opcode.LoadXX: _layout("xdId xmId xnId"),
    Opcode.Loop: _layout("startInstrId endInstrId xnId"),
    Opcode.LoopGroup: _layout("startLoopInstrId xnId xmId", highPerfModeEn=_bits(4, 1)),
    Opcode.SetCKE: _layout("- setCKEId setCKEMask waitCKEId waitCKEMask", clearType=_bits(1, 1)),
    Opcode.ClearCKE: _layout("- clearCKEId clearMask waitCKEId waitCKEMask", clearType=_bits(1, 1)),
    Opcode.Jump: _layout("dstInstrXnId conditionXnId", expectData=_bits(3, 64)),
    Opcode.TransLocMemToLocMS: _layout("locMSId locGSAId locXnId lengthXnId channelId", **_COPY),
    Opcode.TransRmtMemToLocMS: _layout("locMSId rmtGSAId rmtXnId lengthXnId channelId", **_COPY),
    Opcode.TransLocMSToLocMem: _layout("locGSAId locXnId locMSId lengthXnId channelId", **_COPY),
    Opcode.TransLocMSToRmtMem: _layout("rmtGSAId rmtXnId locMSId lengthXnId channelId", **_COPY),
    Opcode.TransRmtMSToLocMem: _layout("locGSAId locXnId rmtMSId lengthXnId channelId", **_COPY),
    Opcode.TransLocMSToLocMS: _layout("dstMSId srcMSId lengthXnId channelId", **_COPY),
    Opcode.TransRmtMSToLocMS: _layout("locMSId rmtMSId lengthXnId channelId", **_COPY),
    Opcode.TransLocMSToRmtMS: _layout(
        "rmtMSId locMSId lengthXnId channelId setRmtCKEId setRmtCKEMask", **_COPY
    ),
    Opcode.TransRmtMemToLocMem: _layout(
        "locGSAId locXnId rmtGSAId rmtXnId lengthXnId channelId", **_REDUCING_COPY
    ),
    Opcode.TransLocMemToRmtMem: _layout(
        "rmtGSAId rmtXnId locGSAId locXnId lengthXnId channelId", **_REDUCING_COPY
    ),
    Opcode.TransLocMemToLocMem: _layout(
        "dstGSAId dstXnId srcGSAId srcXnId lengthXnId channelId", **_COPY
    ),
    Opcode.SyncCKE: _layout("rmtCKEId locCKEId locCKEMask channelId", **_SYNC),
    Opcode.SyncGSA: _layout("rmtGSAId locGSAId - channelId setRmtCKEId setRmtCKEMask", **_SYNC),
    Opcode.SyncXn: _layout("rmtXnId locXnId - channelId setRmtCKEId setRmtCKEMask", **_SYNC),
    Opcode.Add: _layout("", **_FOLD, castEn=_bits(11, 2, bit=4)),
    Opcode.Max: _layout("", **_FOLD),
    Opcode.Min: _layout("", **_FOLD),
}
"""Each opcode's operands, within the whole 256-bit instruction."""

_CODECS = {opcode: Codec(layout) for opcode, layout in LAYOUTS.items()}

TokenWord = data.StructLayout({"tokenValue": 32, "tokenId": 20, "valid": 1, "expansion": 2})
"""The XN beside an address. The address's loop offset is shifted left by ``expansion``."""

LoopParam = data.StructLayout({"iterNum": 13, "gsaStride": 32, "loopCtxId": 8})
"""A Loop's ``xnId``."""

ParallelParam = data.FlexibleLayout(
    62,
    {
        "totalLoopNum": data.Field(7, 41),
        "repeatLoopIndex": data.Field(7, 48),
        "repeatNum": data.Field(7, 55),
    },
)
"""A LoopGroup's ``xnId``."""

OffsetParam = data.StructLayout({"ckeOffset": 10, "msOffset": 11, "gsaOffset": 32})
"""A LoopGroup's ``xmId``."""

TOKEN = Codec(TokenWord)
LOOP_PARAM = Codec(LoopParam)
PARALLEL_PARAM = Codec(ParallelParam)
OFFSET_PARAM = Codec(OffsetParam)


class Instruction(NamedTuple):
    """``operands`` are integers, as ``encode`` takes them; ``msId`` is a tuple of eight."""

    opcode: Opcode
    operands: dict[str, Any]


def encode(opcode: Opcode, /, **operands: int | Sequence[int]) -> bytes:
    """The instruction's 32 bytes. Operands left out are zero.

    For Add, Max and Min, ``msId`` lists up to eight buffers and ``count`` is the real number of
    inputs. An operand that is unknown or does not fit raises ``ValueError``.
    """
    known = dict(LAYOUTS[opcode])
    fields: dict[str, int] = {}
    for name, value in operands.items():
        if name not in known:
            raise ValueError(f"{opcode.name} has no operand {name}; it has {', '.join(known)}")
        if isinstance(value, Sequence) != (name == "msId"):
            raise ValueError(f"{name} cannot be {value!r}")
        if isinstance(value, Sequence):
            if len(value) > MAX_FOLD_INPUTS:
                raise ValueError(f"msId holds at most {MAX_FOLD_INPUTS} ids, not {len(value)}")
            fields |= {f"msId_{index}": buffer for index, buffer in enumerate(value)}
        elif name == "count":
            if not MIN_FOLD_INPUTS <= value <= MAX_FOLD_INPUTS:
                raise ValueError(
                    f"count must be {MIN_FOLD_INPUTS} to {MAX_FOLD_INPUTS}, not {value}"
                )
            fields[name] = value - MIN_FOLD_INPUTS
        else:
            fields[name] = value
    return (opcode | _CODECS[opcode].pack(**fields)).to_bytes(INSTRUCTION_BYTES, "little")


def decode(instruction: bytes) -> Instruction:
    """The inverse of ``encode``. Unused bits are ignored; an unknown opcode is a ``ValueError``."""
    if len(instruction) != INSTRUCTION_BYTES:
        raise ValueError(f"an instruction has {INSTRUCTION_BYTES} bytes, not {len(instruction)}")
    bits = int.from_bytes(instruction, "little")
    try:
        opcode = Opcode(bits & 0xFFFF)
    except ValueError:
        raise ValueError(f"{bits & 0xFFFF:#06x} is not a V1 opcode") from None
    operands = vars(_CODECS[opcode].unpack(bits))
    if "count" in operands:
        buffers = tuple(operands.pop(f"msId_{index}") for index in range(MAX_FOLD_INPUTS))
        operands = {"msId": buffers, **operands, "count": operands["count"] + MIN_FOLD_INPUTS}
    return Instruction(opcode, operands)
