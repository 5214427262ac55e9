"""``ascend-cosim regress``: many programs, by seeds, by simulators."""

from typing import Annotated

from typer import Argument, Option

from ascend_models.settings.options import SIMULATORS, Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["regress"]


@with_run_options(without={"seed", "sim"})
def regress(
    targets: Annotated[
        list[str] | None, Argument(metavar="[TARGET]...", help="[default: every workload]")
    ] = None,
    *,
    seeds: o.Seeds = 2,
    first_seed: o.FirstSeed = 0,
    sims: Annotated[
        list[str] | None, Option("--sim", metavar="|".join(SIMULATORS), help="[default: both]")
    ] = None,
    options: Options,
    out: o.Out = None,
    timeout: o.Timeout = o.CAMPAIGN_TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Run tests by seeds by simulators, and write JUnit XML."""
    from ascend_models import workloads

    from ..runs.request import make_named_request
    from ..runs.target import grouped
    from ..support.folder import OutputFolder
    from .campaigns import report, run_campaign
    from .screen import Screen

    with OutputFolder(o.output_path("regress", out)) as folder:
        with Screen() as screen:
            tests = [
                make_named_request(target, options.changed(sim=sim), screen.progress)
                for target in grouped(targets or workloads.names())
                for sim in sims or SIMULATORS
            ]
        requests = [test.with_seed(first_seed + index) for test in tests for index in range(seeds)]
        campaign = run_campaign(requests, folder, jobs=jobs, timeout=timeout, scheduler=scheduler)
    return report(campaign)
