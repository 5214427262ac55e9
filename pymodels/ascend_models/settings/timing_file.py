"""``--timing``: the name of a profile, or a TOML file that changes one."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..base.errors import UsageError
from .chips import Chip
from .profiles import PROFILES, find_timing
from .timing import KEYS, SPECIAL_CASES, TIMING_KEYS, Timing

__all__ = ["limits_of", "load_timing", "with_assignments"]


def load_timing(choice: str, chip: Chip) -> Timing:
    """A file's keys replace those of the profile that its ``profile`` key names."""
    if choice.lower() in PROFILES:
        return find_timing(choice, chip)
    try:
        values = tomllib.loads(Path(choice).read_text(encoding="utf-8-sig"))
        base = find_timing(str(values.pop("profile", "default")), chip)
        return replace(_with_values(base, values), name=Path(choice).stem)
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


def _with_values(timing: Timing, values: dict[str, Any]) -> Timing:
    for key, value in values.items():
        if key not in TIMING_KEYS:
            likely = get_close_matches(key, TIMING_KEYS, 1)
            hint = f" (did you mean {likely[0]}?)" if likely else ""
            keys = ", ".join(TIMING_KEYS)
            raise UsageError(f"unknown timing key {key!r}{hint}; choose from {keys}")
        _require_valid(key, value)
    implied = {case: value for key, value in values.items() for case in SPECIAL_CASES.get(key, ())}
    return replace(timing, **(implied | values))


def limits_of(key: str) -> tuple[int, int]:
    """The least and the greatest value of a key that takes a range."""
    values = KEYS[key].values
    return values[0], values[-1]


def _require_valid(key: str, value: object) -> None:
    values = KEYS[key].values
    if isinstance(values, range):
        valid = f"an integer from {values[0]} to {values[-1]}"
    else:
        valid = f"one of {', '.join(map(str, values))}"
    if type(value) is not int or value not in values:
        raise UsageError(f"{key} must be {valid}, not {value!r}")
