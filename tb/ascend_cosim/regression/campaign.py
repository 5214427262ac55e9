"""The runs of one ``regress``, ``explore`` or ``sweep``, and the files that record them."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from ..results.result import JUNIT_FILE
from ..runs.request import Request
from ..runs.single import BUILD_LOG
from ..support.files import write_whole
from ..support.folder import OutputFolder
from .batch import Attempt, Spread
from .causes import Cause, Comparison, compare_simulators, group_by_cause
from .junit import junit_xml
from .local import run_locally
from .pace import Pace
from .search import Search, round_size
from .shrink import Shrinker

__all__ = ["Campaign"]

_JOURNAL = "results.jsonl"
_MOST_SHRUNK = 8


class Campaign:
    """Many runs. Each result is on disk as soon as it is known."""

    def __init__(
        self, requests: Sequence[Request], out: OutputFolder, more_files: Sequence[str] = ()
    ) -> None:
        """``more_files`` are those that the command will add to the folder."""
        out.prepare(
            (_JOURNAL, JUNIT_FILE, BUILD_LOG, *more_files), {r.target.file for r in requests}
        )
        self.folder = out.path
        self.requests = list({request.replay: request for request in requests}.values())
        self.attempts: list[Attempt] = []
        self.failed = 0
        """How many of the attempts failed or crashed."""
        self.pace = Pace(())
        self.causes: list[Cause] = []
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
        search: bool = False,
    ) -> None:
        """Make the attempts, and write the JUnit file. An interrupt ends it with those so far.

        A googletest suite becomes a request for each test.
        With ``search``, the requests are of one program, and each gets delays of its own.
        """

        def report(attempt: Attempt) -> None:
            self._record(attempt)
            after_each()

        with (
            suppress(KeyboardInterrupt),
            self._workers(jobs, timeout, scheduler, progress) as spread,
        ):
            self._split_suites(spread)
            self.pace = Pace(self.requests)
            if search:
                self._search(spread, report)
                self._shrink(spread, progress)
            else:
                spread(self.requests, report)
        self.causes = self.causes or group_by_cause(self.attempts)
        order = {request.replay: index for index, request in enumerate(self.requests)}
        self.attempts.sort(key=lambda attempt: order[attempt.request.replay])
        self.comparisons = list(compare_simulators(self.attempts))
        write_whole(self.folder / JUNIT_FILE, junit_xml(self.attempts, self.comparisons))

    def _workers(
        self,
        jobs: int | None,
        timeout: float | None,
        scheduler: str | None,
        progress: Callable[[str], None],
    ) -> AbstractContextManager[Spread]:
        if scheduler is not None:
            from .cluster import cluster

            return cluster(scheduler, timeout=timeout, progress=progress)
        log = self.folder / BUILD_LOG
        return nullcontext(
            partial(run_locally, jobs=jobs, timeout=timeout, build_log=log, progress=progress)
        )

    def _split_suites(self, spread: Spread) -> None:
        """A run of a suite that has several tests only lists them."""

        def suite_of(request: Request) -> str:
            return request.with_seed(0).replay

        listings: list[Attempt] = []
        suites = {suite_of(each): each for each in self.requests if each.may_be_many_tests}
        if suites:
            spread(list(suites.values()), listings.append)
        tests = {suite_of(each.request): each.result.tests for each in listings if each.result}
        self.requests = [
            single
            for each in self.requests
            for single in [each.with_test(t.name) for t in tests.get(suite_of(each), ())] or [each]
        ]

    def _search(self, spread: Spread, report: Callable[[Attempt], None]) -> None:
        tests = list(dict.fromkeys(each.test for each in self.requests))
        self.requests.sort(key=lambda each: tests.index(each.test))
        seeds = len(self.requests) // len(tests)
        ended: list[Attempt] = []

        def keep(attempt: Attempt) -> None:
            ended.append(attempt)
            report(replace(attempt, visits=()))

        for first in range(0, len(self.requests), seeds):
            search = Search(self.requests[first].options.seed)
            while (done := len(self.attempts) - first) < seeds:
                part = slice(first + done, first + min(done + round_size(done), seeds))
                chosen = [search.schedule(each) for each in self.requests[part]]
                self.requests[part] = chosen
                spread([replace(each, notes_steps=True) for each in chosen], keep)
                for attempt in sorted(ended, key=lambda each: each.request.options.seed):
                    search.learn(attempt)
                ended.clear()

    def _shrink(self, spread: Spread, progress: Callable[[str], None]) -> None:
        """A crash is left as it is, since each try could last until the time-out."""

        def run(requests: Sequence[Request]) -> list[Attempt]:
            attempts: list[Attempt] = []
            spread(requests, attempts.append)
            return attempts

        self.causes, shrinker = group_by_cause(self.attempts), Shrinker(run)
        late = [each for each in self.causes if each.example.result and each.example.request.delays]
        for number, cause in enumerate(late[:_MOST_SHRUNK], 1):
            progress(f"Shrinking schedule {number} of {len(late[:_MOST_SHRUNK])}")
            shrinker.shrink(cause)

    def _record(self, attempt: Attempt) -> None:
        entry = {"verdict": "crash", "replay": attempt.request.replay, "cause": attempt.crash}
        with (self.folder / _JOURNAL).open("a") as journal:
            print(json.dumps(attempt.result.to_dict() if attempt.result else entry), file=journal)
        self.attempts.append(attempt)
        self.pace.ended(attempt, time.monotonic())
        self.failed += not attempt.passed
