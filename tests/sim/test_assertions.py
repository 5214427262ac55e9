import re
from pathlib import Path

import pytest

import ascend_hdl
from ascend_cosim.sim.assertions import fault_of, reporting

RTL = Path(ascend_hdl.__file__).parent
PAGES = Path(__file__).parents[2] / "docs/hardware"


def report(line, message='"an assertion holds"'):
    return f'`COSIM(broken)($sformatf("%m\\tu.sv:{line}\\t%0s", {message}))'


@pytest.mark.parametrize(
    ("written", "reported"),
    [
        ("\nassert (f(a) == b);", f"\nassert (f(a) == b) else {report(2)};"),
        (
            "assert property (@(posedge c) a);",
            f"assert property (@(posedge c) a) else {report(1)};",
        ),
        (
            'assert (a) else $error(")", n);',
            "assert (a) else " + report(1, '$sformatf(")", n)') + ";",
        ),
        ('$fatal(1, "no");', report(1, '$sformatf( "no")') + ";"),
        ("if (a) $fatal;", f"if (a) {report(1)};"),
        ('// assert (a);\n$write("$error");', '// assert (a);\n$write("$error");'),
    ],
)
def test_every_form_of_assertion_reports(written, reported):
    assert reporting({"u.sv": written})["u.sv"].split("\n", 2)[2] == reported


@pytest.mark.parametrize("scope", ["die1.node.chip.ccu", "node.chip.ccu1"])
def test_a_rule_of_die_1_names_that_die_under_either_simulator(scope):
    (site,) = fault_of(f"70\t70\tsystem.pe3.{scope}.fold\tu.sv:9\tno room\n").finding.sites
    assert (site.pe, site.agent) == (3, "ccu1")


def test_an_assertion_of_the_users_names_its_own_line():
    failure = "70\t70\tsystem.pe3.node.chip.ffts.check\tu.sv:9\tno room\n"
    finding = fault_of(failure).finding
    assert (finding.rule, finding.cycle) == ("assertion", 70)
    assert [(s.pe, s.agent, s.file, s.line) for s in finding.sites] == [(3, "ffts", "u.sv", 9)]


def test_of_promises_the_latest_is_named_whatever_their_order():
    lines = [
        "900\t10\tsystem.pe0.node.chip.udma.a\t\trule outer at a.py:1: it ends\n",
        "900\t40\tsystem.request.plane.crossbar.b\t\trule inner at b.py:2: it returns\n",
    ]
    finding = fault_of("".join(lines)).finding
    assert finding == fault_of("".join(reversed(lines))).finding
    assert finding.message.startswith("the request switch broke the rule inner in cycle 40")
    assert finding.message.endswith("also outer, in pe0.udma.a")


def test_the_manual_lists_exactly_the_rules_of_the_rtl():
    source = "".join(path.read_text() for path in RTL.rglob("*.py"))
    stated = re.findall(r'(?:require|promise)\(\s*m,\s*"([\w-]+)"', source)
    page = (PAGES / "assertions.md").read_text()
    rows = re.findall(r"(?m)^\| (`.*?) \|", page.partition("## The rules")[2])
    assert sorted(re.findall("`(.*?)`", "".join(rows))) == sorted(stated)


@pytest.mark.parametrize("unit", ["Transport", "UDMA", "CCU", "FFTS", "Reduce"])
def test_each_rule_of_a_unit_has_an_assertion_or_a_reason(unit):
    def numbers(cells):
        return {int(number) for number in re.findall(r"\d+", cells)}

    page = (PAGES / f"{unit.lower()}.md").read_text()
    stated = numbers(" ".join(re.findall(r"(?m)^(?:\d+\. |\| [1-9]\d* \|)", page)))
    listed, _, rest = (PAGES / "assertions.md").read_text().partition("## Rules with no assertion")
    table = "".join(re.findall(rf"(?m)^\| {unit}.*\| Rule \|\n(?:\|.*\n)+", listed))
    asserted = numbers(" ".join(re.findall(r"(?m)([^|]*)\|$", table)))
    explained = numbers(re.search(rf"(?m)^\| {unit} \|.*", rest)[0])
    assert (asserted | explained, asserted & explained) == (stated, set())
