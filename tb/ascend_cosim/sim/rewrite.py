"""Rewrites the Verilog that Yosys emits, so that simulators run it correctly and quickly."""

import re
from collections import Counter
from functools import partial

__all__ = ["prune", "repair", "streamline"]

_NAME = r"(?:\\\S+ |[A-Za-z_][\w$]*)"
_TEMPORARY = r"\\\$\d+ "
_FLIP_FLOP = re.compile(
    rf"^  always @\(posedge (?P<clock>{_NAME})\)\n    (?P<q>{_NAME}) <= (?P<d>{_TEMPORARY});\n",
    re.M,
)
_PROCESS = re.compile(r"^  always_comb begin\n(?P<body>(?:    .*\n)*)  end\n", re.M)
_ASSIGNMENT = re.compile(rf"^( +)({_NAME}) ?(\[[\d:]+\])? = ", re.M)
_WHOLE_ASSIGNMENT = re.compile(rf"^  assign ({_NAME}) = .*;\n", re.M)
_WIRE = re.compile(rf"^(?:  \(\*.*\n)*  wire (?:signed )?(?:\[-?\d+:0\] )?({_NAME});\n", re.M)
_ASSERTION_WITH_MESSAGE = re.compile(
    r"^ +if \(!.*\)\n +\$write\((.*)\);\n( +assert \(.*\));$", re.M
)
_MODULE_END = re.compile(r"(?<=^endmodule\n)", re.M)


def repair(text: str) -> str:
    """Fixes the parts of Yosys's Verilog that a simulator would run wrongly, with no warning."""
    # `always @*` never runs if it reads nothing, and Icarus does not run it at time 0.
    text = text.replace("always @*", "always_comb")
    # Yosys's own cure for that is a branch that is never taken, which coverage would count.
    text = re.sub(r"(?m)^.*\$auto\$verilog_backend.*dump_module.*\n", "", text)
    # Icarus only prints a failed assertion.
    text = _ASSERTION_WITH_MESSAGE.sub(r"\2 else $fatal(1, \1);", text)
    text = re.sub(r"(?m)^( *assert \((?!.*\$fatal).*\));$", r"\1 else $fatal(1);", text)
    # One initialiser per row of a zeroed RAM takes minutes to compile.
    return re.sub(
        r"  initial begin\n(?:    (\S+) ?\[(\d+)\] = \d+'h0+;\n)+  end\n",
        r"  initial for (int i = 0; i <= \2; i++) \1 [i] = 0;\n",
        text,
    )


def streamline(text: str) -> str:
    """Moves each register's next-state logic into its clocked process, as a person would write it.

    Yosys computes the next value apart and copies it at every edge. A simulator then evaluates it
    whenever an input moves, even from another clock, and copies wide registers that do not change.
    """
    return "".join(map(_streamline_module, _MODULE_END.split(text)))


def _streamline_module(module: str) -> str:
    flip_flops = {match["d"]: match for match in _FLIP_FLOP.finditer(module)}
    mentions = Counter(re.findall(_TEMPORARY, module))
    moved = set()

    def clocked(process: re.Match[str]) -> str:
        targets = [match[2] for match in _ASSIGNMENT.finditer(process["body"])]
        if len(set(targets)) != 1 or targets[0] not in flip_flops:
            return process[0]
        flip_flop = flip_flops[targets[0]]
        if mentions[targets[0]] != len(targets) + 2:  # Its declaration, and the flip-flop.
            return process[0]
        moved.add(targets[0])
        q = flip_flop["q"]
        body = _ASSIGNMENT.sub(lambda m: f"{m[1]}{q}{m[3] or ''} <= ", process["body"])
        body = body.removeprefix(f"    {q} <= {q};\n")
        return f"  always @(posedge {flip_flop['clock']}) begin\n{body}  end\n"

    module = _PROCESS.sub(clocked, module)
    module = _FLIP_FLOP.sub(lambda match: "" if match["d"] in moved else match[0], module)
    declaration = re.compile(rf"^  reg (?:\[\d+:0\] )?({_TEMPORARY});\n", re.M)
    return declaration.sub(partial(_unless_among, moved), module)


def prune(text: str) -> str:
    """Drops the wires that nothing reads. Most name the fields of a struct, for waves.

    Verilator does so itself, but Icarus would keep each up to date.
    """
    return "".join(map(_prune_module, _MODULE_END.split(text)))


def _prune_module(module: str) -> str:
    while True:
        mentions = Counter(re.findall(_NAME, module))
        # Its declaration and its assignment; a port is in the module's header too.
        unread = {name for name in _WHOLE_ASSIGNMENT.findall(module) if mentions[name] == 2}
        if not unread:
            return module
        for statement in (_WHOLE_ASSIGNMENT, _WIRE):
            module = statement.sub(partial(_unless_among, unread), module)


def _unless_among(names: set[str], statement: re.Match[str]) -> str:
    return "" if statement[1] in names else statement[0]
