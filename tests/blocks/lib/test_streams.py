import pytest
from amaranth import Cat, Module
from amaranth.lib import stream, wiring

from ascend_cosim.bench import run_bench
from ascend_hdl.lib.arbiter import Merge
from ascend_hdl.lib.queue import Queue, Stage
from ascend_hdl.lib.replica import replica


class Funnel(wiring.Component):
    i: wiring.In(stream.Signature(16)).array(3)
    o: wiring.Out(stream.Signature(16))
    busy: wiring.Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.merge = merge = Merge(16, 3)
        m.submodules.stage = stage = Stage(16)
        for index, port in enumerate(self.i):
            queue = Queue(16, 4)
            m.submodules[f"queue{index}"] = replica(platform, "queue", queue)
            wiring.connect(m, wiring.flipped(port), queue.i)
            wiring.connect(m, queue.o, merge.i[index])
        wiring.connect(m, merge.o, stage.i)
        wiring.connect(m, stage.o, wiring.flipped(self.o))
        m.d.comb += self.busy.eq(Cat(s.valid for s in (*self.i, merge.o, self.o)).any())
        return m


@pytest.mark.parametrize("sim", ["icarus", "verilator"])
def test_queue_merge_and_stage(sim):
    run_bench(Funnel(), "tests.blocks.lib.bench_streams", sim=sim)
