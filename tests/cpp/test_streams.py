"""A C++ host's asynchronous copies and events, and its own accesses to what a stream is using."""

import pytest

from .harness import PROGRAMS, finds, marked, passes

STREAMS = PROGRAMS / "streams.cpp"


@pytest.mark.parametrize("case", ["round-trip", "rows", "neighbours", "queries", "reset", "facts"])
def test_a_correct_host_gets_its_data_and_no_finding(cosim, case):
    passes(cosim, STREAMS, args=case)


@pytest.mark.parametrize(
    "case",
    [
        *("early-read", "late-read", "wrong-stream", "early-file"),
        *("early-write", "early-free", "early-copy"),
    ],
)
def test_memory_that_a_stream_is_using_is_not_the_hosts(cosim, case):
    kind = "access-fault" if case == "early-free" else "data-race"
    race = finds(cosim, STREAMS, kind, "of the aclrtMallocHost at streams.cpp", args=case)
    assert "aclrtSynchronizeStream" in race.message
    assert marked(STREAMS, case) <= {site.line for site in race.sites}


@pytest.mark.parametrize(
    ("case", "kind", "text"),
    [
        ("other-stream", "data-race", "aclrtMemcpyAsync"),
        ("overrun", "access-fault", "which has 16384 bytes"),
        ("host-to-host", "misuse", "from host memory to host memory"),
        ("pageable-fill", "misuse", "host memory from aclrtMallocHost"),
        ("narrow-pitch", "misuse", "less than its width"),
        ("unrecorded", "misuse", "before its record"),
        ("not-resettable", "misuse", "aclrtCreateEventWithFlag and ACL_EVENT_SYNC"),
        ("only-for-timing", "misuse", "an event that has ACL_EVENT_SYNC"),
    ],
)
def test_a_fault_is_named(cosim, case, kind, text):
    result = cosim.run(STREAMS, chip="910B1", pes=1, args=case)
    assert result.errors[0].kind == kind and text in result.errors[0].message


def test_a_stream_that_is_destroyed_by_force_may_lose_its_work(cosim):
    finds(cosim, STREAMS, "leftover", "A device may drop that work", args="forced")


def test_an_event_that_is_not_reset_orders_only_the_first_round(cosim):
    result = cosim.run(STREAMS, chip="910B1", pes=1, args="no-reset")
    assert "data-race" in {finding.kind for finding in result.errors}
