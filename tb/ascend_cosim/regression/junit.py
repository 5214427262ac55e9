"""Many attempts as one JUnit XML document."""

from collections import defaultdict
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

from ..results.junit import add_failure, document, new_case
from ..runs.request import Request
from .batch import Attempt
from .causes import Comparison

__all__ = ["junit_xml"]


def junit_xml(attempts: Iterable[Attempt], comparisons: Iterable[Comparison]) -> str:
    """A suite for each simulator, and one for their agreement. A crash is an ``error``."""
    suites = defaultdict(list)
    for attempt in attempts:
        suites[attempt.request.options.sim].append(_attempt_case(attempt))
    for comparison in comparisons:
        case = _case(comparison.verilator.request, "agreement", 0)
        if comparison.difference:
            failure = SubElement(case, "failure", type="disagreement")
            failure.set("message", comparison.difference)
            failure.text = comparison.describe().plain
        suites["agreement"].append(case)
    return document(suites)


def _case(request: Request, suite: str, seconds: float, **properties: object) -> Element:
    name = f"{request.name}/seed={request.options.seed}"
    return new_case(f"{suite}.{request.target.name}", name, seconds, **properties)


def _attempt_case(attempt: Attempt) -> Element:
    request, result = attempt.request, attempt.result
    cycles = {} if result is None else {"cycles": result.cycles}
    case = _case(request, request.options.sim, attempt.seconds, replay=request.replay, **cycles)
    if result is None:
        error = SubElement(case, "error", type="crash", message=attempt.crash)
        error.text = f"Replay: {request.replay}"
    elif not result.passed:
        add_failure(case, result.errors[0], result.summary())
    elif result.tests and result.tests[0].verdict == "skip":
        SubElement(case, "skipped", message=result.tests[0].reason)
    if attempt.output:
        SubElement(case, "system-out").text = attempt.output
    return case
