"""The AXI4-Lite registers, on an export of the small bridge. It runs beside the example."""

import random

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiResp
from registers import start

FULL, LOST, REPLIES_KEPT = 1, 2, 16
test = cocotb.test(timeout_time=500, timeout_unit="us")


@test
async def a_field_keeps_its_own_bits_and_heeds_the_strobes(dut):
    unit = await start(dut)
    writes, reads = unit.bus.write_if, unit.bus.read_if
    for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.r_channel):
        channel.set_pause_generator(iter(lambda: random.random() < 0.5, None))
    address = unit.map["ports"]["access"]["fields"]["address"]["address"]
    await unit.bus.write_qword(address, 2**64 - 1)
    await unit.bus.write_byte(address + 1, 0x5A)
    assert await unit.bus.read_qword(address) == 0xFFFF_FFFF_5AFF
    assert await unit.bus.read_dword(address + 8) == 0


@test
async def what_is_no_register_gives_an_error(dut):
    unit = await start(dut)
    reply = unit.map["ports"]["reply"]
    for address in (0x80, reply["pop"]):
        assert (await unit.bus.read(address, 4)).resp == AxiResp.SLVERR
    for address in (0x80, reply["fields"]["id"]["address"]):
        assert (await unit.bus.write(address, bytes(4))).resp == AxiResp.SLVERR
    assert (await unit.bus.write(reply["pop"], bytes(4))).resp == AxiResp.OKAY


@test
async def a_command_that_waits_cannot_be_changed(dut):
    unit = await start(dut)
    access = unit.map["ports"]["access"]
    while not await unit.bus.read_dword(access["port_status"]) & FULL:
        await unit.bus.write_dword(access["push"], 1)
    write = cocotb.start_soon(unit.bus.write_dword(access["fields"]["id"]["address"], 9))
    await ClockCycles(dut.aclk, 20)
    assert not write.done()
    dut.transfers_request_ready.value = 1
    await write
    assert dut.transfers_request_id.value == 0


@test
async def replies_wait_in_order_and_a_lost_one_is_flagged(dut):
    unit = await start(dut)
    status = unit.map["ports"]["reply"]["port_status"]
    await unit.send("window", base=0, stride_log2=12, pes=1)
    for number in range(REPLIES_KEPT + 1):
        await unit.send("access", id=number, address=1 << 12, length=1)
    assert dut.irq.value and await unit.bus.read_dword(status) == FULL | LOST
    await unit.bus.write_dword(status, LOST)
    for number in range(REPLIES_KEPT):
        assert (await unit.receive("reply"))["id"] == number
    assert await unit.bus.read_dword(status) == 0 and not dut.irq.value
