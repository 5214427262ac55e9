import cocotb
from cocotb.triggers import RisingEdge
from registers import attach_memory, start

IMMEDIATE, BOUNDS, OK, REMOTE_DENIED = 2, 1, 0, 3


async def store(dut, address, value):
    """Write 8 bytes to this PE's own memory, if a region holds them. Returns the status."""
    dut.clients_0_request_local.value = IMMEDIATE
    dut.clients_0_request_remote.value = BOUNDS << 50 | address << 2
    dut.clients_0_request_length.value = 8
    dut.clients_0_request_immediate.value = value
    dut.clients_0_request_valid.value = dut.clients_0_completion_ready.value = 1
    await RisingEdge(dut.aclk)
    while not dut.clients_0_request_ready.value:
        await RisingEdge(dut.aclk)
    dut.clients_0_request_valid.value = 0
    while not dut.clients_0_completion_valid.value:
        await RisingEdge(dut.aclk)
    return dut.clients_0_completion_status.value


@cocotb.test(timeout_time=100, timeout_unit="us")
async def a_region_lets_a_write_in(dut):
    unit = await start(dut)
    ram = attach_memory(dut, "m_axi_sink_write", "m_axi_sink_read")
    assert await store(dut, 0x1008, 1234) == REMOTE_DENIED

    await unit.send("region", index=0, valid=1, space="MEMORY", base=0x1000, limit=0x2000)
    assert await store(dut, 0x1008, 1234) == OK
    assert ram.read_qword(0x1008) == 1234
