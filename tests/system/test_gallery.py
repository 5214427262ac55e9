"""Each program in examples/bugs gives the findings that its comments mark and no more.

Its twin gives none.
"""

import re
from pathlib import Path

import pytest

GALLERY = Path(__file__).parents[2] / "examples" / "bugs"
FAULTY = sorted(path for path in GALLERY.glob("*.py") if not path.stem.endswith("_fixed"))
each_pair = pytest.mark.parametrize("faulty", FAULTY, ids=lambda path: path.stem)


def test_every_pattern_is_there():
    assert {int(path.stem[:2]) for path in FAULTY} == set(range(1, 21))


@each_pair
def test_the_fault_is_found_at_its_line(cosim, faulty):
    marked = {
        (match[1], number)
        for number, line in enumerate(faulty.read_text().splitlines(), 1)
        if (match := re.search(r"# finding: ([a-z-]+)", line))
    }
    result = cosim.run(faulty)
    found = {
        (finding.kind, site.line)
        for finding in result.findings
        for site in finding.sites
        if site.file and Path(site.file).name == faulty.name
    }
    assert marked and marked <= found, result.summary()
    unmarked = [
        finding
        for finding in result.findings
        if not any((finding.kind, site.line) in marked for site in finding.sites)
    ]
    assert not unmarked, result.summary()


@each_pair
@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 20), marks=pytest.mark.long)], ids=["few", "many"]
)
def test_the_twin_is_silent(cosim, faulty, seeds):
    for seed in seeds:
        result = cosim.run(faulty.with_stem(f"{faulty.stem}_fixed"), seed=seed)
        assert not result.findings and not result.waived, result.summary()
