"""``ascend-cosim sweep``: time and bandwidth as one setting varies."""

from typing import Annotated

from typer import Argument, Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["sweep"]


@with_run_options()
def sweep(
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="Several are compared.")],
    *,
    vary: Annotated[
        str,
        Option(
            metavar="NAME=VALUES",
            help="pes, a parameter or a timing key: pes=2,4,8, size=64..1M or size=64..1M*4.",
        ),
    ] = "size=64..64K*4",
    options: Options,
    out: o.Out = None,
    timeout: o.Timeout = o.CAMPAIGN_TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Vary one setting, and tabulate time and bandwidth."""
    from ..regression.plot import plot
    from ..regression.sweep import Axis, csv_text, measure, table_lines
    from ..runs.request import make_named_request
    from ..runs.target import grouped
    from ..support.files import write_whole
    from .campaigns import report, run_campaign
    from .screen import Screen

    axis = Axis.parse(vary)
    with Screen() as screen:
        requests = [
            make_named_request(target, axis.applied(options, value), screen.progress)
            for target in grouped(targets)
            for value in axis.values
        ]
    folder = out or o.default_folder("sweep", requests[0].target.name)
    campaign = run_campaign(requests, folder, jobs=jobs, timeout=timeout, scheduler=scheduler)
    rows = [measure(attempt, axis) for attempt in campaign.attempts]
    Screen().show(*table_lines(rows, axis))
    write_whole(campaign.folder / "sweep.csv", csv_text(rows, axis))
    plot(rows, axis, campaign.folder / "sweep.png")
    return report(campaign)
