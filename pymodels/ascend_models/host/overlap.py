"""Which of a PE's launches could run at the same time, whether or not they did in this run."""

from __future__ import annotations

from typing import NamedTuple, cast

from ..aicore.core import AiCore
from ..aicore.launch import Launch
from ..base.defects import Defect
from ..base.origin import Origin
from ..base.report import Place
from ..engine.world import Pe
from .host import streams_of
from .stream import Stream

__all__ = ["Use", "Users", "meets_whole_launch", "took_signal"]

_TOO_FEW_CORES = Defect(
    "order the streams with an event, or launch fewer blocks",
    "hicann/asc-devkit, the manual's page for SyncAll, Constraints",
)


class Use(NamedTuple):
    """A launch's first use of something that its PE has only one of."""

    launch: Launch
    number: int
    """How many launches its stream had ended before it."""
    place: Place


class Users:
    """The latest launch on each stream to have used one thing."""

    def __init__(self) -> None:
        self._uses: dict[Stream, Use] = {}

    def enter(self, core: AiCore, origin: Origin) -> list[Use]:
        """Returns the other users that could run beside the core's launch, once for each launch."""
        stream = cast(Stream, core.launch.stream)
        if stream in self._uses and self._uses[stream].launch is core.launch:
            return []
        ended = stream.launches_ended
        self._uses = {
            other: use
            for other, use in self._uses.items()
            if other is not stream and use.number >= ended[other]
        }
        beside = list(self._uses.values())
        self._uses[stream] = Use(core.launch, ended[stream], (core.agent, origin))
        return beside


def took_signal(core: AiCore) -> None:
    """A word in memory can order two streams, so take it to stand for all that has ended."""
    stream = cast(Stream, core.launch.stream)
    for other in streams_of(core.pe):
        stream.launches_ended[other] = other.launches_ended[other]


def _meeting_launches(pe: Pe) -> Users:
    return Users()


def meets_whole_launch(core: AiCore) -> None:
    """The core is about to wait for all the others, so every block has to be running."""
    if core.launch.blocks == 1:
        return
    origin, chip = core.here(), core.world.chip
    beside = core.pe.state(_meeting_launches).enter(core, origin)
    if not beside:
        return
    launches = [core.launch, *(use.launch for use in beside)]
    for kind, wanted, present in (
        ("cube", sum(each.blocks * each.cubes for each in launches), chip.cubes),
        ("vector", sum(each.blocks * each.vectors for each in launches), chip.vectors),
    ):
        if wanted > present:
            names = " and ".join(f"{each.name} on {each.stream.agent.name}" for each in launches)
            what = (
                f"{origin.named('the call')} waits for every core of its launch. {names} each "
                f"do so, can run at once, and want {wanted} of the chip's {present} {kind} cores: "
                "if each gets only some, they all hang"
            )
            others = (use.place for use in beside)
            _TOO_FEW_CORES.warn(core.world.report, what, (core.agent, origin), *others)
            return
