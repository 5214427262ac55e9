import cocotb
from registers import start

CUBE, VECTOR, FLAG = 0, 1, 5
CUBE_TO_VECTORS = FLAG << 8 | 2 << 4 | 1  # The message: its id, mode 2, and a count of 1.
SYNC_BASE_ADDRESS = 0xFFF0_0000_0000


@cocotb.test(timeout_time=100, timeout_unit="us")
async def a_set_releases_a_wait(dut):
    unit = await start(dut)
    await unit.send("command", op="LAUNCH", launch=0, blocks=1, cubes=1, vectors=1, enabled=1)
    await unit.send("command", op="START", cube=CUBE, vector0=VECTOR)
    for core in (CUBE, VECTOR):
        await unit.send("command", op="SET_BASE", core=core, address=SYNC_BASE_ADDRESS)
    await unit.send("command", op="WAIT", core=VECTOR, flag=FLAG)
    assert not dut.irq.value

    await unit.send("command", op="SET", core=CUBE, message=CUBE_TO_VECTORS)
    reply = await unit.receive("reply")
    assert (reply["answer"], reply["core"], reply["flag"]) == ("RELEASED", VECTOR, FLAG)
