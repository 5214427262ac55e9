"""The host's side: channels, tokens, and registering and launching kernels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from ascend_hdl.formats.ccu import TOKEN
from ascend_hdl.formats.transfer import Space

from ..base.errors import Fault
from ..base.memory import MemorySpace, Region
from ..base.origin import Origin
from ..drivers.ccu.disassembler import listing
from ..drivers.ccu.microcode import Microcode, Sqe
from ..drivers.ccu.resources import LOOPBACK, XN_BYTES, XN_WINDOW, Exhausted, Pool
from ..drivers.pe import DrivenPe
from ..engine.pointer import Pointer
from ..engine.world import DEVICE_MEMORY, World
from ..host.host import Host, current_host, stream_of
from ..host.stream import Stream
from .assembler import Assembler, BuildError, whole
from .operands import Immediate, immediate
from .sync import Channel, ChannelEnd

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

    def starting(self, runtime: Runtime, sqes: Sequence[Sqe]) -> None: ...

    def finished(self, runtime: Runtime) -> None: ...


def watchers(world: World) -> list[Watcher]:
    return []


class Runtime:
    """What the CCU library keeps for one PE."""

    def __init__(self, pe: DrivenPe) -> None:
        self.pe = pe
        self.device = pe.ccus[0]
        self.pool = Pool(self.device.image.config)
        self.token = TOKEN.pack(
            tokenValue=_TOKEN_VALUE + pe.number, tokenId=_TOKEN_ID + pe.number, valid=1
        )
        self.missions: set[int] = set()
        self.waiters: Counter[str] = Counter()
        """For each named event, how many kernels wait for it."""
        self.regions: list[Region] = []
        self._asked: Counter[int] = Counter()
        self._ends: dict[tuple[int, int], ChannelEnd] = {}
        self.device.image.ones = self.pool.ones
        self.device.connect(LOOPBACK, pe.number)
        self.device.expose(XN_WINDOW, XN_BYTES * self.device.image.config.xns, self.token, Space.XN)

    def channel(self, peer: int) -> Channel:
        """Whichever side asks first sets up both ends, so neither has to wait for the other."""
        other = self.pe.peers[peer].state(Runtime)
        serial = self._asked[peer]
        channel = Channel(peer, self.end(peer, serial), other.end(self.pe.number, serial))
        self._asked[peer] += 1
        return channel

    def end(self, peer: int, serial: int) -> ChannelEnd:
        """This PE's side of its ``serial``-th channel to ``peer``."""
        if (peer, serial) not in self._ends:
            try:
                end = self._ends[peer, serial] = ChannelEnd.allocate(self.pool)
            except Exhausted as error:
                raise BuildError(f"PE {self.pe.number} is {error}") from None
            self.device.connect(end.id, peer)
            for index, cke in enumerate(end.ckes):
                self.device.image.cke_roles[cke] = f"notify {index} from PE {peer}"
        return self._ends[peer, serial]

    def expose(self, region: Region) -> None:
        """Let this PE's token open the region."""
        if region not in self.regions:
            self.regions.append(region)
            self.device.expose(region.address, region.end - region.address, self.token)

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


def create_channel(peer: int) -> Channel:
    """A new channel to the PE ``peer``. The n-th one from A to B pairs with B's n-th to A."""
    host, runtime = _enter()
    if whole("peer", peer, 0, len(host.world.pes) - 1) == host.pe.number:
        raise BuildError("a channel leads to another PE; use local_copy within this one")
    return runtime.channel(int(peer))


def mesh_channels() -> list[Channel]:
    """A new channel to every other PE, in the order of their numbers."""
    host, runtime = _enter()
    return [runtime.channel(pe.number) for pe in host.world.pes if pe is not host.pe]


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
        mission: int,
        microcode: Microcode,
        tags: dict[str, Origin],
    ) -> None:
        """``tags`` are the named events that it records for other kernels."""
        self.name = name
        self.mission = mission
        self._runtime = runtime
        self._microcode = microcode
        self._tags = tags

    @property
    def instructions(self) -> tuple[bytes, ...]:
        """In the vendor's V1 encoding, 32 bytes each."""
        return self._microcode.instructions

    @property
    def arg_count(self) -> int:
        return self._microcode.arg_count

    def disassemble(self) -> str:
        code = self._microcode
        return "\n".join(listing(code.instructions, code.base, {code.entry: self.name}))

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
        for tag, origin in self._tags.items():
            if (waiters := runtime.waiters[tag]) != 1:
                raise BuildError(
                    f"{self.name} records the event {tag!r}, so exactly one kernel that is "
                    f"registered by now must wait for it, and not {waiters}"
                    + ("" if waiters else ". A second die, which is not modelled, cannot wait"),
                    origin,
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
            watcher.starting(self._runtime, sqes)
        code = range(self._microcode.base, self._microcode.end)
        if not self._runtime.device.run(stream, sqes, code=code):
            stream.world.failed = True  # The peers that now wait for ever are no second finding.
            stream.world.report.mislead(stream.pe.host_agent)
        for watcher in stream.world.state(watchers):
            watcher.finished(self._runtime)


def register(
    function: Callable[..., object], /, *args: Any, mission: int | None = None, **keywords: Any
) -> Kernel:
    """Call ``function(*args, **keywords)`` once, and load what its ``ccu`` calls translate to.

    A kernel gets a mission of its own, and so can run beside any other. Kernels that are given
    the same ``mission`` run one at a time, and share their registers, buffers and loop engines.
    """
    host, runtime = _enter()
    count = runtime.device.image.config.missions
    if mission is None:
        mission = min(set(range(count + 1)) - runtime.missions)
        if mission == count:
            raise BuildError(f"all {count} missions are taken; share one with mission=")
    mission = whole("mission", mission, 0, count - 1)
    assembler = Assembler(runtime.pool, mission, runtime.token, host.here)
    microcode = assembler.assemble(partial(function, *args, **keywords))
    runtime.missions.add(mission)
    runtime.device.load(microcode.base, microcode.instructions, microcode.origins)
    code = range(microcode.base, microcode.end)
    runtime.device.image.engines.update(dict.fromkeys(code, assembler.engines))
    name = getattr(function, "__name__", "kernel")
    for defect, what, origins in assembler.hazards.found:
        defect.warn(host.world.report, what, *((host.agent, origin) for origin in origins))
    runtime.waiters.update(assembler.awaited_tags.keys())
    tags = {
        tag: origin
        for tag, mask, origin in assembler.recorded_tags
        if mask & ~assembler.awaited_tags.get(tag, 0)
    }
    return Kernel(name, runtime, mission, microcode, tags)
