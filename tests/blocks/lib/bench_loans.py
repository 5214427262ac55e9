import random

import cocotb

from ascend_cosim.bench import StreamSink, StreamSource, cover, start

from .lender import INPUTS, ITEM_BITS, NUMBERS


async def start_open(dut):
    dut.closed.value = 0
    return await start(dut)


@cocotb.test()
@cocotb.parametrize(idle=[0.0, 0.9])
async def no_number_is_on_loan_twice(dut, idle):
    clock = await start_open(dut)
    take_back, on_loan, items = StreamSource(clock, "take_back"), [], []

    def note(payload):
        number, item = divmod(payload, 1 << ITEM_BITS)
        assert number not in on_loan
        on_loan.append(number)
        items.append(item)
        cover("every number on loan", len(on_loan) == NUMBERS)

    def sometimes_return_one():
        if on_loan and random.random() < 0.15:
            take_back.send(on_loan.pop(random.randrange(len(on_loan))))

    StreamSink(clock, "o", 0.3, on_item=note)
    clock.each_cycle(sometimes_return_one)
    distinct = random.sample(range(1 << ITEM_BITS), 40 * INPUTS)
    sent = [distinct[index::INPUTS] for index in range(INPUTS)]
    for index, own in enumerate(sent):
        StreamSource(clock, f"i__{index}", idle).send(*own)
    await clock.until(lambda: len(items) == len(distinct) and not on_loan, limit=4000)
    await clock.quiet(limit=10)
    assert [[item for item in items if item in own] for own in sent] == sent
    assert dut.all_free.value


@cocotb.test()
async def an_open_intake_serves_its_inputs_in_turn_while_numbers_last(dut):
    clock = await start_open(dut)
    dut.closed.value = 1
    sink = StreamSink(clock, "o")
    for index in range(INPUTS):
        StreamSource(clock, f"i__{index}").send(*[index] * NUMBERS)
    await clock.cycles(20)
    assert not sink.items and dut.all_free.value
    dut.closed.value = 0
    await clock.cycles(40)
    numbers, sources = zip(*(divmod(each, 1 << ITEM_BITS) for each in sink.items), strict=True)
    assert sorted(numbers) == list(range(NUMBERS)) and not dut.all_free.value
    assert sorted(sources[:INPUTS]) == list(range(INPUTS)) and sources[INPUTS] == sources[0]
    await clock.reset()
    await clock.cycles(1)
    assert dut.all_free.value
