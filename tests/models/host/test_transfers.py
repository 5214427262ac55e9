"""Asynchronous copies and events, from a Python host."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from tests.models.memory_only import kinds, run


def buffers():
    pinned, data = acl.malloc_host(64, np.int32), acl.malloc(256).cast(np.int32)
    pinned[:] = np.arange(64)
    acl.memset(data, 0, 256)
    return pinned, data


def test_copies_and_fills_run_in_the_streams_order():
    def main():
        pinned, data = buffers()
        acl.memcpy_2d_async(data, 8, pinned + 1, 40, 8, 3)
        acl.memset_async(data + 1, -1, 4)
        acl.memcpy_async(data + 6, data, 8)
        acl.memcpy_async(pinned + 32, data, 32)
        pinned[3] = 0
        acl.synchronize_stream()
        return pinned[32:40].tolist()

    outcome = run(main)
    assert not outcome.findings and outcome.returns == ([1, -1, 11, 12, 21, 22, 1, -1],)


@pytest.mark.parametrize(
    ("is_out", "act", "found"),
    [
        (True, lambda pinned, data: pinned[5], ["data-race"]),
        (True, lambda pinned, data: pinned[16::2], []),
        (False, lambda pinned, data: pinned[5], []),
        (False, lambda pinned, data: pinned.__setitem__(5, 0), ["data-race"]),
        (False, lambda pinned, data: acl.free_host(pinned), ["access-fault"]),
        (False, lambda pinned, data: acl.read(data, 16), ["data-race"]),
        (True, lambda pinned, data: acl.free(data), ["access-fault"]),
    ],
)
def test_both_sides_are_the_streams_until_the_host_waits(is_out, act, found):
    def main():
        pinned, data = buffers()
        acl.memcpy_async(*((pinned, data) if is_out else (data, pinned)), 64)
        act(pinned, data)
        acl.synchronize_stream()

    assert kinds(run(main)) == found


@pytest.mark.parametrize(
    ("act", "text"),
    [
        (lambda pinned, data: acl.memcpy_async(data, np.zeros(4), 4), "not ndarray"),
        (lambda pinned, data: acl.memcpy_async(pinned, pinned + 8, 4), "host memory to host"),
        (lambda pinned, data: acl.memcpy_async(data, pinned + 63, 8), "which has 256 bytes"),
        (lambda pinned, data: acl.memcpy_2d_async(data, 4, pinned, 8, 8, 2), "only 4 bytes apart"),
        (lambda pinned, data: (acl.free_host(pinned), pinned[0]), "which was freed at"),
        (lambda pinned, data: acl.reset_event(acl.create_event()), "resettable=True"),
    ],
)
def test_a_bad_call_is_named(act, text):
    (finding,) = run(lambda: act(*buffers())).findings
    assert text in finding.message


@pytest.mark.parametrize("waits", [True, False])
def test_events_time_what_the_host_has_waited_for(waits):
    def main():
        start, end = acl.create_event(), acl.create_event()
        acl.record_event(start)
        kernel()(lambda: cce.spend(100_000))[1]()
        acl.record_event(end)
        assert not acl.query_event(end) and not acl.query_stream()
        while waits and not acl.query_stream():
            pass
        return acl.event_elapsed_time(start, end) * acl.get_chip().core_mhz * 1000

    outcome = run(main)
    if waits:
        assert outcome.returns[0] == pytest.approx(100_000, abs=200)
    else:
        assert "recorded, and waited for" in outcome.findings[0].message


def test_a_reset_before_a_second_streams_wait_hangs_it():
    def main():
        event, late = acl.create_event(resettable=True), acl.create_stream()
        acl.record_event(event)
        acl.reset_event(event)
        acl.stream_wait_event(late, event)
        acl.synchronize_stream(late)

    (finding,) = run(main).findings
    assert finding.kind == "deadlock" and "has been reset" in finding.message
