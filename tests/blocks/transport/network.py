# amaranth: UnusedElaboratable=no
"""The bench's top: PEs around two crossbars, each unit on its own gated clock."""

import json
from dataclasses import asdict

from amaranth import DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ascend_hdl.formats.port import members
from ascend_hdl.formats.transport import BRIDGE_PORTS
from ascend_hdl.lib.interfaces import Link, TransferPort
from ascend_hdl.lib.replica import replica
from ascend_hdl.transport import Bridge, Crossbar, Transport
from ascend_hdl.transport.streams import join

BEHAVIOUR = ("traffic", "faults", "bridge", "sharing")
"""The benches that suit any configuration."""
CLIENTS = 2  # Besides the bridge.
PLANES = ("request", "response")
_INTERNAL = {"pe", "clients", "request_rx", "response_rx", "busy", "reduce_busy"}


def bench_settings(config, *, pes, dies, transfers, swapped=False):
    """The environment from which the benches learn what they run on."""
    settings = {"config": asdict(config), "pes": pes, "dies": dies, "swapped": swapped}
    return {"NETWORK": json.dumps(settings), "TRANSFERS": str(transfers)}


class Network(wiring.Component):
    """The direct links and those into the switch are pins, for the bench to delay and reorder."""

    def __init__(self, config, pes, dies):
        self.config = config
        self.transports = [Transport(config, clients=CLIENTS + 1, dies=dies) for _ in range(pes)]
        own = self.transports[0].signature.members
        self.exposed = {name: own[name] for name in own if name not in _INTERNAL}
        direct = In(Link(config.data_bytes)).array(config.links - 1)
        pe = wiring.Signature(
            self.exposed
            | members(BRIDGE_PORTS)
            | {"clients": In(TransferPort()).array(CLIENTS)}
            | {f"{plane}_direct": direct for plane in PLANES}
        )
        ports = {"pe": Out(pe).array(pes), "busy": Out(1)}
        for plane in PLANES:
            ports |= {f"{plane}s": In(Link(config.data_bytes)).array(pes), f"{plane}_busy": Out(1)}
        for index in range(pes):
            ports |= {f"{unit}{index}_busy": Out(1) for unit in ("transport", "reduce", "bridge")}
        super().__init__(ports)

    def elaborate(self, platform):
        m = Module()
        for plane in PLANES:
            crossbar = Crossbar(self.config, len(self.pe))
            m.submodules[plane] = DomainRenamer(plane)(replica(platform, "crossbar", crossbar))
            m.d.comb += getattr(self, f"{plane}_busy").eq(crossbar.busy)
            for index, transport in enumerate(self.transports):
                connect(m, flipped(getattr(self, f"{plane}s")[index]), crossbar.rx[index])
                direct = map(flipped, getattr(self.pe[index], f"{plane}_direct"))
                arriving = getattr(transport, f"{plane}_rx")
                for source, sink in zip((crossbar.tx[index], *direct), arriving, strict=True):
                    connect(m, source, sink)

        for index, (pins, transport) in enumerate(zip(self.pe, self.transports, strict=True)):
            bridge = Bridge(self.config)
            domains = {"sync": f"transport{index}", "reduce": f"reduce{index}"}
            m.submodules[f"transport{index}"] = DomainRenamer(domains)(
                replica(platform, "transport", transport, tuple(domains))
            )
            m.submodules[f"bridge{index}"] = DomainRenamer(f"bridge{index}")(
                replica(platform, "bridge", bridge)
            )
            join(m, transport, pins, self.exposed)
            join(m, bridge, pins, members(BRIDGE_PORTS))
            clients = (*map(flipped, pins.clients), bridge.transfers)
            for client, port in zip(clients, transport.clients, strict=True):
                connect(m, client, port)
            m.d.comb += [
                transport.pe.eq(index),
                bridge.pe.eq(index),
                getattr(self, f"transport{index}_busy").eq(transport.busy),
                getattr(self, f"reduce{index}_busy").eq(transport.reduce_busy),
                getattr(self, f"bridge{index}_busy").eq(bridge.busy),
            ]
        return m
