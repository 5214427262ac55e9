"""A cube or vector core while it runs a kernel, and the block that it belongs to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from ..base.agents import Agent, AgentKind
from ..base.errors import Fault
from ..base.origin import Origin
from ..base.time_use import Cause
from ..drivers.pe import DrivenPe
from ..engine import process
from ..engine.state import HoldsState
from .atomic_mode import atomic_modes
from .cache import ScalarCache
from .launch import Launch
from .pipes import Pipe, PipeEvent, PipeQueue, Pipes
from .process import CoreProcess
from .scalar import ScalarUnit

__all__ = ["AiCore", "Block", "current_core"]


class Block:
    """The cores that run one block of a launch. It is added to ``siblings``."""

    def __init__(
        self,
        pe: DrivenPe,
        launch: Launch,
        siblings: list[Block],
        cube: int | None,
        vectors: Sequence[int],
        on_end: Callable[[Block], None],
    ) -> None:
        """``cube`` and ``vectors`` are physical core numbers."""
        self.launch = launch
        self.siblings = siblings
        """The launch's blocks that have started, in order."""
        self.index = len(siblings)
        self.cube = None if cube is None else AiCore(pe, self, cube, None)
        self.vectors = [AiCore(pe, self, number, sub) for sub, number in enumerate(vectors)]
        self.cores = [*([self.cube] if self.cube else []), *self.vectors]
        self._on_end = on_end
        siblings.append(self)

    def core_ended(self) -> None:
        if all(core.ended for core in self.cores):
            self._on_end(self)


class AiCore(CoreProcess, HoldsState):
    """A cube or vector core, for as long as it runs one block of one launch."""

    def __init__(self, pe: DrivenPe, block: Block, number: int, subblock: int | None) -> None:
        """``number`` is the physical core's. A cube core has no ``subblock``."""
        self.block: Block = block
        self.launch = launch = block.launch
        is_cube = subblock is None
        self.subblock = subblock or 0
        self.index = block.index if is_cube else block.index * launch.vectors + self.subblock
        """Among the launch's cores of its kind."""
        agent = Agent(
            pe.number,
            f"{'aic' if is_cube else 'aiv'}{self.index}",
            AgentKind.CORE,
            family=(pe.number, number),
            issuer=pe.host_agent,
            settled_by=launch.stream.agent.settled_by,
        )
        super().__init__(pe, number, is_cube, agent, launch.origin, self._run)
        self.cache = ScalarCache(self)
        self.pipes = Pipes(self)
        shares_ub = bool(launch.cubes) and self.world.chip.is_950
        self.scalar: ScalarUnit = ScalarUnit(self, self.cache, self.pipes, shares_ub)
        self.pipe_events: dict[tuple[Pipe, Pipe, int], PipeEvent] = {}
        self.atomic_modes = pe.state(atomic_modes)
        self.flag_sets: Counter[tuple[int, int]] = Counter()
        """By mode and flag. These two explain a wait that never ends."""
        self.flag_waits: Counter[tuple[bool, int]] = Counter()
        self.open_flags: dict[int, list[tuple[int, Origin]]] = {}
        """By flag, the mode and line of each set that it has yet to wait for itself."""
        self.first_flag_call: Origin | None = None
        self.has_sync_base = False
        self.ended = False

    @property
    def has_busy_pipes(self) -> bool:
        return any(queue.busy for queue in self.pipes.values())

    @property
    def has_running_pipes(self) -> bool:
        return any(queue.busy and queue.waiting is None for queue in self.pipes.values())

    def pipe(self, pipe: Pipe) -> PipeQueue:
        return self.pipes[pipe]

    def drain_pipes(self, description: str = "for its pipes to drain") -> None:
        self.sleep(1)
        for queue in self.pipes.values():
            queue.drain(description)
        self.events.drain(self.agent)
        self.events.fence(self.agent)

    def _run(self) -> None:
        launch, events, began = self.launch, self.events, self.time
        self.path.note(launch.stream.agent, launch.origin, Cause.LATENCY, began)
        events.acquire(self.agent, launch.started)
        launch.body()
        self.origin = self.origin._replace(call=f"the end of {launch.name}, launched")
        self.drain_pipes("")
        events.kernel_returned(self.agent, tuple(self.cache.lines))
        if (mode := self.atomic_modes.get(self.number)) and mode.launch is launch:
            events.atomic_mode_left(self.agent, mode.origin)
        self.cache.clean_all()
        self.sync()
        self.note(Cause.COMPUTE)
        self.pe.busy[f"{self.agent.name}.S"] += self.time - began - self.idle_cycles
        events.release(self.agent, launch.finished, self.origin)
        for agent in (self.agent, *(queue.agent for queue in self.pipes.values())):
            events.end(agent)
        self.ended = True
        self.block.core_ended()


def current_core() -> AiCore:
    running = process.running
    if type(running) is not AiCore:
        raise Fault(f"{running.here().call or 'this'} works only in a kernel, not on the host")
    return running
