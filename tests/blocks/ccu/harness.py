"""CCUs side by side, each clocked only while it is busy, and the bench around them."""

import json
import os
import random
from collections import defaultdict
from dataclasses import asdict
from functools import partial

from amaranth import DomainRenamer, Module
from amaranth.lib import wiring

from ascend_cosim.bench import StreamSink, StreamSource, run_bench, start
from ascend_cosim.bench.ccu import Launcher, ModelTransport
from ascend_hdl.ccu import Ccu
from ascend_hdl.config import CcuConfig
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.lib.replica import replica

OUTPUTS = [port for port in ports.PORTS if port is not ports.COMMAND]


class Ranks(wiring.Component):
    def __init__(self, config, data_bytes, ranks):
        self._units = [Ccu(config, data_bytes=data_bytes) for _ in range(ranks)]
        members = self._units[0].signature.members
        super().__init__({f"pe{pe}_{n}": members[n] for pe in range(ranks) for n in members})

    def elaborate(self, platform):
        m = Module()
        for pe, unit in enumerate(self._units):
            rename = DomainRenamer({"sync": f"pe{pe}", "fold": f"pe{pe}_fold"})
            m.submodules[f"pe{pe}"] = rename(replica(platform, "ccu", unit, ("sync", "fold")))
            m.d.comb += unit.pe.eq(pe)
            for name, member in unit.signature.members.items():
                ours, theirs = getattr(self, f"pe{pe}_{name}"), getattr(unit, name)
                if not member.is_port:
                    wiring.connect(m, wiring.flipped(ours), theirs)
                elif name != "pe":
                    m.d.comb += ours.eq(theirs)
        return m


def run(module, config, data_bytes, ranks, *, env=None, **options):
    settings = {"config": asdict(config), "data_bytes": data_bytes, "ranks": ranks}
    env = {"CCU_BENCH": json.dumps(settings), **(env or {})}
    run_bench(Ranks(config, data_bytes, ranks), f"tests.blocks.ccu.{module}", env=env, **options)


class Bench:
    """``records[port]`` lists what came out of it, unpacked, with ``pe`` and ``cycle`` added."""

    @classmethod
    async def start(cls, dut, stall=0.0, delay=20):
        return cls(await start(dut), stall, delay)

    def __init__(self, clock, stall, delay):
        settings = json.loads(os.environ["CCU_BENCH"])
        self.config = CcuConfig(**settings["config"])
        self.clock, self.launcher = clock, None
        self.records = defaultdict(list)
        prefixes = [f"pe{pe}_" for pe in range(settings["ranks"])]
        self.commands = [StreamSource(clock, f"{p}command", idle=stall / 4) for p in prefixes]
        for pe, prefix in enumerate(prefixes):
            for port in OUTPUTS:
                StreamSink(clock, prefix + port.name, on_item=partial(self._record, pe, port))
        self.transport = ModelTransport(
            clock, prefixes, settings["data_bytes"], stall=stall, delay=delay
        )

    def _record(self, pe, port, payload):
        record = port.codec.unpack(payload)
        record.pe, record.cycle = pe, self.clock.cycle
        self.records[port].append(record)
        if self.launcher:
            self.launcher.record(pe, port, payload)

    def send(self, pe, *payloads):
        self.commands[pe].send(*payloads)

    async def settle(self, limit=50_000):
        """Until nothing will happen without a command."""

        def at_rest():
            pending = any(source.pending for source in self.commands)
            return not pending and self.transport.idle and not self.clock.dut.any_busy.value

        await self.clock.cycles(2)
        await self.clock.until(at_rest, limit, "the CCUs to come to rest")

    def begin(self, case):
        self.transport.ranks = case.ranks
        self.launcher = Launcher(case, self.send)

    async def run(self, case):
        self.begin(case)
        await self.settle()
        while self.launcher.proceed():
            await self.settle()
        self.launcher.check()

    async def reset(self):
        self.launcher = None
        await self.clock.reset()


def seeds(default):
    first = random.getrandbits(24)
    return range(first, first + int(os.environ.get("CCU_SEEDS", default)))
