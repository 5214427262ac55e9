"""PTO's SYNCALL from C++."""

import pytest

from tests.cpp.harness import PROGRAMS, passes


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_every_form_orders_its_cores_and_leaves_its_trace_in_the_workspace(cosim, chip):
    passes(cosim, PROGRAMS / "pto" / "syncall.cpp", chip=chip)
