"""Collectives among hosts, and a host's end."""

from ascend_models import acl, cce, kernel
from ascend_models.host.host import current_host
from tests.models.memory_only import kinds, run


def test_hosts_gather():
    outcome = run(lambda: current_host().all_gather("sum", acl.get_device() * 2), pes=3, seed=1)
    assert outcome.returns == ([0, 2, 4],) * 3


def test_a_host_that_leaves_before_a_collective():
    (finding,) = run(
        lambda: acl.get_device() == 2 or current_host().barrier("free"), pes=3
    ).findings
    assert "PEs 0-1 host" in finding.message
    assert "for PE 2, which never arrived; PE 2 already returned" in finding.message


def test_collectives_that_do_not_match():
    outcome = run(lambda: current_host().barrier(["malloc", "free"][acl.get_device()]), pes=2)
    assert kinds(outcome) == ["misuse"]


def test_a_host_that_returns_before_its_kernel_ends():
    outcome = run(lambda: kernel()(lambda: cce.spend(1000))[1]())
    assert kinds(outcome) == ["leftover"] and outcome.passed
