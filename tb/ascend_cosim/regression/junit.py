"""Many attempts as one JUnit XML document."""

import re
from collections import defaultdict
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..runs.request import Request
from .batch import Attempt
from .causes import Comparison

__all__ = ["junit_xml"]

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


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
    root = Element("testsuites", name="ascend-cosim")
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", name=name)
        suite.extend(cases)
        _count(suite)
    _count(root)
    indent(root)
    text = tostring(root, encoding="unicode")
    # XML has no way to hold these characters, not even escaped.
    text = _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _case(request: Request, suite: str, seconds: float) -> Element:
    name = request.target.name
    return Element(
        "testcase",
        classname=f"{suite}.{name}",
        name=f"{name}/seed={request.options.seed}",
        time=f"{seconds:.3f}",
    )


def _attempt_case(attempt: Attempt) -> Element:
    request, result = attempt.request, attempt.result
    case = _case(request, request.options.sim, attempt.seconds)
    properties = SubElement(case, "properties")
    SubElement(properties, "property", name="replay", value=request.replay)
    if result is None:
        error = SubElement(case, "error", type="crash", message=attempt.crash)
        error.text = f"Replay: {request.replay}"
    else:
        SubElement(properties, "property", name="cycles", value=str(result.cycles))
        if not result.passed:
            first = result.errors[0]
            headline = first.message.partition("\n")[0]
            failure = SubElement(case, "failure", type=str(first.kind), message=headline)
            failure.text = result.summary()
    if attempt.output:
        SubElement(case, "system-out").text = attempt.output
    return case


def _count(parent: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        parent.set(attribute, str(len(list(parent.iter(tag)))))
    parent.set("time", f"{sum(float(case.get('time', 0)) for case in parent.iter('testcase')):.3f}")
