"""The file in which a user says how long their programs took on a device."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascend_models import workloads
from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options

from ..runs.request import Request, make_request

__all__ = ["Measurement", "read_measurements"]

_LONGEST_US = 1e9
_SET_FOR_ALL = ("chip", "timing", "timing_values")


@dataclass(frozen=True)
class Measurement:
    """A run, and its ``device_us`` on a device."""

    name: str
    request: Request
    us: float
    is_held_out: bool
    """Whether it only tests the fit."""


def read_measurements(
    file: Path, options: Options, progress: Callable[[str], None]
) -> list[Measurement]:
    """``options`` hold for each run that does not set its own. Raises ``UsageError``."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    chip, entries = table.pop("chip", None), table.pop("measurement", None)
    are_tables = isinstance(entries, list) and all(isinstance(each, dict) for each in entries)
    if table or not (isinstance(chip, str) and entries and are_tables):
        raise UsageError(f'{file} must have chip = "NAME", [[measurement]] tables and nothing else')
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(_measurement(entry, file.parent, options.changed(chip=chip), progress))
        except UsageError as error:
            raise type(error)(f"{file}, measurement {number}: {error}") from None
    if all(each.is_held_out for each in found):
        raise UsageError(f"{file} holds every measurement out, so there is nothing to fit")
    return found


def _measurement(
    entry: dict[str, Any], folder: Path, options: Options, progress: Callable[[str], None]
) -> Measurement:
    target, us, is_held_out = (
        entry.pop("target", None),
        entry.pop("us", None),
        entry.pop("held_out", False),
    )
    if not isinstance(target, str):
        raise UsageError('it needs a target, such as target = "kernel.py"')
    if type(us) not in (int, float) or not 0 < us < _LONGEST_US:
        raise UsageError(f"us must be the measured time in microseconds, not {us!r}")
    if not isinstance(is_held_out, bool):
        raise UsageError(f"held_out must be true or false, not {is_held_out!r}")
    for key in (key for key in _SET_FOR_ALL if key in entry):
        raise UsageError(f"one fit has one {key}, so a measurement cannot set it")
    own = options.changed(**entry).with_paths(lambda path: folder / path)
    request = make_request(
        target if target in workloads.names() else folder / target, own, progress
    )
    settings = {"pes": request.pes, **request.options.params}
    name = " ".join([request.name, *(f"{key}={value}" for key, value in settings.items())])
    return Measurement(name, request, us, is_held_out)
