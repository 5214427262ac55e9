"""``--timing device`` keeps to the published figures inside a chip. They need no RTL."""

from types import SimpleNamespace

import pytest

from ascend_dev.perf.calibration import modelled_us
from ascend_dev.perf.published import FIGURES
from tests.models.memory_only import run


def without_the_rtl(probe, **options):
    outcome = run(probe, **options)
    us = probe.settings(**options).microseconds(outcome.device_cycles)
    return SimpleNamespace(passed=not outcome.findings, device_us=us)


@pytest.mark.parametrize(
    "figure",
    [each for each in FIGURES if each.pes == 1 and each.use != "not modelled"],
    ids=lambda figure: f"{figure.chip}: {figure.what}",
)
def test_a_figure_is_met_within_a_quarter(figure):
    us = modelled_us(SimpleNamespace(run=without_the_rtl), figure)
    assert us == pytest.approx(figure.us, rel=0.25)
