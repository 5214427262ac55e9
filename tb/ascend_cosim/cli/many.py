"""The commands that make many runs: ``explore``, ``regress`` and ``sweep``."""

from typing import Annotated

from typer import Argument, Option

from . import options as o
from .status import Status

__all__ = ["explore", "regress"]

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
    distinct = {test.replay: test for test in tests}.values()
    requests = [test.with_seed(first_seed + index) for test in distinct for index in range(seeds)]
    with Screen() as screen:
        campaign = Campaign(requests, out or o.default_folder("regress"), screen)
        campaign.run(jobs=jobs, timeout=timeout, scheduler=scheduler)
        return campaign.report()
