"""Three queues into one stream: a block made of the shared parts."""

from amaranth import Cat, Module
from amaranth.lib import data, stream, wiring

from ascend_hdl.lib.arbiter import Merge
from ascend_hdl.lib.queue import Queue, Stage
from ascend_hdl.lib.replica import replica

_Pair = data.StructLayout({"slow": 3, "quick": 2})
_Item = data.StructLayout({"first": 1, "pair": _Pair, "rest": 10})


class Funnel(wiring.Component):
    i: wiring.In(stream.Signature(16)).array(3)
    o: wiring.Out(stream.Signature(16))
    busy: wiring.Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.merge = merge = Merge(16, 3)
        offers = []
        for index, port in enumerate(self.i):
            queue = Queue(_Item, 4, prompt=("pair.quick", "first"))
            m.submodules[f"stage{index}"] = stage = Stage(16)
            m.submodules[f"queue{index}"] = replica(platform, "funnel_queue", queue)
            wiring.connect(m, wiring.flipped(port), queue.i)
            wiring.connect(m, queue.o, stage.i)
            wiring.connect(m, stage.o, merge.i[index])
            offers += [port.valid, queue.o.valid, stage.o.valid]
        wiring.connect(m, merge.o, wiring.flipped(self.o))
        m.d.comb += self.busy.eq(Cat(offers).any())
        return m
