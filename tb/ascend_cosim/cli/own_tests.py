"""``ascend-cosim test``: a user's cocotb tests, on the whole system."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["run_own_tests"]


@with_run_options()
def run_own_tests(
    target: Annotated[str, Argument(metavar="FILE.py", help="A module of cocotb tests.")],
    *,
    options: Options,
    only: Annotated[
        str | None, Option("-k", "--only", metavar="REGEX", help="Run the tests of such names.")
    ] = None,
    waves: Annotated[bool, Option("--waves", help="Write an FST and a GTKWave save file.")] = False,
    out: o.Out = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Give the tests up after this much wall time.")
    ] = o.CAMPAIGN_TIMEOUT,
) -> Status:
    """Run your own cocotb tests on the whole system.

    That is a 950 with 2 PEs by default. The options of a run are the defaults of `simulate`.
    """
    from rich.text import Text

    from ..results.result import JUNIT_FILE
    from ..results.summary import counted, short_path
    from ..runs.own_tests import run_tests
    from ..support.folder import OutputFolder
    from ..views.waves import WAVE_FILE
    from .screen import Screen

    with OutputFolder(o.output_path("test", out, [target])) as folder, ExitStack() as building:
        verdicts = run_tests(
            Path(target),
            options,
            folder,
            only=only,
            waves=waves,
            timeout=timeout,
            progress=building.enter_context(Screen()).progress,
            starting=building.close,
        )
    screen, counts = Screen(), Counter(each.outcome for each in verdicts)
    for each in verdicts:
        if each.outcome == "failed":
            screen.show(Text.assemble((f"Replay {each.name}: ", "dim"), each.replay))
    verdict = ("FAIL", "bold red") if counts["failed"] else ("PASS", "bold green")
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    screen.show(Text.assemble(verdict, f" {counted(len(verdicts), 'test')}: {tally}"))
    for title, name in {"JUnit": JUNIT_FILE, "Waves": WAVE_FILE}.items():
        if folder.wrote(name):
            screen.show(Text.assemble((f"{title}: ", "dim"), short_path(folder.path / name)))
    return Status.FAILED if counts["failed"] else Status.PASSED
