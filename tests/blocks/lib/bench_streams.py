import random
from itertools import combinations, product

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, cover, start

INPUTS = 3


@cocotb.test()
@cocotb.parametrize((("idle", "stall"), [(0.0, 0.0), (0.0, 0.6), (0.9, 0.6)]))
async def each_input_keeps_its_order(dut, idle, stall):
    clock = await start(dut)
    sink = StreamSink(clock, "o", stall)
    distinct = random.sample(range(1 << 16), 60 * INPUTS)
    sent = [distinct[index::INPUTS] for index in range(INPUTS)]
    for index, items in enumerate(sent):
        StreamSource(clock, f"i__{index}", idle).send(*items)
    clock.each_cycle(
        lambda: cover("queue full", dut.i__0__valid.value and not dut.i__0__ready.value)
    )
    clock.each_cycle(lambda: cover("output stalled", dut.o__valid.value and not dut.o__ready.value))
    await clock.until(lambda: len(sink.items) == 60 * INPUTS, limit=2000)
    await clock.quiet(limit=10)
    assert [[item for item in sink.items if item in own] for own in sent] == sent


@cocotb.test()
async def busy_inputs_take_turns_at_full_rate(dut):
    clock = await start(dut)
    sink = StreamSink(clock, "o")
    for index in range(INPUTS):
        StreamSource(clock, f"i__{index}").send(*[index] * 20)
    await clock.until(lambda: len(sink.items) == 20 * INPUTS, limit=20 * INPUTS + 5)
    assert list(sink.items) == list(range(INPUTS)) * 20


@cocotb.test()
async def stalls_do_not_change_whose_turn_it_is(dut):
    clock = await start(dut)
    sink = StreamSink(clock, "o", stall=0.5)
    for index in range(INPUTS):
        StreamSource(clock, f"i__{index}").send(*[index] * 20)
    await clock.until(lambda: len(sink.items) == 20 * INPUTS, limit=1000)
    assert list(sink.items) == list(range(INPUTS)) * 20


@cocotb.test()
async def the_next_turn_follows_the_last_whoever_asks(dut):
    clock = await start(dut)
    sink = StreamSink(clock, "o")
    sources = [StreamSource(clock, f"i__{index}") for index in range(INPUTS)]
    groups = [group for count in (1, 2, 3) for group in combinations(range(INPUTS), count)]
    for earlier, group in product(groups, repeat=2):
        for index in earlier:
            sources[index].send(index)
        await clock.cycles(10)
        last = sink.items[-1]
        sink.items.clear()
        for index in group:
            sources[index].send(index)
        await clock.cycles(10)
        assert list(sink.items) == sorted(group, key=lambda index: (index - last - 1) % INPUTS)


@cocotb.test()
async def a_queue_holds_its_depth_and_reset_empties_it(dut):
    clock = await start(dut)
    sink, source = StreamSink(clock, "o", stall=1.0), StreamSource(clock, "i__1")
    source.send(*range(1, 9))
    await clock.cycles(20)
    assert len(source.pending) == 3  # Four wait in the queue, and one in the stage.
    await clock.reset()
    sink.stall = 0.0
    source.send(99)
    await clock.cycles(20)
    assert list(sink.items) == [99]
