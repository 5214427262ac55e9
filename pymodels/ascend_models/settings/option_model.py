"""How an option is declared, and what follows from that: its checks, its flags and its paths.

A field's type gives the option's form:

======================== ==========================================================
``bool``                 ``--name``, or ``--name/--no-name`` if it is on by default
``int``, ``str``         ``--name VALUE``; with ``| None`` it may be left open
``tuple[str, ...]``      ``--name TEXT``, any number of times
``Mapping[str, object]`` ``--name KEY=VALUE``, any number of times
======================== ==========================================================
"""

import math
import os
import typing
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Self

from ..base.errors import UsageError

__all__ = ["Option", "OptionModel", "option", "plain_value"]


@dataclass(frozen=True, kw_only=True)
class Option:
    """All that is known of one option."""

    default: Any
    help: str
    flags: tuple[str, ...] = ()
    """Its spellings. The replay command uses the first."""
    metavar: str | None = None
    noun: str = ""
    """What an error calls it, if not by its name."""
    limits: tuple[int, int] | None = None
    """Of an integer, inclusive."""
    choices: tuple[str, ...] = ()
    is_path: bool | Callable[[str], bool] = False
    """Whether a value names a file or a folder, which is made absolute and sent to a cluster."""
    always_replayed: bool = False
    """The replay command names it even at its default."""
    interactive: bool = False
    """It needs somebody at the terminal, so only ``run`` has it, and no replay does."""
    name: str = ""
    form: type = str
    """``bool``, ``int``, ``str``, ``tuple`` or ``Mapping``, from the field's type."""

    def checked(self, value: Any) -> Any:
        """The value as the field holds it. ``None`` is the default. Raises ``UsageError``."""
        if value is None:
            return self.default
        if self.form is tuple:
            return tuple(map(self._text, _items(value)))
        if self.form is str:
            return self._text(value)
        if self.form is int and self.limits is not None:
            low, high = self.limits
            if not isinstance(value, int) or not low <= value <= high:
                raise self._refusal(f"{low} to {high}", value)
        if not isinstance(value, self.form):
            wanted = {bool: "True or False", int: "an integer", Mapping: "a mapping"}
            raise self._refusal(wanted[self.form], value)
        return value

    def words(self, value: Any) -> list[str]:
        """What gives it this value on the command line."""
        flag = self.flags[0]
        if self.form is bool:
            on, _, off = flag.partition("/")
            return [] if value == self.default else [on if value else off]
        if self.form is Mapping:
            value = _items(value)
        texts = [] if value is None else value if self.form in (tuple, Mapping) else [value]
        return [word for text in texts for word in (flag, str(text))]

    def names_a_path(self, text: str) -> bool:
        return self.is_path(text) if callable(self.is_path) else self.is_path

    def _text(self, value: object) -> str:
        if not isinstance(value, str | int | os.PathLike):
            raise self._refusal("text", value)
        text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        if self.choices and text.lower() not in self.choices:
            raise UsageError(f"unknown {self.noun} {text!r}; choose from {', '.join(self.choices)}")
        return text.lower() if self.choices else text

    def _refusal(self, wanted: str, value: object) -> UsageError:
        return UsageError(f"the {self.noun} must be {wanted}, not {value!r}")


def option(default: Any, *flags: str, **details: Any) -> Any:
    """A field of an ``OptionModel``. ``details`` are those of ``Option``.

    With no ``flags``, the field ``max_cycles`` is spelt ``--max-cycles``.
    """
    metadata = {"option": Option(default=default, flags=flags, **details)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class OptionModel:
    """The base of a frozen dataclass whose fields are made by ``option``."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """Each option, by the name of its field."""
        return _declared(typing.cast(Hashable, cls))

    @classmethod
    def spelt_out(cls, keywords: Mapping[str, object]) -> Mapping[str, object]:
        """A subclass may expand shorthands here, before the keywords are checked."""
        return keywords

    def changed(self, /, **keywords: object) -> Self:
        """A copy with these values, which are checked. Raises ``UsageError``."""
        declared, values = self.declared(), {}
        for name, value in self.spelt_out(keywords).items():
            if name not in declared:
                raise UsageError(f"unknown option {name!r}; choose from {', '.join(declared)}")
            values[name] = declared[name].checked(value)
        return replace(self, **values)

    def words(self) -> list[str]:
        """The command line's words for these options, less those that a replay does not need."""
        words = []
        for name, each in self.declared().items():
            value = getattr(self, name)
            if each.always_replayed or (value != each.default and not each.interactive):
                words += each.words(value)
        return words

    def paths(self) -> tuple[Path, ...]:
        """The files and folders that the options name."""
        return tuple(
            Path(text) for each, texts in self._texts() for text in texts if each.names_a_path(text)
        )

    def with_paths(self, move: Callable[[Path], Path]) -> Self:
        """A copy in which ``move``, such as ``Path.absolute``, has replaced each path."""
        values: dict[str, Any] = {}
        for each, texts in self._texts():
            moved = [str(move(Path(text))) if each.names_a_path(text) else text for text in texts]
            values[each.name] = tuple(moved) if each.form is tuple else moved[0]
        return replace(self, **values)

    def _texts(self) -> Iterator[tuple[Option, tuple[str, ...]]]:
        """Each option that may hold paths and has a value."""
        for name, each in self.declared().items():
            if each.is_path and (value := getattr(self, name)):
                yield each, value if each.form is tuple else (value,)


@cache
def _declared(model: type[OptionModel]) -> dict[str, Option]:
    options = {}
    for each in fields(model):
        if "option" not in each.metadata:
            continue
        given: Option = each.metadata["option"]
        hint = typing.get_args(each.type)[0] if isinstance(each.type, UnionType) else each.type
        form: Any = typing.get_origin(hint) or hint
        if form not in (bool, int, str, tuple, Mapping):
            raise TypeError(f"the option {each.name} cannot have the type {each.type}")
        dashed = each.name.replace("_", "-")
        flag = f"--{dashed}/--no-{dashed}" if given.default is True else f"--{dashed}"
        options[each.name] = replace(
            given,
            name=each.name,
            form=form,
            flags=given.flags or (flag,),
            metavar=given.metavar or "|".join(given.choices) or None,
            noun=given.noun or each.name.replace("_", " "),
        )
    return options


def _items(value: object) -> Iterable[object]:
    """The values of a repeatable option: a mapping's ``KEY=VALUE``, a list's items, or just one."""
    if isinstance(value, Mapping):
        return [f"{key}={plain_value(each)}" for key, each in value.items() if each is not None]
    return value if isinstance(value, list | tuple) else [value]


def plain_value(value: object) -> bool | int | float | str | None:
    """A parameter's value as JSON holds it, and as ``-p`` takes it."""
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name.lower()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, int | float) else str(value)
