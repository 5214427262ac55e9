"""``ascend-cosim explore``: a search for a schedule under which a program fails."""

from typing import Annotated

from typer import Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["explore"]


@with_run_options(without={"seed"})
def explore(
    target: o.Target,
    *,
    seeds: o.Seeds = 20,
    first_seed: o.FirstSeed = 0,
    search: Annotated[
        bool, Option("--search/--no-search", help="Also hold actors back, and shrink what fails.")
    ] = True,
    options: Options,
    out: o.Out = None,
    timeout: o.Timeout = o.CAMPAIGN_TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Search for a schedule under which a program fails."""
    from ..runs.request import make_request
    from ..support.folder import OutputFolder
    from .campaigns import report, run_campaign
    from .screen import Screen

    with OutputFolder(o.output_path("explore", out, target)) as folder:
        with Screen() as screen:
            request = make_request(target, options, screen.progress)
        requests = [request.with_seed(first_seed + index) for index in range(seeds)]
        campaign = run_campaign(
            requests, folder, jobs=jobs, timeout=timeout, scheduler=scheduler, search=search
        )
    return report(campaign)
