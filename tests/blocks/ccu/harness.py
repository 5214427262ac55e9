"""The blocks under test, and the benches around them."""

import json
import os
import random
from collections import defaultdict
from dataclasses import asdict
from functools import partial

from amaranth import DomainRenamer, Module
from amaranth.lib import wiring

from ascend_cosim.bench import StreamSink, StreamSource, start
from ascend_cosim.bench.ccu import Launcher, ModelTransport
from ascend_hdl.config import CcuConfig
from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import TOKEN, Opcode, encode
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import Completion, RemoteRegisterWrite, Status, Transfer
from ascend_hdl.lib.replica import replica

_DIRECTED = "control", "transfers", "sweeps", "extremes", "walks", "dies"
DIRECTED = ",".join(f"tests.blocks.ccu.bench_{name}" for name in _DIRECTED)
RANDOM = "tests.blocks.ccu.bench_random"
OUTPUTS = [port for port in ports.PORTS if port is not ports.COMMAND]
TRANSFER, COMPLETION, REGISTER = Codec(Transfer), Codec(Completion), Codec(RemoteRegisterWrite)
VALID = TOKEN.pack(valid=1)


def environment(config, data_bytes, ranks=1, **settings):
    """Tells the benches what they run on: a plain Ccu for one rank, and ``Ranks`` for more."""
    settings |= {"config": asdict(config), "data_bytes": data_bytes, "ranks": ranks}
    return {"CCU_BENCH": json.dumps(settings)}


class Ranks(wiring.Component):
    """CCUs side by side, each clocked only while it is busy."""

    def __init__(self, units):
        self._units = units
        members = units[0].signature.members
        super().__init__({f"pe{pe}_{n}": members[n] for pe in range(len(units)) for n in members})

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


class _Bench:
    """``records[port]`` lists what came out of it, unpacked, with ``cycle`` added."""

    @classmethod
    async def start(cls, dut, **options):
        return cls(await start(dut), **options)

    def __init__(self, clock, idle=0.0):
        self.settings = json.loads(os.environ["CCU_BENCH"])
        self.config, self.data_bytes = (
            CcuConfig(**self.settings["config"]),
            self.settings["data_bytes"],
        )
        self.clock, self.records = clock, defaultdict(list)
        ranks = self.settings["ranks"]
        self.prefixes = [f"pe{pe}_" for pe in range(ranks)] if ranks > 1 else [""]
        self.commands = [StreamSource(clock, f"{p}command", idle) for p in self.prefixes]
        self.sources = list(self.commands)
        for pe, prefix in enumerate(self.prefixes):
            for port in OUTPUTS:
                StreamSink(clock, prefix + port.name, on_item=partial(self.record, pe, port))

    def record(self, pe, port, payload):
        record = port.codec.unpack(payload)
        record.cycle = self.clock.cycle
        self.records[port].append(record)

    def at_rest(self):
        return not any(each.pending for each in self.sources) and not self.clock.dut.any_busy.value

    async def settle(self, limit=10_000):
        """Until nothing will happen without help."""
        await self.clock.cycles(2)
        await self.clock.until(self.at_rest, limit, "the CCU to come to rest")


class CaseBench(_Bench):
    """Runs whole cases over the model transport."""

    def __init__(self, clock, stall=0.0, delay=20):
        super().__init__(clock, stall / 4)
        self.launcher = None
        self.transport = ModelTransport(
            clock, self.prefixes, self.data_bytes, stall=stall, delay=delay
        )

    def record(self, pe, port, payload):
        super().record(pe, port, payload)
        self.launcher.record(pe, port, payload)

    def at_rest(self):
        return self.transport.idle and super().at_rest()

    def begin(self, case):
        self.transport.ranks = case.ranks
        self.launcher = Launcher(case, lambda pe, payload: self.commands[pe].send(payload))

    async def run(self, case):
        self.begin(case)
        await self.settle()
        while self.launcher.proceed():
            await self.settle()
        self.launcher.check()


class PinBench(_Bench):
    """One CCU, whose transfers gather in ``sent`` until the test completes them.

    Channel ``loopback`` leads to ``pe``, and ``channel`` to ``peer``.
    """

    def __init__(self, clock):
        super().__init__(clock)
        self.send = self.commands[0].send
        self.pe, self.peer = random.sample(range(64), 2)
        self.loopback, self.channel = random.sample(range(self.config.channels), 2)
        clock.dut.pe.value = self.pe
        self.noise = random.Random(self.pe).getrandbits
        self.sent = {"remote": [], "local": []}
        self.requests = {
            port: StreamSink(clock, f"{port}__request", on_item=partial(self._request, port))
            for port in self.sent
        }
        self.completions = {port: StreamSource(clock, f"{port}__completion") for port in self.sent}
        self.peer_writes = StreamSource(clock, "register_writes")
        self.sources += [*self.completions.values(), self.peer_writes]
        self.completes_at_once = set()
        self.send(
            ports.write_channel(self.loopback, self.pe),
            ports.write_channel(self.channel, self.peer),
        )

    def _request(self, port, payload):
        self.sent[port].append(TRANSFER.unpack(payload))
        if port in self.completes_at_once:
            self.complete(port, self.sent[port][-1])

    def complete(self, port, transfer, status=Status.OK):
        ignored = self.noise(64)
        self.completions[port].send(COMPLETION.pack(id=transfer.id, status=status, value=ignored))

    def write_from_peer(self, source=0, id=0, **write):
        fields = {f"write_{name}": value for name, value in write.items()}
        self.peer_writes.send(REGISTER.pack(source=source, id=id, **fields))

    def load(self, start, *instructions):
        self.send(*(ports.write_instruction(start + n, i) for n, i in enumerate(instructions)))

    def launch(self, mission, start, *instructions, args=()):
        self.load(start, *instructions)
        self.send(ports.launch(mission, start, len(instructions), args))

    def set_registers(self, xn=None, gsa=None):
        self.send(*(ports.write_xn(*item) for item in (xn or {}).items()))
        self.send(*(ports.write_gsa(*item) for item in (gsa or {}).items()))

    async def read(self, *commands):
        self.take(ports.VALUE)
        self.send(*commands)
        await self.settle()
        return [reply.value for reply in self.take(ports.VALUE)]

    async def contexts(self):
        """The live contexts, by number."""
        assert await self.read(ports.dump_contexts()) == [0]
        return {reply.context: reply for reply in self.take(ports.CONTEXT)}

    def take(self, port):
        return self.records.pop(port, [])

    def rows(self, port, names):
        """Takes the port's records, as tuples of these fields."""
        return [fields(record, names) for record in self.take(port)]

    async def endings(self):
        await self.settle()
        return self.rows(ports.ENDED, "mission status context pc")


def fields(record, names):
    return tuple(getattr(record, name) for name in names.split())


def wait(cke, mask):
    return encode(Opcode.SetCKE, waitCKEId=cke, waitCKEMask=mask, clearType=1)


def signal(cke, mask):
    return encode(Opcode.SetCKE, setCKEId=cke, setCKEMask=mask)
