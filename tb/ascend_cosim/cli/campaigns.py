"""What ``regress``, ``explore`` and ``sweep`` show: the progress, the causes and the verdict."""

import time
from collections.abc import Sequence

from rich.text import Text

from ..regression.campaign import Campaign
from ..results.summary import counted, short_path
from ..runs.request import Request
from ..support.folder import OutputFolder
from .screen import Screen
from .status import Status

__all__ = ["report", "run_campaign"]


def run_campaign(
    requests: Sequence[Request],
    out: OutputFolder,
    more_files: Sequence[str] = (),
    *,
    jobs: int | None,
    timeout: float | None,
    scheduler: str | None,
    search: bool = False,
) -> Campaign:
    """Make the runs, with a tally on the screen."""
    campaign = Campaign(requests, out, more_files)

    def show_tally() -> None:
        screen.report(_tally(campaign) + campaign.pace.estimate(time.monotonic()))

    with Screen() as screen:
        screen.status(_tally(campaign))
        campaign.run(
            jobs=jobs,
            timeout=timeout,
            scheduler=scheduler,
            progress=screen.progress,
            after_each=show_tally,
            search=search,
        )
    return campaign


def report(campaign: Campaign) -> Status:
    """Show each cause of a failure, and the verdict."""
    screen, comparisons = Screen(), campaign.comparisons
    disagreements = [each for each in comparisons if each.difference]
    for cause in campaign.causes:
        screen.show(cause.describe(), "")
    for disagreement in disagreements:
        screen.show(disagreement.describe(), "")

    status = Status.FAILED if campaign.failed or disagreements else Status.PASSED
    verdict = ("FAIL", "bold red") if status else ("PASS", "bold green")
    if len(campaign.attempts) < len(campaign.requests):
        status, verdict = Status.INTERRUPTED, ("INTERRUPTED", "bold yellow")
    line = Text.assemble(verdict, f" {_tally(campaign)}")
    if comparisons:
        agreed = len(comparisons) - len(disagreements)
        line.append(f"; Verilator and Icarus agree on {agreed} of {len(comparisons)}")
    screen.show(line, Text.assemble(("Output: ", "dim"), short_path(campaign.folder)))
    return status


def _tally(campaign: Campaign) -> str:
    done, total = len(campaign.attempts), len(campaign.requests)
    runs = counted(total, "run") if done == total else f"{done:,} of {counted(total, 'run')}"
    return f"{runs}: {done - campaign.failed:,} passed, {campaign.failed:,} failed"
