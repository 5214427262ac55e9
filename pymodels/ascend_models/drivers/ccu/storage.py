"""One CCU's registers, CKEs and buffers, and its PE's memory, as events name them."""

from collections.abc import Iterator
from typing import NamedTuple

from ascend_hdl.formats.ccu import BUFFER_BYTES, BUFFER_DIE_BIT
from ascend_hdl.formats.transfer import ADDRESS_BITS, DIE_ADDRESS_BIT, Space

from ...base.agents import Agent
from ...base.memory import Allocation, MemorySpace
from ...base.origin import Origin
from ...engine.world import Pe
from ...events import AccessMode, Register, Semaphore
from .image import Image
from .registers import Effect, effect_of, register_name
from .resources import XN_BYTES

__all__ = ["Span", "Storage"]

# Neither has an address that software could use, so they go past the end of memory.
_BUFFERS = 1 << ADDRESS_BITS
_REGISTERS = 2 << ADDRESS_BITS


class Span(NamedTuple):
    """Bytes that start in one allocation."""

    allocation: Allocation
    address: int
    size: int

    @property
    def fits(self) -> bool:
        return self.allocation.holds(self.address, self.size)


class _Step(NamedTuple):
    keys: Effect
    uses: tuple[Register, ...]
    sources: tuple[Register, ...]
    target: Register | None


class Storage:
    """Gives one CCU's registers, CKEs and buffers the objects by which events name them."""

    def __init__(self, pe: Pe, image: Image) -> None:
        self.pe = pe
        self.image = image
        self._events = pe.world.events
        self._first_register = _REGISTERS + (image.die << DIE_ADDRESS_BIT)
        self._steps: dict[int, _Step] = {}
        self._registers: dict[int, Register] = {}
        self._shared: dict[int, Allocation] = {}
        """Registers that a peer or a transfer writes. Only those can take part in a race."""
        self._buffers: dict[int, Allocation] = {}
        self._ckes: dict[int, Semaphore] = {}

    def forget(self, clean: bool) -> None:
        """Start afresh. The work so far is ``clean`` if it had no fault."""
        for cke in self._ckes.values():
            self._events.bits_reset(cke, clean)
        for state in (self._steps, self._registers, self._shared, self._buffers, self._ckes):
            state.clear()

    def cke(self, cke: int) -> Semaphore:
        if cke not in self._ckes:
            self._ckes[cke] = Semaphore(self.pe.number, self.image.cke_name(cke))
        return self._ckes[cke]

    def execute(self, agent: Agent, pc: int) -> None:
        """Account for the registers of the instruction at ``pc``."""
        keys, uses, sources, target = self._step(pc)
        self._events.computed(agent, uses, sources, target, self.image.origin(pc))
        if shared := self._shared:
            for key in (*keys.uses, *keys.sources):
                if key in shared:
                    self._access(agent, AccessMode.READ, key, pc)
            if keys.target in shared:
                self._access(agent, AccessMode.WRITE, keys.target, pc)

    def sources(self, pc: int) -> tuple[Register, ...]:
        """The registers whose values the instruction at ``pc`` passes on."""
        return self._step(pc).sources

    def write_register(
        self, agent: Agent, key: int, sources: tuple[Register, ...], origin: Origin
    ) -> None:
        """An operation, perhaps a peer's, has set out to write this register."""
        room = self._room_of(key)
        self._events.access(agent, AccessMode.WRITE, room, room.address, XN_BYTES, origin)
        self._events.computed(agent, (), sources, self._register(key), origin)

    def owns(self, space: int, address: int, size: int) -> bool:
        """Whether these bytes are in this die's buffers or its XN window."""
        if space == Space.BUFFER:
            return address >> DIE_ADDRESS_BIT == self.image.die
        return bool(self.window_registers(space, address, size))

    def window_registers(self, space: int, address: int, size: int) -> range:
        """The XNs that these bytes cover, if they lie in the XN window."""
        window, count = self.image.xn_window, self.image.config.xns
        if space == Space.BUFFER or window is None or not 0 <= address - window < count * XN_BYTES:
            return range(0)
        end = -(-(address - window + size) // XN_BYTES)
        return range((address - window) // XN_BYTES, min(end, count))

    def define(self, agent: Agent, keys: range, origin: Origin) -> None:
        """A transfer writes these registers, through the XN window."""
        for key in keys:
            self._events.computed(agent, (), (), self._register(key), origin)

    def spans(self, space: int, address: int, size: int) -> Iterator[Span]:
        """These bytes, cut where one buffer or register ends and the next begins."""
        if space == Space.BUFFER:
            for index in range(address // BUFFER_BYTES, -(-(address + size) // BUFFER_BYTES)):
                yield _overlap(self._buffer(index), _BUFFERS + address, size)
        elif keys := self.window_registers(space, address, size):
            start = self._first_register + address - (self.image.xn_window or 0)
            yield from (_overlap(self._room_of(key), start, size) for key in keys)
        else:
            yield Span(self.pe.memory.allocation_at(address), address, size)

    def _step(self, pc: int) -> _Step:
        if pc not in self._steps:
            loaded = self.image.steps.get(pc)
            keys = effect_of(loaded.instruction if loaded else None)
            uses, sources = (tuple(map(self._register, each)) for each in keys[:2])
            target = None if keys.target is None else self._register(keys.target)
            self._steps[pc] = _Step(keys, uses, sources, target)
        return self._steps[pc]

    def _register(self, key: int) -> Register:
        if key not in self._registers:
            self._registers[key] = Register(self.pe.number, self.image.named(register_name(key)))
        return self._registers[key]

    def _access(self, agent: Agent, mode: AccessMode, key: int, pc: int) -> None:
        register = self._shared[key]
        self._events.access(
            agent, mode, register, register.address, XN_BYTES, self.image.origin(pc)
        )

    def _room_of(self, key: int) -> Allocation:
        if key not in self._shared:
            address = self._first_register + key * XN_BYTES
            self._shared[key] = self._allocate(address, XN_BYTES, register_name(key), zeroed=True)
        return self._shared[key]

    def _buffer(self, index: int) -> Allocation:
        if index not in self._buffers:
            address = _BUFFERS + index * BUFFER_BYTES
            name = f"CCU buffer {index % (1 << BUFFER_DIE_BIT)}"
            self._buffers[index] = self._allocate(address, BUFFER_BYTES, name)
        return self._buffers[index]

    def _allocate(self, address: int, size: int, name: str, zeroed: bool = False) -> Allocation:
        name = self.image.named(name)
        allocation = Allocation(
            self.pe.number, address, size, name, space=MemorySpace.DEVICE, zeroed=zeroed
        )
        self._events.allocated(allocation)
        return allocation


def _overlap(allocation: Allocation, address: int, size: int) -> Span:
    start = max(address, allocation.address)
    return Span(allocation, start, min(address + size, allocation.end) - start)
