"""Steps that the directed tests share."""

from ascend_cosim.bench.udma import build_wqe
from ascend_hdl.formats.udma_rings import Opcode

NEVER = 1 << 30


def put(queue, ring=True, **fields):
    return queue.post(build_wqe(Opcode.WRITE, queue.setup.eid, **fields), ring=ring)


async def assert_rests(bench, cycles=100):
    await bench.clock.cycles(cycles)
    for _ in range(20):
        await bench.clock.cycles(1)
        assert not bench.clock.dut.busy.value
