"""Brings each mutant to a verdict, and scores them.

A verdict is stored as soon as it is known, and a later call on the same design goes on from there.
"""

import json
import multiprocessing
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from ascend_cosim.bench.runner import build_bench
from ascend_cosim.sim import verilog
from ascend_cosim.sim.compilers import digest
from ascend_cosim.sim.sources import fingerprint

from ..plan import Unit
from ..report import Report
from .aig import read_ascii
from .equivalence import is_equivalent
from .mutants import SELECT, draw, plant
from .observed import write_observed
from .trial import Killer, Run, Trial

__all__ = ["check_mutants", "total_of"]

KILL_GOAL = 97.0
_OUTCOMES = ("killed", "equivalent", "survived")


@dataclass(frozen=True)
class _Verdict:
    outcome: Literal["killed", "equivalent", "survived"]
    tests: str
    """Their fingerprint at the time. Only a proof outlasts a change to them."""
    killer: Killer | None = None


class _Verdicts(dict[int, _Verdict]):
    """By the mutant's number."""

    def __init__(self, path: Path) -> None:
        self._path = path
        for number, stored in (json.loads(path.read_text()) if path.exists() else {}).items():
            killer = stored.pop("killer")
            self[int(number)] = _Verdict(**stored, killer=killer and Killer(*killer))

    def save(self) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(json.dumps({number: asdict(self[number]) for number in sorted(self)}))
        draft.replace(self._path)


def check_mutants(
    unit: Unit,
    out: Path,
    seed: int,
    progress: Callable[[str], None],
    count: int | None = None,
    jobs: int = 1,
) -> Report:
    signoff = unit.signoff
    mutants = draw(signoff, out, seed, count or signoff.mutants)
    block = verilog.unelaborated(signoff.mutation[0].block())
    files = plant(mutants, out)
    build = build_bench(block, files, "verilator", plusarg_inputs=[SELECT])
    runs = [
        Run(bench.test_module, bench.test_filter, dict(bench.env), bench_seed)
        for bench in signoff.mutation
        for bench_seed in bench.seeds
    ]
    design = digest(files.values())
    trial = Trial(build, runs, out)
    shared = Path(__file__).parents[3] / "ascend_cosim" / "bench"
    tests = digest([fingerprint(unit.folder.absolute()), fingerprint(shared), runs])
    verdicts = _Verdicts(out / f"verdicts-{design}.json")
    settled = {n for n, v in verdicts.items() if v.outcome == "equivalent" or v.tests == tests}

    if pending := [number for number in range(1, len(mutants) + 1) if number not in settled]:
        if trial.killer(0):
            failure = f"the benches fail with no mutant selected; see {trial.folder(0)}/sim.log"
            return Report(unit.name, failures=[failure])
        graph = out / f"observed-{design}.aag"
        if not graph.exists():
            write_observed(block, graph)
        judge = partial(_judge, trial, graph, tests)
        pool = ProcessPoolExecutor(jobs, initializer=_end_with_parent)
        try:
            cases = {pool.submit(judge, n, verdicts.get(n)): n for n in pending}
            for case in as_completed(cases):
                number = cases[case]
                verdicts[number] = case.result()
                verdicts.save()
                outcome, mutant = verdicts[number].outcome, mutants[number - 1]
                progress(f"mutant {number} of {len(mutants)} {outcome}: {mutant.description}")
        finally:
            pool.shutdown(cancel_futures=True)

    report = _score(unit.name, Counter(verdict.outcome for verdict in verdicts.values()))
    report.details = [
        f"- Survived: {mutant.description}"
        for number, mutant in enumerate(mutants, 1)
        if verdicts[number].outcome == "survived"
    ]
    return report


def total_of(reports: Iterable[Report]) -> Report:
    """The report of all units together.

    The goal is for this, since one unit's sample is too small to judge.
    """
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update({outcome: int(report.row[outcome.capitalize()]) for outcome in _OUTCOMES})
    total = _score("total", counts)
    if total.figures["score"] < KILL_GOAL:
        total.failures.append(f"fewer than {KILL_GOAL}% of the mutants were killed")
    return total


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever, if the run were killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _judge(trial: Trial, graph: Path, tests: str, number: int, before: _Verdict | None) -> _Verdict:
    if killer := trial.killer(number, suspect=before.killer if before else None):
        return _Verdict("killed", tests, killer)
    resisted_proof = before is not None and before.outcome == "survived"
    proved = not resisted_proof and is_equivalent(read_ascii(graph), number, trial.folder(number))
    return _Verdict("equivalent" if proved else "survived", tests)


def _score(name: str, counts: Counter[str]) -> Report:
    percent = counts["killed"] * 1000 // max(counts["killed"] + counts["survived"], 1) / 10
    row = {"Mutants": str(counts.total())}
    row |= {outcome.capitalize(): str(counts[outcome]) for outcome in _OUTCOMES}
    return Report(name, row | {"Score": f"{percent}%"}, figures={"score": percent})
