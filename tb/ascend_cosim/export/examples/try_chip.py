import cocotb
from registers import attach_memory, start

ADDRESS = 0x1008


@cocotb.test(timeout_time=200, timeout_unit="us")
async def an_atomic_add_reaches_memory(dut):
    chip = await start(dut)
    ram = attach_memory(dut, "m_axi_transport_sink_write", "m_axi_transport_sink_read")
    ram.write_dword(ADDRESS, 40)
    add = {"kind": "STORE", "reduce_op": "ADD", "reduce_dtype": "INT32", "immediate": 2}
    await chip.send("bridge_access", id=1, inline=1, address=ADDRESS, length=4, **add)
    assert await chip.receive("bridge_reply") == {"id": 1, "status": "OK", "value": 40}
    assert ram.read_dword(ADDRESS) == 42
