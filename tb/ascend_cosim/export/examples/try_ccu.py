import cocotb
from registers import start

VALUE = 0x0123_4567_89AB_CDEF


@cocotb.test(timeout_time=200, timeout_unit="us")
async def a_register_keeps_its_value_and_an_empty_mission_ends(dut):
    unit = await start(dut)
    await unit.send("command", action="WRITE_XN", index=3, data=VALUE)
    await unit.send("command", action="READ_XN", index=3)
    assert (await unit.receive("value"))["value"] == VALUE

    await unit.send("command", action="LAUNCH", index=1, data=0)
    ended = await unit.receive("ended")
    assert (ended["mission"], ended["status"]) == (1, "OK")
