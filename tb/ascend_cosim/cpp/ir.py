"""Just enough reading of LLVM's IR as text: names, types, operands and debug information."""

import codecs
import os
import re
from pathlib import Path

__all__ = [
    "CALLEE",
    "INSTRUCTION",
    "NAME",
    "Metadata",
    "size_of",
    "split_operands",
    "take_type",
    "value_of",
]

NAME = r'(?:"[^"]*"|[\w.$-]+)'
"""What follows ``@`` or ``%``."""

INSTRUCTION = re.compile(rf"  (?:(%{NAME}) = )?(?:(?:no|must)?tail )?([a-z_]+)\b ?(.*)")
CALLEE = re.compile(rf"([@%]{NAME})\(")
_ATTRIBUTES = re.compile(
    r"^(?:(?:align \d+|noundef|nonnull|dereferenceable(?:_or_null)?\(\d+\)|zeroext|signext) )*"
)
_PIECES = re.compile(r'"[^"]*"|[\[\](){}<>,]')
_SIMPLE_TYPE = re.compile(rf"ptr addrspace\(\d+\)|%{NAME}|\w+")
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')


def split_operands(text: str) -> list[str]:
    """Split at the commas that no bracket or quote encloses, up to a bracket that closes early."""
    operands, start, depth = [], 0, 0
    for piece in _PIECES.finditer(text):
        depth += (piece[0] in "[({<") - (piece[0] in "])}>")
        if depth < 0:
            text = text[: piece.start()]
            break
        if piece[0] == "," and not depth:
            operands.append(text[start : piece.start()].strip())
            start = piece.end()
    return [*operands, text[start:].strip()] if text.strip() else []


def take_type(operand: str) -> tuple[str, str]:
    """The type that an operand starts with, and the rest."""
    if match := _SIMPLE_TYPE.match(operand):
        return match[0], operand[match.end() :].strip()
    depth = 0
    for piece in _PIECES.finditer(operand):
        depth += (piece[0] in "[({<") - (piece[0] in "])}>")
        if not depth:
            return operand[: piece.end()], operand[piece.end() :].strip()
    raise ValueError(f"no type in {operand!r}")


def value_of(operand: str) -> str:
    return _ATTRIBUTES.sub("", take_type(operand)[1])


def size_of(type_: str) -> str:
    """A bit-field's word may have three bytes, say, and must not reach its neighbour."""
    if bits := re.fullmatch(r"i(\d+)", type_):
        return str((int(bits[1]) + 7) // 8)
    return f"ptrtoint (ptr getelementptr ({type_}, ptr null, i32 1) to i64)"


class Metadata:
    """A module's numbered nodes, such as ``!12``."""

    def __init__(self, text: str) -> None:
        self._nodes = dict(re.findall(r"^(!\d+) = (?:distinct )?(.*)$", text, re.MULTILINE))

    def __getitem__(self, reference: str) -> dict[str, str]:
        """A node's fields, with the node's class under ``node``."""
        node, _, fields = self._nodes.get(reference, "").partition("(")
        return {"node": node} | {name: _unquoted(value) for name, value in _FIELD.findall(fields)}

    def place(self, reference: str) -> str:
        """``file:line`` of a location, a function or a variable."""
        node = holder = self[reference]
        while "file" not in holder and "scope" in holder:
            holder = self[holder["scope"]]
        file = self[holder.get("file", "")]
        path = Path(file.get("directory", ""), file.get("filename", "an unknown file"))
        return f"{path}:{node.get('line', 0)}"


def _unquoted(value: str) -> str:
    """A string's other bytes are written as a backslash and two hexadecimal digits."""
    if not value.startswith('"'):
        return value
    escaped = re.sub(r"\\([0-9A-F]{2})", r"\\x\1", value[1:-1])
    return os.fsdecode(codecs.escape_decode(escaped.encode("latin-1"))[0])
