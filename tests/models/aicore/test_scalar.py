"""The scalar unit's loads and stores by address."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.aicore.announcer import Use
from ascend_models.aicore.core import current_core
from ascend_models.base.origin import Origin
from tests.models.memory_only import kinds, run

AT = Origin("k.cpp", 3)
each_space = pytest.mark.parametrize("in_ub", [False, True], ids=["GM", "UB"])


def on_unwritten_bytes(body, in_ub):
    """Run ``body(scalar, allocation, address)``, where 256 bytes start at a line."""

    @kernel(ratio=(0, 1))
    def work(data):
        start = cce.ubuf(0) if in_ub else data
        body(current_core().scalar, start.allocation, start.address)
        cce.dcci(None, cce.ENTIRE_DATA_CACHE)

    def main():
        work[1](acl.malloc(256))
        acl.synchronize_device()

    return run(main)


@each_space
@pytest.mark.parametrize(("offset", "size"), [(0, 0), (1, 3), (61, 8), (7, 200)])
def test_any_size_and_alignment_at_8_bytes_a_cycle(in_ub, offset, size):
    def body(scalar, allocation, address):
        data = np.random.default_rng(0).bytes(size)
        scalar.store(allocation, address + offset, data, AT)
        before = current_core().time
        assert scalar.load(allocation, address + offset, size, AT) == data
        assert current_core().time - before == -(-size // 8)

    assert not on_unwritten_bytes(body, in_ub).findings


@each_space
@pytest.mark.parametrize(
    ("use", "written", "warns"),
    [
        (Use.VALUE, 100, False),
        (Use.VALUE, 99, True),
        (Use.PART, 1, False),  # So the whole of the second line is unwritten.
        (Use.PART, 0, True),
        (Use.NONE, 0, False),
    ],
)
def test_the_use_says_how_much_must_have_been_written(in_ub, use, written, warns):
    def body(scalar, allocation, address):
        scalar.store(allocation, address, bytes(written), AT)
        scalar.load(allocation, address, 100, AT, use)

    assert kinds(on_unwritten_bytes(body, in_ub)) == ["uninitialised-read"] * warns


@pytest.mark.parametrize(("use", "warns"), [(Use.VALUE, True), (Use.NONE, False)])
def test_the_use_holds_for_a_flag_too(use, warns):
    def body(scalar, allocation, address):
        with cce.flag_access():
            scalar.load(allocation, address, 4, AT, use)

    assert kinds(on_unwritten_bytes(body, in_ub=False)) == ["uninitialised-read"] * warns


def test_an_overrun_is_reported_at_the_origin_that_was_given():
    def body(scalar, allocation, address):
        scalar.load(allocation, address + 250, 8, AT, Use.NONE)

    (finding,) = on_unwritten_bytes(body, in_ub=False).findings
    assert (finding.kind, finding.sites[0].file) == ("access-fault", "k.cpp")
    assert "bytes 250..257" in finding.message and "which has 256 bytes" in finding.message
