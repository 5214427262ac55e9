"""The logic behind a module's outputs, which has to be right at all times.

Most of it depends on the module's own state alone. That can change only at an edge at which a stage
that stores it is awake, so such a value is worked out only after those edges.
"""

from collections.abc import Iterator

from .demand import own_cost, variables_for
from .design import Design, Store
from .graph import Node, cone_of
from .stages import Stages, any_awake, can_sleep
from .statements import Statement, nested
from .words import Words, range_of

__all__ = ["Wires"]

_Writers = frozenset[tuple[str, int]]
"""Stages, each as its clock and its bit."""
_WORTH_KEEPING = 4
"""Operations. With fewer, it is quicker to work a value out than to test whether it has changed."""


class Wires:
    """``names`` has the values that get a variable, each after its operands."""

    def __init__(self, design: Design, stages: dict[str, Stages]) -> None:
        cone = cone_of(design.driven)
        self._writers = _writers_of(stages, cone)
        chosen = set(variables_for(((node, ()) for node in design.driven), ()))
        steadier = {
            operand
            for node in cone
            for operand in node.operands
            if self._writers.get(operand) != self._writers.get(node)
        }
        costs: dict[Node, int] = {}
        for node in cone:
            cost = own_cost(node) + sum(costs.get(operand, 0) for operand in node.operands)
            if node.op != "name" and node.width > 64:  # Even to name some of its bits is a copy.
                cost += node.width // 64 * (node.op != "row")
            is_steady = self._writers.get(node) and (node in steadier or node in design.driven)
            if node in chosen or (is_steady and cost >= _WORTH_KEEPING):
                chosen.add(node)
            else:
                costs[node] = cost
        self.names = {node: f"wire{node.number}" for node in cone if node in chosen}

    def declarations(self) -> Iterator[str]:
        for node, name in self.names.items():
            yield f"{'logic' if self._writers.get(node) else 'wire'} {range_of(node)} {name};"

    def lines(self) -> Iterator[str]:
        words, sleepers = Words(self.names), []
        for node, name in self.names.items():
            text = f"{name} = {words.formula(node)};"
            if writers := self._writers.get(node):
                sleepers.append((len(writers), Statement((_any_of(writers),), text)))
            else:
                yield f"assign {text}"
        if sleepers:
            # A value has all the writers of its operands, so it comes after them in this order.
            sleepers.sort(key=lambda each: (each[0], each[1].tests))
            yield from ("always @* begin", *nested(each for _, each in sleepers), "end")


def _writers_of(by_clock: dict[str, Stages], cone: list[Node]) -> dict[Node, _Writers]:
    """Leaves out the values that can also change in another way, as through an input."""
    of_state: dict[Node | str, _Writers] = {}
    for clock, stages in by_clock.items():
        for bit, own in stages.items() if can_sleep(stages) else ():
            for state in (each.state for each in own if isinstance(each, Store)):
                of_state[state] = of_state.get(state, frozenset()) | {(clock, bit)}
    writers: dict[Node, _Writers] = {}
    for node in cone:
        parts = [writers.get(operand) for operand in node.operands]
        if node.op in ("name", "row"):
            parts.append(of_state.get(node.detail if node.op == "row" else node))
        if None not in parts:
            writers[node] = frozenset(stage for part in parts for stage in part or ())
    return writers


def _any_of(writers: _Writers) -> str:
    clocks = sorted({clock for clock, _ in writers})
    return " || ".join(
        any_awake(clock, sum(bit for own, bit in writers if own == clock)) for clock in clocks
    )
