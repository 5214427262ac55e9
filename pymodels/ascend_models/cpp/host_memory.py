"""The bounds of what ``aclrtMallocHost`` has given a C++ host, for the calls that copy there."""

from dataclasses import dataclass, field

from ..base.errors import Fault
from ..base.findings import Kind
from ..base.origin import Origin
from ..engine.process import current
from ..engine.world import Pe

__all__: list[str] = []


@dataclass
class _Buffers:
    pe: Pe
    by_start: dict[int, tuple[int, Origin]] = field(default_factory=dict)
    """Each one's size, and where it was allocated."""


def _buffers() -> dict[int, tuple[int, Origin]]:
    return current().pe.state(_Buffers).by_start


def add(start: int, size: int) -> None:
    _buffers()[start] = size, current().here()


def remove(start: int) -> None:
    if start and _buffers().pop(start, None) is None:
        raise Fault("aclrtFreeHost was given memory that is freed, or not from aclrtMallocHost")


def check_range(address: int, count: int) -> None:
    for start, (size, origin) in _buffers().items():
        if 0 <= (offset := address - start) <= size < offset + count:
            raise Fault(
                f"{current().here().call} reaches bytes {offset}..{offset + count - 1} of the "
                f"aclrtMallocHost at {origin.place}, which has {size} bytes",
                Kind.ACCESS_FAULT,
            )
