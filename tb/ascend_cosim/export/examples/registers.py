"""Starts an exported unit, and drives its commands and replies over AXI4-Lite."""

import json
from pathlib import Path

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiRamRead,
    AxiRamWrite,
    AxiReadBus,
    AxiWriteBus,
)

FULL = 1


class Registers:
    def __init__(self, dut):
        module = dut._name.removesuffix("_axil")
        self.map = json.loads((Path(__file__).parents[1] / f"{module}.json").read_text())
        bus = AxiLiteBus.from_prefix(dut, "s_axil")
        self.bus = AxiLiteMaster(bus, dut.aclk, dut.aresetn, reset_active_level=False)

    async def send(self, name, **values):
        """A value may be a number or its name. A field that is left out keeps its last value."""
        port = self.map["ports"][name]
        for key, value in values.items():
            field = port["fields"][key]
            number = field["values"].get(value, value)
            await self.bus.write(field["address"], number.to_bytes(_bytes(field), "little"))
        await self.bus.write_dword(port["push"], 1)
        while await self.bus.read_dword(port["port_status"]) & FULL:
            pass

    async def receive(self, name):
        """The next reply's fields. A value that has a name is given by it."""
        port, reply = self.map["ports"][name], {}
        while not await self.bus.read_dword(port["port_status"]) & FULL:
            pass
        for key, field in port["fields"].items():
            answer = await self.bus.read(field["address"], _bytes(field))
            number = int.from_bytes(answer.data, "little")
            reply[key] = {value: text for text, value in field["values"].items()}.get(
                number, number
            )
        await self.bus.write_dword(port["pop"], 1)
        return reply


def _bytes(field):
    return (field["bits"] + 31) // 32 * 4


def tie_low(dut):
    """Drive every input low, so that the ports which a test leaves alone are idle."""
    for name in (Path(__file__).parent / "inputs.txt").read_text().split():
        dut[name].value = 0


def attach_memory(dut, write_port, *read_ports):
    """One RAM behind all of these AXI4 ports."""
    clocking = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
    ram = AxiRamWrite(AxiWriteBus.from_prefix(dut, write_port), size=1 << 16, **clocking)
    for port in read_ports:
        AxiRamRead(AxiReadBus.from_prefix(dut, port), mem=ram.mem, **clocking)
    return ram


async def start(dut):
    """Reset the unit, and wait until it is ready."""
    tie_low(dut)
    Clock(dut.aclk, 10, unit="ns").start(start_high=False)
    await ClockCycles(dut.aclk, 3)
    registers = Registers(dut)
    dut.aresetn.value = 1
    while await registers.bus.read_dword(registers.map["busy"]):
        pass
    return registers
