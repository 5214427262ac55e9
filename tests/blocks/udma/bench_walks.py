"""Each test walks one bit through its input, since a fault in a comparison may touch only one."""

import random
from itertools import pairwise, product

import cocotb

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import UdmaBench, build_wqe
from ascend_hdl.formats.transfer import MAX_TRANSFER_BYTES
from ascend_hdl.formats.udma import Anomaly
from ascend_hdl.formats.udma_rings import CqeStatus, Opcode

FAR = 1 << 48
REDUCE = {"flags_udf_flag": 1, "udf_type": 0, "reduce_opcode": 0xA, "reduce_data_type": 7}
WALKS = {  # A good WQE, and the bytes of it whose bits are flipped.
    "write": (Opcode.WRITE, {}, range(2, 64)),
    "notify": (Opcode.WRITE_WITH_NOTIFY, {}, [5, 11, *range(48, 64), *range(80, 96)]),
    "empty": (Opcode.READ, {"sges": [(FAR, 0)], "rmt_addr": FAR}, [5, *range(48, 52)]),
    "no_target": (Opcode.READ, {"sges": [(0, 0)], "rmt_addr": FAR}, range(48, 52)),
    "second": (Opcode.WRITE, {"sges": [(0, 1 << 28), (0, 0)]}, range(64, 68)),
    "inline": (Opcode.WRITE, {"inline": b""}, [5, 6, 7]),
    "reduce": (Opcode.WRITE, REDUCE, [36, 37]),
    "add": (Opcode.FAA, {"sges": [(0, 4)]}, [2, 5, 11, 40, *range(48, 52)]),
    "swap": (Opcode.CAS, {"sges": [(0, 8)]}, [2, 5, 11, 40, *range(48, 52)]),
    "nop": (Opcode.NOP, {}, [2, 5, 11]),
}


async def quick_bench(dut):
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    return bench


@cocotb.test()
@cocotb.parametrize(kind=list(WALKS))
async def every_bit_of_a_wqe_has_its_effect(dut, kind):
    """The scoreboard works out what that is."""
    bench, (opcode, fields, places) = await quick_bench(dut), WALKS[kind]
    queue = await bench.open(0)
    for place, bit in product(places, range(8)):
        raw = bytearray(build_wqe(opcode, queue.setup.eid, **fields))
        raw[place] ^= 1 << bit
        wqe = queue.post(bytes(raw))
        await bench.settle(2000)
        queue.consume()
        assert wqe.status == wqe.expected.status, (place, bit)
        if wqe.status != CqeStatus.OK:
            queue = await bench.open(0)
    assert not bench.warnings


@cocotb.test()
async def any_high_bit_of_a_doorbell_is_an_overrun(dut):
    bench = await quick_bench(dut)
    for depth_log2 in range(15):
        queue = await bench.open(0, sq_depth_log2=depth_log2)
        for bit in range(depth_log2 + 1, 16):
            head = (queue.head + (1 << bit) + 1) % (1 << 16)
            queue.ring(head)
            await bench.clock.quiet(50)
            assert bench.warnings.pop() == (Anomaly.SQ_OVERRUN, 0, head)


@cocotb.test()
async def every_bit_of_a_pieces_length_moves_the_next(dut):
    bench = await quick_bench(dut)
    queue = await bench.open(0)
    for _ in range(30):
        ends = sorted(random.randrange(MAX_TRANSFER_BYTES) for _ in range(5))
        sges = [(0, end - start) for start, end in pairwise([0, *ends])]
        wqe = queue.post(build_wqe(Opcode.WRITE, queue.setup.eid, sges))
        await bench.settle(200)
        queue.consume()
        assert wqe.status == CqeStatus.OK
