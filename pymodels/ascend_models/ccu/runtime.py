"""The host's side: channels, tokens, and registering and launching kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from ascend_hdl.formats.ccu import TOKEN

from ..base.errors import Fault
from ..base.memory import MemorySpace, Region
from ..drivers.ccu.disassembler import listing
from ..drivers.ccu.microcode import Microcode, Sqe
from ..drivers.pe import DrivenPe
from ..engine.pointer import Pointer
from ..engine.world import DEVICE_MEMORY, World
from ..host.host import Host, current_host, stream_of
from ..host.stream import Stream
from .assembler import Assembler, BuildError, whole
from .dies import Die
from .named_events import NamedEvents, Signal
from .operands import Immediate, immediate
from .sync import Channel

__all__ = [
    "Kernel",
    "Runtime",
    "Watcher",
    "create_channel",
    "get_mem_token",
    "mesh_channels",
    "register",
    "watchers",
]

_TOKEN_VALUE = 0xCC00_5EED
_TOKEN_ID = 0xCC000


class Watcher(Protocol):
    """Hears of each launch as its stream runs it."""

    def starting(self, runtime: Runtime, stream: Stream, die: int, sqes: Sequence[Sqe]) -> None: ...

    def finished(self, runtime: Runtime) -> None: ...


def watchers(world: World) -> list[Watcher]:
    return []


class Runtime:
    """What the CCU library keeps for one PE."""

    def __init__(self, pe: DrivenPe) -> None:
        self.pe = pe
        self.token = TOKEN.pack(
            tokenValue=_TOKEN_VALUE + pe.number, tokenId=_TOKEN_ID + pe.number, valid=1
        )
        self.named_events = NamedEvents()
        """Those that the next kernel to be registered shares."""
        self.regions: list[Region] = []
        self.dies: dict[int, Die] = {}
        """Those that are in use."""
        self.die(0)

    def die(self, number: object, name: str = "die") -> Die:
        number = whole(name, number, 0, self.pe.world.chip.config.dies - 1)
        if number not in self.dies:
            self.dies[number] = Die(self.pe, number, self.token)
        return self.dies[number]

    def channel(self, peer: int, die: int, peer_die: int | None) -> Channel:
        own, other = self.die(die), self.pe.peers[peer].state(Runtime)
        return own.channel(other.die(die if peer_die is None else peer_die, "peer_die"))

    def expose(self, region: Region) -> None:
        """Let this PE's token open the region."""
        if region not in self.regions:
            self.regions.append(region)
            self.die(0).device.expose(region.address, region.end - region.address, self.token)

    def expose_device_memory(self) -> None:
        """``load`` and ``store`` reach it with no token from the user."""
        if (region := self.pe.memory.region_at(DEVICE_MEMORY)).end:
            self.expose(region)


def _enter() -> tuple[Host, Runtime]:
    host = current_host()
    host.call()
    return host, host.pe.state(Runtime)


def _is_own_memory(host: Host, value: object) -> bool:
    return (
        isinstance(value, Pointer) and value.space is MemorySpace.GM and value.pe == host.pe.number
    )


def create_channel(peer: int, die: int = 0, peer_die: int | None = None) -> Channel:
    """A new channel from ``die`` to the PE ``peer``: to its ``peer_die``, or else to the same die.

    The n-th one from one die to another pairs with the n-th one back.
    """
    host, runtime = _enter()
    if whole("peer", peer, 0, len(host.world.pes) - 1) == host.pe.number:
        raise BuildError("a channel leads to another PE; use local_copy within this one")
    return runtime.channel(int(peer), die, peer_die)


def mesh_channels(die: int = 0) -> list[Channel]:
    """A new channel from ``die`` to that die of every other PE, in the order of their numbers."""
    host, runtime = _enter()
    return [runtime.channel(pe.number, die, None) for pe in host.world.pes if pe is not host.pe]


def get_mem_token(pointer: Pointer) -> int:
    """The token that opens this memory to transfers. A PE has one, for all of its memory."""
    host, runtime = _enter()
    if not _is_own_memory(host, pointer):
        raise Fault(f"a token is for this PE's own global memory, not for {pointer!r}")
    runtime.expose(pointer.allocation.region)
    host.settle()
    return runtime.token


class Kernel:
    """Registered microcode. ``kernel[stream](*args)`` launches it, and returns at once."""

    def __init__(
        self,
        name: str,
        runtime: Runtime,
        die: Die,
        mission: int,
        microcode: Microcode,
        signals: list[Signal],
    ) -> None:
        """``signals`` are its records of the named events of other kernels."""
        self.name = name
        self.die = die.number
        self.mission = mission
        self._runtime = runtime
        self._named_events = runtime.named_events
        self._device = die.device
        self._microcode = microcode
        self._signals = signals

    @property
    def instructions(self) -> tuple[bytes, ...]:
        """In the vendor's V1 encoding, 32 bytes each."""
        code, steps = self._microcode, self._device.image.steps
        return tuple(steps[pc].raw for pc in range(code.base, code.end))

    @property
    def arg_count(self) -> int:
        return self._microcode.arg_count

    def disassemble(self) -> str:
        code = self._microcode
        return "\n".join(listing(self.instructions, code.base, {code.entry: self.name}))

    def __getitem__(self, stream: Stream | None) -> Callable[..., None]:
        return partial(self._launch, stream)

    def __call__(self, *args: Immediate) -> None:
        """Launch on the default stream."""
        self._launch(None, *args)

    def _launch(self, stream: Stream | None, *args: Immediate) -> None:
        host, runtime = _enter()
        if runtime is not self._runtime:
            raise Fault(f"{self.name} was registered on PE {self._runtime.pe.number}")
        stream = stream_of(host, stream)
        if len(args) != self._microcode.arg_count:
            raise BuildError(
                f"{self.name} loads {self._microcode.arg_count} arguments, "
                f"but was launched with {len(args)}"
            )
        for signal in self._signals:
            if (waiters := self._named_events.waiters(signal.tag)) != 1:
                raise BuildError(
                    f"{self.name} records the event {signal.tag!r}, so exactly one kernel that is "
                    f"registered by now must wait for it, and not {waiters}",
                    self._microcode.origins[signal.pc - self._microcode.base],
                )
        words = [immediate(arg, f"argument {index}") for index, arg in enumerate(args)]
        for arg in args:
            if isinstance(arg, Pointer) and _is_own_memory(host, arg):
                runtime.expose(arg.allocation.region)
        sqes = self._microcode.sqes(self.mission, words)
        stream.enqueue(f"the CCU kernel {self.name}", partial(self._run, stream, sqes))

    def _run(self, stream: Stream, sqes: list[Sqe]) -> None:
        stream.sleep(stream.timing.launch + stream.skew("a CCU launch"))
        self._runtime.expose_device_memory()
        for watcher in stream.world.state(watchers):
            watcher.starting(self._runtime, stream, self.die, sqes)
        code = range(self._microcode.base, self._microcode.end)
        if not self._device.run(stream, sqes, code=code):
            stream.world.failed = True  # The peers that now wait for ever are no second finding.
            stream.world.report.mislead(stream.pe.host_agent)
        stream.launches_ended[stream] += 1
        for watcher in stream.world.state(watchers):
            watcher.finished(self._runtime)


def register(
    function: Callable[..., object],
    /,
    *args: Any,
    mission: int | None = None,
    die: int = 0,
    **keywords: Any,
) -> Kernel:
    """Call ``function(*args, **keywords)`` once, and load what its ``ccu`` calls translate to.

    A kernel gets a mission of its own on ``die``, and so can run beside any other. Kernels that are
    given the same ``mission`` and die run one at a time, and share their registers, buffers and
    loop engines.
    """
    host, runtime = _enter()
    home = runtime.die(die)
    image = home.device.image
    count = image.config.missions
    if mission is None:
        mission = min(set(range(count + 1)) - home.missions)
        if mission == count:
            missions = image.named(f"{count} missions")
            raise BuildError(f"all {missions} are taken; share one with mission=")
    mission = whole("mission", mission, 0, count - 1)
    assembler = Assembler(home.pool, mission, runtime.token, host.here)
    microcode = assembler.assemble(partial(function, *args, **keywords))
    home.missions.add(mission)
    home.device.load(microcode.base, microcode.instructions, microcode.origins)
    image.engines.update(dict.fromkeys(range(microcode.base, microcode.end), assembler.engines))
    for defect, what, origins in assembler.hazards.found:
        defect.warn(host.world.report, what, *((host.agent, origin) for origin in origins))
    signals = [
        Signal(tag, mask, home, label.id)
        for tag, mask, label in assembler.recorded_tags
        if mask & ~assembler.awaited_tags.get(tag, 0)
    ]
    runtime.named_events.add(home, assembler.awaited_tags, signals)
    name = getattr(function, "__name__", "kernel")
    return Kernel(name, runtime, home, mission, microcode, signals)
