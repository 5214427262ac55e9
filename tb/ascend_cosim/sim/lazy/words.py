"""Writes nodes as Verilog expressions."""

from functools import cache

from .graph import Node

__all__ = ["Words", "range_of"]


def range_of(node: Node) -> str:
    return f"[{node.width - 1}:0]"


class Words:
    """An expression has exactly its node's width, so no context widens it."""

    def __init__(self, names: dict[Node, str]) -> None:
        self.names = names
        self.reads = cache(self._reads)

    def _reads(self, node: Node) -> tuple[Node, ...]:
        """The variables, registers and rows that its text names."""
        if node in self.names or node.op == "name":
            return (node,)
        inner = (read for each in node.operands for read in self.reads(each))
        return tuple(dict.fromkeys((*inner, *[node] * (node.op == "row"))))

    def text(self, node: Node) -> str:
        return self.names.get(node) or self.formula(node)

    def formula(self, node: Node) -> str:
        texts = list(map(self.text, node.operands))
        match node.op:
            case "const":
                return f"{node.width}'h{node.detail:x}"
            case "name":
                return str(node.detail)
            case "row":
                return f"{node.detail}[{texts[0]}]"
            case "slice" | "select":
                word = node.operands[0]
                is_named = word in self.names or word.op in ("name", "row")
                start = node.detail if node.op == "slice" else texts[1]
                return f"{texts[0] if is_named else f'{{{texts[0]}}}'}[{start} +: {node.width}]"
            case "cat":
                return f"{{{', '.join(reversed(texts))}}}"
            case "mux":
                return "({} ? {} : {})".format(*texts)
        if len(texts) == 1:
            return f"({node.op}{texts[0]})"
        if node.detail:
            return "{{$signed({}) {op} $signed({})}}".format(*texts, op=node.op)
        return f"({texts[0]} {node.op} {texts[1]})"
