"""One plane of the switch, alone."""

import os
import random
from collections import defaultdict, deque

import cocotb

from ascend_cosim.bench import start
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.packet import Header
from ascend_hdl.lib.interfaces import Link

PORTS, CREDITS, BEAT = (int(os.environ[name]) for name in ("PORTS", "CREDITS", "BEAT"))
FLIT, HEADER = Codec(Link(BEAT).flit), Codec(Header)


class Station:
    """Sends on one port, and gathers the packets that come out of it."""

    def __init__(self, clock, index, stall):
        self.clock, self.index, self.stall = clock, index, stall
        self.rx, self.tx = (
            {pin: clock.dut[f"{link}__{index}__{pin}"] for pin in ("valid", "flit", "credit")}
            for link in ("rx", "tx")
        )
        clock.attach(self)

    def reset(self):
        self.outgoing, self.partial, self.packets, self.cycles = deque(), [], [], []
        self.credits, self.owed = CREDITS, 0
        self.rx["valid"].value = self.tx["credit"].value = 0

    def send(self, destination, length):
        words = [HEADER.pack(destination=destination, source=self.index)]
        words += [random.getrandbits(8 * BEAT) for _ in range(length - 1)]
        packet = [
            FLIT.pack(data=word, poison=random.random() < 0.1, last=n == length - 1)
            for n, word in enumerate(words)
        ]
        self.outgoing.extend(packet)
        return packet

    def tick(self):
        self.credits += int(self.rx["credit"].value)
        assert self.credits <= CREDITS
        sends = bool(self.outgoing and self.credits and random.random() >= self.stall)
        self.rx["valid"].value = sends
        if sends:
            self.rx["flit"].value = self.outgoing.popleft()
            self.credits -= 1

        if self.tx["valid"].value:
            self.owed += 1
            assert self.owed <= CREDITS
            self.partial.append(int(self.tx["flit"].value))
            self.cycles.append(self.clock.cycle)
            if FLIT.unpack(self.partial[-1]).last:
                self.packets.append(self.partial)
                self.partial = []
        self.tx["credit"].value = returns = bool(self.owed and random.random() >= self.stall)
        self.owed -= returns


def source_of(packet):
    return HEADER.unpack(packet[0]).source


@cocotb.test()
@cocotb.parametrize(stall=[0.0, 0.5])
async def packets_arrive_whole_and_in_order(dut, stall):
    clock = await start(dut)
    stations = [Station(clock, index, stall) for index in range(PORTS)]
    for station in stations:
        station.send(0, 5)
    await clock.cycles(6)
    await clock.reset()

    expected, arrived, each = defaultdict(list), defaultdict(list), 12
    for station in stations * each:
        destination = random.choice((0, random.randrange(PORTS), random.randrange(64)))
        port = destination if destination < PORTS else station.index
        expected[station.index, port].append(station.send(destination, random.randint(1, 4)))
    await clock.until(lambda: sum(len(s.packets) for s in stations) == each * PORTS, 20_000)
    await clock.quiet()
    for station in stations:
        for packet in station.packets:
            arrived[source_of(packet), station.index].append(packet)
    assert arrived == expected


@cocotb.test()
async def an_output_serves_its_inputs_in_turn_with_no_gap(dut):
    clock = await start(dut)
    stations = [Station(clock, index, 0.0) for index in range(PORTS)]
    for station in stations * 3:
        station.send(PORTS - 1, 2)
    target = stations[-1]
    await clock.until(lambda: len(target.packets) == 3 * PORTS, 1000)
    assert [source_of(packet) for packet in target.packets] == list(range(PORTS)) * 3
    assert target.cycles[-1] - target.cycles[0] == 6 * PORTS - 1
