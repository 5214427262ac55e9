"""Draws mutants from a unit's netlist, and plants them all behind one select input."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ascend_cosim.bench.runner import BLOCK
from ascend_cosim.sim import verilog
from ascend_cosim.sim.compilers import digest
from ascend_cosim.sim.rewrite import repair

from ..plan import Signoff
from ..yosys import require_yosys, write_design
from .netlist import Netlist

__all__ = ["PLANTED", "SELECT", "SELECT_BITS", "Mutant", "draw", "plant"]

SELECT = "mutant"
"""The input that switches one mutant on. They are numbered from 1."""
SELECT_BITS = 32
PLANTED = "mutants.il"
_CANDIDATES_PER_MUTANT = 12
_FAULTS = {
    "inv": "inverted",
    "const0": "stuck at 0",
    "const1": "stuck at 1",
    "cnot0": "inverted while bit {ctrlbit} is 0",
    "cnot1": "inverted while bit {ctrlbit} is 1",
}


@dataclass(frozen=True)
class Mutant:
    """One fault to plant in a netlist."""

    command: str
    """For Yosys."""
    description: str


def draw(signoff: Signoff, out: Path, seed: int, count: int) -> list[Mutant]:
    """A sample from the unit's own logic, once dead and constant cells have gone."""
    logic = "t:$* t:$*dff* %d t:$mem* %d t:$check %d"  # Clock pins are no place for a mutant.
    require_yosys(
        out,
        "sample",
        [
            *write_design(
                signoff.mutation[0].block(), out, BLOCK, one_clock=False, black_boxes=True
            ),
            # A cell then names the line that made it, and not also the instances around it.
            "setattr -unset src t:* t:$* %d",
            *("proc", "flatten -noscopeinfo"),
            "opt_clean",  # Or an alias keeps the initial value of a flip-flop that is then removed.
            "opt -nodffe -nosdff -mux_bool -undriven -fine",
            *("wreduce", "opt_clean", "memory_collect", "rename -enumerate -pattern cell% t:*"),
            *("write_rtlil netlist.il", "write_json netlist.json"),
            f"mutate -list {count * _CANDIDATES_PER_MUTANT} -seed {seed} -o candidates.ys {logic}",
        ],
    )
    netlist = Netlist(json.loads((out / "netlist.json").read_text())["modules"][BLOCK])
    # What follows -wire or -src is only a remark.
    commands = re.sub(r" -(wire|src) .*", "", (out / "candidates.ys").read_text()).splitlines()
    # Yosys lists its most varied picks first; an even draw does not favour those.
    mutants = []
    for command in sorted(set(commands), key=lambda command: digest([seed, command])):
        options = dict(re.findall(r" -(\w+) (\S+)", command))
        origin = netlist.origin(options["cell"])
        if origin and signoff.owns(origin.file):
            cell, port, bit = options["cell"], options["port"], int(options["portbit"])
            fault = _FAULTS[options["mode"]].format(**options)
            where = f"`{netlist.kind(cell)}` at {origin}, before `{netlist.feeds(cell, port, bit)}`"
            mutants.append(Mutant(command, f"{port}[{bit}] {fault}, on the {where}"))
    return mutants[:count]


def plant(mutants: list[Mutant], out: Path) -> dict[str, str]:
    """The Verilog files of the netlist with these mutants in it. It is also left in ``PLANTED``."""
    switched = (
        f"{mutant.command} -ctrl {SELECT} {SELECT_BITS} {number}"
        for number, mutant in enumerate(mutants, 1)
    )
    commands = ["read_rtlil netlist.il", *switched, f"write_rtlil {PLANTED}"]
    # Names for waves would only be work for the compiler.
    commands += ["opt_clean -purge", "write_verilog -noattr mutants.out"]
    require_yosys(out, "plant", commands)
    text = repair((out / "mutants.out").read_text())
    return {f"{BLOCK}.v": text} | verilog.instanced_in(text)
