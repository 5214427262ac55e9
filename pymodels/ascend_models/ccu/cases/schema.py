"""What a ``ccu-case`` file may hold, field by field."""

import re
from typing import Annotated, Any, Literal, Self

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictInt,
    model_validator,
)
from pydantic.alias_generators import to_camel

from ascend_hdl.config import ASCEND_950
from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.config.transport import TransportConfig
from ascend_hdl.formats.ccu import INSTRUCTION_BYTES, SQE_ARGS
from ascend_hdl.formats.transfer import ADDRESS_BITS

from ...drivers.ccu.resources import XN_BYTES
from ...settings.programs import MAX_PES

__all__ = [
    "LIMITS",
    "MAX_CASE_BYTES",
    "MAX_LAUNCH_BYTES",
    "REGION_TABLE",
    "XN_WINDOW_BYTES",
    "Case",
    "CaseOfVersion1",
    "Die",
    "Expectation",
    "Launch",
    "Rank",
    "RankLaunch",
    "Region",
    "Sqe",
    "shown",
]

LIMITS = CcuConfig()
XN_WINDOW_BYTES = LIMITS.xns * XN_BYTES
REGION_TABLE = TransportConfig().regions
"""Its entries. One is kept for the XN window of each die."""
MAX_DIES = ASCEND_950.dies
MAX_STREAMS = MAX_DIES * LIMITS.missions
MAX_LAUNCH_BYTES = 1 << 30
MAX_CASE_BYTES = 16 << 30
MAX_LAUNCHES = 4096
MAX_SQES = 4096
_CHUNK = 1 << 20

_TYPES: dict[str, Any] = {
    "int8": np.int8,
    "uint8": np.uint8,
    "int16": np.int16,
    "int32": np.int32,
    "fp16": np.float16,
    "fp32": np.float32,
    "bf16": ml_dtypes.bfloat16,
}


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def _word(bits: int) -> BeforeValidator:
    def parse(text: object) -> int:
        if not isinstance(text, str) or not re.fullmatch(r"0[xX][0-9a-fA-F]+", text.strip()):
            raise ValueError(f'must be a hex string such as "0x1000", not {shown(text)}')
        if int(text, 16) >> bits:
            raise ValueError(f"must fit in {bits} bits, and {shown(text)} does not")
        return int(text, 16)

    return BeforeValidator(parse)


def _hex(length: int | None) -> BeforeValidator:
    def parse(text: object) -> bytes:
        wanted = "pairs of hex digits" if length is None else f"{2 * length} hex digits"
        try:
            data = bytes.fromhex(text)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise ValueError(f"must be {wanted}, not {shown(text)}") from None
        if length not in (None, len(data)):
            raise ValueError(f"must be {wanted}, not {2 * len(data)}")
        return data

    return BeforeValidator(parse)


_AS_HEX = PlainSerializer(lambda number: hex(number))
_AS_DIGITS = PlainSerializer(lambda data: data.hex())
Word = Annotated[int, _word(64), _AS_HEX]
Address = Annotated[int, _word(ADDRESS_BITS), _AS_HEX]
Data = Annotated[bytes, _hex(None), _AS_DIGITS]
Digest = Annotated[bytes, _hex(32), _AS_DIGITS]
Instruction = Annotated[bytes, _hex(INSTRUCTION_BYTES), _AS_DIGITS]
ChannelId = Annotated[int, Field(ge=0, lt=LIMITS.channels)]
CkeId = Annotated[StrictInt, Field(ge=0, lt=LIMITS.ckes)]
DieId = Annotated[StrictInt, Field(ge=0, lt=MAX_DIES)]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class Init(_Model):
    fill: StrictInt | None = Field(None, ge=0, le=255)
    hex: Data | None = None
    type: Literal["int8", "uint8", "int16", "int32", "fp16", "fp32", "bf16"] | None = None
    bits: StrictInt | None = Field(None, ge=1, le=32)
    seed: StrictInt | None = Field(None, ge=0, lt=1 << 32)

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for name, value in self if value is not None}
        if given not in ({"fill"}, {"hex"}, {"type", "bits", "seed"}):
            raise ValueError("must have fill, or hex, or all of type, bits and seed")
        return self

    @property
    def element_bytes(self) -> int:
        return np.dtype(_TYPES[self.type]).itemsize if self.type else 1

    def write(self, target: NDArray[np.uint8]) -> None:
        if self.fill is not None:
            target[:] = self.fill
        elif self.hex is not None:
            target[:] = np.frombuffer(self.hex, np.uint8)
        else:
            elements = target.view(_TYPES[str(self.type)])
            for start in range(0, len(elements), _CHUNK):
                part = elements[start : start + _CHUNK]
                with np.errstate(over="ignore"):
                    part[:] = self._numbers(start, len(part)).astype(part.dtype)

    def _numbers(self, start: int, count: int) -> NDArray[np.int32]:
        offset = np.uint32((self.seed or 0) << 24 & 0xFFFF_FFFF)
        x = (np.arange(start, start + count, dtype=np.uint32) + offset) * np.uint32(0x9E3779B1)
        x = (x ^ (x >> 15)) * np.uint32(0x85EBCA6B)
        return np.asarray(x.view(np.int32) >> 32 - (self.bits or 32), np.int32)


class Region(_Model):
    """Memory of one rank in one launch, with its token and its first contents."""

    name: str
    address: Address
    size: StrictInt = Field(alias="bytes", ge=0, le=MAX_LAUNCH_BYTES)
    token: Word
    init: Init

    @property
    def end(self) -> int:
        return self.address + self.size


class Sqe(_Model):
    """Part of a mission's code, with its arguments. The SQEs of one stream run in order."""

    die_id: DieId = 0
    stream: StrictInt = Field(0, ge=0, lt=MAX_STREAMS)
    mission_id: StrictInt = Field(ge=0, lt=LIMITS.missions)
    inst_start_id: StrictInt = Field(ge=0, lt=LIMITS.instructions)
    inst_cnt: StrictInt = Field(ge=1, le=LIMITS.instructions)
    args: list[Word] = Field(min_length=SQE_ARGS, max_length=SQE_ARGS)


class Expectation(_Model):
    """The hash that part of a region must have after its launch."""

    region: str
    offset: StrictInt = Field(ge=0)
    size: StrictInt = Field(alias="bytes", ge=0)
    sha256: Digest


class RankLaunch(_Model):
    """One rank's share of a launch: its memory, its SQEs and what it expects."""

    memory: list[Region] = Field(max_length=REGION_TABLE - 1)
    sqes: list[Sqe] = Field(max_length=MAX_SQES)
    expect: list[Expectation] = Field(max_length=1024)


class Launch(_Model):
    """Work that all ranks start together."""

    name: str
    ranks: list[RankLaunch] = Field(max_length=MAX_PES)


class XnWindow(_Model):
    address: Address
    token: Word


class FarEnd(_Model):
    rank: StrictInt
    die: DieId


class _Code(_Model):
    start_id: StrictInt = Field(ge=0, lt=LIMITS.instructions)
    loopback: StrictInt = Field(ge=0, lt=LIMITS.channels)
    instructions: list[Instruction] = Field(max_length=LIMITS.instructions)
    xn_window: XnWindow | None = None

    @property
    def ids(self) -> range:
        return range(self.start_id, self.start_id + len(self.instructions))


class Die(_Code):
    """What one CCU holds throughout a case: its code and its channels."""

    ones_cke: list[CkeId] = Field(max_length=LIMITS.ckes)
    channels: dict[ChannelId, FarEnd]


class Rank(_Model):
    """One PE. A die that the case does not use is ``None``."""

    dies: list[Die | None] = Field(min_length=1, max_length=MAX_DIES)

    @property
    def used(self) -> dict[int, Die]:
        return {number: die for number, die in enumerate(self.dies) if die}


class _Case(_Model):
    format: Literal["ccu-case"]
    version: StrictInt = Field(ge=1, le=2)
    name: str
    about: str | None = None
    source: str | None = None


class Case(_Case):
    """The whole of a ccu-case file."""

    ranks: list[Rank] = Field(min_length=1, max_length=MAX_PES)
    launches: list[Launch] = Field(min_length=1, max_length=MAX_LAUNCHES)


class _RankOfVersion1(_Code):
    ones_cke: CkeId
    channels: dict[ChannelId, StrictInt]

    def upgraded(self) -> Rank:
        channels = {number: FarEnd(rank=rank, die=0) for number, rank in self.channels.items()}
        fields = dict(self) | {"ones_cke": [self.ones_cke], "channels": channels}
        return Rank.model_construct(dies=[Die.model_construct(None, **fields)])


class CaseOfVersion1(_Case):
    """There a rank is its die 0, and has one stream."""

    ranks: list[_RankOfVersion1] = Field(min_length=1, max_length=MAX_PES)
    launches: list[Launch] = Field(min_length=1, max_length=MAX_LAUNCHES)

    def upgraded(self) -> Case:
        fields = dict(self) | {"ranks": [rank.upgraded() for rank in self.ranks]}
        return Case.model_construct(None, **fields)
