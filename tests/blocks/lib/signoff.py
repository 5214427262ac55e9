from amaranth import Assert, Cover, Module, Signal
from amaranth.lib import wiring

from ascend_dev.signoff import Bench, Proof, Signoff
from ascend_hdl.lib.queue import Queue

from .funnel import Funnel
from .lender import Lender

DEPTH = 4


class QueueLevel(wiring.Component):
    offer: wiring.In(1)
    accept: wiring.In(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.queue = queue = Queue(2, DEPTH)
        inside = Signal(8)
        m.d.comb += [queue.i.valid.eq(self.offer), queue.o.ready.eq(self.accept)]
        m.d.sync += inside.eq(inside + (self.offer & queue.i.ready) - (self.accept & queue.o.valid))
        m.d.comb += [
            Assert((queue.level == inside) & (inside <= DEPTH)),
            Assert(queue.o.valid == (inside != 0)),
            Assert(queue.i.ready == (inside != DEPTH)),
            Cover(inside == DEPTH),
        ]
        return m


BENCHES = [
    Bench(Funnel, "tests.blocks.lib.bench_streams"),
    Bench(Lender, "tests.blocks.lib.bench_loans"),
]

SIGNOFF = Signoff(
    sources=["lib/queue.py", "lib/arbiter.py"],
    coverage=BENCHES,
    mutation=BENCHES[:1],
    mutants=10,
    proofs=[
        Proof(
            "queue_level",
            "A queue offers as many items as it took, and never takes more than its depth.",
            QueueLevel,
            depth=2,
            cover_depth=DEPTH + 2,
            scope=f"a queue of {DEPTH} entries",
        )
    ],
)
