"""Reads JSON as a case of any version. Each refusal names the path of its field."""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from ascend_hdl.formats.transfer import ADDRESS_BITS

from ...base.errors import UsageError
from .schema import (
    LIMITS,
    MAX_CASE_BYTES,
    MAX_LAUNCH_BYTES,
    REGION_TABLE,
    XN_WINDOW_BYTES,
    Case,
    CaseOfVersion1,
    Die,
    Rank,
    RankLaunch,
    Region,
    Sqe,
    shown,
)

__all__ = ["parse_case"]

Problem = tuple[str, str]
"""A field's path, and what is wrong with it."""


def parse_case(document: object) -> Case:
    """Check parsed JSON. Raises ``UsageError`` for the first bad field."""
    try:
        if isinstance(document, dict) and document.get("version") == 1:
            case = CaseOfVersion1.model_validate(document).upgraded()
        else:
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
        return _path(first["loc"]), f"must be an object, not {shown(first['input'])}"
    text = re.sub(r"^\w+ should", "must", first["msg"]).replace(" after validation", "")
    seen = "" if first["type"] in ("too_long", "too_short") else f", not {shown(first['input'])}"
    return _path(first["loc"]), text + seen


def _path(location: tuple[int | str, ...]) -> str:
    steps = [
        f".{step}" if isinstance(step, str) and step.isalnum() else f"[{shown(step)}]"
        for step in location
        if step != "[key]"
    ]
    return "".join(steps).removeprefix(".") or "the top level"


def _contradictions(case: Case) -> Iterator[Problem]:
    for number, rank in enumerate(case.ranks):
        if not rank.used:
            yield f"ranks[{number}].dies", "must have a die that is not null"
        for index, die in rank.used.items():
            here = f"ranks[{number}]" + f".dies[{index}]" * (case.version > 1)
            for path, problem in _die_problems(case, number, die):
                yield f"{here}.{path}", problem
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
            for path, problem in _launch_problems(case.version, rank, part):
                yield f"{here}[{number}].{path}", problem
        if total > MAX_CASE_BYTES:
            yield here, f"the launches so far fill and hash more than {MAX_CASE_BYTES} bytes"


def _die_problems(case: Case, number: int, die: Die) -> Iterator[Problem]:
    if die.ids.stop > LIMITS.instructions:
        yield "instructions", f"from startId they pass the last id, {LIMITS.instructions - 1}"
    count = len(case.ranks)
    for channel, end in die.channels.items():
        here, field = f"channels.{channel}", ".rank" * (case.version > 1)
        if not 0 <= end.rank < count:
            yield here + field, f"must be a rank from 0 to {count - 1}, not {end.rank}"
        elif end.die not in case.ranks[end.rank].used:
            yield f"{here}.die", f"ranks[{end.rank}].dies has no die {end.die}"
        if channel == die.loopback and end.rank != number:
            yield here + field, f"is the loopback, so it cannot lead to rank {end.rank}"
    if window := die.xn_window:
        if window.address + XN_WINDOW_BYTES > 1 << ADDRESS_BITS:
            yield (
                "xnWindow.address",
                f"the window passes the end of the {ADDRESS_BITS}-bit addresses",
            )
        for index, other in case.ranks[number].used.items():
            if other is not die and _meets_window(window.address, XN_WINDOW_BYTES, other):
                yield "xnWindow.address", f"the window overlaps that of die {index}"


def _meets_window(address: int, size: int, die: Die) -> bool:
    window = die.xn_window
    return window is not None and -size < address - window.address < XN_WINDOW_BYTES


def _launch_problems(version: int, rank: Rank, part: RankLaunch) -> Iterator[Problem]:
    if len(part.memory) > (most := REGION_TABLE - len(rank.used)):
        yield "memory", f"must have at most {most} regions in a rank with {len(rank.used)} dies"
    regions: dict[str, Region] = {}
    for index, region in enumerate(part.memory):
        if regions.setdefault(region.name, region) is not region:
            yield f"memory[{index}].name", f"an earlier region is called {shown(region.name)} too"
        for path, problem in _region_problems(region, rank):
            yield f"memory[{index}].{path}", problem
    streams: dict[tuple[int, int], int] = {}
    for index, sqe in enumerate(part.sqes):
        for path, problem in _sqe_problems(version, rank, sqe):
            yield f"sqes[{index}].{path}", problem
        # Or another stream's SQE could come between two that load one kernel's arguments.
        if (stream := streams.setdefault((sqe.die_id, sqe.mission_id), sqe.stream)) != sqe.stream:
            mission = f"mission {sqe.mission_id} of die {sqe.die_id}"
            yield f"sqes[{index}].stream", f"{mission} is on stream {stream} in this launch"
    for index, wanted in enumerate(part.expect):
        if wanted.region not in regions:
            known = ", ".join(map(shown, regions)) or "there is none"
            yield f"expect[{index}].region", f"{shown(wanted.region)} is not a region ({known})"
        elif wanted.offset + wanted.size > (size := regions[wanted.region].size):
            field = "offset" if wanted.offset > size else "bytes"
            yield f"expect[{index}].{field}", f"offset + bytes passes the region's {size} bytes"


def _sqe_problems(version: int, rank: Rank, sqe: Sqe) -> Iterator[Problem]:
    for name, field in {"die_id": "dieId", "stream": "stream"}.items():
        if version == 1 and name in sqe.model_fields_set:
            yield field, "is not a field of version 1"
    if (die := rank.used.get(sqe.die_id)) is None:
        yield "dieId", f"this rank has no die {sqe.die_id}"
        return
    loaded = f"the loaded instructions, {die.ids.start} to {die.ids.stop - 1}"
    if sqe.inst_start_id not in die.ids:
        yield "instStartId", f"{sqe.inst_start_id} is outside {loaded}"
    if sqe.inst_start_id + sqe.inst_cnt > die.ids.stop:
        yield "instCnt", f"{sqe.inst_cnt} runs past {loaded}"


def _region_problems(region: Region, rank: Rank) -> Iterator[Problem]:
    if region.end > 1 << ADDRESS_BITS:
        yield "bytes", f"the region passes the end of the {ADDRESS_BITS}-bit addresses"
    if any(_meets_window(region.address, region.size, die) for die in rank.used.values()):
        yield "address", "the region overlaps the rank's xnWindow"
    init = region.init
    if init.hex is not None and len(init.hex) != region.size:
        yield "init.hex", f"holds {len(init.hex)} bytes, and the region {region.size}"
    if region.size % init.element_bytes:
        yield "bytes", f"{region.size} is not a whole number of {init.type} elements"
