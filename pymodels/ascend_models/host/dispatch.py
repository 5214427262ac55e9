"""The sharing of a PE's cores among launches."""

from dataclasses import dataclass, field

from ascend_hdl.formats.ffts import cube_core, vector_core

from ..aicore.core import AiCore, Block
from ..aicore.launch import Launch
from ..drivers.pe import DrivenPe
from ..engine.world import Stuck

__all__ = ["Dispatcher"]


@dataclass
class _UnderWay:
    number: int
    """In the FFTS unit."""
    blocks: list[Block] = field(default_factory=list)


class Dispatcher:
    """Starts blocks on free cores, for the oldest launch that they suit."""

    def __init__(self, pe: DrivenPe) -> None:
        chip = pe.world.chip
        self._pe = pe
        self._cubes = [cube_core(i) for i in range(chip.cubes)]
        self._vectors = [vector_core(i) for i in range(chip.vectors)]
        self._busy: dict[int, AiCore] = {}
        self._next_start = 0
        """The cycle before which no further block can start."""
        self._waiting: list[Launch] = []
        self._under_way: dict[Launch, _UnderWay] = {}
        pe.world.deadlock_hooks.append(self._stuck_pipes)

    def add(self, launch: Launch) -> None:
        """Its stream is woken when its last block has ended."""
        self._waiting.append(launch)
        self._dispatch()

    def _retire(self, block: Block) -> None:
        launch = block.launch
        for core in block.cores:
            del self._busy[core.number]
        launch.running -= 1
        if not launch.running and launch.begun == launch.blocks:
            self._pe.ffts.finish_launch(self._under_way.pop(launch).number)
            launch.stream.wake()
        self._dispatch()

    def _dispatch(self) -> None:
        for launch in list(self._waiting):
            while launch.begun < launch.blocks and (cores := self._free_cores(launch)):
                self._start(launch, *cores)
            if launch.begun == launch.blocks:
                self._waiting.remove(launch)

    def _free_cores(self, launch: Launch) -> tuple[int | None, list[int]] | None:
        busy = self._busy
        if not launch.cubes:
            return next(((None, [each]) for each in self._vectors if each not in busy), None)
        for i, cube in enumerate(self._cubes):
            if cube not in busy:
                paired = [each for each in self._vectors[2 * i : 2 * i + 2] if each not in busy]
                if len(paired) >= launch.vectors:
                    return cube, paired[: launch.vectors]
        return None

    def _start(self, launch: Launch, cube: int | None, vectors: list[int]) -> None:
        ffts = self._pe.ffts
        if not launch.begun:
            number = ffts.open_launch(launch.blocks, launch.cubes, launch.vectors, launch.ffts)
            self._under_way[launch] = _UnderWay(number)
        under_way = self._under_way[launch]
        ffts.start_block(under_way.number, cube, vectors)
        launch.begun += 1
        launch.running += 1
        world = self._pe.world
        delay = max(self._next_start - world.scheduler.now, 0)
        self._next_start = world.scheduler.now + delay + world.timing.block_gap
        for core in Block(self._pe, launch, under_way.blocks, cube, vectors, self._retire).cores:
            self._busy[core.number] = core
            core.start(delay + core.skew("a core's start"))

    def _stuck_pipes(self) -> list[Stuck]:
        stuck = []
        for core in self._busy.values():
            for queue in core.pipes.values():
                if queue.waiting is not None:
                    origin, what = queue.waiting
                    if text := what() if callable(what) else what:
                        stuck.append(Stuck(queue.agent, origin, f"waits {text}"))
        return stuck
