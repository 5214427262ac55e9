"""A chip's parameters by name, such as ``transport.data_bytes``."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from .checks import UnitConfig
from .chip import ChipConfig

__all__ = ["unit_configs", "with_fields"]

_WORDS = {"false": 0, "true": 1}


def unit_configs(chip: ChipConfig) -> dict[str, UnitConfig]:
    """The parameters of each unit that the chip has. The bridge and the switch share a set."""
    members = {each.name: getattr(chip, each.name) for each in fields(chip)}
    return {name: each for name, each in members.items() if isinstance(each, UnitConfig)}


def with_fields(chip: ChipConfig, values: Mapping[str, object]) -> ChipConfig:
    """A copy in which each ``UNIT.FIELD`` has its value. Raises ``ValueError``."""
    units = unit_configs(chip)
    changes: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        unit, _, key = str(name).lower().replace("-", "_").partition(".")
        if unit not in units:
            raise ValueError(
                f"{name!r} is not UNIT.FIELD for a unit of the {chip.name}; "
                f"choose from {', '.join(units)}"
            )
        limits = units[unit].limits()
        if key not in limits:
            raise ValueError(f"{unit} has no field {key!r}; choose from {', '.join(limits)}")
        text = str(value).lower()
        try:
            number = _WORDS[text] if text in _WORDS else int(text, 0)
        except ValueError:
            raise ValueError(f"{unit}.{key} must be {limits[key]}, not {value!r}") from None
        is_switch = isinstance(getattr(units[unit], key), bool) and number in (0, 1)
        changes.setdefault(unit, {})[key] = bool(number) if is_switch else number
    changed: dict[str, Any] = {}
    for unit, own in changes.items():
        try:
            changed[unit] = replace(units[unit], **own)
        except ValueError as error:
            raise ValueError(f"{unit}.{error}") from None
    return replace(chip, **changed)
