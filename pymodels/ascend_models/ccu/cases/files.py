"""Reads a case or a raw binary from a file."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.formats.ccu import INSTRUCTION_BYTES

from ...base.errors import UsageError
from ...drivers.ccu.disassembler import listing
from ...settings.programs import Program
from .parsing import parse_case
from .runner import case_program
from .schema import Case

__all__ = ["MAX_FILE_BYTES", "disassemble_file", "load_case"]

MAX_FILE_BYTES = 256 << 20


def load_case(path: Path) -> Program:
    """The program that runs all of a case's launches. Raises ``UsageError``."""
    return case_program(_case(path, _read(path)), path)


def disassemble_file(path: Path) -> str:
    """List a case, or instructions of 32 bytes each. Raises ``UsageError``."""
    data = _read(path)
    # No instruction starts as JSON text does: "{" is no opcode's low byte.
    if path.suffix.lower() == ".json" or data.removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"{":
        return "\n".join(_case_listing(_case(path, data)))
    most = CcuConfig().instructions
    if not data or len(data) % INSTRUCTION_BYTES or len(data) > most * INSTRUCTION_BYTES:
        raise UsageError(
            f"{path}: has {len(data)} bytes, but raw microcode is 1 to {most} instructions "
            f"of {INSTRUCTION_BYTES} bytes"
        )
    starts = range(0, len(data), INSTRUCTION_BYTES)
    return "\n".join(listing([data[start : start + INSTRUCTION_BYTES] for start in starts]))


def _read(path: Path) -> bytes:
    too_big = UsageError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_big
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # A pipe has no size to go by.
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise too_big
    return data


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise UsageError(f"one object has the key {key[:40]!r} twice")
    return found


def _case(path: Path, data: bytes) -> Case:
    try:
        return parse_case(json.loads(data, object_pairs_hook=_object))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except RecursionError:
        raise UsageError(f"{path}: is nested too deeply to be a ccu-case") from None
    except ValueError as error:
        raise UsageError(f"{path}: is not valid JSON: {error}") from None


def _case_listing(case: Case) -> Iterator[str]:
    has_dies = any(len(rank.dies) > 1 for rank in case.ranks)

    def name(rank: int, die: int) -> str:
        return f"rank {rank}" + f" die {die}" * has_dies

    dies = [(n, *each) for n, rank in enumerate(case.ranks) for each in rank.used.items()]
    for index, (rank, number, die) in enumerate(dies):
        routes = [f"{n} to {name(end.rank, end.die)}" for n, end in sorted(die.channels.items())]
        entries = {
            sqe.inst_start_id: f"mission {sqe.mission_id}, {sqe.inst_cnt} instructions"
            for launch in case.launches
            for sqe in launch.ranks[rank].sqes
            if sqe.die_id == number
        }
        if index:
            yield ""
        yield f"{name(rank, number)}: {len(die.instructions)} instructions"
        yield f"; channels: {', '.join([f'{die.loopback} is the loopback', *routes])}"
        yield f"; all-ones CKE: {', '.join(map(str, die.ones_cke)) or 'none'}"
        yield from listing(die.instructions, die.start_id, entries)
