import cocotb

from ascend_cosim.bench import start


@cocotb.test()
async def twelve_cycles_pass(dut):
    clock = await start(dut)
    await clock.until(lambda: dut.count.value == 12, limit=20)
