"""What a ``ccu-case`` file may hold. Each refusal names the path of its field."""

import re
from collections.abc import Iterator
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
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.config.transport import TransportConfig
from ascend_hdl.formats.ccu import INSTRUCTION_BYTES, SQE_ARGS
from ascend_hdl.formats.transfer import ADDRESS_BITS

from ...base.errors import UsageError
from ...drivers.ccu.resources import XN_BYTES
from ...settings.programs import MAX_PES

__all__ = [
    "XN_WINDOW_BYTES",
    "Case",
    "Expectation",
    "Launch",
    "Rank",
    "RankLaunch",
    "Region",
    "parse_case",
]

_DIE = CcuConfig()
XN_WINDOW_BYTES = _DIE.xns * XN_BYTES
MAX_REGIONS = TransportConfig().regions - 1
"""One entry of the region table is kept for the XN window."""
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


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def _word(bits: int) -> BeforeValidator:
    def parse(text: object) -> int:
        if not isinstance(text, str) or not re.fullmatch(r"0[xX][0-9a-fA-F]+", text.strip()):
            raise ValueError(f'must be a hex string such as "0x1000", not {_shown(text)}')
        if int(text, 16) >> bits:
            raise ValueError(f"must fit in {bits} bits, and {_shown(text)} does not")
        return int(text, 16)

    return BeforeValidator(parse)


def _hex(length: int | None) -> BeforeValidator:
    def parse(text: object) -> bytes:
        wanted = "pairs of hex digits" if length is None else f"{2 * length} hex digits"
        try:
            data = bytes.fromhex(text)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise ValueError(f"must be {wanted}, not {_shown(text)}") from None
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
ChannelId = Annotated[int, Field(ge=0, lt=_DIE.channels)]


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
    mission_id: StrictInt = Field(ge=0, lt=_DIE.missions)
    inst_start_id: StrictInt = Field(ge=0, lt=_DIE.instructions)
    inst_cnt: StrictInt = Field(ge=1, le=_DIE.instructions)
    args: list[Word] = Field(min_length=SQE_ARGS, max_length=SQE_ARGS)


class Expectation(_Model):
    """The hash that part of a region must have after its launch."""

    region: str
    offset: StrictInt = Field(ge=0)
    size: StrictInt = Field(alias="bytes", ge=0)
    sha256: Digest


class RankLaunch(_Model):
    """One rank's share of a launch: its memory, its SQEs and what it expects."""

    memory: list[Region] = Field(max_length=MAX_REGIONS)
    sqes: list[Sqe] = Field(max_length=MAX_SQES)
    expect: list[Expectation] = Field(max_length=1024)


class Launch(_Model):
    """Work that all ranks start together."""

    name: str
    ranks: list[RankLaunch] = Field(max_length=MAX_PES)


class XnWindow(_Model):
    address: Address
    token: Word


class Rank(_Model):
    """What one PE's CCU holds throughout a case: its code and its channels."""

    start_id: StrictInt = Field(ge=0, lt=_DIE.instructions)
    loopback: StrictInt = Field(ge=0, lt=_DIE.channels)
    ones_cke: StrictInt = Field(ge=0, lt=_DIE.ckes)
    instructions: list[Instruction] = Field(max_length=_DIE.instructions)
    channels: dict[ChannelId, StrictInt]
    xn_window: XnWindow | None = None

    @property
    def ids(self) -> range:
        return range(self.start_id, self.start_id + len(self.instructions))


class Case(_Model):
    """The whole of a ccu-case file."""

    format: Literal["ccu-case"]
    version: StrictInt = Field(ge=1, le=1)
    name: str
    about: str | None = None
    source: str | None = None
    ranks: list[Rank] = Field(min_length=1, max_length=MAX_PES)
    launches: list[Launch] = Field(min_length=1, max_length=MAX_LAUNCHES)


Problem = tuple[str, str]
"""A field's path, and what is wrong with it."""


def parse_case(document: object) -> Case:
    """Check parsed JSON. Raises ``UsageError`` for the first bad field."""
    try:
        case = Case.model_validate(document)
    except ValidationError as error:
        raise UsageError(": ".join(_first_problem(error))) from None
    for problem in _contradictions(case):
        raise UsageError(": ".join(problem))
    return case


def _first_problem(error: ValidationError) -> Problem:
    problems = error.errors(include_url=False)
    first = problems[0]
    # A misspelt key is also a missing one, and the spelling is the cause.
    if first["type"] == "missing" and len(first["loc"]) > 1:
        beside = (each for each in problems if each["loc"][:-1] == first["loc"][:-1])
        unknown = next((each for each in beside if each["type"] == "extra_forbidden"), None)
        if unknown is not None:
            return _path(first["loc"]), f"is missing, and {unknown['loc'][-1]!r} is no field here"
    if first["type"] == "missing":
        return _path(first["loc"]), "is missing"
    if first["type"] == "extra_forbidden":
        return _path(first["loc"]), "is not a field of this format"
    if first["type"] == "value_error":
        return _path(first["loc"]), str(first["ctx"]["error"])
    if first["type"] == "model_type":
        return _path(first["loc"]), f"must be an object, not {_shown(first['input'])}"
    text = re.sub(r"^\w+ should", "must", first["msg"]).replace(" after validation", "")
    seen = "" if first["type"] in ("too_long", "too_short") else f", not {_shown(first['input'])}"
    return _path(first["loc"]), text + seen


def _path(location: tuple[int | str, ...]) -> str:
    steps = [
        f".{step}" if isinstance(step, str) and step.isalnum() else f"[{_shown(step)}]"
        for step in location
        if step != "[key]"
    ]
    return "".join(steps).removeprefix(".") or "the top level"


def _contradictions(case: Case) -> Iterator[Problem]:
    for number, rank in enumerate(case.ranks):
        for path, problem in _rank_problems(rank, number, len(case.ranks)):
            yield f"ranks[{number}].{path}", problem
    total = 0
    for index, launch in enumerate(case.launches):
        here = f"launches[{index}].ranks"
        if len(launch.ranks) != len(case.ranks):
            yield here, f"must have one entry for each of the {len(case.ranks)} ranks"
        size = sum(region.size for part in launch.ranks for region in part.memory)
        total += size + sum(each.size for part in launch.ranks for each in part.expect)
        if size > MAX_LAUNCH_BYTES:
            yield here, f"the regions hold {size} bytes, and at most {MAX_LAUNCH_BYTES} are allowed"
        for number, (rank, part) in enumerate(zip(case.ranks, launch.ranks, strict=True)):
            for path, problem in _launch_problems(rank, part):
                yield f"{here}[{number}].{path}", problem
        if total > MAX_CASE_BYTES:
            yield here, f"the launches so far fill and hash more than {MAX_CASE_BYTES} bytes"


def _rank_problems(rank: Rank, number: int, count: int) -> Iterator[Problem]:
    if rank.ids.stop > _DIE.instructions:
        yield "instructions", f"from startId they pass the last id, {_DIE.instructions - 1}"
    for channel, peer in rank.channels.items():
        if not 0 <= peer < count:
            yield f"channels.{channel}", f"must be a rank from 0 to {count - 1}, not {peer}"
        if channel == rank.loopback and peer != number:
            yield f"channels.{channel}", f"is the loopback, so it cannot lead to rank {peer}"
    if rank.xn_window and rank.xn_window.address + XN_WINDOW_BYTES > 1 << ADDRESS_BITS:
        yield "xnWindow.address", f"the window passes the end of the {ADDRESS_BITS}-bit addresses"


def _launch_problems(rank: Rank, part: RankLaunch) -> Iterator[Problem]:
    regions: dict[str, Region] = {}
    for index, region in enumerate(part.memory):
        if regions.setdefault(region.name, region) is not region:
            yield f"memory[{index}].name", f"an earlier region is called {_shown(region.name)} too"
        for path, problem in _region_problems(region, rank.xn_window):
            yield f"memory[{index}].{path}", problem
    loaded = f"the loaded instructions, {rank.ids.start} to {rank.ids.stop - 1}"
    for index, sqe in enumerate(part.sqes):
        if sqe.inst_start_id not in rank.ids:
            yield f"sqes[{index}].instStartId", f"{sqe.inst_start_id} is outside {loaded}"
        if sqe.inst_start_id + sqe.inst_cnt > rank.ids.stop:
            yield f"sqes[{index}].instCnt", f"{sqe.inst_cnt} runs past {loaded}"
    for index, wanted in enumerate(part.expect):
        if wanted.region not in regions:
            known = ", ".join(map(_shown, regions)) or "there is none"
            yield f"expect[{index}].region", f"{_shown(wanted.region)} is not a region ({known})"
        elif wanted.offset + wanted.size > (size := regions[wanted.region].size):
            field = "offset" if wanted.offset > size else "bytes"
            yield f"expect[{index}].{field}", f"offset + bytes passes the region's {size} bytes"


def _region_problems(region: Region, window: XnWindow | None) -> Iterator[Problem]:
    if region.end > 1 << ADDRESS_BITS:
        yield "bytes", f"the region passes the end of the {ADDRESS_BITS}-bit addresses"
    if window and region.address < window.address + XN_WINDOW_BYTES and window.address < region.end:
        yield "address", "the region overlaps the rank's xnWindow"
    init = region.init
    if init.hex is not None and len(init.hex) != region.size:
        yield "init.hex", f"holds {len(init.hex)} bytes, and the region {region.size}"
    if init.type is not None and region.size % np.dtype(_TYPES[init.type]).itemsize:
        yield "bytes", f"{region.size} is not a whole number of {init.type} elements"
