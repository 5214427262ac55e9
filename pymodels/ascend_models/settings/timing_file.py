"""``--timing``: the name of a profile, or a TOML file that changes one."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import cast, get_args

from annotated_types import Ge, Le

from ..base.errors import UsageError
from .chips import Chip
from .profiles import PROFILES, find_timing
from .timing import SPECIAL_CASES, TIMING_KEYS, Timing

__all__ = ["limits_of", "load_timing", "with_assignments"]


def load_timing(choice: str, chip: Chip) -> Timing:
    """A file's keys replace those of the profile that its ``profile`` key names."""
    if choice.lower() in PROFILES:
        return find_timing(choice, chip)
    try:
        values = tomllib.loads(Path(choice).read_text(encoding="utf-8-sig"))
        base = find_timing(str(values.pop("profile", "default")), chip)
        return _with_values(base, values).model_copy(update={"name": Path(choice).stem})
    except OSError as error:
        raise UsageError(
            f"cannot read the timing file {choice!r} ({error.strerror}); "
            f"give a TOML file, or choose from {', '.join(PROFILES)}"
        ) from None
    except ValueError as error:
        raise UsageError(f"{choice}: {error}") from None


def with_assignments(timing: Timing, values: Mapping[str, object]) -> Timing:
    """Apply ``-t KEY=N``. Text that is no number is refused together with the key's range."""

    def number(value: object) -> object:
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 20
        return int(str(value)) if is_digits else value

    return _with_values(timing, {key: number(value) for key, value in values.items()})


def _with_values(timing: Timing, values: dict[str, object]) -> Timing:
    for key, value in values.items():
        if key not in TIMING_KEYS:
            likely = get_close_matches(key, TIMING_KEYS, 1)
            hint = f" (did you mean {likely[0]}?)" if likely else ""
            keys = ", ".join(TIMING_KEYS)
            raise UsageError(f"unknown timing key {key!r}{hint}; choose from {keys}")
        _require_valid(key, value)
    implied = {case: value for key, value in values.items() for case in SPECIAL_CASES.get(key, ())}
    return timing.model_copy(update=implied | values)


def limits_of(key: str) -> tuple[int, int]:
    """The least and the greatest value of a key that takes a range."""
    limits = Timing.model_fields[key].metadata
    low = next(limit.ge for limit in limits if isinstance(limit, Ge))
    high = next(limit.le for limit in limits if isinstance(limit, Le))
    return cast(tuple[int, int], (low, high))


def _require_valid(key: str, value: object) -> None:
    field = Timing.model_fields[key]
    if choices := get_args(field.annotation):
        is_valid, valid = value in choices, f"one of {', '.join(map(str, choices))}"
    else:
        low, high = limits_of(key)
        is_valid = isinstance(value, int) and low <= value <= high
        valid = f"an integer from {low} to {high}"
    if type(value) is not int or not is_valid:
        raise UsageError(f"{key} must be {valid}, not {value!r}")
