"""Proves that no inputs, over any number of cycles from reset, tell a mutant from the original.

Two whole copies of a unit are too much for a model checker. So the copies share their latches, and
ABC's PDR has to show that they agree on each output and each next state. A latch for which they can
disagree is given to each copy apart, and the proof starts again.
"""

import re
import time
from functools import reduce
from pathlib import Path

from ..yosys import run_tool
from .aig import Aig
from .mutants import SELECT, SELECT_BITS

__all__ = ["is_equivalent"]

_SECONDS = 60


def is_equivalent(design: Aig, mutant: int, folder: Path) -> bool:
    """Whether ABC can prove that the mutant never changes an output.

    False if the mutant can be told apart, and also if the time for the proof runs out.
    """
    deadline = time.monotonic() + _SECONDS
    apart: list[int] = []
    while (seconds := int(deadline - time.monotonic())) > 0:
        miter, watched = _miter(design, mutant, apart)
        miter.write(folder / "miter.aig")
        script = f"read miter.aig; scleanup; pdr -a -T {seconds}"
        run_tool(folder, "equivalence.log", "yosys-abc", "-c", script, seconds=seconds + 5)
        log = (folder / "equivalence.log").read_text()
        if re.search(rf"Proved = {len(miter.outputs)}\b", log):
            return True
        risen = [int(n) for n in re.findall(r"Output +(\d+) was (?:trivially )?asserted", log)]
        if not risen or 0 in risen:
            return False
        apart += [watched[output - 1] for output in risen]
    return False


def _miter(design: Aig, mutant: int, apart: list[int]) -> tuple[Aig, list[int]]:
    """Output 0 rises if the ports differ. Each further one watches a shared latch, as listed."""
    count = len(design.latches)
    miter = Aig(design.inputs, [0] * (count + len(apart)))

    def copy(selected: int, latches: list[int]) -> tuple[list[int], list[int]]:
        inputs = [miter.input(index) for index in range(design.inputs)]
        for bit in range(SELECT_BITS):
            inputs[design.input_names[f"{SELECT}[{bit}]"]] = selected >> bit & 1
        return miter.include(design, inputs + latches)

    own = {latch: index for index, latch in enumerate(apart, count)}
    outputs, states = copy(0, [miter.latch(index) for index in range(count)])
    its_outputs, its_states = copy(mutant, [miter.latch(own.get(n, n)) for n in range(count)])
    miter.latches = states + [its_states[latch] for latch in apart]
    watched = [n for n in range(count) if n not in own and states[n] != its_states[n]]
    miter.outputs = [reduce(miter.either, map(miter.differ, outputs, its_outputs), 0)]
    miter.outputs += [miter.differ(states[latch], its_states[latch]) for latch in watched]
    return miter, watched
