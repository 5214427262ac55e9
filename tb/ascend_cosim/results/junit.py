"""JUnit XML: the parts that every document has, and the document of one googletest suite."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ascend_models.base.findings import Finding, Severity

from .record import RunRecord
from .summary import describe

__all__ = ["add_failure", "document", "new_case", "suite_xml"]

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def new_case(classname: str, name: str, seconds: float, **properties: object) -> Element:
    case = Element("testcase", classname=classname, name=name, time=f"{seconds:.3f}")
    if properties:
        listed = SubElement(case, "properties")
        for key, value in properties.items():
            SubElement(listed, "property", name=key, value=str(value))
    return case


def add_failure(case: Element, first: Finding, text: str) -> None:
    headline = first.message.partition("\n")[0]
    SubElement(case, "failure", type=str(first.kind), message=headline).text = text


def suite_xml(result: RunRecord) -> str:
    suites = defaultdict(list)
    for test in result.tests:
        suite, _, name = test.name.partition(".")
        case = new_case(suite, name, test.seconds, replay=test.replay, cycles=test.cycles)
        text = "\n\n".join(describe(finding).plain for finding in test.findings)
        errors = [each for each in test.findings if each.severity == Severity.ERROR]
        if test.verdict == "crash":
            SubElement(case, "error", type="crash", message=test.reason)
        elif test.verdict == "skip":
            SubElement(case, "skipped", message=test.reason)
        if errors:
            add_failure(case, errors[0], f"{text}\n\nReplay: {test.replay}")
        elif text:
            SubElement(case, "system-out").text = text
        suites[suite].append(case)
    return document(suites)


def document(suites: Mapping[str, Sequence[Element]]) -> str:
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


def _count(parent: Element) -> None:
    for attribute, tag in _COUNTS.items():
        parent.set(attribute, str(len(list(parent.iter(tag)))))
    parent.set("time", f"{sum(float(case.get('time', 0)) for case in parent.iter('testcase')):.3f}")
