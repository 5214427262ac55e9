"""Proves that no inputs, over any number of cycles from reset, tell a mutant from the original.

Two whole copies of a unit are too much for a model checker. So the copies share their latches, and
ABC's PDR has to show that they agree on each output and each next state. The latches for which they
can disagree soonest are given to each copy apart, and the proof starts again.

The reason for an equivalence mostly lies close to the mutant. So at first only the latches within a
few cycles of it keep their logic, and the others may hold anything at any time. That allows more
than the unit can do, so such a proof counts.
"""

import re
import time
from functools import reduce
from pathlib import Path

from ..yosys import run_tool
from .aig import Aig
from .mutants import SELECT, SELECT_BITS

__all__ = ["is_equivalent"]

_SECONDS_BY_REACH = {1: 20, 2: 40, None: 60}
"""For each try: how many cycles back the latches keep their logic. ``None`` is the whole unit."""
_MOST_APART = 4096


def is_equivalent(design: Aig, mutant: int, folder: Path) -> bool:
    """Whether ABC can prove that the mutant never changes an output.

    False if the mutant can be told apart, and also if the time for the proof runs out.
    """
    pair = _Pair(design, mutant)
    soonest: list[int] = []
    for reach, allowed in _SECONDS_BY_REACH.items():
        # A wider try would take long to find again which latches part first.
        apart, deadline = list(soonest), time.monotonic() + allowed
        while (seconds := int(deadline - time.monotonic())) > 0 and len(apart) <= _MOST_APART:
            miter, watched = pair.miter(apart, reach)
            if not any(miter.outputs):  # The copies are one circuit, on which ABC has no verdict.
                return True
            miter.write(folder / "miter.aig")
            if _vanishes_without_twins(folder, seconds):
                return True
            if (frames := _first_failure(folder, seconds)) == 0:
                return True
            # PDR names one output. A bounded check lists all that rise as soon.
            log = _abc(folder, f"bmc3 -a -F {frames} -T {seconds}", seconds) if frames else ""
            risen = [int(number) for number in re.findall(r"Output +(\d+) was", log)]
            if not risen or 0 in risen:
                break
            apart += [watched[output - 1] for output in risen]
            soonest = soonest or list(apart)
    return False


def _vanishes_without_twins(folder: Path, seconds: int) -> bool:
    """Merge the latches that induction shows to be equal or constant, which PDR is slow to find.

    Returns whether that leaves every output at 0.
    """
    script = "read miter.aig; scleanup; lcorr; write merged.aig"
    if not run_tool(folder, "merge.log", "yosys-abc", "-c", script, seconds=1 + seconds // 3):
        return False
    header, *lines = (folder / "merged.aig").replace(folder / "miter.aig").read_bytes().split(b"\n")
    latches, outputs = map(int, header.split()[3:5])
    return not any(map(int, lines[latches : latches + outputs]))


def _first_failure(folder: Path, seconds: int) -> int | None:
    """How many cycles it takes for an output to rise: 0 if none can, and ``None`` if unknown."""
    log = _abc(folder, f"pdr -T {seconds}", seconds)
    if failure := re.search(r"was asserted in frame (\d+)", log):
        return int(failure[1]) + 1
    return 0 if "Property proved" in log else None


def _abc(folder: Path, command: str, seconds: int) -> str:
    script = f"read miter.aig; {command}"
    run_tool(folder, "equivalence.log", "yosys-abc", "-c", script, seconds=seconds + 5)
    return (folder / "equivalence.log").read_text()


class _Pair:
    """The logic of the original and of the mutant, in one graph that has the latches as inputs."""

    def __init__(self, design: Aig, mutant: int) -> None:
        self._design, self._mutant = design, mutant
        self._logic = Aig(design.inputs + len(design.latches) + _MOST_APART, [])
        self._original: list[int] = []
        self._outputs, self._states = self._copy(0, {})

    def _copy(self, selected: int, own: dict[int, int]) -> tuple[list[int], list[int]]:
        design, logic = self._design, self._logic
        sources = [logic.input(index) for index in range(design.inputs + len(design.latches))]
        for bit in range(SELECT_BITS):
            sources[design.input_names[f"{SELECT}[{bit}]"]] = selected >> bit & 1
        for latch, literal in own.items():
            sources[design.inputs + latch] = literal
        nodes = logic.include(design, sources, like=self._original)
        self._original = self._original or nodes
        outputs, states = (
            [nodes[literal >> 1] ^ literal & 1 for literal in literals]
            for literals in (design.outputs, design.latches)
        )
        return outputs, states

    def miter(self, apart: list[int], reach: int | None) -> tuple[Aig, list[int]]:
        """Output 0 rises if the ports differ. Each further one watches a listed latch."""
        logic, first, states = self._logic, self._design.inputs, self._states
        own = {latch: logic.input(first + len(states) + n) for n, latch in enumerate(apart)}
        its_outputs, its_states = self._copy(self._mutant, own)
        watched = [n for n, state in enumerate(states) if n not in own and state != its_states[n]]
        outputs = [reduce(logic.either, map(logic.differ, self._outputs, its_outputs), 0)]
        outputs += [logic.differ(states[latch], its_states[latch]) for latch in watched]
        following = {logic.input(first + latch): state for latch, state in enumerate(states)}
        following |= {literal: its_states[latch] for latch, literal in own.items()}
        return logic.cone(outputs, following, reach), watched
