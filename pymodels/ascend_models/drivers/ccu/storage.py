"""One CCU's registers, CKEs and buffers, and its PE's memory, as the checker knows them."""

from collections.abc import Iterator
from typing import NamedTuple

from ascend_hdl.formats.ccu import BUFFER_BYTES
from ascend_hdl.formats.transfer import ADDRESS_BITS, Space

from ...base.agents import Agent
from ...base.findings import Kind
from ...base.memory import Allocation, MemorySpace
from ...base.origin import Origin
from ...engine.world import Pe
from ...events import AccessMode, Semaphore
from .image import Image
from .registers import Effect, effect_of, register_name
from .resources import XN_BYTES

__all__ = ["Span", "Storage"]

# Neither has an address that software could use, so they go past the end of memory.
_BUFFERS = 1 << ADDRESS_BITS
_REGISTERS = 2 << ADDRESS_BITS


class Span(NamedTuple):
    allocation: Allocation
    address: int
    size: int


class Storage:
    def __init__(self, pe: Pe, image: Image) -> None:
        self.pe = pe
        self.image = image
        self._events = pe.world.events
        self._effects: dict[int, Effect] = {}
        self._defined: set[int] = set()
        self._blame: dict[int, int] = {}
        """For a register that holds a copy of a value that nobody wrote: where that came from."""
        self._shared: dict[int, Allocation] = {}
        """Registers that a peer or a transfer writes. Only those can take part in a race."""
        self._buffers: dict[int, Allocation] = {}
        self._ckes: dict[int, Semaphore] = {}

    def forget(self) -> None:
        for state in (self._defined, self._blame, self._shared, self._buffers, self._ckes):
            state.clear()

    def cke(self, cke: int) -> Semaphore:
        if cke not in self._ckes:
            self._ckes[cke] = Semaphore(self.pe.number, self.image.cke_name(cke))
        return self._ckes[cke]

    def execute(self, agent: Agent, pc: int) -> None:
        """Account for the registers of the instruction at ``pc``."""
        uses, sources, target = self._effect(pc)
        if not self._defined.issuperset(uses):
            self._report_undefined(agent, pc, uses)
        if shared := self._shared:
            for key in (*uses, *sources):
                if key in shared:
                    self._access(agent, AccessMode.READ, key, pc)
            if target in shared:
                self._access(agent, AccessMode.WRITE, target, pc)
        if target is not None:
            undefined = next((key for key in sources if key not in self._defined), None)
            self._assign(target, defined=undefined is None)
            if undefined is not None:
                self._blame[target] = self._blame.get(undefined, undefined)

    def sends_defined(self, pc: int) -> bool:
        return self._defined.issuperset(self._effect(pc).sources)

    def write_register(self, agent: Agent, key: int, origin: Origin, defined: bool) -> None:
        """An operation, perhaps a peer's, has set out to write this register."""
        register = self._register(key)
        self._events.access(agent, AccessMode.WRITE, register, register.address, XN_BYTES, origin)
        self._assign(key, defined)

    def window_registers(self, space: int, address: int, size: int) -> range:
        """The XNs that these bytes cover, if they lie in the XN window."""
        window, count = self.image.xn_window, self.image.config.xns
        if space == Space.BUFFER or window is None or not 0 <= address - window < count * XN_BYTES:
            return range(0)
        end = -(-(address - window + size) // XN_BYTES)
        return range((address - window) // XN_BYTES, min(end, count))

    def define(self, keys: range) -> None:
        for key in keys:
            self._assign(key, defined=True)

    def spans(self, space: int, address: int, size: int) -> Iterator[Span]:
        """These bytes, cut where one buffer or register ends and the next begins."""
        if space == Space.BUFFER:
            for index in range(address // BUFFER_BYTES, -(-(address + size) // BUFFER_BYTES)):
                yield _overlap(self._buffer(index), _BUFFERS + address, size)
        elif keys := self.window_registers(space, address, size):
            start = _REGISTERS + address - (self.image.xn_window or 0)
            yield from (_overlap(self._register(key), start, size) for key in keys)
        else:
            yield Span(self.pe.memory.allocation_at(address), address, size)

    def _effect(self, pc: int) -> Effect:
        if pc not in self._effects:
            step = self.image.steps.get(pc)
            self._effects[pc] = effect_of(step.instruction if step else None)
        return self._effects[pc]

    def _assign(self, key: int, defined: bool) -> None:
        self._blame.pop(key, None)
        if defined:
            self._defined.add(key)
        else:
            self._defined.discard(key)

    def _access(self, agent: Agent, mode: AccessMode, key: int, pc: int) -> None:
        register = self._shared[key]
        self._events.access(
            agent, mode, register, register.address, XN_BYTES, self.image.origin(pc)
        )

    def _register(self, key: int) -> Allocation:
        if key not in self._shared:
            address = _REGISTERS + key * XN_BYTES
            self._shared[key] = self._allocate(address, XN_BYTES, register_name(key), zeroed=True)
        return self._shared[key]

    def _buffer(self, index: int) -> Allocation:
        if index not in self._buffers:
            address = _BUFFERS + index * BUFFER_BYTES
            self._buffers[index] = self._allocate(address, BUFFER_BYTES, f"CCU buffer {index}")
        return self._buffers[index]

    def _allocate(self, address: int, size: int, name: str, zeroed: bool = False) -> Allocation:
        allocation = Allocation(
            self.pe.number, address, size, name, space=MemorySpace.DEVICE, zeroed=zeroed
        )
        self._events.allocated(allocation)
        return allocation

    def _report_undefined(self, agent: Agent, pc: int, uses: tuple[int, ...]) -> None:
        if not self.pe.world.settings.check:
            return
        key = next(key for key in uses if key not in self._defined)
        origin = self.image.origin(pc)
        source = self._blame.get(key, key)
        why = "which" if source == key else f"whose value comes from {register_name(source)}, which"
        message = f"{agent}: {origin.named('')} uses {register_name(key)}, {why} nobody wrote"
        self.pe.world.report.add(Kind.UNINITIALISED_READ, message, (agent, origin))


def _overlap(allocation: Allocation, address: int, size: int) -> Span:
    start = max(address, allocation.address)
    return Span(allocation, start, min(address + size, allocation.end) - start)
