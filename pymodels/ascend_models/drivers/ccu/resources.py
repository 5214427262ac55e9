"""Who holds which of a CCU's registers, buffers, engines and instruction slots."""

from collections.abc import Iterable
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from ascend_hdl.config.ccu import CcuConfig

__all__ = ["LOOPBACK", "XN_BYTES", "Exhausted", "Lease", "Pool", "Resource"]

LOOPBACK = 0
"""The channel whose peer is the PE itself. Its signals go to the other die."""
XN_BYTES = 8

_XN_WINDOWS = 0xF000_0090_8000, 0xF000_0890_8000
_FREE = -1
_SHARED = -2


class Resource(Enum):
    """What a CCU has a fixed number of. The values are the names that messages use."""

    XN = "variables"
    GSA = "addresses"
    CKE = "events"
    BUFFER = "buffers"
    ENGINE = "loop engines"
    INSTRUCTION = "instruction slots"
    CHANNEL = "channels"


class Exhausted(Exception):
    """No run of free ids is long enough."""


def _first_run(resource: Resource, free: bytes, count: int) -> range:
    start = free.find(b"\1" * min(count, len(free) + 1))
    if start < 0:
        longest = max(map(len, free.split(b"\0")))
        raise Exhausted(
            f"out of {resource.value}: wanted {count} in a row, and at most {longest} of the "
            f"CCU's {len(free)} are free"
        )
    return range(start, start + count)


class Pool:
    """The ids of one CCU. Each is free, a mission's, or shared by all missions."""

    def __init__(self, config: CcuConfig, die: int = 0) -> None:
        self.die = die
        self.xn_window = _XN_WINDOWS[die]
        """Where the XN file appears among its PE's addresses."""
        counts = {
            Resource.XN: config.xns,
            Resource.GSA: config.gsas,
            Resource.CKE: config.ckes,
            Resource.BUFFER: config.buffers,
            Resource.ENGINE: config.loop_engines,
            Resource.INSTRUCTION: config.instructions,
            Resource.CHANNEL: config.channels,
        }
        self._owners = {resource: np.full(count, _FREE) for resource, count in counts.items()}
        self._owners[Resource.CHANNEL][LOOPBACK] = _SHARED
        self._tags: dict[str, int] = {}
        (self.ones,) = self.take(Resource.CKE)
        """The CKE that every kernel sets to all ones, and copies its notifies from."""

    def take(self, resource: Resource, count: int = 1) -> range:
        """Consecutive ids that no kernel will be given."""
        ids = _first_run(resource, (self._owners[resource] == _FREE).tobytes(), count)
        self.assign(resource, ids, _SHARED)
        return ids

    def tagged_cke(self, tag: str) -> int:
        if tag not in self._tags:
            self._tags[tag] = self.take(Resource.CKE)[0]
        return self._tags[tag]

    def open_to(self, resource: Resource, mission: int) -> NDArray[np.bool_]:
        """For each id, whether a kernel of this mission may use it."""
        owners = self._owners[resource]
        is_open: NDArray[np.bool_] = (owners == _FREE) | (owners == mission)
        return is_open

    def assign(self, resource: Resource, ids: Iterable[int], owner: int) -> None:
        self._owners[resource][list(ids)] = owner


class Lease:
    """The ids of one kernel. Kernels of one mission never run together, so theirs may overlap."""

    def __init__(self, pool: Pool, mission: int) -> None:
        self._pool = pool
        self._mission = mission
        self._held: dict[Resource, set[int]] = {resource: set() for resource in Resource}

    def take(self, resource: Resource, count: int = 1) -> range:
        free = self._pool.open_to(resource, self._mission)
        free[list(self._held[resource])] = False
        ids = _first_run(resource, free.tobytes(), count)
        self._held[resource].update(ids)
        self._pool.assign(resource, ids, self._mission)
        return ids

    def give_back(self, resource: Resource, ids: range) -> None:
        """Let this kernel take these ids again. They stay the mission's."""
        self._held[resource].difference_update(ids)
