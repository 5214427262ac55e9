import itertools
import os
import random
from collections import deque
from dataclasses import dataclass, field

import cocotb
import numpy as np
from cocotb.types import LogicArray

from ascend_cosim.bench import StreamSink, StreamSource, start
from ascend_cosim.bench.bins import cover
from ascend_cosim.bench.reduce import NUMPY_TYPES, fold_bytes
from ascend_hdl.ccu.fold import FoldCommand, FoldDone
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import DataType, ReduceOp, Space, Status
from ascend_hdl.lib.interfaces import WindowReadPort, WindowWritePort
from tests.blocks.reduce.operands import related

ROUNDS = int(os.environ["FOLD_ROUNDS"])
BUFFER = 4096
BUFFERS = int(os.environ.get("FOLD_BUFFERS", "1024"))
ADD, MAX, MIN = ReduceOp.ADD, ReduceOp.MAX, ReduceOp.MIN
TYPES = {0: "FP32", 1: "FP16", 2: "BF16", 6: "INT8", 7: "UINT8", 8: "INT16", 9: "INT32"}
SUMS = [(0, 0), (1, 1), (2, 2), (6, 0), (6, 1), (6, 2), (7, 0), (8, 0), (9, 0)]  # Type and cast.
SUPPORTED = [(ADD, *pair) for pair in SUMS] + [(op, t, 0) for op in (MAX, MIN) for t in TYPES]


@dataclass
class Job:
    op: int
    data_type: int
    cast: int
    count: int
    length: int
    buffers: list = field(default_factory=lambda: random.sample(range(BUFFERS), 8))
    id: int = field(default_factory=lambda: random.getrandbits(8))

    @property
    def dtype(self):
        return DataType[TYPES[self.data_type]]

    @property
    def output(self):
        widens = self.op == ADD and self.dtype == DataType.INT8
        return DataType[TYPES[self.cast]] if widens else self.dtype

    def pack(self):
        fields = vars(self) | {f"buffers_{i}": buffer for i, buffer in enumerate(self.buffers)}
        del fields["buffers"]
        return Codec(FoldCommand).pack(**fields)


class Bench:
    """The buffers are a dict of bytes. One that was never written reads as X."""

    def __init__(self, clock, stall=0.0):
        self.clock, self.stall = clock, stall
        self.size = len(clock.dut.read__response__payload) // 8
        self.read = Codec(WindowReadPort(self.size).create().request.payload.shape())
        self.write = Codec(WindowWritePort(self.size).create().request.payload.shape())
        self.commands = StreamSource(clock, "command", stall)
        self.done = StreamSink(clock, "done", stall)
        self.responses = StreamSource(clock, "read__response", stall)
        StreamSink(clock, "read__request", stall, self.on_read)
        StreamSink(clock, "write__request", stall, self.on_write)
        self.rng = np.random.default_rng(random.getrandbits(32))
        self.memory, self.reads, self.writes = {}, deque(), []

    def on_read(self, bits):
        request = self.read.unpack(bits)
        assert request.space == Space.BUFFER
        self.reads.append(self.clock.cycle)
        row = (self.memory.get(request.beat * self.size + i) for i in reversed(range(self.size)))
        self.responses.send(LogicArray("".join("X" * 8 if b is None else f"{b:08b}" for b in row)))

    def on_write(self, bits):
        request = self.write.unpack(bits)
        assert request.space == Space.BUFFER
        self.writes.append(request.data)
        for i, byte in enumerate(request.data.to_bytes(self.size, "little")):
            if request.strobe >> i & 1:
                self.memory[request.beat * self.size + i] = byte

    def fill(self, job, arrays=None):
        """Give the job inputs. Returns what the buffers must hold afterwards."""
        if arrays is None:
            elements = job.length // NUMPY_TYPES[job.dtype].itemsize
            arrays = related(self.rng, job.dtype, job.count, elements)
        contents = dict(zip(job.buffers, (array.tobytes() for array in arrays), strict=False))
        self.memory = {BUFFER * n + i: b for n, raw in contents.items() for i, b in enumerate(raw)}
        inputs = [contents[buffer] for buffer in job.buffers[: job.count]]
        output = fold_bytes(job.op, job.dtype, job.output, inputs)
        return self.memory | {
            BUFFER * job.buffers[i // BUFFER] + i % BUFFER: byte for i, byte in enumerate(output)
        }

    async def submit(self, job):
        self.reads.clear()
        self.commands.send(job.pack())
        done = Codec(FoldDone).unpack(await self.done.receive())
        assert done.id == job.id
        return done.status

    async def run(self, job, arrays=None):
        wanted = self.fill(job, arrays)
        assert await self.submit(job) == Status.OK, job
        wrong = sorted(set(self.memory.items()) ^ set(wanted.items()))
        assert not wrong, f"{job}: bytes differ from address {wrong[0][0]:#x}"
        cover(f"{job.count} inputs")
        cover(f"{ReduceOp(job.op).name} of {job.dtype.name} to {job.output.name}")
        cover("part of a beat", job.length % self.size)

    def first_output(self, job):
        kind = NUMPY_TYPES[job.output]
        raw = bytes(self.memory[BUFFER * job.buffers[0] + i] for i in range(kind.itemsize))
        return float(np.frombuffer(raw, kind)[0])

    def random_job(self, op, data_type, cast, count=None):
        element = NUMPY_TYPES[DataType[TYPES[data_type]]].itemsize
        length = element * random.randint(1, random.choice([1, 6]) * self.size // element)
        cast = cast if op == ADD else random.randrange(4)
        return Job(op, data_type, cast, count or random.randint(2, 8), length)


@cocotb.test()
@cocotb.parametrize(stall=[0.0, 0.5])
async def every_operation(dut, stall):
    clock = await start(dut)
    bench = Bench(clock, stall)
    for kind in SUPPORTED * ROUNDS:
        await bench.run(bench.random_job(*kind))
    await clock.quiet(limit=3)


@cocotb.test()
async def int8_sums_at_their_extremes(dut):
    bench = Bench(await start(dut))
    for cast, count in itertools.product(range(3), range(2, 9)):
        arrays = np.array([[-128, 127, 0, 1, -1, 86]] * count, np.int8)
        arrays[0, 3:] = [1 - count, 127, 85]
        await bench.run(job := Job(ADD, 6, cast, count, 6), arrays)
        assert bench.first_output(job) == -128 * count


@cocotb.test()
async def half_floats_round_once_and_fp32_adds_in_order(dut):
    bench = Bench(await start(dut))
    for code, values, total in [
        (1, [2048, 1, 1], 2050),
        (1, [65504, 65504, -65504], 65504),
        (2, [256, 1, 1], 258),
        (0, [2**24, 1, 1], 2**24),
        (0, [1, 1, 2**24], 2**24 + 2),
    ]:
        kind = NUMPY_TYPES[DataType[TYPES[code]]]
        job = Job(ADD, code, code, 3, kind.itemsize)
        await bench.run(job, np.array(values, kind)[:, None])
        assert bench.first_output(job) == total


@cocotb.test()
async def bytes_past_the_length_never_reach_the_lanes(dut):
    bench = Bench(await start(dut))
    for length, stale in itertools.product(range(1, bench.size + 1), (0, 0xFF)):
        job = Job(MAX, 7, 0, 2, length)
        bench.fill(job, np.full((2, bench.size), stale, np.uint8))
        assert await bench.submit(job) == Status.OK
        assert bench.writes.pop() == int.from_bytes(bytes([stale] * length), "little")


@cocotb.test()
async def every_bit_of_a_length_counts(dut):
    bench = Bench(await start(dut))
    for bit in range(12):
        await bench.run(Job(MIN, 7, 0, 2, (1 << bit) + 1))


@cocotb.test()
async def a_buffer_may_be_listed_twice(dut):
    bench = Bench(await start(dut))
    await bench.run(Job(ADD, 8, 0, 4, 10 * bench.size, [5, 6, 5, 5, 0, 0, 0, 0]))


@cocotb.test()
async def whole_buffers_are_read_at_a_beat_a_cycle(dut):
    bench = Bench(await start(dut))
    await bench.run(Job(MAX, 9, 0, 2, BUFFER))
    assert len(bench.reads) == bench.reads[-1] - bench.reads[0] + 1 == 2 * BUFFER // bench.size
    assert bench.clock.cycle - bench.reads[0] <= len(bench.reads) + 16


@cocotb.test()
@cocotb.parametrize((("cast", "count", "length"), [(0, 2, BUFFER), (1, 3, 2077)]))
async def widened_output_runs_on_over_its_inputs(dut, cast, count, length):
    bench = Bench(await start(dut))
    await bench.run(Job(ADD, 6, cast, count, length))


@cocotb.test()
async def unsupported_commands_touch_nothing(dut):
    bench = Bench(await start(dut))
    jobs = [
        Job(op, code, cast, 2, 8)
        for op, code, cast in itertools.product(ReduceOp, range(32), range(4))
        if (op, code, cast if op == ADD else 0) not in SUPPORTED and (op == ADD or cast == 0)
    ]
    jobs += [Job(ADD, 0, 0, count, 8) for count in (0, 1, *range(9, 16))]
    jobs += [Job(MAX, 7, 0, 2, length) for length in (0, *(BUFFER + (1 << n) for n in range(16)))]
    jobs += [Job(MIN, 0, 0, 2, 6), Job(ADD, 1, 1, 2, 3), Job(ADD, 9, 0, 2, 1)]
    for job in jobs:
        job.buffers = random.sample(range(1 << 16), 8)
        assert await bench.submit(job) == Status.UNSUPPORTED, job
        assert not bench.reads and not bench.memory
    await bench.run(bench.random_job(ADD, 0, 0))


@cocotb.test()
async def reset_in_the_middle_of_a_fold(dut):
    clock = await start(dut)
    bench = Bench(clock, 0.3)
    for cycles in (10, 25, 40):
        bench.fill(job := Job(ADD, 6, 1, 2, 10 * bench.size))
        bench.commands.send(job.pack())
        await clock.cycles(cycles)
        await clock.reset()
        await bench.run(bench.random_job(ADD, 2, 2))
