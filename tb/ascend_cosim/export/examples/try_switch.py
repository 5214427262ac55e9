from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

HEADER = 0xABC << 32 | 2  # Its lowest six bits are the destination.


@cocotb.test(timeout_time=10, timeout_unit="us")
async def a_packet_leaves_by_the_port_that_it_names(dut):
    for name in (Path(__file__).parent / "inputs.txt").read_text().split():
        dut[name].value = 0
    dut.rst.value = 1
    Clock(dut.clk, 10, unit="ns").start(start_high=False)
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0

    dut.rx_1_data.value = HEADER
    dut.rx_1_valid.value = dut.rx_1_last.value = 1
    await RisingEdge(dut.clk)
    dut.rx_1_valid.value = 0
    while not dut.tx_2_valid.value:
        await RisingEdge(dut.clk)
    assert dut.tx_2_data.value == HEADER
