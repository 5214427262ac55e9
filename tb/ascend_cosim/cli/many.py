"""The commands that make many runs: ``explore``, ``regress`` and ``sweep``."""

from typing import Annotated

from typer import Argument, Option

from . import options as o
from .status import Status

__all__ = ["explore", "regress", "sweep"]

_TIMEOUT = 1800


def explore(
    target: o.Target,
    seeds: o.Seeds = 20,
    first_seed: o.FirstSeed = 0,
    chip: o.Chip = None,
    pes: o.Pes = None,
    sim: o.Sim = "verilator",
    params: o.Params = None,
    out: o.Out = None,
    timing: o.Timing = "default",
    timing_values: o.TimingValues = None,
    max_cycles: o.MaxCycles = None,
    poll_limit: o.PollLimit = None,
    check: o.Check = True,
    timeout: o.Timeout = _TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Try many schedules of one program, and group equal findings."""
    from ..runs.request import Options, make_request
    from .campaign import Campaign
    from .screen import Screen

    options = Options(
        chip=chip,
        pes=pes,
        sim=sim,
        params=o.assignments("-p", params),
        timing=timing,
        timing_values=o.timing_values(timing_values),
        max_cycles=max_cycles,
        poll_limit=poll_limit,
        check=check,
    )
    request = make_request(target, options)
    requests = [request.with_seed(first_seed + index) for index in range(seeds)]
    with Screen() as screen:
        campaign = Campaign(
            requests, out or o.default_folder("explore", request.target.name), screen
        )
        campaign.run(jobs=jobs, timeout=timeout, scheduler=scheduler)
        return campaign.report()


def regress(
    targets: Annotated[
        list[str] | None, Argument(metavar="[TARGET]...", help="[default: every workload]")
    ] = None,
    seeds: o.Seeds = 2,
    first_seed: o.FirstSeed = 0,
    sims: Annotated[
        list[str] | None, Option("--sim", metavar="verilator|icarus", help="[default: both]")
    ] = None,
    chip: o.Chip = None,
    pes: o.Pes = None,
    params: o.Params = None,
    out: o.Out = None,
    timing: o.Timing = "default",
    timeout: o.Timeout = _TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Run tests by seeds by simulators, and write JUnit XML."""
    from ascend_models import workloads

    from ..runs.request import SIMULATORS, Options, make_named_request
    from .campaign import Campaign
    from .screen import Screen

    values = o.assignments("-p", params)
    tests = [
        make_named_request(
            target, Options(chip=chip, pes=pes, sim=sim, params=values, timing=timing)
        )
        for target in targets or workloads.names()
        for sim in sims or SIMULATORS
    ]
    requests = [test.with_seed(first_seed + index) for test in tests for index in range(seeds)]
    with Screen() as screen:
        campaign = Campaign(requests, out or o.default_folder("regress"), screen)
        campaign.run(jobs=jobs, timeout=timeout, scheduler=scheduler)
        return campaign.report()


def sweep(
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="Several are compared.")],
    vary: Annotated[
        str,
        Option(
            metavar="NAME=VALUES",
            help="pes, a parameter or a timing key: pes=2,4,8, size=64..1M or size=64..1M*4.",
        ),
    ] = "size=64..64K*4",
    chip: o.Chip = None,
    pes: o.Pes = None,
    sim: o.Sim = "verilator",
    seed: o.Seed = 0,
    params: o.Params = None,
    out: o.Out = None,
    timing: o.Timing = "default",
    timing_values: o.TimingValues = None,
    max_cycles: o.MaxCycles = None,
    check: o.Check = True,
    timeout: o.Timeout = _TIMEOUT,
    jobs: o.Jobs = None,
) -> Status:
    """Vary one setting, and tabulate time and bandwidth."""
    from ..regression.plot import plot
    from ..regression.sweep import Axis, csv_text, measure, table_lines
    from ..runs.request import Options, make_named_request
    from ..support.files import write_whole
    from .campaign import Campaign
    from .screen import Screen

    axis = Axis.parse(vary)
    options = Options(
        chip=chip,
        pes=pes,
        sim=sim,
        seed=seed,
        params=o.assignments("-p", params),
        timing=timing,
        timing_values=o.timing_values(timing_values),
        max_cycles=max_cycles,
        check=check,
    )
    requests = [
        make_named_request(target, axis.applied(options, value))
        for target in targets
        for value in axis.values
    ]
    with Screen() as screen:
        campaign = Campaign(
            requests, out or o.default_folder("sweep", requests[0].target.name), screen
        )
        campaign.run(jobs=jobs, timeout=timeout)
        rows = [measure(attempt, axis) for attempt in campaign.attempts]
        screen.show(*table_lines(rows, axis))
        write_whole(campaign.folder / "sweep.csv", csv_text(rows, axis))
        plot(rows, axis, campaign.folder / "sweep.png")
        return campaign.report()
