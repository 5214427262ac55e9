"""examples/cpp does what it says."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "cpp"


@pytest.mark.parametrize(
    "name",
    [
        "moe/moe.py",
        "allgather",
        "allreduce",
        "put-signal",
        "mix-syncall",
        "missing-quiet/fixed.toml",
    ],
)
def test_an_example_passes(cosim, name):
    for seed in range(2):
        result = cosim.run(EXAMPLES / name, seed=seed)
        assert result.findings == (), result.summary()


def test_the_faulty_kernel_is_found(cosim):
    [finding] = cosim.run(EXAMPLES / "missing-quiet").findings
    assert finding.kind == "data-race"
    assert (
        "no aclshmemx_udma_quiet(1) between aclshmemx_udma_put_nbi at shift.cpp:5"
        in finding.message
    )
