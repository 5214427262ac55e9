"""A kernel, its launch on a stream, and the sharing of a PE's cores among launches."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Any

from ascend_hdl.formats.ffts import cube_core, vector_core

from ..aicore.core import AiCore
from ..base.errors import Fault, UsageError
from ..drivers.ffts import SyncUnit
from ..engine.deadlock import Stuck
from ..engine.world import Pe
from ..events import SyncPoint
from ..settings.programs import require_plain
from .host import current_host
from .stream import Stream, stream_of

__all__ = ["Block", "Kernel", "Launch"]

MAX_BLOCKS = 65535
RATIOS = ((0, 1), (1, 0), (1, 1), (1, 2))


class Kernel:
    """Device code. ``k[blocks, stream](*args)`` launches it, and returns at once."""

    def __init__(self, function: Callable[..., object], ratio: Sequence[int], ffts: bool) -> None:
        if tuple(ratio) not in RATIOS:
            raise UsageError(f"a kernel's ratio must be one of {RATIOS}, not {ratio}")
        require_plain(function, "a kernel")
        functools.update_wrapper(self, function)
        self.function = function
        self.name: str = getattr(function, "__name__", "kernel")
        self.cubes, self.vectors = ratio
        self.ffts = ffts
        self.internal = False
        """Whether a library launches it for a host call of the user's."""

    def __getitem__(self, where: int | tuple[int, Stream | None]) -> Callable[..., None]:
        def launch(*args: Any, **keywords: Any) -> None:
            host = current_host()
            blocks, stream = _blocks_and_stream(where)
            stream = stream_of(host, stream)
            try:
                inspect.signature(self.function).bind(*args, **keywords)
            except TypeError as error:
                raise Fault(f"bad arguments for kernel {self.name}: {error}") from None
            host.call()
            stream.enqueue(self.name, lambda: Launch(self, stream, blocks, args, keywords).run())

        return launch

    def __call__(self, *args: object, **keywords: object) -> None:
        raise Fault(f"launch a kernel as {self.name}[blocks, stream](...)")


def _blocks_and_stream(where: Any) -> tuple[int, Stream | None]:
    try:
        blocks, stream = where if isinstance(where, tuple) else (where, None)
        blocks = index(blocks)
    except (TypeError, ValueError):
        raise Fault(f"launch a kernel with [blocks, stream], not {where!r}") from None
    if not 1 <= blocks <= MAX_BLOCKS:
        raise Fault(f"a launch has 1 to {MAX_BLOCKS} blocks, not {blocks}")
    return blocks, stream


class Launch:
    def __init__(
        self,
        kernel: Kernel,
        stream: Stream,
        blocks: int,
        args: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> None:
        self.kernel = kernel
        self.cubes, self.vectors = kernel.cubes, kernel.vectors
        self.stream = stream
        self.blocks = blocks
        self.args, self.keywords = args, keywords
        self.origin = stream.origin
        self.started, self.finished = SyncPoint(), SyncPoint()
        self.begun: list[Block] = []
        self.running = 0
        self.number = 0
        """In the FFTS unit."""
        self.faulted = False
        """A core raised a hardware exception, so the launch never completes."""

    def run(self) -> None:
        stream = self.stream
        stream.events.release(stream.agent, self.started)
        stream.sleep(stream.timing.launch)
        stream.pe.state(Dispatcher).add(self)
        stream.suspend(self._describe)
        while self.faulted:
            stream.suspend("")
        stream.events.acquire(stream.agent, self.finished)

    def _describe(self) -> str:
        if not (left := self.blocks - len(self.begun)):
            return ""
        return (
            f"for free cores: {left} of the {self.blocks} blocks of {self.kernel.name} "
            "cannot start until running blocks end"
        )


class Block:
    def __init__(self, launch: Launch, cube: int | None, vectors: Sequence[int]) -> None:
        """``cube`` and ``vectors`` are physical core numbers."""
        self.launch = launch
        self.index = len(launch.begun)
        self.cube = None if cube is None else AiCore(self, cube, None)
        self.vectors = [AiCore(self, number, sub) for sub, number in enumerate(vectors)]
        self.cores = [*([self.cube] if self.cube else []), *self.vectors]

    def core_ended(self) -> None:
        if all(core.ended for core in self.cores):
            self.launch.stream.pe.state(Dispatcher).retire(self)


class Dispatcher:
    """Starts blocks on free cores, for the oldest launch that they suit."""

    def __init__(self, pe: Pe) -> None:
        chip = pe.world.chip
        self._world = pe.world
        self._sync_unit = pe.state(SyncUnit)
        self._cubes = [cube_core(i) for i in range(chip.cubes)]
        self._vectors = [vector_core(i) for i in range(chip.vectors)]
        self._busy: dict[int, AiCore] = {}
        self._waiting: list[Launch] = []
        pe.world.deadlock_hooks.append(self._stuck_pipes)

    def add(self, launch: Launch) -> None:
        self._waiting.append(launch)
        self._dispatch()

    def retire(self, block: Block) -> None:
        launch = block.launch
        for core in block.cores:
            del self._busy[core.number]
        launch.running -= 1
        if not launch.running and len(launch.begun) == launch.blocks:
            self._sync_unit.finish(launch)
            launch.stream.wake()
        self._dispatch()

    def _dispatch(self) -> None:
        for launch in list(self._waiting):
            while len(launch.begun) < launch.blocks and (cores := self._free_cores(launch)):
                self._start(Block(launch, *cores))
            if len(launch.begun) == launch.blocks:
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

    def _start(self, block: Block) -> None:
        self._sync_unit.start(block)
        block.launch.begun.append(block)
        block.launch.running += 1
        for core in block.cores:
            self._busy[core.number] = core
            core.start(self._world.jitter(self._world.timing.skew))

    def _stuck_pipes(self) -> list[Stuck]:
        stuck = []
        for core in self._busy.values():
            for queue in core.pipes.values():
                if queue.waiting is not None:
                    origin, what = queue.waiting
                    if text := what() if callable(what) else what:
                        stuck.append(Stuck(queue.agent, origin, f"waits {text}"))
        return stuck
