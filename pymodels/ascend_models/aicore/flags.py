"""A core's sets of, and waits on, the flags between cores, which FFTS counts."""

from collections.abc import Callable
from functools import partial

from ascend_hdl.formats.ffts import Answer, Mode

from ..base.agents import Agent
from ..base.errors import Fault
from ..base.findings import Kind, Severity
from ..base.origin import Origin
from ..base.vocabulary import spell
from ..drivers.ffts import Caller, Reply, flag_name
from ..events import SyncPoint
from .core import AiCore
from .flag_waits import describe_wait
from .pipes import Pipe

__all__ = ["set_base", "set_cross_core", "wait_cross_core"]

_REFUSALS = {
    Answer.BAD_MESSAGE: "the message is malformed; build it with {}, in mode 0, 1 or 2",
    Answer.BAD_FLAG: "this core has no flag of that id",
    Answer.NO_PARTNER: "the launch's ratio leaves no core that this mode could reach",
    Answer.TOO_MANY_SETS: "it has 15 sets of this flag that its peers have not matched",
    Answer.DISABLED: "the kernel has {}",
    Answer.BASE_MISSING: "on this chip, each core must call set_ffts_base_addr first",
    Answer.BASE_WRONG: "the base address is not the one from {}",
}
_NAMED_IN_REFUSAL = {
    Answer.BAD_MESSAGE: "ffts_msg",
    Answer.DISABLED: "ffts=False",
    Answer.BASE_WRONG: "acl.get_hardware_sync_addr()",
}


def set_base(core: AiCore, address: int) -> None:
    core.sleep(1)
    core.has_sync_base = True
    core.pe.ffts.set_base(core.number, address)


def set_cross_core(core: AiCore, pipe: Pipe, mode: int, flag: int, message: int | None) -> None:
    """Send a set once the earlier work of ``pipe`` is done.

    The unit judges the user's own ``message``, whatever it holds. An intra-block set has none.
    """
    latency, intra_block = core.timing.ffts_latency, message is None
    argument = flag if message is None else message

    def prepare(agent: Agent, origin: Origin) -> Callable[[], None]:
        point = SyncPoint()
        core.events.release(agent, point, origin)

        def send() -> None:
            core.flag_sets[mode, flag] += 1
            core.pe.ffts.set(_caller(core, pipe, agent, origin), point, intra_block, argument)

        return send

    def start(origin: Origin) -> None:
        queue = core.pipe(pipe)
        send = prepare(queue.agent, origin)

        def arrive() -> None:
            send()
            queue.finish(work)

        queue.after_earlier_work(lambda: core.scheduler.after(latency, arrive))
        work = queue.begin(origin)

    _begin_call(core)
    _check_mode(core, mode, flag)
    if pipe is Pipe.S:
        core.sleep(1 + latency)
        prepare(core.agent, core.here())()
    else:
        core.pipe(pipe).submit(start)


def wait_cross_core(core: AiCore, pipe: Pipe, intra_block: bool, flag: int) -> None:
    """Hold ``pipe`` until the RTL has taken 1 from the core's counter."""
    unit, describe = core.pe.ffts, partial(describe_wait, core, intra_block, flag)

    def take(agent: Agent, origin: Origin) -> None:
        core.flag_waits[intra_block, flag] += 1
        if core.observed:
            core.events.count_down(agent, unit.counter(core.number, intra_block, flag), origin)

    def start(origin: Origin) -> None:
        queue = core.pipe(pipe)

        def released() -> None:
            take(queue.agent, origin)
            queue.resume()

        queue.hold((origin, describe))
        unit.wait(_caller(core, pipe, queue.agent, origin), intra_block, flag, released)

    _begin_call(core)
    if not intra_block and (sets := core.open_flags.get(flag)):
        del sets[0]
    if pipe is Pipe.S:
        core.sleep(1)
        origin = core.here()
        unit.wait(_caller(core, pipe, core.agent, origin), intra_block, flag, core.wake)
        core.suspend(describe)
        take(core.agent, origin)
    else:
        core.pipe(pipe).submit(start)


def _check_mode(core: AiCore, mode: int, flag: int) -> None:
    """The rules of the vendor's CrossCoreSetFlag page that the unit itself cannot see."""
    origin, launch = core.here(), core.launch
    in_block = mode in (Mode.VECTORS, Mode.INTRA_BLOCK)
    listed = launch.cubes and (launch.vectors == 2 or mode == Mode.VECTORS)
    has_partner = launch.vectors and (launch.cubes or mode == Mode.VECTORS)
    if in_block and has_partner and not listed and not origin.in_library:
        ratios = "1:1 and 1:2, though its text suggests 0:1" if mode == Mode.VECTORS else "1:2"
        message = (
            f"{core.agent}: {origin.named('a set')} is in mode {1 if mode == Mode.VECTORS else 4}, "
            f"in a {launch.cubes}:{launch.vectors} kernel. The table in Ascend C's "
            f"CrossCoreSetFlag page gives that mode only to {ratios}"
        )
        core.world.report.add(Kind.MISUSE, message, (core.agent, origin), severity=Severity.WARNING)
    if mode == Mode.INTRA_BLOCK:
        return
    sets = core.open_flags.setdefault(flag, [])
    if sets and sets[-1][0] != mode:
        raise Fault(
            f"flag {flag} is set in mode {mode}, with no wait yet for its set in mode "
            f"{sets[-1][0]} ({sets[-1][1].named('the call')}). The modes share one counter: "
            "wait first, or use another id"
        )
    if mode != Mode.CUBE_VECTOR:  # The other modes count on their senders too.
        sets.append((mode, origin))


def _begin_call(core: AiCore) -> None:
    core.polls.reset()
    core.first_flag_call = core.first_flag_call or core.here()


def _caller(core: AiCore, pipe: Pipe, agent: Agent, origin: Origin) -> Caller:
    return Caller(agent, origin, core.number, pipe, partial(_report_refusal, core))


def _report_refusal(core: AiCore, agent: Agent, origin: Origin, reply: Reply) -> None:
    answer, launch, report = reply.answer, core.launch, core.world.report
    launch.faulted = core.world.failed = True
    if answer in (Answer.DISABLED, Answer.BASE_MISSING, Answer.BASE_WRONG):
        # A wait can reach the unit before an earlier set, which is just as wrong.
        agent, origin = core.agent, core.first_flag_call or origin
    place = (agent, origin._replace(waivers=()))
    if answer is Answer.OVERFLOW:
        flag = flag_name(bool(reply.intra_block), reply.flag)
        reason = f"it takes the receiver's counter of {flag} past 15, which ends the kernel"
    else:
        # The host gets the base address and sets up the launch, and the kernel does the rest.
        author = origin if answer is Answer.BAD_MESSAGE else launch.origin
        reason = _REFUSALS[answer].format(spell(_NAMED_IN_REFUSAL.get(answer, ""), author))
    message = f"{agent}: FFTS refused {origin.named('a call')}: {reason}"
    if answer in (Answer.OVERFLOW, Answer.TOO_MANY_SETS):
        report.add(Kind.FLAG_OVERFLOW, message, place)
    else:
        report.add(Kind.MISUSE, message, place, key=(answer, launch.name))
