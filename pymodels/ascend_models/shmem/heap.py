"""The symmetric heap. Every host makes each allocation alike, and each ends in a host barrier."""

from numpy.typing import DTypeLike

from ..base.arguments import integer
from ..base.errors import Fault
from ..base.findings import Kind
from ..base.memory import LINE, Allocation
from ..base.vocabulary import allocation_name, spell
from ..engine.element import element_of
from ..engine.pointer import Pointer
from ..engine.process import current
from ..host.host import Host, current_host
from .library import library, my_pe, world_pe


def malloc(size: int) -> Pointer:
    """``size`` bytes, 16 B aligned and not zeroed. Two allocations may share a cache line."""
    return _allocate("malloc", size)


def calloc(count: int, size: int) -> Pointer:
    """``count * size`` bytes, zeroed before the barrier."""
    return _allocate("calloc", integer("the count", count) * integer("the size", size), zeroed=True)


def align(alignment: int, size: int) -> Pointer:
    """``size`` bytes at a multiple of ``alignment``, a power of two. They are not zeroed."""
    alignment = integer("the alignment", alignment, 1, 1 << 30)
    if alignment & (alignment - 1):
        raise Fault(f"the alignment must be a power of two, not {alignment}")
    return _allocate("align", size, alignment)


def zeros(count: int, dtype: DTypeLike) -> Pointer:
    """``count`` elements at the start of a cache line, zeroed before the barrier."""
    size = integer("the count", count, low=1) * element_of(dtype).size
    return _allocate("zeros", size, LINE, zeroed=True).cast(dtype)


def _allocate(call: str, size: int, alignment: int = 1, zeroed: bool = False) -> Pointer:
    host, shared = current_host(), library()
    size, name = integer("the size", size, low=1), allocation_name(call, host.here())
    own = shared.heaps[my_pe()].allocator.allocate(size, name, alignment, zeroed)
    requests = host.all_gather(f"shmem.{call}", (own, alignment))
    called = host.here().call
    for other, their_alignment in requests:
        if other.size != size:
            raise Fault(
                f"{called} asks for {size} bytes here, but for {other.size} on PE {other.pe}. "
                "The heap is symmetric: ask for the largest size on every PE"
            )
        if their_alignment != alignment:
            raise Fault(f"{called} aligns to {alignment} here, {their_alignment} on PE {other.pe}")
    shared.twins[own] = [allocation for allocation, _ in requests]
    return Pointer(own)


def free(pointer: Pointer | None) -> None:
    """Meet the other hosts, and give the allocation back. It waits for no stream and no UDMA."""
    host = current_host()
    if pointer is None:
        return
    twins, own = _twins("what is freed", pointer), pointer.allocation
    if pointer.offset:
        raise Fault(f"{host.here().call} needs the start of {own.name}, not byte {pointer.offset}")
    for twin, freed in zip(twins, host.all_gather("shmem.free", own), strict=True):
        if freed is not twin:
            raise Fault(f"this PE frees {own.name}, but PE {freed.pe} frees {freed.name}")
    library().heaps[my_pe()].allocator.free(own, host.agent, host.here())


def ptr(pointer: Pointer, pe: int) -> Pointer:
    """The same place in ``pe``'s heap, which a core can load from, store to and copy with."""
    return translate("the address", pointer, pe)


def translate(role: str, pointer: Pointer, pe: int) -> Pointer:
    twin = _twins(role, pointer)[world_pe(pe)]
    return Pointer(twin, twin.address + pointer.offset, pointer.element)


def _twins(role: str, pointer: Pointer) -> list[Allocation]:
    if not isinstance(pointer, Pointer):
        raise Fault(f"{role} must be a pointer, not {type(pointer).__name__}")
    twins = library().twins.get(pointer.allocation)
    if twins is None:
        raise Fault(
            f"{role} must be in the symmetric heap, but it points into {pointer.allocation.name}; "
            f"allocate it with {_host_spells('shmem.malloc')}",
            Kind.ACCESS_FAULT,
        )
    if pointer.pe != my_pe():
        raise Fault(
            f"{role} already points to PE {pointer.pe}; pass this PE's own address, "
            "which the call translates",
            Kind.ACCESS_FAULT,
        )
    return twins


def _host_spells(name: str) -> str:
    """A kernel's own origin is that of its launch, which is in the host's language."""
    process = current()
    return spell(name, process.here() if isinstance(process, Host) else process.origin)
