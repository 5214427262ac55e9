"""One rank's state in the reference interpreter, and the data that operations move."""

from collections.abc import Callable
from dataclasses import dataclass

from ascend_hdl.config import CcuConfig
from ascend_hdl.formats.ccu import MissionStatus as Code
from ascend_hdl.formats.transfer import DataType, ReduceOp

from ..reduce import NUMPY_TYPES, fold_bytes, reduce_bytes
from .case import Rank, Result

__all__ = ["FOLD_TYPES", "Fault", "Machine", "Place", "bits"]

FOLD_TYPES = {
    0: DataType.FP32,
    1: DataType.FP16,
    2: DataType.BF16,
    6: DataType.INT8,
    7: DataType.UINT8,
    8: DataType.INT16,
    9: DataType.INT32,
}
"""By ``dataType``. The first three are also the types that ``castEn`` names."""

_REDUCE_OPS = {8: ReduceOp.MAX, 9: ReduceOp.MIN, 10: ReduceOp.ADD}


def bits(word: int, low: int, width: int) -> int:
    return word >> low & (1 << width) - 1


class Fault(Exception):
    """Ends the interpreted mission with this status."""

    def __init__(self, status: Code) -> None:
        super().__init__(status.description)
        self.status = status


class Machine:
    """The state of one rank's CCU, as the interpreter keeps it.

    Registers and buffers that were never written read as 0, as they do in simulated RTL.
    """

    def __init__(self, config: CcuConfig, rank: Rank) -> None:
        self.config = config
        self.rank = rank
        self.result = Result()
        self.buffers = bytearray(4096 * config.buffers)
        self.engines: set[int] = set()

    @staticmethod
    def _id(index: int, count: int) -> int:
        if index >= count:
            raise Fault(Code.BAD_ID)
        return index

    def read_xn(self, index: int) -> int:
        return self.result.xn.get(self._id(index, self.config.xns), 0)

    def read_gsa(self, index: int) -> int:
        return self.result.gsa.get(self._id(index, self.config.gsas), 0)

    def write_xn(self, index: int, value: int) -> None:
        self.result.xn[self._id(index, self.config.xns)] = value

    def write_gsa(self, index: int, value: int) -> None:
        self.result.gsa[self._id(index, self.config.gsas)] = value

    def cke_id(self, index: int, mask: int) -> int:
        return self._id(index, self.config.ckes) if mask else index

    def set_cke(self, index: int, mask: int) -> None:
        if mask:
            self.result.cke[self.cke_id(index, mask)] = self.result.cke.get(index, 0) | mask

    def clear_cke(self, index: int, mask: int) -> None:
        if mask:
            self.result.cke[self.cke_id(index, mask)] = self.result.cke.get(index, 0) & ~mask

    @staticmethod
    def length(length: int, limit: int) -> int:
        if not 0 < length <= limit:
            raise Fault(Code.LOCAL_LENGTH if length else Code.ZERO_LENGTH)
        return length

    @staticmethod
    def plan_copy(
        destination: "Place", source: "Place", reduction: tuple[int, int] | None
    ) -> Callable[[], None]:
        """Check a copy as the RTL does at its issue, and prepare it.

        ``reduction`` is the instruction's operator and type.
        """
        op, dtype = ReduceOp.NONE, DataType.INT8
        if reduction:
            if reduction[0] not in _REDUCE_OPS or reduction[1] > 8:
                raise Fault(Code.BAD_REDUCE)
            op, dtype = _REDUCE_OPS[reduction[0]], DataType(reduction[1])

        def move() -> None:
            element = NUMPY_TYPES[dtype].itemsize
            if destination.length % element or destination.address % element:
                raise Fault(Code.REMOTE_UNSUPPORTED)
            data = source.read()
            destination.write(reduce_bytes(op, dtype, destination.read(), data))

        return move

    def plan_fold(
        self, code: int, data_type: int, cast: int, buffers: list[int], count: int, length: int
    ) -> Callable[[], None]:
        op = (ReduceOp.ADD, ReduceOp.MAX, ReduceOp.MIN)[code]
        dtype = output = FOLD_TYPES.get(data_type)
        growth = 1
        if op is ReduceOp.ADD and dtype is DataType.INT8:
            output, growth = FOLD_TYPES.get(cast), 2 if cast else 4
        elif op is ReduceOp.ADD and cast != (data_type if data_type in (1, 2) else 0):
            output = None
        inputs = [Place(self, 4096 * buffer, length) for buffer in buffers[:count]]
        outputs = [
            Place(self, 4096 * buffers[offset // 4096], min(4096, length * growth - offset))
            for offset in range(0, length * growth, 4096)
        ]

        def fold() -> None:
            if dtype is None or output is None or length % NUMPY_TYPES[dtype].itemsize:
                raise Fault(Code.BAD_REDUCE)
            result = fold_bytes(op, dtype, output, [place.read() for place in inputs])
            for index, place in enumerate(outputs):
                place.write(result[4096 * index : 4096 * index + place.length])

        return fold


@dataclass
class Place:
    """Bytes of a rank's buffers or memory. Making one checks what is known at issue."""

    machine: Machine
    address: int
    length: int
    in_memory: bool = False
    token: int | None = None
    remote: bool = False

    def __post_init__(self) -> None:
        if not self.in_memory and self.address + self.length > len(self.machine.buffers):
            raise Fault(Code.BAD_BUFFER)
        if self.address + self.length > 1 << 48:
            raise Fault(Code.BAD_ADDRESS)
        if self.token is not None and not bits(self.token, 52, 1):
            raise self._fault(Code.LOCAL_TOKEN)

    def _fault(self, if_local: Code) -> Fault:
        return Fault(Code.REMOTE_ACCESS if self.remote else if_local)

    def _locate(self) -> tuple[bytearray | None, int]:
        """The store, which is None for the XN file, and the offset in it."""
        if not self.in_memory:
            return self.machine.buffers, self.address
        region = self.machine.rank.region_of(self.address, self.length, self.token)
        if region is None:
            raise self._fault(Code.LOCAL_ACCESS if self.token is None else Code.LOCAL_TOKEN)
        if region.data is None and not region.is_xn_window:
            raise self._fault(Code.LOCAL_DECODE)
        return region.data, self.address - region.base

    def read(self) -> bytes:
        store, offset = self._locate()
        span = range(offset, offset + self.length)
        if store is None:
            return bytes(bits(self.machine.read_xn(at // 8), 8 * (at % 8), 8) for at in span)
        return bytes(store[span.start : span.stop])

    def write(self, data: bytes) -> None:
        store, offset = self._locate()
        if store is not None:
            store[offset : offset + self.length] = data
            return
        for at, byte in enumerate(data, start=offset):
            kept = self.machine.read_xn(at // 8) & ~(0xFF << 8 * (at % 8))
            self.machine.write_xn(at // 8, kept | byte << 8 * (at % 8))
