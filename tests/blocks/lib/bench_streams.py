import random

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, start

INPUTS = 3


@cocotb.test()
@cocotb.parametrize(stall=[0.0, 0.6])
async def each_input_keeps_its_order(dut, stall):
    clock = await start(dut)
    sink = StreamSink(clock, "o", stall)
    sent = [[random.getrandbits(14) << 2 | index for _ in range(60)] for index in range(INPUTS)]
    for index, items in enumerate(sent):
        StreamSource(clock, f"i__{index}", idle=stall).send(*items)
    await clock.until(lambda: len(sink.items) == 60 * INPUTS)
    await clock.quiet()
    assert [[item for item in sink.items if item & 3 == i] for i in range(INPUTS)] == sent


@cocotb.test()
async def busy_inputs_take_turns_at_full_rate(dut):
    clock = await start(dut)
    sink = StreamSink(clock, "o")
    for index in range(INPUTS):
        StreamSource(clock, f"i__{index}").send(*[index] * 20)
    await clock.until(lambda: len(sink.items) == 20 * INPUTS, limit=20 * INPUTS + 5)
    assert list(sink.items) == list(range(INPUTS)) * 20
