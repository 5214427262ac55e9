"""``ascend-cosim sweep``: time and bandwidth as one setting varies."""

from typing import Annotated

from typer import Argument, Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["sweep"]

_TABLE, _PLOT = "sweep.csv", "sweep.png"


@with_run_options()
def sweep(
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="Several are compared.")],
    *,
    vary: Annotated[
        str,
        Option(
            metavar="NAME=VALUES",
            help="pes, a parameter, a timing key or a field of the RTL: pes=2,4,8, "
            "size=64..1M*4 or transport.tags=16..64.",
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
    from ..support.folder import OutputFolder
    from .campaigns import report, run_campaign
    from .screen import Screen

    with OutputFolder(o.output_path("sweep", out, targets)) as folder:
        axis = Axis.parse(vary)
        with Screen() as screen:
            requests = [
                make_named_request(target, axis.applied(options, value), screen.progress)
                for target in grouped(targets)
                for value in axis.values
            ]
        campaign = run_campaign(
            requests, folder, (_TABLE, _PLOT), jobs=jobs, timeout=timeout, scheduler=scheduler
        )
        rows = [measure(attempt, axis) for attempt in campaign.attempts]
        Screen().show(*table_lines(rows, axis))
        write_whole(folder.path / _TABLE, csv_text(rows, axis))
        plot(rows, axis, folder.path / _PLOT)
    return report(campaign)
