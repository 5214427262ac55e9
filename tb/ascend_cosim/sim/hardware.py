"""The models' ``Hardware``, served by the simulator from inside one cocotb task."""

import ctypes
import mmap
import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import inf
from typing import Any, TypeVar

import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from ascend_hdl.config.topology import PLANES
from ascend_hdl.formats.chip import ALL_PORTS, on_every_die
from ascend_hdl.formats.port import MAX_PORT_BITS, Port
from ascend_hdl.formats.transfer import ADDRESS_BITS
from ascend_models.base.hardware_fault import BrokenRule, HardwareFault
from ascend_models.base.time_use import Use
from ascend_models.base.wait_times import LinkUse
from ascend_models.drivers.links import LinkPlan
from ascend_models.hardware import Accepted, Hardware, HardwareEvent, Record, Written
from ascend_models.settings.programs import Settings

from .assertions import fault_of
from .channels import SLOTS, ChannelKind
from .differences import Comparison
from .errand import errand
from .notes import NOTE_CHARACTERS
from .runtime import EVENT_HEAD, LINE_BYTES, LONGEST_SWEEP, OWN_EVENTS, STEP_PARTS, runtime

__all__ = [
    "HardwareSettings",
    "add_note",
    "any_link_use",
    "commanded_units",
    "data_digest",
    "drive",
    "link_use",
    "sparse_bytes",
]

_Result = TypeVar("_Result")

_PAYLOAD_BYTES = MAX_PORT_BITS // 8
_EVENT = struct.Struct(f"{EVENT_HEAD.format}{_PAYLOAD_BYTES}s")
_LONGEST_IDLE = 100_000
"""The most steps that a watching test is shown of a stretch in which the RTL has no work."""
_MAP_NORESERVE = 0x4000  # Python has a name for it from 3.13.

_commanded: set[str] = set()


@dataclass(frozen=True, kw_only=True)
class HardwareSettings:
    """What can change from run to run on one build. The latencies are in cycles."""

    pes: int
    seed: int = 0
    memory_latency: int = 10
    link_latency: int = 20
    steps: int = 1
    """Clock edges of the RTL in each cycle."""
    link_bytes: float = inf
    switch_bytes: float = inf
    """In each cycle, on a direct link and on one to the switch; but a flit a step at most."""
    link_room: int = 96
    """The flits that a cable can hold while they wait for the wire, or for the receiver."""

    @classmethod
    def of(cls, settings: Settings) -> "HardwareSettings":
        timing, config = settings.timing, settings.chip.config.transport
        links = LinkPlan.of(settings)
        # A cable has room for a whole allowance, and a short packet for each tag.
        allowance = max(links.direct_allowance, links.switch_allowance) + 2 * config.packet_bytes
        return cls(
            pes=settings.pes,
            seed=settings.seed,
            memory_latency=timing.memory_latency,
            link_latency=timing.link_latency,
            steps=timing.rtl_steps,
            link_bytes=links.link_bytes,
            switch_bytes=links.switch_bytes,
            link_room=allowance // config.data_bytes + 2 * config.tags,
        )


async def drive(
    dut: Any, settings: HardwareSettings, body: Callable[[Hardware], _Result]
) -> _Result:
    """Reset the system, and return ``body(hardware)``.

    ``body`` is plain code. It runs on a greenlet, which leaves for the simulator whenever the RTL
    has to take a step.
    """
    hardware, wake = _SimulatedHardware(settings), dut.wake.value_change
    state, runner = runtime().state, greenlet(lambda: body(hardware))
    resume: Any = runner
    try:
        while True:
            while not state.paused:
                await wake
            resume = resume.switch()
            if runner.dead:
                runtime().library.cosim_show_notes()
                while not state.paused:
                    await wake
                return resume  # type: ignore[no-any-return]
    finally:
        while runner:  # The task was cancelled, and the body still has to clear up.
            resume = resume.throw()
        if state.visible:
            runtime().library.cosim_stop()


def add_note(pe: int, slot: int, cycle: int, text: str) -> None:
    """Show ``text`` on a signal of the view from this cycle on. Cycles must not go back."""
    if len(text) > NOTE_CHARACTERS:
        text = f"{text[: NOTE_CHARACTERS - 10]}..{text[-8:]}"  # The end has the line number.
    characters = text.encode("ascii", "replace").ljust(NOTE_CHARACTERS)
    bits = slot << MAX_PORT_BITS - 32 | int.from_bytes(characters, "big")
    step = cycle * runtime().state.steps
    runtime().library.cosim_add_note(pe, step, bits.to_bytes(_PAYLOAD_BYTES, "little"))


def commanded_units() -> set[str]:
    """The units that got a command in the run that has just ended."""
    return _commanded


def data_digest() -> str:
    """A hash of all that the RTL wrote to memory, and where, in the run that has just ended."""
    return f"{runtime().library.cosim_data_digest():016x}"


def link_use(pes: int) -> tuple[LinkUse, ...]:
    """The figures of each link that carried payload in the run that has just ended."""
    native, figures, found = runtime(), (ctypes.c_uint64 * 3)(), []
    steps = native.state.steps
    senders = [
        c for c in native.channels if c.kind == ChannelKind.FLIT_OUT and c.bank not in PLANES
    ]
    for pe, cable in product(range(pes), senders):
        native.library.cosim_link_use(pe ^ cable.link, cable.partner, figures)
        flits, span, busy = figures
        if flits:
            plane, peer = cable.name.partition("_")[0], pe ^ cable.link if cable.link else None
            found.append(LinkUse(pe, plane, flits, -(-span // steps), peer, -(-busy // steps)))
    return tuple(found)


def any_link_use(pes: int) -> tuple[Use, ...]:
    """For each PE, the cycles in which at least one of its links was busy, in either direction."""
    native = runtime()
    busy = (native.library.cosim_any_link_use(pe) // native.state.steps for pe in range(pes))
    return tuple(Use(pe, "links", cycles) for pe, cycles in enumerate(busy) if cycles)


def sparse_bytes(size: int) -> NDArray[np.uint8]:
    """Zeros that take up memory only where they are touched."""
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)  # One touched byte must not cost 2 MiB.
    return np.frombuffer(pages, np.uint8)


class _SimulatedHardware:
    def __init__(self, settings: HardwareSettings) -> None:
        native = runtime()
        if not 1 <= settings.pes <= native.built_pes:
            raise ValueError(f"this build has 1 to {native.built_pes} PEs, not {settings.pes}")
        self.now = 0
        self.idle = True
        self._fault: HardwareFault | None = None
        _commanded.clear()
        self._library, self._state = native.library, native.state
        self._simulator = getcurrent()
        self._pes = settings.pes
        self._comparison = Comparison(native.compared) if native.compared else None
        self._accepted = len(native.bank_domains) * SLOTS
        self._mapped: dict[tuple[int, int], NDArray[np.uint8]] = {}
        self._names = {channel.number: channel.name for channel in native.channels}
        by_path = {port.path: port for port in on_every_die(ALL_PORTS, native.dies)}
        self._ports = {n: by_path[name] for n, name in self._names.items() if name in by_path}
        self._channels = {port: number for number, port in self._ports.items()}

        self._state.pes, self._state.seed = settings.pes, settings.seed % 2**64
        self._state.steps = self._steps = steps = settings.steps
        self._state.memory_latency = settings.memory_latency * steps
        self._state.link_latency = settings.link_latency * steps
        self._state.link_room, self._state.lead = settings.link_room, 0
        flit = next(c.beat_bytes for c in native.channels if c.kind == ChannelKind.FLIT_IN)
        self._state.direct_flit_time, self._state.switch_flit_time = (
            round(STEP_PARTS * max(1, flit * steps / rate))
            for rate in (settings.link_bytes, settings.switch_bytes)
        )
        for channel in native.channels:
            self._library.cosim_declare(
                channel.number, channel.kind, channel.partner, channel.beat_bytes, channel.link
            )
        self._library.cosim_reset()

    def advance(
        self, until: int, meanwhile: Callable[[], None] | None = None
    ) -> list[HardwareEvent]:
        if meanwhile:
            with errand(self._state, meanwhile):
                return self.advance(until)
        if self._fault:
            raise self._fault
        if until <= self.now:
            return []
        if not self.idle:
            return self._run(until)
        events = []
        if self._state.visible:
            self.now = max(self.now, until - _LONGEST_IDLE // self._steps)
            self._state.now = self.now * self._steps
            try:
                while self.now < until:
                    events += self._run(until)
            except HardwareFault as fault:
                # A test has woken the RTL. This call may be a host's, who would take the blame.
                self._fault = fault
                return []
        self.now = until
        return events

    def _run(self, until: int) -> list[HardwareEvent]:
        state = self._state
        if self._library.cosim_run(until * self._steps):
            self._simulator.switch(getcurrent())
        self.now = -(-state.now // self._steps)
        # The RTL may come to rest within a cycle, and a test still gets that cycle's other edges.
        is_early = state.now % self._steps and not (state.broken or state.unknown_channel)
        if is_early and state.visible and self._library.cosim_run(self.now * self._steps):
            self._simulator.switch(getcurrent())
        self.idle = bool(state.idle)
        events = self._take_events() if state.event_count else []
        if self._comparison:
            self._comparison.check_for_missing(self.now, at_rest=self.idle)
        if state.unknown_channel:
            channel = state.unknown_channel - 1
            text = f"a valid payload on {self._names[channel]} has no X in it"
            unit = runtime().bank_domains[channel // SLOTS]
            raise HardwareFault(BrokenRule(self.now, state.unknown_pe, unit, "no-x", text))
        if state.restless_domain:
            domain = runtime().bank_domains[state.restless_domain - 1]
            unit = f"{domain} switch" if domain in PLANES else domain
            text = f"busy falls within {LONGEST_SWEEP} edges of a reset"
            raise HardwareFault(BrokenRule(0, state.restless_pe, unit, "rests-after-reset", text))
        if state.broken:
            raise fault_of(self._library.cosim_failures().decode(errors="replace"))
        return events

    def _take_events(self) -> list[HardwareEvent]:
        raw = ctypes.string_at(self._state.events, self._state.event_count * _EVENT.size)
        self._library.cosim_clear_events()
        events: list[HardwareEvent] = []
        for cycle, pe, channel, payload in _EVENT.iter_unpack(raw):
            if channel < self._accepted:
                events.append(
                    Record(cycle, pe, self._ports[channel], int.from_bytes(payload, "little"))
                )
            elif self._comparison and (compared := channel - self._accepted - OWN_EVENTS) >= 0:
                self._comparison.add(cycle, pe, compared, int.from_bytes(payload, "little"))
            else:
                kind = Accepted if channel == self._accepted else Written
                events.append(kind(cycle, pe, int.from_bytes(payload[:8], "little")))
        return events

    def send(self, pe: int, port: Port, payload: int, ticket: int = 0) -> None:
        self._state.now, self.idle = self.now * self._steps, False
        _commanded.add(port.owner)
        bits = payload.to_bytes(_PAYLOAD_BYTES, "little")
        self._library.cosim_send(self._checked(pe), self._channels[port], bits, ticket)

    def allow_lead(self, cycles: int) -> None:
        self._state.lead = min(cycles * self._steps, self._state.link_latency)

    def subscribe(self, port: Port) -> None:
        self._library.cosim_subscribe(self._channels[port])

    def map(self, pe: int, address: int, size: int, in_core: bool = False) -> NDArray[np.uint8]:
        if (address | size) % LINE_BYTES or not 0 <= address < address + size <= 1 << ADDRESS_BITS:
            raise ValueError(f"cannot map {size} bytes at {address:#x}: not whole lines in 48 bits")
        array = sparse_bytes(size)
        if not self._library.cosim_map(
            self._checked(pe), address, size, array.ctypes.data, in_core
        ):
            raise ValueError(f"cannot map {size} bytes at {address:#x} on PE {pe}: already in use")
        self._mapped[pe, address] = array
        return array

    def unmap(self, pe: int, address: int) -> None:
        del self._mapped[pe, address]
        self._library.cosim_unmap(pe, address)

    def memory_traffic(self, pe: int) -> int:
        return int(self._library.cosim_memory_traffic(pe))

    def watch(self, pe: int, address: int, size: int) -> None:
        self._library.cosim_watch(self._checked(pe), address, size)

    def _checked(self, pe: int) -> int:
        if not 0 <= pe < self._pes:
            raise ValueError(f"there is no PE {pe}; this run has {self._pes}")
        return pe
