"""Plants single faults in a unit's netlist, and counts how many its benches notice.

All mutants sit in one build behind a select input, so each costs only a run. A verdict is stored as
soon as it is known, and a later call with the same design and tests goes on from there.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..bench.runner import BLOCK, BenchBuild, build_bench
from ..errors import ToolchainError
from ..sim import verilog
from ..sim.compilers import digest
from ..sim.rewrite import repair
from ..sim.sources import fingerprint
from .locations import location_in, locations_in
from .plan import Signoff, Unit
from .report import Report
from .yosys import run_yosys, write_design

__all__ = ["check_mutants"]

KILL_GOAL = 95.0
_SELECT = "mutant"
_CANDIDATES_PER_MUTANT = 8
_EQUIVALENCE_SECONDS = 20


def check_mutants(
    unit: Unit, out: Path, seed: int, progress: Callable[[str], None], count: int | None = None
) -> Report:
    signoff, report = unit.signoff, Report(unit.name)
    mutations = _sample(signoff, out, seed, count or signoff.mutants)
    build = _build(signoff, out, mutations)
    if _is_noticed(signoff, build, out, 0):
        report.failures.append(f"the benches fail with no mutant selected; see {out}/run/sim.log")
        return report

    stores = fingerprint(unit.folder.absolute()), fingerprint(Path(__file__).parents[1] / "bench")
    store = out / f"verdicts-{digest([build.folder.name, *stores])}.json"
    verdicts: list[str] = json.loads(store.read_text()) if store.exists() else []
    for mutation in mutations[len(verdicts) :]:
        if _is_noticed(signoff, build, out, len(verdicts) + 1):
            verdicts.append("killed")
        else:
            verdicts.append("equivalent" if _is_equivalent(out, mutation) else "survived")
        store.with_suffix(".new").write_text(json.dumps(verdicts))
        store.with_suffix(".new").replace(store)
        progress(
            f"mutant {len(verdicts)} of {len(mutations)}: {verdicts[-1]}, {_describe(mutation)}"
        )

    counts = Counter(verdicts)
    percent = counts["killed"] * 1000 // max(counts["killed"] + counts["survived"], 1) / 10
    report.row = {"Mutants": str(len(verdicts))}
    report.row |= {
        name.capitalize(): str(counts[name]) for name in ("killed", "equivalent", "survived")
    }
    report.row["Score"] = f"{percent}%"
    report.figures = {"score": percent}
    report.details = [
        f"- Survived: {_describe(mutation)}"
        for mutation, verdict in zip(mutations, verdicts, strict=True)
        if verdict == "survived"
    ]
    if percent < KILL_GOAL:
        report.failures.append(f"fewer than {KILL_GOAL}% of the mutants were killed")
    return report


def _yosys(out: Path, name: str, commands: list[str]) -> None:
    if not run_yosys(out, name, commands):
        raise ToolchainError(f"Yosys failed; see {out / name}.log")


def _sample(signoff: Signoff, out: Path, seed: int, count: int) -> list[str]:
    """Yosys ``mutate`` commands, on a netlist from which dead and constant logic has gone."""
    read = write_design(signoff.mutation[0].block(), out, BLOCK, one_clock=False)
    tidy = [
        "proc",
        "flatten -noscopeinfo",
        "opt_clean",  # Or an alias keeps the initial value of a flip-flop that is then removed.
        f"opt -nodffe -nosdff -mux_bool -undriven -fine {'-sat' * signoff.prune_with_sat}",
        "wreduce",
    ]
    tidy += ["opt_clean", "memory_collect", "rename -enumerate -pattern cell% t:*"]
    logic = "t:$* t:$*dff* %d t:$mem* %d"  # Clock pins are no place for a mutant.
    listing = f"mutate -list {count * _CANDIDATES_PER_MUTANT} -seed {seed} -o candidates.ys {logic}"
    _yosys(out, "sample", [*read, *tidy, "write_rtlil netlist.il", listing])
    candidates = [
        line for line in (out / "candidates.ys").read_text().splitlines() if _owned(signoff, line)
    ]
    # Yosys lists its most varied picks first; an even draw does not favour those.
    return sorted(candidates, key=lambda line: digest([seed, re.sub(r" -src \S+", "", line)]))[
        :count
    ]


def _owned(signoff: Signoff, mutation: str) -> bool:
    origin = location_in(mutation)
    excluded = (at.file.startswith(tuple(signoff.not_sources)) for at in locations_in(mutation))
    return origin is not None and signoff.owns(origin.file) and not any(excluded)


def _describe(mutation: str) -> str:
    options = dict(re.findall(r" -(\w+) (\S+)", mutation))
    origin = min(locations_in(mutation), key=lambda place: "m.submodules" in place.text)
    return (
        f"{options['mode']} on {options['port']}[{options['portbit']}] at {origin}, `{origin.text}`"
    )


def _build(signoff: Signoff, out: Path, mutations: list[str]) -> BenchBuild:
    selected = [f"{line} -ctrl {_SELECT} 32 {index}" for index, line in enumerate(mutations, 1)]
    _yosys(out, "mutate", ["read_rtlil netlist.il", *selected, "write_verilog -noattr mutants.out"])
    files = {f"{BLOCK}.v": repair((out / "mutants.out").read_text())}
    block = verilog.unelaborated(signoff.mutation[0].block())
    return build_bench(block, files, "verilator", plusarg_inputs=[_SELECT])


def _is_noticed(signoff: Signoff, build: BenchBuild, out: Path, mutant: int) -> bool:
    folder = (out / "run").absolute()
    folder.mkdir(exist_ok=True)
    outcomes = (
        build.run(
            bench.test_module,
            folder,
            seed=seed,
            test_filter=bench.test_filter,
            env={**bench.env, "COCOTB_MAX_FAILURES": "1", "COCOTB_REWRITE_ASSERTION_FILES": ""},
            plusargs=[f"+{_SELECT}={mutant}"],
            log=folder / "sim.log",
        )
        for bench in signoff.mutation
        for seed in bench.seeds
    )
    return any(failed or not ran for ran, failed in outcomes)


def _is_equivalent(out: Path, mutation: str) -> bool:
    """Whether every output and every next state is provably unchanged, from any state at all."""
    cut_state = "expose -evert t:$*dff* t:$mem*"
    return run_yosys(
        out,
        "equivalence",
        [
            *(
                "read_rtlil netlist.il",
                "chformal -remove",
                "setundef -zero",
                "design -save original",
            ),
            *(mutation, cut_state, f"rename {BLOCK} mutant"),
            f"design -copy-from original -as {BLOCK} {BLOCK}",
            *(f"cd {BLOCK}", cut_state, "cd"),
            f"miter -equiv -flatten {BLOCK} mutant miter",
            *("hierarchy -top miter", "opt -fast"),
            f"sat -verify -prove trigger 0 -timeout {_EQUIVALENCE_SECONDS} miter",
        ],
    )
