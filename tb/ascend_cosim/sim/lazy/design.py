"""A module as words of state, and what happens to them at the edges of its clocks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .graph import Node, cone_of

__all__ = ["Action", "Check", "Design", "Part", "Scope", "Store"]

Scope = tuple[str, ...]
"""The path of a submodule."""


class Store(NamedTuple):
    """At an edge, if ``enable``, ``target`` takes ``value``. It is a register, a row or a slice."""

    enable: Node
    scope: Scope
    target: Node
    value: Node

    @property
    def _whole(self) -> Node:
        return self.target.operands[0] if self.target.op == "slice" else self.target

    @property
    def state(self) -> Node | str:
        """The register, or the name of the RAM."""
        return self._whole.detail if self._whole.op == "row" else self._whole

    @property
    def operands(self) -> tuple[Node, ...]:
        """The value, and the address of a row."""
        return self.value, *self._whole.operands


class Check(NamedTuple):
    """At an edge, if ``enable``, an assertion fails."""

    enable: Node
    scope: Scope
    message: str
    operands: tuple[Node, ...] = ()


Action = Store | Check


class Part(NamedTuple):
    """An instance of another module."""

    module: str
    path: str
    parameters: dict[str, Any]
    inputs: dict[str, Node]
    outputs: dict[str, Node]


@dataclass
class Design:
    """``actions`` and ``resets`` are by the name of their clock. A RAM has one write port."""

    inputs: dict[str, Node] = field(default_factory=dict)
    outputs: dict[str, Node] = field(default_factory=dict)
    registers: dict[Node, int] = field(default_factory=dict)
    """Each with its first value."""
    rams: dict[str, tuple[int, Sequence[int]]] = field(default_factory=dict)
    """The width and the first rows of each."""
    parts: list[Part] = field(default_factory=list)
    actions: dict[str, list[Action]] = field(default_factory=lambda: defaultdict(list))
    resets: dict[str, list[Store]] = field(default_factory=lambda: defaultdict(list))
    """These come last and overrule the stores, so no store's enable has to look at the reset."""

    @cached_property
    def driven(self) -> list[Node]:
        """The values that something outside its processes reads."""
        return [*self.outputs.values(), *(n for part in self.parts for n in part.inputs.values())]

    def rams_read_outside(self, clock: str) -> set[str]:
        """Those that anything reads but the process of this clock."""
        others = (each for name, own in self.actions.items() if name != clock for each in own)
        read = [*self.driven, *(n for each in others for n in (each.enable, *each.operands))]
        return {node.detail for node in cone_of(read) if node.op == "row"}
