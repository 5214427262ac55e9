"""The runs of one ``regress``, ``explore`` or ``sweep``, and the files that record them."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ..runs.request import Request
from ..runs.single import BUILD_LOG
from ..support.files import write_whole
from ..support.folder import OutputFolder
from .batch import Attempt
from .causes import Comparison, compare_simulators
from .junit import junit_xml
from .local import run_locally

__all__ = ["Campaign"]

_JOURNAL = "results.jsonl"
_JUNIT = "junit.xml"


class Campaign:
    """Many runs. Each result is on disk as soon as it is known."""

    def __init__(
        self, requests: Sequence[Request], out: OutputFolder, more_files: Sequence[str] = ()
    ) -> None:
        """``more_files`` are those that the command will add to the folder."""
        out.prepare((_JOURNAL, _JUNIT, BUILD_LOG, *more_files), {r.target.file for r in requests})
        self.folder = out.path
        self.requests = list({request.replay: request for request in requests}.values())
        self.attempts: list[Attempt] = []
        self.failed = 0
        """How many of the attempts failed or crashed."""
        self.comparisons: list[Comparison] = []
        """For each run that both simulators finished, whether they agree."""

    def run(
        self,
        *,
        jobs: int | None,
        timeout: float | None,
        scheduler: str | None,
        progress: Callable[[str], None],
        after_each: Callable[[], None],
    ) -> None:
        """Make the attempts, and write the JUnit file. An interrupt ends it with those so far."""

        def report(attempt: Attempt) -> None:
            self._record(attempt)
            after_each()

        with suppress(KeyboardInterrupt):
            if scheduler is None:
                spread = partial(run_locally, jobs=jobs, build_log=self.folder / BUILD_LOG)
            else:
                from .cluster import run_on_cluster

                spread = partial(run_on_cluster, scheduler=scheduler)
            spread(self.requests, report, timeout=timeout, progress=progress)
        order = {request.replay: index for index, request in enumerate(self.requests)}
        self.attempts.sort(key=lambda attempt: order[attempt.request.replay])
        self.comparisons = list(compare_simulators(self.attempts))
        write_whole(self.folder / _JUNIT, junit_xml(self.attempts, self.comparisons))

    def _record(self, attempt: Attempt) -> None:
        entry = {"verdict": "crash", "replay": attempt.request.replay, "cause": attempt.crash}
        with (self.folder / _JOURNAL).open("a") as journal:
            print(json.dumps(attempt.result.to_dict() if attempt.result else entry), file=journal)
        self.attempts.append(attempt)
        self.failed += not attempt.passed
