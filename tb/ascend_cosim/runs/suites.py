"""A googletest suite as a run for each of its tests, so that none can harm the others."""

import time
from collections.abc import Callable
from dataclasses import replace

from ..results.record import CaseRecord
from ..results.result import Result
from ..support.errors import SimulatorError
from .request import Request

__all__ = ["run_each_test"]


def run_each_test(request: Request, run: Callable[[Request], Result]) -> Result:
    """``run`` has to work again after a ``SimulatorError``. Other programs simply run once."""
    listing = run(request)
    if len(listing.tests) < 2:
        return listing
    tests, results = [], []
    for name in (each.name for each in listing.tests):
        single, began = request.with_test(name), time.monotonic()
        try:
            results.append(result := run(single))
            test = result.tests[0] if result.tests else _unreached(single, result)
        except SimulatorError as error:
            test = CaseRecord(name=name, verdict="crash", reason=error.cause, replay=single.replay)
        tests.append(replace(test, seconds=time.monotonic() - began))
    return replace(
        listing,
        tests=tuple(tests),
        cycles=sum(each.cycles for each in results),
        device_cycles=sum(each.device_cycles for each in results),
        data_digest="",
        findings=tuple(
            sorted(
                (finding for each in results for finding in each.findings),
                key=lambda finding: finding.severity,
            )
        ),
        waived=tuple(finding for each in results for finding in each.waived),
        links=(),
        waits=(),
    )


def _unreached(request: Request, result: Result) -> CaseRecord:
    reason = "the program ended before it came to this test"
    return CaseRecord(
        name=request.test,
        verdict="crash",
        reason=reason,
        replay=result.replay,
        findings=result.findings,
    )
