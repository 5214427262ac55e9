import cocotb
from cocotb.triggers import RisingEdge
from registers import start

HEAP, STRIDE_LOG2 = 0x10_0000, 12


@cocotb.test(timeout_time=100, timeout_unit="us")
async def a_load_goes_to_the_pe_that_owns_its_address(dut):
    unit = await start(dut)
    await unit.send("window", base=HEAP, stride_log2=STRIDE_LOG2, pes=4)
    await unit.send("access", id=7, kind="LOAD", inline=1, address=HEAP + (2 << 12), length=8)

    # The test plays the transport.
    assert dut.transfers_request_valid.value and dut.transfers_request_peer.value == 2
    dut.transfers_request_ready.value = 1
    await RisingEdge(dut.aclk)
    dut.transfers_completion_id.value = 7
    dut.transfers_completion_value.value = 1234
    dut.transfers_completion_valid.value = 1
    await RisingEdge(dut.aclk)
    dut.transfers_completion_valid.value = 0
    assert await unit.receive("reply") == {"id": 7, "status": "OK", "value": 1234}
