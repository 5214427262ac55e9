import cocotb
from cocotb.triggers import RisingEdge
from registers import attach_memory, start

SQ, CQ, CQ_DOORBELL, COOKIE = 0x1000, 0x2000, 0x3000, 0xC0FFEE
NOP, WANTS_CQE, OWNER = 0x11 << 40, 1 << 21, 1 << 31  # Fields of a WQE's header.


@cocotb.test(timeout_time=100, timeout_unit="us")
async def a_doorbell_runs_a_wqe(dut):
    unit = await start(dut)
    ram = attach_memory(dut, "m_axi_memory_write", "m_axi_memory_read")
    rings = {"sq_address": SQ, "sq_depth_log2": 4, "cq_address": CQ, "cq_depth_log2": 4}
    await unit.send("setup", queue=1, cq_doorbell_address=CQ_DOORBELL, cookie=COOKIE, **rings)

    ram.write_qword(SQ, NOP | WANTS_CQE | OWNER)
    await unit.send("doorbell", queue=1, head=1)
    while not ram.read_dword(CQ):
        await RisingEdge(dut.aclk)
    status, user_data = ram.read_word(CQ + 2), ram.read_qword(CQ + 20)
    assert (status, user_data) == (0, COOKIE)
