"""Drivers on every pin of the network, and a scoreboard that works on whole transfers."""

import json
import os
import random
from typing import NamedTuple

import cocotb
import numpy as np

from ascend_cosim.bench import AxiMemory, SparseMemory, StreamSink, StreamSource, cover, start
from ascend_cosim.bench.transport import Client, LinkModel, WindowModel
from ascend_hdl.config import TransportConfig
from ascend_hdl.formats import transport as ports
from ascend_hdl.formats.transfer import (
    ADDRESS_BITS,
    DIE_ADDRESS_BIT,
    FLOW_BITS,
    DataType,
    Operation,
    ReduceOp,
    RegisterWrite,
    Space,
    Status,
)
from ascend_hdl.lib.interfaces import BEAT_INDEX_BITS

from .network import CLIENTS, PLANES

_SETTINGS = json.loads(os.environ["NETWORK"])
CONFIG = TransportConfig(**_SETTINGS["config"])
PES = _SETTINGS["pes"]
DIES = _SETTINGS["dies"]
WINDOW_BITS = BEAT_INDEX_BITS + CONFIG.lane_bits
BEAT, PACKET, PAGE = CONFIG.data_bytes, CONFIG.packet_bytes, 4096

PARTS = ("memory", "window", "clients")
COPIES = (Operation.WRITE, Operation.READ)
NUMPY_TYPES = {dtype: np.dtype(dtype.name.lower()) for dtype in DataType if "INT" in dtype.name} | {
    DataType.FP32: np.dtype("float32")
}
TOKEN = {"token_value": 0x8765_4321, "token_id": 0xABCDE}
_UFUNCS = {ReduceOp.ADD: np.add, ReduceOp.MAX: np.maximum, ReduceOp.MIN: np.minimum}
_MARGIN = 2 * BEAT
_REGISTER_FIELDS = {f"register_{name}": field.width for name, field in RegisterWrite}


def number(pe):
    """The hardware's number for a test's PE, and the reverse. Swapping them lets each play both."""
    return pe ^ 1 if _SETTINGS["swapped"] and pe < 2 else pe


class Place(NamedTuple):
    pe: int
    space: Space
    address: int

    @property
    def die(self):
        return self.address >> DIE_ADDRESS_BIT & 1

    def plus(self, offset):
        return self._replace(address=self.address + offset)

    def endpoint(self, side):
        return {f"{side}_space": self.space, f"{side}_address": self.address}


def reduced(old, new, op, dtype):
    if op == ReduceOp.NONE:
        return new
    return _UFUNCS[op](*(np.frombuffer(each, NUMPY_TYPES[dtype]) for each in (old, new))).tobytes()


class Node:
    def __init__(self, clock, index, *, stalls, memory_latency, link):
        def pin(name):
            return f"pe__{index}__{name}"

        self.number = index
        self.spaces = {Space.MEMORY: SparseMemory()}
        AxiMemory(
            clock,
            read=[pin("source_memory"), pin("serve_memory"), pin("sink_read")],
            write=[pin("sink_write")],
            memory=self.spaces[Space.MEMORY],
            data_bytes=BEAT,
            latency=memory_latency,
            stall=stalls["memory"],
        )
        if DIES:
            self.spaces |= {Space.BUFFER: SparseMemory(), Space.XN: SparseMemory()}
        self.register_writes = []
        for die in range(DIES):
            stall = stalls["window"]
            *read, write = (pin(f"{name}_window__{die}") for name in ("source", "serve", "sink"))
            WindowModel(clock, BEAT, self.spaces, die=die, read=read, write=write, stall=stall)
            self.register_writes.append(StreamSink(clock, pin(f"register_writes__{die}"), stall))
        stall = stalls["clients"]
        self.clients = [
            Client(
                clock, pin(f"clients__{n}__request"), pin(f"clients__{n}__completion"), stall=stall
            )
            for n in range(CLIENTS)
        ]
        self.bridge = Client(clock, pin("access"), pin("reply"), codec=ports.ACCESS.codec)
        commands = (ports.REGION, ports.LINKS, ports.HEAP_WINDOW)
        self.commands = {port: StreamSource(clock, pin(port.name)) for port in commands}
        self.direct = [n for n in range(1, CONFIG.links) if index ^ n < PES]
        """The numbers of its direct links."""
        self.links = {}
        for plane in PLANES:
            far_ends = {n: f"pe__{index ^ n}__{plane}_direct__{n - 1}" for n in self.direct}
            self.links[plane] = {
                n: LinkModel(clock, CONFIG, pin(f"{plane}_tx__{n}"), far_end, **link)
                for n, far_end in ({0: f"{plane}s__{index}"} | far_ends).items()
            }
        self.traces = {
            port: self._record(clock, pin(port.name), port)
            for port in (
                ports.REQUEST_SENT,
                ports.RESPONSE_SENT,
                ports.ACCESS_ISSUED,
                ports.ACCESS_DONE,
            )
        }

    @staticmethod
    def _record(clock, name, port):
        records = []

        def note(payload):
            records.append(port.codec.unpack(payload))
            records[-1].cycle = clock.cycle

        StreamSink(clock, name, on_item=note)
        return records

    async def command(self, port, **fields):
        self.commands[port].send(port.codec.pack(**fields))
        await self.commands[port].drained(limit=10)


class Rig:
    """``expected`` holds what every byte of every space has to be once the traffic has ended."""

    def __init__(self, clock, *, stall=0.0, slow=None, memory_latency=10, **link):
        stalls = {part: 0.85 if part == slow else stall for part in PARTS}
        self.clock, self.noise = clock, random.Random(cocotb.RANDOM_SEED).getrandbits
        self.nodes = [
            Node(clock, number(index), stalls=stalls, memory_latency=memory_latency, link=link)
            for index in range(PES)
        ]
        self.forget()

    @classmethod
    async def start(cls, dut, direct=False, allowance=None, **options):
        """With neither ``direct`` nor an ``allowance`` in bytes, the links stay as after reset."""
        rig = cls(await start(dut), **options)
        if direct or allowance is not None:
            await rig.set_links(direct, *[4 * PACKET if allowance is None else allowance] * 3)
        return rig

    async def set_links(self, direct, direct_allowance, switch_allowance, loopback_allowance):
        for node in self.nodes:
            await node.command(
                ports.LINKS,
                direct=sum(direct << link for link in node.direct),
                direct_allowance=direct_allowance,
                switch_allowance=switch_allowance,
                loopback_allowance=loopback_allowance,
            )

    def forget(self):
        self.expected = {}
        for pe, node in enumerate(self.nodes):
            for space, content in node.spaces.items():
                content.pages.clear()
                self.expected[pe, space] = SparseMemory()

    def read(self, place, length):
        return self.nodes[place.pe].spaces[place.space].read(place.address, length)

    def expect(self, place, content):
        self.expected[place.pe, place.space].write(place.address, content)

    def fill(self, place, content):
        self.nodes[place.pe].spaces[place.space].write(place.address, content)
        self.expect(place, content)

    def allocate(self, pe, length, space=Space.MEMORY, page_offset=None, die=None):
        """Fresh random bytes between random guard bytes, ``page_offset`` from the edge of a page.

        The edge is a multiple of a random power of two, so that carries reach every address bit.
        """
        if page_offset is None:
            page_offset = random.choice((0, random.randrange(PAGE), -random.randint(1, length)))
        bits, used = (
            ADDRESS_BITS if space == Space.MEMORY else WINDOW_BITS,
            self.expected[pe, space],
        )
        origin = 0
        if space != Space.MEMORY:
            origin = (random.randrange(DIES) if die is None else die) << DIE_ADDRESS_BIT
        while True:
            zeros = random.randrange(12, bits)
            address = origin + (random.getrandbits(bits - zeros) << zeros) + page_offset
            first, last = (address - _MARGIN) // PAGE, (address + length + _MARGIN) // PAGE
            is_free = not any(page in used.pages for page in range(first, last + 1))
            if is_free and first >= origin // PAGE and last < (origin + (1 << bits)) // PAGE:
                break
        place = Place(pe, space, address)
        self.fill(place.plus(-_MARGIN), random.randbytes(length + 2 * _MARGIN))
        return place

    def unmap(self, place, length):
        hole = range(place.address, place.address + length)
        self.nodes[place.pe].spaces[Space.MEMORY].holes.append(hole)

    def issue(self, operation, local, remote, length, *, client=None, then=None, **fields):
        """The fields that the operation has no use for are random."""
        clients = self.nodes[local.pe].clients
        unused = {} if operation == Operation.REGISTER else _REGISTER_FIELDS
        unused = unused | ({} if operation == Operation.COMPARE_SWAP else {"compare": 64})
        fields = {name: self.noise(bits) for name, bits in unused.items()} | fields
        fields.setdefault("flow", random.getrandbits(FLOW_BITS))
        return (random.choice(clients) if client is None else clients[client]).issue(
            then,
            **local.endpoint("local") | remote.endpoint("remote") | fields,
            operation=operation,
            peer=number(remote.pe),
            length=length,
        )

    def copy(self, operation, local, remote, length, **fields):
        """A WRITE or READ that has to succeed, with every byte in place by its completion."""
        source, target = (local, remote) if operation == Operation.WRITE else (remote, local)
        op, value = fields.get("reduce_op", ReduceOp.NONE), 0
        if source.space == Space.IMMEDIATE:
            content = fields["immediate"].to_bytes(8, "little")[:length]
        else:
            content = self.read(source, length)
        if target.space == Space.IMMEDIATE:
            value = int.from_bytes(content, "little")
        else:
            old = self.read(target, length)
            content = reduced(old, content, op, fields.get("reduce_dtype"))
            self.expect(target, content)
            if op != ReduceOp.NONE and operation == Operation.WRITE and length <= 8:
                value = int.from_bytes(old, "little")

        def check(completion):
            what = f"{operation.name} of {length} B from {source} to {target}, {fields}"
            assert (completion.status, completion.value) == (Status.OK, value), what
            if target.space != Space.IMMEDIATE:
                assert self.read(target, length) == content, what
            path = "loopback" if local.pe == remote.pe else "remote"
            cover(f"{path} {operation.name}")
            cover(f"{source.space.name} to {target.space.name}")
            cover(f"{operation.name} with {op.name}")
            cover("several packets", length > PACKET)
            cover("both ends misaligned", source.address % BEAT and target.address % BEAT)
            for end, place in (("source", source), ("target", target)):
                cover(f"{end} on die 1", place.space == Space.BUFFER and place.die)
                cover(f"{end} crosses a page", place.address % PAGE + length > PAGE)

        return self.issue(operation, local, remote, length, then=check, **fields)

    def refuse(self, status, operation, local, remote, length, **fields):
        """A transfer that has to fail. It may change only what the caller goes on to ``expect``."""

        def check(completion):
            what = f"{operation.name} of {length} B, {local}, {remote}, {fields}"
            assert (Status(completion.status), completion.value) == (status, 0), what
            cover(f"{operation.name} {status.name}")

        return self.issue(operation, local, remote, length, then=check, **fields)

    async def finish(self, limit=None):
        """Wait for every completion and for every clock to stop, and compare all of memory."""
        clients = [client for node in self.nodes for client in (*node.clients, node.bridge)]
        limit = limit or 500 + sum(each.unfinished for each in clients) * (40 + 6 * PACKET // BEAT)
        await self.clock.until(
            lambda: not any(each.unfinished for each in clients), limit, "completions"
        )
        await self.clock.quiet(limit=10)
        for (pe, space), expected in self.expected.items():
            actual = self.nodes[pe].spaces[space]
            for page in {*actual.pages, *expected.pages}:
                same = actual.pages[page] == expected.pages[page]
                assert same, f"PE {pe} has wrong bytes in page {page:#x} of {space.name}"


async def grant(rig, index, place, length, **fields):
    entry = {"valid": 1, "base": place.address, "limit": place.address + length} | TOKEN | fields
    await rig.nodes[place.pe].command(ports.REGION, index=index, **entry)


def guarded(side, guard, **changes):
    fields = {"guard": guard} | TOKEN | changes
    return {f"{side}_{name}": value for name, value in fields.items()}
