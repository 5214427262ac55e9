"""The parameters of a program's ``main``, and their values as the command line gives them."""

import inspect
import re
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Literal

from ..base.errors import UsageError

__all__ = ["Parameter", "Range", "parameters_of", "parse_size"]

_SIZE = re.compile(r"([+-]?\d[\d_]{0,30})\s*(?:([kmg])i?)?b?", re.IGNORECASE | re.ASCII)
_SHIFTS = {"": 0, "k": 10, "m": 20, "g": 30}


def parse_size(text: str) -> int:
    """An integer such as ``64``, ``0x40``, ``4K`` or ``1MiB``. The units are powers of 1024."""
    if match := _SIZE.fullmatch(text.strip()):
        return int(match[1]) << _SHIFTS[(match[2] or "").lower()]
    return int(text, 0)


@dataclass(frozen=True)
class Range:
    """Inclusive limits. On a parameter: ``size: Annotated[int, Range(1, 1 << 24)] = 64``."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"


@dataclass(frozen=True)
class Parameter:
    """One argument of a program's ``main``, with the values that it accepts."""

    name: str
    type: Any
    default: Any
    """``inspect.Parameter.empty`` if it has none."""
    range: Range | None = None
    choices: tuple[Any, ...] = ()
    """From a ``Literal`` or an ``Enum``."""
    about: str = ""
    """From a string in ``Annotated``."""

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def valid(self) -> str:
        """The valid values, in words."""
        if self.choices:
            return "one of " + ", ".join(_spelling(choice) for choice in self.choices)
        if self.range is not None:
            return str(self.range)
        names = {int: "an integer such as 64, 4K or 1MiB", float: "a number", bool: "true or false"}
        names[Any] = "any value"
        return names.get(self.type) or f"of type {getattr(self.type, '__name__', self.type)}"

    def convert(self, given: object) -> Any:
        """The value for some text, or for a Python value. Raises ``UsageError``."""
        if given is None and self.default is None:
            return None
        try:
            value = self._convert(given)
        except ValueError:
            valid = self.valid
            if self.range is not None and self.type is int:
                valid = f"an integer from {valid}"
            raise UsageError(f"{self.name} must be {valid}, not {given!r}") from None
        if self.range is not None and value not in self.range:
            raise UsageError(f"{self.name} must be {self.valid}, not {given}")
        return value

    def _convert(self, given: object) -> Any:
        if self.choices:
            spellings = [_spelling(choice).lower() for choice in self.choices]
            return self.choices[spellings.index(_spelling(given).strip().lower())]
        if self.type is Any:
            return _guess(given) if isinstance(given, str) else given
        if self.type is int and isinstance(given, str):
            return parse_size(given)
        if type(given) is self.type:
            return given
        # Most runs never get here, and this import would be a tenth of their start-up.
        from pydantic import PydanticUserError, TypeAdapter

        try:
            return TypeAdapter(self.type).validate_python(given)
        except PydanticUserError as error:
            raise ValueError from error


def _spelling(choice: object) -> str:
    if isinstance(choice, Enum):
        return choice.value if isinstance(choice.value, str) else choice.name.lower()
    return str(choice)


def _guess(text: str) -> object:
    try:
        return parse_size(text)
    except ValueError:
        return text


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        others = [member for member in typing.get_args(hint) if member is not types.NoneType]
        if len(others) == 1:
            return others[0]
    return hint


def _describe(parameter: inspect.Parameter) -> Parameter:
    hint, default = parameter.annotation, parameter.default
    if hint is parameter.empty:
        hint = Any if default is parameter.empty or default is None else type(default)
    hint, notes = _without_none(hint), []
    if typing.get_origin(hint) is Annotated:
        hint, *notes = typing.get_args(hint)
        hint = _without_none(hint)
    choices: tuple[Any, ...] = ()
    if typing.get_origin(hint) is Literal:
        choices = typing.get_args(hint)
    elif isinstance(hint, type) and issubclass(hint, Enum):
        choices = tuple(hint)
    limits = next((note for note in notes if isinstance(note, Range)), None)
    about = next((note for note in notes if isinstance(note, str)), "")
    return Parameter(parameter.name, hint, default, limits, choices, about)


def parameters_of(function: Callable[..., object]) -> dict[str, Parameter]:
    return {
        name: _describe(parameter)
        for name, parameter in inspect.signature(function, eval_str=True).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
