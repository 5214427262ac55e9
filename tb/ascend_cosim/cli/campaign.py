"""What ``regress``, ``explore`` and ``sweep`` share: progress, the files, and the report."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from ..regression.batch import Attempt
from ..regression.causes import compare_simulators, group_by_cause
from ..regression.junit import junit_xml
from ..regression.local import run_locally
from ..results.summary import counted, short_path
from ..runs.request import Request
from ..runs.single import BUILD_LOG
from ..support.files import make_folder, write_whole
from .screen import Screen
from .status import Status

__all__ = ["Campaign"]

_JOURNAL = "results.jsonl"
_JUNIT = "junit.xml"
_SECONDS_BETWEEN_LINES = 10


class Campaign:
    """Many runs. Each result is on disk as soon as it is known."""

    def __init__(self, requests: Sequence[Request], out: Path, screen: Screen) -> None:
        self.folder = make_folder(out)
        self.attempts: list[Attempt] = []
        self._requests = list({request.replay: request for request in requests}.values())
        self._screen = screen
        self._failed = 0
        self._last_line = time.monotonic()

    def run(self, *, jobs: int | None, timeout: float | None, scheduler: str | None = None) -> None:
        """An interrupt ends it early, with the attempts so far."""
        for name in (_JOURNAL, _JUNIT, BUILD_LOG):
            (self.folder / name).unlink(missing_ok=True)
        progress = self._screen.progress
        self._screen.status(self._tally())
        try:
            if scheduler is None:
                run_locally(
                    self._requests,
                    self._record,
                    jobs=jobs,
                    timeout=timeout,
                    build_log=self.folder / BUILD_LOG,
                    progress=progress,
                )
            else:
                from ..regression.cluster import run_on_cluster

                run_on_cluster(
                    self._requests,
                    self._record,
                    scheduler=scheduler,
                    timeout=timeout,
                    progress=progress,
                )
        except KeyboardInterrupt:
            pass
        order = {request.replay: index for index, request in enumerate(self._requests)}
        self.attempts.sort(key=lambda attempt: order[attempt.request.replay])

    def report(self) -> Status:
        """Write the JUnit file, and show each cause and the verdict."""
        comparisons = list(compare_simulators(self.attempts))
        write_whole(self.folder / _JUNIT, junit_xml(self.attempts, comparisons))
        disagreements = [each for each in comparisons if each.difference]
        for cause in group_by_cause(self.attempts):
            self._screen.show(cause.describe(), "")
        for disagreement in disagreements:
            self._screen.show(disagreement.describe(), "")

        status = Status.FAILED if self._failed or disagreements else Status.PASSED
        verdict = ("FAIL", "bold red") if status else ("PASS", "bold green")
        if len(self.attempts) < len(self._requests):
            status, verdict = Status.INTERRUPTED, ("INTERRUPTED", "bold yellow")
        line = Text.assemble(verdict, f" {self._tally()}")
        if comparisons:
            agreed = len(comparisons) - len(disagreements)
            line.append(f"; Verilator and Icarus agree on {agreed} of {len(comparisons)}")
        self._screen.show(line, Text.assemble(("Output: ", "dim"), short_path(self.folder)))
        return status

    def _record(self, attempt: Attempt) -> None:
        entry = {"verdict": "crash", "replay": attempt.request.replay, "cause": attempt.crash}
        with (self.folder / _JOURNAL).open("a") as journal:
            print(json.dumps(attempt.result.to_dict() if attempt.result else entry), file=journal)
        self.attempts.append(attempt)
        self._failed += not attempt.passed
        if self._screen.is_live or time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._screen.progress(self._tally())

    def _tally(self) -> str:
        done, total = len(self.attempts), len(self._requests)
        runs = counted(total, "run") if done == total else f"{done:,} of {counted(total, 'run')}"
        return f"{runs}: {done - self._failed:,} passed, {self._failed:,} failed"
