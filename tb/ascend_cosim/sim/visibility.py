"""Lets a cocotb test reach every named signal under Verilator, which hides them all by default.

Verilator's own way to force a signal makes it a process to schedule, and thousands of those are
slow to compile and to run. So a signal gets a flag instead, which stops the statement that drives
it: ``forcing`` raises the flag and writes the signal. Only what has no such statement, an input or
a signal of the user's Verilog, is left to Verilator.
"""

import re
from collections.abc import Iterable

__all__ = ["FLAG_PREFIX", "made_visible"]

FLAG_PREFIX = "_forced_"
"""With the underscore, a flag stays out of the waves."""

_HIDDEN = ("reduce_lane.v", "float_adder.v")
"""The arithmetic, of which there are hundreds of copies."""
_NAME = r"[A-Za-z_]\w*|\\(?!_?port\$|_\$)\w+(?:\$\d+)? "
"""A keyword is escaped, and so is the second signal of one name. Made-up names are left out."""
_MODULE = re.compile(r"^module .*?^endmodule", re.M | re.S)
_DECLARATION = re.compile(
    rf"^  (?:input|wire|reg) (?P<bits>(?:signed )?+(?:\[\S+\] )?)(?P<name>{_NAME})"
    r"(?P<rows> ?\[\S+\])?",
    re.M,
)
_CONTINUOUS = re.compile(rf"^  assign ({_NAME}) = ", re.M)
_CLOCKED = re.compile(r"^(  always @\(posedge [^)]+\))((?: begin)?\n(?:    .*\n)+)", re.M)
_TARGET = re.compile(r"^ +(\\\S+ |\w+) ?(?:\[.*?\])* <= ", re.M)


def made_visible(
    generated: dict[str, str], users: Iterable[tuple[str, str, bool]]
) -> dict[str, str]:
    """Amaranth's Verilog with marks on its signals, and rules for those of a replacement."""
    files = {
        name: text if name in _HIDDEN else _MODULE.sub(lambda each: _visible(each[0]), text)
        for name, text in generated.items()
    }
    rules = [
        # The module may have got a longer name, to keep it from a clash.
        f'{rule} -module "{module}{ending}" -var "{name}"\n'
        for module, name, is_array in users
        if not any(f"{module}.v".endswith(hidden) for hidden in _HIDDEN)
        for rule in _marks(name, forceable=not is_array)
        for ending in ("", "_of_*")
    ]
    return files | {"visible.vlt": "".join(["`verilator_config\n", *rules])}


def _visible(module: str) -> str:
    scalars = {each["name"] for each in _DECLARATION.finditer(module) if not each["rows"]}
    flagged = set()

    def unless_forced(name: str) -> str:
        flagged.add(name)
        return f"if (!{_flag(name)})"

    def clocked(process: re.Match[str]) -> str:
        targets = set(_TARGET.findall(process[2]))
        if len(targets) != 1 or not targets <= scalars:
            return process[0]
        return f"{process[1]} {unless_forced(*targets)}{process[2]}"

    def marked(declaration: re.Match[str]) -> str:
        bits, name, rows = declaration.groups("")
        marks = _marks(name, forceable=not rows and name not in flagged)
        comments = "".join(f" /*verilator {mark}*/" for mark in marks)
        if name not in flagged:
            return declaration[0] + comments
        return f"  reg {_flag(name)}{comments} = 0; reg {bits}{name}{comments}"

    module = _CONTINUOUS.sub(lambda m: f"  always_latch {unless_forced(m[1])} {m[1]} = ", module)
    return _DECLARATION.sub(marked, _CLOCKED.sub(clocked, module))


def _flag(name: str) -> str:
    return "\\" * name.startswith("\\") + FLAG_PREFIX + name.removeprefix("\\")


def _marks(name: str, *, forceable: bool) -> tuple[str, ...]:
    """If a test could write a clock, each module's would be another to schedule."""
    if name == "clk" or name.endswith("_clk"):
        return ("public_flat_rd",)
    return ("public_flat_rw", "forceable") if forceable else ("public_flat_rw",)
