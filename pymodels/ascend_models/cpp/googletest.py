"""The calls of the listener that is linked into a googletest suite."""

from ..base.errors import UsageError
from ..base.findings import Kind
from ..engine.process import current
from ..frontends.cpp.suite import Suite

__all__: list[str] = []


def own_filter() -> bytes:
    """``--gtest_filter`` on our command line comes before any other."""
    return (current().world.settings.gtest_filter or "").encode()


def chosen(names: str, pattern: str) -> None:
    host = current()
    world, suite = host.world, host.world.state(Suite)
    tests = tuple(names.splitlines())
    if not tests:
        raise UsageError(f"the program has no test that is enabled and matches {pattern!r}")
    if suite.chosen not in ((), tests):
        raise UsageError(f"PE {host.pe.number} has chosen other tests than the PEs before it")
    suite.chosen = tests
    if len(tests) > 1:
        world.failed = True
        world.scheduler.stop()
        while True:
            host.suspend("")
    suite.unfinished += 1
    suite.unskipped += 1
    agent, origin = host.agent, host.here()

    def report_early_exit() -> None:
        if suite.unfinished:
            message = f"{agent}: the program exited in the middle of {tests[0]}"
            world.report.add(Kind.CHECK_FAILED, message, (agent, origin))

    world.exit_hooks.append(report_early_exit)


def failed(message: str) -> None:
    """The test goes on, as it does after a failed ``EXPECT``."""
    host = current()
    host.world.state(Suite).has_failed = True
    place = host.agent, host.here()._replace(waivers=())
    headline, *details = message.strip().splitlines() or ["Failed"]
    text = "\n".join([f"{host.agent}: the test failed: {headline}", *details])
    host.world.report.add(Kind.CHECK_FAILED, text, place)


def skipped(reason: str) -> None:
    suite = current().world.state(Suite)
    suite.unskipped -= 1
    suite.skip_reason = reason.strip()


def finished() -> None:
    current().world.state(Suite).unfinished -= 1
