"""``ascend-cosim sweep``: time and bandwidth as settings vary."""

from typing import Annotated

from typer import Argument, Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["sweep"]

_TABLE, _PLOT = "sweep.csv", "sweep.png"
_SIZES = "size=64..64K*4"


@with_run_options()
def sweep(
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="Several are compared.")],
    *,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="pes, chip, a parameter, a timing key or a field of the RTL: algo=push,pull, "
            f"size=64..1M*4 or transport.tags=16..64. Several make a grid.  [default: {_SIZES}]",
        ),
    ] = None,
    options: Options,
    out: o.Out = None,
    timeout: o.Timeout = o.CAMPAIGN_TIMEOUT,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> Status:
    """Vary settings, and tabulate time and bandwidth."""
    from ..regression.plot import plot
    from ..regression.sweep import Axis, grid, measure
    from ..regression.tables import csv_text, table_lines
    from ..runs.request import make_named_request
    from ..runs.target import grouped
    from ..support.files import write_whole
    from ..support.folder import OutputFolder
    from .campaigns import report, run_campaign
    from .screen import Screen

    with OutputFolder(o.output_path("sweep", out, targets)) as folder:
        axes = [Axis.parse(each) for each in vary or [_SIZES]]
        points = grid(options, axes)
        with Screen() as screen:
            requests = [
                make_named_request(target, point, screen.progress)
                for target in grouped(targets)
                for point in points
            ]
        campaign = run_campaign(
            requests, folder, (_TABLE, _PLOT), jobs=jobs, timeout=timeout, scheduler=scheduler
        )
        rows = [measure(attempt, axes) for attempt in campaign.attempts]
        Screen().show(*table_lines(rows, axes))
        write_whole(folder.path / _TABLE, csv_text(rows, axes))
        plot(rows, axes, folder.path / _PLOT)
    return report(campaign)
