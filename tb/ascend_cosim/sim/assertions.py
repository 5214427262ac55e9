"""Makes a design's assertions report to the runtime, and reads those reports."""

import re
from pathlib import Path

import ascend_hdl
from ascend_hdl.config.topology import PLANES, instance_name
from ascend_models.base.hardware_fault import BrokenRule, HardwareFault

__all__ = ["fault_of", "reporting"]

_STRING = r'"(?:\\.|[^"\\\n])*"'
_NOT_CODE = rf"//[^\n]*|/\*.*?\*/|{_STRING}|\\\S+"
_CHECK = re.compile(
    rf"{_NOT_CODE}|(?P<task>\$error|\$fatal)\b|\b(?P<assertion>assert)(?:\s+(?:property|final))?(?=\s*\()",
    re.S,
)
_BRACKET = re.compile(rf"{_NOT_CODE}|[()]", re.S)
_ARGUMENTS = re.compile(r"\s*\(")
_NO_ACTION = re.compile(r"\s*;")
_RULE = re.compile(r"rule (\S+) at (.+?):(\d+): (.*)")
_SCOPE = re.compile(
    rf"\b(?:pe(\d+)|({'|'.join(PLANES)}))\.(?:die(\d)\.)?(?:\w+\.)*?(?:chip|crossbar)\.(.*)"
)


def reporting(files: dict[str, str]) -> dict[str, str]:
    """The sources, in which a failed ``assert``, an ``$error`` and a ``$fatal`` end the run."""
    return {
        name: _reporting(name, text) if name.endswith((".v", ".sv")) else text
        for name, text in files.items()
    }


def _reporting(name: str, text: str) -> str:
    if not re.search(r"assert|\$error|\$fatal", text):
        return text
    parts, done, line, counted = ['`include "calls.svh"\n', f'`line 1 "{name}" 0\n'], 0, 1, 0
    for check in _CHECK.finditer(text):
        if not check.lastgroup or check.start() < done:
            continue
        line, counted = line + text.count("\n", counted, check.start()), check.start()
        opening = _ARGUMENTS.match(text, check.end())
        end = _closing(text, check.end()) if opening else check.end()
        arguments = text[opening.end() : end - 1] if opening else ""
        if check["task"]:
            if check["task"] == "$fatal":  # Its first argument is no part of the message.
                arguments = re.sub(r"^\s*\d\s*(,|$)", "", arguments)
            parts += [text[done : check.start()], _report(name, line, arguments)]
        elif _NO_ACTION.match(text, end):
            parts += [text[done:end], " else ", _report(name, line, "")]
        else:
            continue
        done = end
    return "".join([*parts, text[done:]])


def _closing(text: str, start: int) -> int:
    """The place after the bracket that closes the first one from ``start`` on."""
    depth = 0
    for token in _BRACKET.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == ")" and not depth:
            return token.end()
    return len(text)


def _report(file: str, line: int, arguments: str) -> str:
    message = f"$sformatf({arguments})" if arguments.strip() else '"an assertion holds"'
    return f'`COSIM(broken)($sformatf("%m\\t{file}:{line}\\t%0s", {message}))'


def fault_of(failures: str) -> HardwareFault:
    """Of several promises, the one that has waited least is nearest to the cause."""
    lines = re.split(r"\n(?=\d+\t\d+\t)", failures)
    rules = sorted(map(_broken_rule, lines), key=lambda rule: (rule.cycle, -rule.since, rule))
    return HardwareFault(*(rule for rule in rules if rule.cycle == rules[0].cycle))


def _broken_rule(failure: str) -> BrokenRule:
    cycle, since, scope, place, text = failure.split("\t", 4)
    found = _SCOPE.search(scope)
    pe, plane, die, inside = found.groups() if found else (None, None, None, scope)
    inside = re.sub(r"[\\ ]", "", inside)  # A flat module has escaped names that hold a path.
    path = [part for part in inside.split(".") if not part.startswith(("$", "unnamedblk"))]
    if die:
        path[0] = instance_name(path[0], int(die))
    name, text = "assertion", " ".join(text.split())
    file, _, line = place.rpartition(":")
    if ours := _RULE.match(text):
        name, file, line, text = ours.groups()
        file = str(Path(ascend_hdl.__file__).parents[1] / file)
    return BrokenRule(
        int(cycle),
        int(pe or 0),
        f"{plane} switch" if plane else path[0],
        name,
        text,
        file or None,
        int(line) if line else None,
        ".".join([plane or f"pe{pe}", *path]),
        waited=int(cycle) - int(since),
    )
