# amaranth: UnusedElaboratable=no
"""One PE: its units, joined."""

from functools import partial
from typing import Any

from amaranth import DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, connect, flipped

from .ccu import Ccu
from .config import ChipConfig
from .config.topology import CABLES, domains_of, instance_name
from .ffts import Ffts
from .formats.chip import ports_of
from .formats.transfer import PE_BITS
from .formats.udma_rings import BLOCK_BYTES
from .lib.replica import replica
from .transport import Bridge, Transport
from .udma import Udma

__all__ = ["Chip"]

_MEMORY_PORTS = {
    "transport": ("source_memory", "serve_memory", "sink_read", "sink_write"),
    "udma": ("memory_read", "memory_write"),
}


class Chip(wiring.Component):
    """One PE: the units that ``config`` names, joined.

    Every name in ``domains`` is a clock domain. They are synchronous with each other, and each
    needs an edge only while it is busy.

    Latency: that of the units; it adds no register.

    Ports:
        pe: The number of this PE.
        <unit>_<port>: Each software port and each AXI4 port of each unit, such as
            ``udma_doorbell``.
        request_tx, request_rx, response_tx, response_rx: The links of the two planes.
        <domain>_busy: High while that domain needs a clock edge.
    """

    def __init__(self, config: ChipConfig) -> None:
        self.config = config
        recipes = _recipes_of(config)
        self.kinds = {instance_name(*key): key for key in recipes}
        """Each unit's kind and instance: ``ccu1`` is the ``ccu`` of die 1."""
        self.recipes = {name: recipes[key] for name, key in self.kinds.items()}
        """What makes each unit."""
        self._units = {name: make() for name, make in self.recipes.items()}
        self.domains = tuple(domain for key in recipes for domain in domains_of(*key))
        self._exported = {port.path: (port.owner, port.name) for port in ports_of(config)}
        self._exported |= {cable.pe_port: ("transport", cable.pe_port) for cable in CABLES}
        for name, (kind, instance) in self.kinds.items():
            self._exported[f"{name}_busy"] = (name, "busy")
            for inner in domains_of(kind)[1:]:
                self._exported[f"{instance_name(inner, instance)}_busy"] = (name, f"{inner}_busy")
            self._exported |= {
                f"{name}_{port}": (name, port) for port in _MEMORY_PORTS.get(name, ())
            }
        members = {
            outer: self._units[unit].signature.members[inner]
            for outer, (unit, inner) in self._exported.items()
        }
        super().__init__({"pe": In(PE_BITS), **members})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, unit in self._units.items():
            kind, instance = self.kinds[name]
            domains = ("sync", *domains_of(kind)[1:])
            rename = DomainRenamer(dict(zip(domains, domains_of(kind, instance), strict=True)))
            m.submodules[name] = rename(replica(platform, kind, unit, domains))
            if "pe" in unit.signature.members:
                m.d.comb += unit.pe.eq(self.pe)
        for outer, (name, inner) in self._exported.items():
            ours, theirs = getattr(self, outer), getattr(self._units[name], inner)
            member = self.signature.members[outer]
            if member.is_port:
                m.d.comb += ours.eq(theirs)
            elif member.dimensions:
                for our_link, their_link in zip(ours, theirs, strict=True):
                    connect(m, flipped(our_link), their_link)
            else:
                connect(m, flipped(ours), theirs)

        transport = self._units["transport"]
        clients = [self._units["bridge"].transfers]
        if udma := self._units.get("udma"):
            clients.append(udma.transfers)
        for die in range(self.config.dies if self.config.ccu else 0):
            ccu = self._units[instance_name("ccu", die)]
            clients += [ccu.remote, ccu.local]
            for port in ("source_window", "serve_window", "sink_window", "register_writes"):
                connect(m, getattr(transport, port)[die], getattr(ccu, port))
        for client, port in zip(clients, transport.clients, strict=True):
            connect(m, client, port)
        return m


def _recipes_of(config: ChipConfig) -> dict[tuple[str, int], partial[wiring.Component]]:
    """By kind of unit, and instance."""
    dies = config.dies if config.ccu else 0
    clients = 1 + bool(config.udma) + 2 * dies
    recipes: dict[tuple[str, int], partial[wiring.Component]] = {
        ("ffts", 0): partial(Ffts, config.ffts),
        ("bridge", 0): partial(Bridge, config.transport),
        ("transport", 0): partial(Transport, config.transport, clients=clients, dies=dies),
    }
    if config.udma:  # Its memory ports are its own, and move one block of a ring in a beat.
        recipes["udma", 0] = partial(Udma, config.udma, data_bytes=BLOCK_BYTES)
    if config.ccu:
        ccu = partial(Ccu, config.ccu, data_bytes=config.transport.data_bytes)
        recipes |= {("ccu", die): ccu for die in range(dies)}
    return recipes
