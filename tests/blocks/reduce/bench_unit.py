import os
import random
from collections import deque
from itertools import product

import cocotb
import ml_dtypes
import numpy as np

from ascend_cosim.bench import StreamSink, StreamSource, start
from ascend_cosim.bench.bins import cover
from ascend_cosim.bench.reduce import NUMPY_TYPES, reduce_bytes
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import DataType, Reduce, ReduceOp
from ascend_hdl.transport.reduce import ReduceUnit
from tests.blocks.reduce.operands import crossed, every_exponent, every_special, is_float, related

BEATS = int(os.environ["REDUCE_BEATS"])
ARITHMETIC = (ReduceOp.ADD, ReduceOp.MAX, ReduceOp.MIN)


def cover_sums(dtype, a, b):
    """Record which hard cases were among these sums, once the RTL has got them all right."""
    kind, info = NUMPY_TYPES[dtype], ml_dtypes.finfo(NUMPY_TYPES[dtype])
    with np.errstate(all="ignore"):
        a, b = a.view(kind), b.view(kind)
        total, a, b = (x.astype(np.float64) for x in (a + b, a, b))
        half_ulp = 2 ** (np.floor(np.log2(abs(a + b))) - info.nmant - 1)
        cases = {
            "tie rounded down": abs(a + b) - abs(total) == half_ulp,
            "tie rounded up": abs(total) - abs(a + b) == half_ulp,
            "subnormal sum": (abs(total) < float(info.smallest_normal)) & (total != 0),
            "overflow": np.isinf(total) & np.isfinite(a + b),
            "opposite infinities": np.isinf(a) & (a == -b),
        }
        for name, hits in cases.items():
            cover(f"{dtype.name} {name}", (hits & (a + b != 0)).any())


class Bench:
    def __init__(self, clock, stall=0.0):
        self.clock = clock
        self.size = len(clock.dut.o__payload) // 8
        self.source = StreamSource(clock, "i", idle=stall)
        self.sink = StreamSink(clock, "o", stall, self.check)
        self.expected = deque()
        self.rng = np.random.default_rng(random.getrandbits(32))

    def beats(self, op, dtype, a, b):
        a, b = (x.tobytes() + bytes(-x.nbytes % self.size) for x in (a, b))
        result = reduce_bytes(op, dtype, a, b)
        return [
            (op, dtype, *(int.from_bytes(x[at : at + self.size], "little") for x in (a, b, result)))
            for at in range(0, len(a), self.size)
        ]

    def random_beats(self, count):
        beats = []
        for dtype in DataType:
            for op in (*ReduceOp, ReduceOp.ADD, ReduceOp.ADD):
                a, b = related(self.rng, dtype, 2, count * self.size // 64 + self.size)
                beats += self.beats(op, dtype, a, b)
        return random.sample(beats, count)

    def send(self, beats):
        bits, codec = 8 * self.size, Codec(Reduce)
        self.expected += beats
        for op, dtype, a, b, _ in beats:
            self.source.send((codec.pack(op=op, dtype=dtype) << bits | b) << bits | a)

    def check(self, got):
        op, dtype, a, b, wanted = self.expected.popleft()
        assert got == wanted, f"{op.name} {dtype.name} of {a:#x}, {b:#x}: {got:#x} != {wanted:#x}"
        cover(op.name)
        cover(dtype.name)

    async def drained(self, limit=None):
        limit = limit or 10 * len(self.expected) + 100
        await self.clock.until(lambda: not self.expected, limit, "every result")
        await self.clock.quiet(limit=3)


@cocotb.test()
async def every_pair_of_corners(dut):
    bench = Bench(await start(dut))
    for dtype in DataType:
        for op in ARITHMETIC:
            bench.send(bench.beats(op, dtype, *crossed(dtype)))
    await bench.drained()
    for dtype in (DataType.FP32, DataType.FP16, DataType.BF16):
        cover_sums(dtype, *crossed(dtype))


@cocotb.test()
async def every_exponent_in_every_lane(dut):
    bench = Bench(await start(dut))
    for dtype in filter(is_float, DataType):
        per_beat = bench.size // NUMPY_TYPES[dtype].itemsize
        bench.send(bench.beats(ReduceOp.ADD, dtype, *every_exponent(bench.rng, dtype, per_beat)))
    await bench.drained()


@cocotb.test()
async def zeros_infinities_and_nans_in_every_lane(dut):
    bench = Bench(await start(dut))
    for dtype, op in product(filter(is_float, DataType), ARITHMETIC):
        per_beat = bench.size // NUMPY_TYPES[dtype].itemsize
        bench.send(bench.beats(op, dtype, *every_special(dtype, per_beat)))
    await bench.drained()


@cocotb.test()
async def a_result_does_not_wait_for_ready(dut):
    bench = Bench(await start(dut))
    bench.sink.stall = 1.0
    bench.send(bench.random_beats(1))
    await bench.clock.until(lambda: dut.o__valid.value, ReduceUnit.LATENCY + 2, "the result")


@cocotb.test()
async def mixed_beats_at_full_rate(dut):
    bench = Bench(await start(dut))
    bench.send(bench.random_beats(BEATS))
    await bench.drained(limit=BEATS + ReduceUnit.LATENCY + 1)


@cocotb.test()
async def stalls_and_a_reset(dut):
    clock = await start(dut)
    bench = Bench(clock, stall=0.5)
    bench.send(bench.random_beats(60))
    await clock.cycles(30)
    await clock.reset()
    bench.expected.clear()
    bench.send(bench.random_beats(60))
    await bench.drained()
