"""A parameter's stated range, and validation that names the parameter at fault."""

from dataclasses import dataclass, field, fields
from typing import Any

__all__ = ["Limits", "UnitConfig", "parameter", "require_power_of_two", "require_range"]


def require_range(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise ValueError(f"{name} must be {low} to {high}, not {value}")


def require_power_of_two(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high or value & (value - 1):
        raise ValueError(f"{name} must be a power of two from {low} to {high}, not {value}")


@dataclass(frozen=True)
class Limits:
    """The values of a parameter. A bound may be the name of an earlier parameter of the unit."""

    low: int | str
    high: int | str
    power_of_two: bool
    about: str

    def __str__(self) -> str:
        return f"{'a power of two from ' * self.power_of_two}{self.low} to {self.high}"

    def values(self, config: object) -> list[int]:
        low, high = (
            getattr(config, bound) if isinstance(bound, str) else bound
            for bound in (self.low, self.high)
        )
        if self.power_of_two:
            return [1 << n for n in range(high.bit_length()) if 1 << n >= low]
        return list(range(low, high + 1))


def parameter(
    default: int, low: int | str, high: int | str, about: str, *, power_of_two: bool = False
) -> Any:
    """A field of a ``UnitConfig``."""
    return field(default=default, metadata={"limits": Limits(low, high, power_of_two, about)})


@dataclass(frozen=True)
class UnitConfig:
    """The base of a frozen dataclass whose fields are made by ``parameter``."""

    @classmethod
    def limits(cls) -> dict[str, Limits]:
        return {each.name: each.metadata["limits"] for each in fields(cls)}

    def __post_init__(self) -> None:
        for name, limits in self.limits().items():
            if (value := getattr(self, name)) not in limits.values(self):
                bounds = (each for each in (limits.low, limits.high) if isinstance(each, str))
                present = "".join(f" ({each} is {getattr(self, each)})" for each in bounds)
                raise ValueError(f"{name} must be {limits}{present}, not {value}")
