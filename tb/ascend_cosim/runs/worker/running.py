"""One run inside the simulator, from the reset to its result."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ascend_models.base.errors import UsageError
from ascend_models.base.hardware_fault import HardwareFault
from ascend_models.engine.choices import Seeded
from ascend_models.engine.lateness import Visits
from ascend_models.frontends.python.own_state import seed_for_loading
from ascend_models.hardware import Hardware
from ascend_models.run import Outcome, run_program
from ascend_models.settings.option_model import plain_value
from ascend_models.settings.programs import Program

from ...results.bottleneck import busiest_of_each_kind, find_bottleneck, path_lines
from ...results.record import CaseRecord
from ...results.result import Result
from ...results.wave_commands import with_wave_commands
from ...sim.hardware import HardwareSettings, any_link_use, data_digest, drive, link_use
from ...views.outputs import Outputs
from ...views.pictures import Pictures
from ..messages import Heartbeat
from ..request import Request
from .cpp_tools import WorkerTools

__all__ = ["run_request"]


async def run_request(
    dut: Any,
    request: Request,
    outputs: Outputs,
    tools: WorkerTools,
    heartbeat: Callable[[Heartbeat], None] = lambda _: None,
) -> tuple[Result, tuple[Visits, ...]]:
    """The result, and the run's steps if the request asks for them."""
    seed_for_loading(request.options.seed)
    with request.target.load(request.options) as program:
        settings = request.settings(program)
        system = HardwareSettings.of(settings)
        counts_steps = request.notes_steps or request.delays
        choices = Seeded(settings.seed, late=request.delays if counts_steps else None)
        pictures = Pictures(outputs, settings)
        with _recording(program, request.target.name, outputs.microcode) as watched:
            run = partial(
                run_program,
                program=watched,
                settings=settings,
                observers=pictures.observers,
                choices=choices,
                cpp_tools=tools,
                heartbeat=lambda cycle: heartbeat(Heartbeat(cycle, _sent(request))),
            )
            outcome = await drive(dut, system, partial(_to_the_last_cycle, run))
    links, time_use = link_use(settings.pes), outcome.time_use
    time_use = replace(time_use, uses=time_use.uses + any_link_use(settings.pes))
    result = Result(
        target=request.target.name,
        chip=settings.chip.name,
        pes=settings.pes,
        sim=request.options.sim,
        seed=settings.seed,
        params={name: plain_value(value) for name, value in settings.params.items()},
        cycles=outcome.cycles,
        device_cycles=outcome.device_cycles,
        device_us=settings.microseconds(outcome.device_cycles),
        data_digest=data_digest(),
        replay=request.replay,
        findings=with_wave_commands(outcome.findings, request.replay),
        waived=outcome.waived,
        links=links,
        waits=outcome.waits,
        bottleneck=find_bottleneck(time_use, links, outcome.device_cycles),
        critical_path=path_lines(time_use.path),
        busy=busiest_of_each_kind(time_use.uses),
        returns=outcome.returns,
        tests=tuple(_test(request.with_test(name), outcome) for name in outcome.tests),
    )
    pictures.write(result)
    visits: tuple[Visits, ...] = ()
    if choices.lateness and request.notes_steps:
        visits = choices.lateness.visits
    elif choices.lateness:  # An edit may have moved the line, and then a pass would prove nothing.
        for delay in choices.lateness.unused.values():
            print(f"warning: --late {delay} had no effect: that step never came", file=sys.stderr)
    return result, visits


def _sent(request: Request) -> int:
    flits = sum(link.payload_flits for link in link_use(request.pes))
    return flits * request.chip.config.transport.data_bytes


def _to_the_last_cycle(run: Callable[[Hardware], Outcome], hardware: Hardware) -> Outcome:
    """The cores work on after the RTL has fallen idle, and a test's clock shows those cycles."""
    outcome = run(hardware)
    if outcome.passed and hardware.idle:
        try:
            hardware.advance(outcome.cycles)
            hardware.advance(hardware.now)  # It raises a fault that the test has forced meanwhile.
        except HardwareFault as fault:
            return replace(outcome, findings=(fault.finding,))
    return outcome


def _test(request: Request, outcome: Outcome) -> CaseRecord:
    listed = CaseRecord(name=request.test, verdict="skip", replay=request.replay)
    if len(outcome.tests) > 1:
        return listed
    ran = replace(listed, cycles=outcome.cycles, findings=outcome.findings)
    if outcome.passed and outcome.skipped is not None:
        return replace(ran, reason=outcome.skipped)
    return replace(ran, verdict="pass" if outcome.passed else "fail")


@contextmanager
def _recording(program: Program, name: str, file: Path | None) -> Iterator[Program]:
    """The program to run so that its CCU launches end up in ``file``, if there is one."""
    if file is None:
        yield program
        return
    from ascend_models.ccu.cases import Recorder

    recorder = Recorder(name)
    yield recorder.watch(program)
    try:
        recorder.write(file)
    except UsageError as error:  # The run's own result still counts.
        print(f"error: {error}", file=sys.stderr)
