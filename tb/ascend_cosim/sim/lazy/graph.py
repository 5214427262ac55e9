"""Combinational logic as a graph of words, in which equal expressions are one node."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

__all__ = ["Graph", "Node", "cone_of"]

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


@dataclass(frozen=True, eq=False)
class Node:
    """A value. Its ``number`` is above those of its operands.

    ``op`` is a Verilog operator, or one of these, with this ``detail``:

    - const: its value. name: the name of a port or a register.
    - row: the name of a RAM; the operand is the address.
    - slice: the lowest bit. select: nothing; the second operand is the lowest bit.
    - cat: nothing; the lowest part comes first. mux: nothing; the condition comes first.

    For an operator, ``detail`` says whether it is signed.
    """

    number: int
    op: str
    width: int
    operands: tuple["Node", ...]
    detail: Any

    def is_const(self, value: int | None = None) -> bool:
        """A negative value is taken as two's complement."""
        return self.op == "const" and (value is None or self.detail == value % (1 << self.width))


def cone_of(nodes: Iterable[Node]) -> list[Node]:
    """These and all that they depend on. An operand comes before its users."""
    waiting, seen = list(nodes), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.operands
    return sorted(seen, key=lambda node: node.number)


class Graph:
    """Makes nodes, and simplifies what packing and unpacking structs leaves behind."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def node(self, op: str, width: int, *operands: Node, detail: Any = None) -> Node:
        key = op, width, operands, detail
        if key not in self._nodes:
            self._nodes[key] = Node(len(self._nodes), *key)
        return self._nodes[key]

    def const(self, value: int, width: int = 1) -> Node:
        return self.node("const", width, detail=value % (1 << width))

    def slice(self, word: Node, start: int, width: int) -> Node:
        if width == word.width:
            return word
        if word.op == "const":
            return self.const(word.detail >> start, width)
        if word.op == "slice":
            return self.slice(word.operands[0], word.detail + start, width)
        if word.op != "cat":
            return self.node("slice", width, word, detail=start)
        parts = []
        for part in word.operands:
            low, high = max(start, 0), min(start + width, part.width)
            parts += [self.slice(part, low, high - low)] if low < high else []
            start -= part.width
        return self.cat(parts)

    def cat(self, words: list[Node]) -> Node:
        parts: list[Node] = []
        for word in words:
            for part in word.operands if word.op == "cat" else [word]:
                if parts and (joined := self._joined(parts[-1], part)):
                    parts[-1] = joined
                else:
                    parts.append(part)
        if len(parts) == 1:
            return parts[0]
        return self.node("cat", sum(part.width for part in parts), *parts)

    def _joined(self, low: Node, high: Node) -> Node | None:
        width = low.width + high.width
        if low.op == high.op == "const":
            return self.const(low.detail | high.detail << low.width, width)
        is_one_word = low.op == high.op == "slice" and low.operands == high.operands
        if is_one_word and low.detail + low.width == high.detail:
            return self.slice(low.operands[0], low.detail, width)
        return None

    def widened(self, word: Node, width: int) -> Node:
        return self.cat([word, self.const(0, width - word.width)]) if width > word.width else word

    def invert(self, word: Node) -> Node:
        if word.op == "const":
            return self.const(~word.detail, word.width)
        return word.operands[0] if word.op == "~" else self.node("~", word.width, word)

    def both(self, first: Node, second: Node) -> Node:
        return self._bitwise("&", first, second, decisive=0)

    def either(self, first: Node, second: Node) -> Node:
        return self._bitwise("|", first, second, decisive=-1)

    def _bitwise(self, op: str, first: Node, second: Node, decisive: int) -> Node:
        for one, other in ((first, second), (second, first)):
            if one.is_const(decisive) or other.is_const(~decisive) or one is other:
                return one
            if one.op == "~" and one.operands[0] is other:
                return self.const(decisive, one.width)
        return self.node(op, first.width, first, second)

    def mux(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if condition.op == "~":
            return self.mux(condition.operands[0], otherwise, then)
        if condition.op == "const" or then is otherwise:
            return otherwise if condition.is_const(0) else then
        if then.op == "mux" and then.operands[0] is condition:
            return self.mux(condition, then.operands[1], otherwise)
        if otherwise.op == "mux" and otherwise.operands[0] is condition:
            return self.mux(condition, then, otherwise.operands[2])
        if then.width == 1:
            for chosen, fixed, other in (
                (condition, then, otherwise),
                (self.invert(condition), otherwise, then),
            ):
                if fixed.is_const():
                    if fixed.detail:
                        return self.either(chosen, other)
                    return self.both(self.invert(chosen), other)
        return self.node("mux", then.width, condition, then, otherwise)

    def operator(self, op: str, first: Node, second: Node, *, signed: bool = False) -> Node:
        """Of two operands that have one width, but for the distance of a shift."""
        if op in ("&", "|"):
            return self.both(first, second) if op == "&" else self.either(first, second)
        if op == "==" and first.width == 1 and second.is_const():
            return first if second.detail else self.invert(first)
        width = 1 if op in _COMPARISONS else first.width
        result = self.node(op, width, first, second, detail=signed)
        if op in ("/", "%"):  # By zero, Amaranth gives 0, and Verilog leaves the result open.
            return self.mux(self.node("|", 1, second), result, self.const(0, width))
        return result

    def select(self, word: Node, start: Node, width: int) -> Node:
        """Bits from a place that varies. Those past the end are 0."""
        reach = (1 << start.width) - 1 + width
        if word.width > 64 and reach <= 2 * word.width:  # Cheaper than to shift all of it.
            return self.node("select", width, self.widened(word, reach), start)
        return self.slice(self.operator(">>", self.widened(word, width), start), 0, width)
