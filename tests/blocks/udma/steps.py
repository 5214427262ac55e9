"""Steps that the directed tests share."""

from ascend_cosim.bench import start
from ascend_cosim.bench.udma import UdmaBench, build_wqe
from ascend_hdl.formats.udma_rings import Opcode

NEVER = 1 << 30


def environment(config, wqes):
    """Tells the benches what they run on, and how many random WQEs to post."""
    sizes = {"QUEUES": config.queues, "SLOTS_PER_QUEUE": config.slots_per_queue, "WQES": wqes}
    return {f"UDMA_{name}": str(size) for name, size in sizes.items()}


def put(queue, ring=True, **fields):
    return queue.post(build_wqe(Opcode.WRITE, queue.setup.eid, **fields), ring=ring)


async def assert_rests(bench, cycles=100):
    await bench.clock.cycles(cycles)
    for _ in range(20):
        await bench.clock.cycles(1)
        assert not bench.clock.dut.busy.value


async def filling_a_cq_of_one(dut):
    """A quick bench, and a queue whose one posted WQE will fill its CQ."""
    bench = UdmaBench(await start(dut), latency=2)
    bench.transport.delay = lambda _: 0
    queue = await bench.open(0, cq_depth_log2=0)
    put(queue)
    return bench, queue
