"""What the engine's records hold. ``ascend_hdl.formats.udma`` says when each is given.

``index`` names a WQE: it is the count of the ring's blocks before it, modulo 2^16.
"""

from typing import NamedTuple

from ascend_hdl.formats.transfer import Operation, Space
from ascend_hdl.formats.udma import Anomaly, Role
from ascend_hdl.formats.udma_rings import CqeStatus

__all__ = ["Amiss", "Fetched", "Issued", "Retired"]


class Fetched(NamedTuple):
    """The engine has read a WQE, and starts it."""

    queue: int
    index: int  # type: ignore[assignment]
    blocks: int


class Issued(NamedTuple):
    """The transport took one transfer of a WQE."""

    queue: int
    index: int  # type: ignore[assignment]
    role: Role
    operation: Operation
    local_space: Space
    local_address: int
    remote_address: int
    length: int


class Retired(NamedTuple):
    """A WQE is over. ``cq_index`` counts the queue's CQEs before its own."""

    queue: int
    index: int  # type: ignore[assignment]
    status: CqeStatus
    has_cqe: int
    cq_index: int


class Amiss(NamedTuple):
    """Something is wrong that no CQE reports."""

    queue: int
    anomaly: Anomaly
    index: int  # type: ignore[assignment]
