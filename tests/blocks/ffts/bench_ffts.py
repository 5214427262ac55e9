"""The scoreboard checks every record. The directed tests also state the outcome themselves."""

import os
import random
from functools import partial
from itertools import product

import cocotb

from ascend_cosim.bench import configured, start
from ascend_cosim.bench.ffts import FftsScoreboard
from ascend_hdl.formats.ffts import (
    LEFTOVER,
    PIPES,
    REPLY,
    SYNC_BASE_ADDRESS,
    TRACE,
    Answer,
    Event,
    Mode,
    Op,
    counts_in,
    cube_core,
    vector_core,
)
from tests.blocks.ffts.test_ffts import CONFIGS
from tests.blocks.ffts.traffic import Traffic, message

CONFIG = configured(CONFIGS[os.environ["FFTS_CONFIG"]])
COMMANDS = int(os.environ["FFTS_COMMANDS"])
IS_LONG = COMMANDS >= 2000
"""A long run tries every id and every launch number, where a short one draws a few."""
CUBE, VECTOR0, VECTOR1 = cube_core(0), vector_core(0), vector_core(1)


class Bench(FftsScoreboard):
    def launch(self, blocks=1, cubes=1, vectors=2, enabled=1, number=0):
        shape = {"blocks": blocks, "cubes": cubes, "vectors": vectors, "enabled": enabled}
        self.send(Op.LAUNCH, launch=number, **shape)

    def start(self, index=0, number=0, base=True):
        cores = cube_core(index), vector_core(2 * index), vector_core(2 * index + 1)
        self.send(Op.START, launch=number, cube=cores[0], vector0=cores[1], vector1=cores[2])
        for core in cores:
            if base and CONFIG.needs_base_address and self.model.cores[core].block:
                self.send(Op.SET_BASE, core=core, address=SYNC_BASE_ADDRESS)

    def launch_and_start(self, blocks):
        self.launch(blocks)
        for index in range(blocks):
            self.start(index)

    def set(self, core, mode, flag):
        self.send(Op.SET, core=core, message=message(mode, flag))

    def wait(self, core, flag, pipe=0):
        self.send(Op.WAIT, core=core, flag=flag, pipe=pipe)

    async def replies(self, *names):
        return [tuple(getattr(r, name) for name in names) for r in (await self.settle())[REPLY]]

    async def released(self):
        replies = await self.replies("answer", "core")
        assert {answer for answer, _ in replies} <= {Answer.RELEASED}
        return [core for _, core in replies]


async def bench_of(dut):
    return Bench(await start(dut), CONFIG)


@cocotb.test()
async def barrier_of_the_whole_chip_waits_for_the_last_core(dut):
    bench = await bench_of(dut)
    bench.launch_and_start(CONFIG.blocks)
    for cores in (bench.model.vectors, bench.model.cubes):
        last, *others = random.sample(cores, len(cores))
        for core in others:
            bench.set(core, Mode.ALL, 14)
            bench.wait(core, 14)
        bench.set(others[0], Mode.ALL, 14)  # As many sets as cores, but not one from each.
        bench.wait(last, 14)
        assert await bench.released() == []
        bench.set(last, Mode.ALL, 14)
        assert await bench.released() == cores


@cocotb.test()
async def the_whole_chip_meets_at_many_ids_at_once(dut):
    """The tally of each id climbs to its highest before the last core of each kind comes."""
    bench = await bench_of(dut)
    bench.launch_and_start(CONFIG.blocks)
    flags = random.sample(range(16), 16 if IS_LONG else 2)
    for cores in (bench.model.vectors, bench.model.cubes):
        last, *others = random.sample(cores, len(cores))
        for senders, fires in ((others, 0), ([last], len(flags))):
            for core, flag in product(senders, flags):
                bench.set(core, Mode.ALL, flag)
            assert sum(each.event == Event.FIRE for each in (await bench.settle())[TRACE]) == fires


@cocotb.test()
async def vector_cores_are_gathered_for_their_cube_core(dut):
    bench = await bench_of(dut)
    bench.launch()
    bench.start()
    bench.wait(CUBE, 12)
    bench.set(VECTOR0, Mode.CUBE_VECTOR, 12)
    bench.set(VECTOR0, Mode.CUBE_VECTOR, 12)
    bench.set(VECTOR1, Mode.VECTORS, 12)
    assert await bench.released() == []
    bench.set(VECTOR1, Mode.CUBE_VECTOR, 12)
    bench.wait(CUBE, 12)
    assert await bench.released() == [CUBE]
    bench.set(VECTOR1, Mode.CUBE_VECTOR, 12)
    bench.set(CUBE, Mode.CUBE_VECTOR, 13)
    bench.wait(VECTOR1, 13)
    bench.wait(VECTOR0, 13)
    assert await bench.released() == [CUBE, VECTOR1, VECTOR0]


@cocotb.test()
async def waves_can_sync_within_a_block_but_never_all_meet(dut):
    bench = await bench_of(dut)
    bench.launch(blocks=2)
    for _ in range(2):
        bench.start(0)
        bench.set(CUBE, Mode.ALL, 11)
        bench.wait(CUBE, 11)
        bench.set(CUBE, Mode.CUBE_VECTOR, 1)
        bench.wait(VECTOR0, 1)
        bench.wait(VECTOR1, 1)
        assert await bench.released() == [VECTOR0, VECTOR1]


@cocotb.test()
async def any_cores_can_make_a_block_in_any_number_of_waves(dut):
    bench, waves = await bench_of(dut), 257 if IS_LONG else 9
    bench.launch(blocks=waves)
    for wave in range(waves):
        cube, vectors = random.choice(bench.model.cubes), random.sample(bench.model.vectors, 2)
        tag = random.getrandbits(16)
        bench.send(Op.START, cube=cube, vector0=vectors[0], vector1=vectors[1])
        bench.send(Op.SET_BASE, core=cube, address=SYNC_BASE_ADDRESS)
        bench.send(Op.SET, core=cube, message=message(Mode.CUBE_VECTOR, wave % 16), tag=tag)
        bench.send(Op.SET_BASE, core=vectors[0], address=SYNC_BASE_ADDRESS)
        bench.send(Op.SET_BASE, core=vectors[1], address=SYNC_BASE_ADDRESS)
        for core in vectors:
            bench.send(Op.WAIT, core=core, flag=wave % 16, tag=tag)
        wanted = [(Answer.RELEASED, core, tag) for core in vectors]
        assert await bench.replies("answer", "core", "tag") == wanted
    bench.start(base=False)
    assert await bench.replies("answer") == [(Answer.BAD_COMMAND,)]


@cocotb.test()
async def no_id_meets_while_a_block_has_yet_to_start(dut):
    """Every core that has started arrives at every id, so each count is as high as it can be."""
    bench = await bench_of(dut)
    cores = [cube_core(0), cube_core(1), *map(vector_core, range(4))]
    for blocks, flags in product((3, 4), (range(16), range(15, -1, -1))):
        bench.launch(blocks)
        bench.start(0)
        bench.start(1)
        for flag, core in product(flags, cores):
            bench.set(core, Mode.ALL, flag)
        bench.send(Op.FINISH)
        assert [record.event for record in (await bench.settle())[TRACE]] == [Event.SET] * 96


@cocotb.test()
async def only_its_own_reopening_lets_a_scattered_launch_meet(dut):
    bench = await bench_of(dut)
    numbers = random.sample(range(CONFIG.cores), CONFIG.cores if IS_LONG else 6)
    for number, other in zip(numbers, [*numbers[1:], numbers[0]], strict=True):
        for scattered in (True, False):
            bench.launch(vectors=1, number=number)
            bench.start(0, number)
            if scattered:  # It loses its vector core, and then the thief's number is opened again.
                bench.launch(cubes=0, vectors=1, number=other)
                bench.start(0, other, base=False)
                bench.send(Op.FINISH, launch=other)
                bench.launch(number=other)
                bench.send(Op.FINISH, launch=other)
            bench.set(CUBE, Mode.ALL, 5)
            bench.send(Op.FINISH, launch=number)
            events = [record.event for record in (await bench.settle())[TRACE]]
            assert events == ([Event.SET] if scattered else [Event.SET, Event.FIRE])


@cocotb.test()
async def a_launch_needs_a_shape_that_exists(dut):
    bench = await bench_of(dut)
    for blocks, cubes, vectors in product(range(2), range(2), range(4)):
        bench.launch(blocks, cubes, vectors)
        bench.send(Op.FINISH)  # Refused too, if the launch was.
        allowed = blocks and cubes + vectors and vectors <= 2
        answers = [(Answer.FINISHED,)] if allowed else [(Answer.BAD_COMMAND,)] * 2
        assert await bench.replies("answer") == answers


@cocotb.test()
async def every_bit_of_a_count_of_blocks_counts(dut):
    """Without its high bit, the launch would be empty, or all there and ready to meet."""
    bench = await bench_of(dut)
    for bit, started, vectors in product(range(2, 16), range(3), (1, 2)):
        bench.launch(blocks=(1 << bit) + started, vectors=vectors)
        for index in range(started):
            bench.start(index)
        for core in [number for number, each in bench.model.cores.items() if each.block]:
            bench.set(core, Mode.ALL, 3)
        bench.start(0, base=False)
        bench.send(Op.FINISH)
        seen = await bench.settle()
        assert [reply.answer for reply in seen[REPLY]] == [Answer.FINISHED]
        assert all(record.event == Event.SET for record in seen[TRACE])


@cocotb.test()
async def no_launch_starts_more_blocks_than_it_has(dut):
    bench = await bench_of(dut)
    for blocks in (1 << bit for bit in range(7)):
        bench.launch(blocks)
        for _ in range(blocks + 1):
            bench.start(base=False)
        bench.send(Op.FINISH)
        assert await bench.replies("answer") == [(Answer.BAD_COMMAND,), (Answer.FINISHED,)]


@cocotb.test()
async def a_launch_ends_no_other_whose_number_differs_by_one_bit(dut):
    bench = await bench_of(dut)
    highs = [1 << bit for bit in range((CONFIG.cores - 1).bit_length())]
    for ending, staying in [pair for high in highs for pair in ((0, high), (high, 0))]:
        for index, number in enumerate((ending, staying)):
            bench.launch(number=number)
            bench.start(index, number)
        bench.send(Op.FINISH, launch=ending)
        assert await bench.replies("answer") == [(Answer.FINISHED,)]
        bench.set(cube_core(1), Mode.ALL, 3)
        bench.wait(cube_core(1), 3)
        assert await bench.released() == [cube_core(1)]
        bench.send(Op.FINISH, launch=staying)
        await bench.settle()


@cocotb.test()
async def a_block_needs_distinct_cores_of_the_right_kinds(dut):
    bench = await bench_of(dut)
    block = {"cube": CUBE, "vector0": VECTOR0, "vector1": VECTOR1}
    wrong = [{"vector1": VECTOR0}, {"vector0": VECTOR1}, {"cube": vector_core(2)}]
    wrong += [{name: cube_core(1)} for name in ("vector0", "vector1")]
    absent = [number for number in (6, 8, 16, 32, 64, 127) if number >= CONFIG.cores]
    wrong += [{name: core | number} for name, core in block.items() for number in absent]
    bench.launch()
    for change in wrong:
        bench.send(Op.START, **block | change)
    assert await bench.replies("answer") == [(Answer.BAD_COMMAND,)] * len(wrong)


@cocotb.test()
async def launches_that_share_an_id_do_not_meet(dut):
    bench = await bench_of(dut)
    for number in (0, 1):
        bench.launch(number=number)
        bench.start(number, number)
    for core in (vector_core(0), vector_core(2)):
        bench.set(core, Mode.ALL, 14)
        bench.wait(core, 14)
    assert await bench.released() == []
    bench.set(vector_core(3), Mode.ALL, 14)
    assert await bench.released() == [vector_core(2)]


@cocotb.test()
async def counters_overflow_and_outlive_their_launch(dut):
    bench = await bench_of(dut)
    bench.launch(vectors=1)
    bench.start()
    for _ in range(15):
        bench.set(CUBE, Mode.CUBE_VECTOR, 7)
    assert await bench.released() == []
    bench.set(CUBE, Mode.CUBE_VECTOR, 7)
    assert await bench.replies("answer", "core", "flag") == [(Answer.OVERFLOW, VECTOR0, 7)]

    bench.send(Op.FINISH)
    seen = await bench.settle()
    (leftover,), (finished,) = seen[LEFTOVER], seen[REPLY]
    assert (leftover.core, [*counts_in(leftover.counters)]) == (VECTOR0, [(7, 15)])
    assert leftover.cycle < finished.cycle

    bench.launch()
    bench.start()
    for _ in range(16):
        bench.wait(VECTOR0, 7)
    assert await bench.released() == [VECTOR0] * 15


@cocotb.test()
async def each_pipe_has_a_wait_of_its_own(dut):
    bench = await bench_of(dut)
    bench.launch(vectors=1)
    bench.start()
    for pipe, flag in ((5, 1), (2, 1), (7, 2)):
        bench.wait(VECTOR0, flag, pipe)
    for flag, pipe in ((2, 7), (1, 2), (1, 5)):
        bench.set(CUBE, Mode.CUBE_VECTOR, flag)
        seen = await bench.settle()
        (reply,), consume = seen[REPLY], seen[TRACE][-1]
        assert (reply.answer, reply.pipe, reply.flag) == (Answer.RELEASED, pipe, flag)
        assert (consume.event, consume.cycle) == (Event.CONSUME, reply.cycle)


@cocotb.test()
async def every_pipe_can_wait_for_every_counter(dut):
    bench = await bench_of(dut)
    bench.launch()
    bench.start()
    counters = [(Op.WAIT, flag) for flag in range(16)]
    counters += [(Op.WAIT_INTRA_BLOCK, flag) for flag in range(32) if CONFIG.intra_block]
    random.shuffle(counters)
    for first in range(len(counters)) if CONFIG.blocks == 2 else [0]:
        waits = list(enumerate((counters * 2)[first : first + PIPES]))
        for pipe, (op, flag) in waits:
            bench.send(op, core=CUBE, flag=flag, pipe=pipe)
        random.shuffle(waits)
        for _, (op, flag) in waits:
            if op == Op.WAIT:
                bench.set(VECTOR0, Mode.CUBE_VECTOR, flag)
                bench.set(VECTOR1, Mode.CUBE_VECTOR, flag)
            else:
                bench.send(Op.SET_INTRA_BLOCK, core=vector_core(flag // 16), flag=flag % 16)
        assert await bench.replies("pipe", "flag") == [(pipe, flag) for pipe, (_, flag) in waits]


@cocotb.test()
async def intra_block_flags_name_one_vector_core(dut):
    bench = await bench_of(dut)
    bench.launch()
    bench.start()
    for core, flag in ((CUBE, 28), (VECTOR0, 13), (VECTOR1, 13)):
        bench.send(Op.WAIT_INTRA_BLOCK, core=core, flag=flag)
    for core, flag in ((VECTOR0, 12), (CUBE, 29), (VECTOR1, 12)):
        bench.send(Op.SET_INTRA_BLOCK, core=core, flag=flag)
    bench.wait(CUBE, 12, pipe=1)
    if CONFIG.intra_block:
        assert await bench.released() == [VECTOR1, CUBE]
    else:
        assert await bench.replies("answer") == [(Answer.BAD_FLAG,)] * 6


@cocotb.test()
async def base_address_is_needed_anew_in_each_launch(dut):
    bench = await bench_of(dut)
    for _ in range(2):
        bench.launch()
        bench.start(base=False)
        for address in (0x1000, SYNC_BASE_ADDRESS):
            bench.set(CUBE, Mode.ALL, 3)
            bench.send(Op.SET_BASE, core=CUBE, address=address)
        bench.set(CUBE, Mode.ALL, 3)
        faults = [(Answer.BASE_MISSING, CUBE, 3), (Answer.BASE_WRONG, CUBE, 3)]
        wanted = faults if CONFIG.needs_base_address else []
        assert await bench.replies("answer", "core", "flag") == wanted
        bench.send(Op.FINISH)
        await bench.settle()


@cocotb.test()
async def every_bit_of_the_base_address_counts(dut):
    bench = await bench_of(dut)
    bench.launch_and_start(blocks=1)
    for bit in range(48):
        bench.send(Op.SET_BASE, core=CUBE, address=SYNC_BASE_ADDRESS ^ 1 << bit)
        bench.send(Op.WAIT, core=CUBE, flag=16)
    wanted = Answer.BASE_WRONG if CONFIG.needs_base_address else Answer.BAD_FLAG
    assert await bench.replies("answer") == [(wanted,)] * 48


@cocotb.test()
async def no_number_past_the_last_stands_for_a_lower_one(dut):
    bench = await bench_of(dut)
    bench.launch(blocks=2)
    bench.start()
    for number in range(CONFIG.cores, 128):
        bench.launch(number=number)
        bench.start(1, number, base=False)
        bench.send(Op.FINISH, launch=number)
        bench.set(number, Mode.ALL, 0)
        bench.wait(number, 0)
        assert await bench.replies("answer") == [(Answer.BAD_COMMAND,)] * 5


@cocotb.test()
async def every_bit_of_a_message_and_of_an_id_counts(dut):
    bench = await bench_of(dut)
    bench.launch_and_start(blocks=1)
    for core in (CUBE, VECTOR1):
        for bit in (*range(4), 6, 7, *range(12, 16)):
            bench.send(Op.SET, core=core, message=message(Mode.CUBE_VECTOR, 1) ^ 1 << bit)
        assert await bench.replies("answer") == [(Answer.BAD_MESSAGE,)] * 10
        for op, bit in product((Op.WAIT, Op.WAIT_INTRA_BLOCK, Op.SET_INTRA_BLOCK), range(5, 8)):
            bench.send(op, core=core, flag=1 << bit)
        assert await bench.replies("answer") == [(Answer.BAD_FLAG,)] * 9


@cocotb.test()
async def launch_with_ffts_off_refuses_sets_and_waits(dut):
    bench = await bench_of(dut)
    bench.launch(enabled=0)
    bench.start()
    bench.set(VECTOR1, Mode.ALL, 9)
    bench.wait(VECTOR1, 9)
    assert await bench.replies("answer", "core", "flag") == [(Answer.DISABLED, VECTOR1, 9)] * 2


@cocotb.test()
async def every_count_of_every_id_is_kept_and_reported(dut):
    """Each bit of each count is set in turn, and the end of a launch shows them."""
    bench = await bench_of(dut)
    flags = range(16) if IS_LONG else [random.randrange(16)]
    for unmatched in (1, 2, 4, 8):
        bench.launch()
        bench.start()
        for flag in flags:
            for _ in range(unmatched):
                bench.set(CUBE, Mode.CUBE_VECTOR, flag)
                for mode in range(3):
                    bench.set(VECTOR0, mode, flag)
                for core in (VECTOR0, VECTOR1):
                    bench.send(Op.SET_INTRA_BLOCK, core=core, flag=flag)
        bench.send(Op.FINISH)
        left = {record.core: record for record in (await bench.settle())[LEFTOVER]}[VECTOR0]
        assert [*counts_in(left.unmatched_1)] == [(flag, unmatched) for flag in flags]
        assert [*counts_in(left.counters)] == [(flag, 2 * unmatched - 1) for flag in flags]


@cocotb.test()
async def any_one_bit_of_any_count_is_a_leftover(dut):
    bench = await bench_of(dut)
    setters = [partial(bench.set, CUBE, Mode.CUBE_VECTOR)]
    setters += [partial(bench.set, VECTOR0, mode) for mode in range(3)]
    for core in (VECTOR0, VECTOR1) * CONFIG.intra_block:
        setters.append(lambda flag, core=core: bench.send(Op.SET_INTRA_BLOCK, core=core, flag=flag))
    flags = range(16) if IS_LONG else [random.randrange(16)]
    for set_flag, flag, count in product(setters, flags, (1, 2, 4, 8)):
        bench.launch()
        bench.start()
        for _ in range(count):
            set_flag(flag)
        bench.send(Op.FINISH)
        assert (await bench.settle())[LEFTOVER]


@cocotb.test()
async def every_id_meets_in_every_mode(dut):
    bench = await bench_of(dut)
    bench.launch_and_start(blocks=2)
    cores = [cube_core(0), cube_core(1), *map(vector_core, range(4))]
    sets = [(core, Mode.ALL) for core in cores] + [(v, m) for v in cores[2:4] for m in (1, 2)]
    sets = [(core, mode, flag) for core, mode in sets for flag in range(16)] * 2
    for core, mode, flag in random.sample(sets, len(sets)):
        bench.set(core, mode, flag)
    assert sum(record.event == Event.FIRE for record in (await bench.settle())[TRACE]) == 2 * 16 * 4


@cocotb.test()
async def barriers_in_progress_do_not_disturb_each_other(dut):
    """Every id has some of its cores arrived, while the others meet one at a time."""
    bench = await bench_of(dut)
    bench.launch_and_start(blocks=2)
    kinds = [cube_core(0), cube_core(1)], [*map(vector_core, range(4))]
    for _ in range(6 if CONFIG.blocks == 2 else 1):
        late = []
        for cores, flag in random.sample(list(product(kinds, range(16))), 32):
            order, early = random.sample(cores, len(cores)), random.randrange(len(cores))
            for core in order[:early]:
                bench.set(core, Mode.ALL, flag)
            late.append((order[early:], flag))
        for cores, flag in random.sample(late, len(late)):
            for core in cores:
                bench.set(core, Mode.ALL, flag)
        assert sum(record.event == Event.FIRE for record in (await bench.settle())[TRACE]) == 32


@cocotb.test()
@cocotb.parametrize(block=[0, CONFIG.blocks - 1], mode=[Mode.ALL, Mode.VECTORS])
async def commands_take_the_documented_cycles(dut, block, mode):
    bench = await bench_of(dut)
    bench.launch()
    bench.start(block)
    first, second = vector_core(2 * block), vector_core(2 * block + 1)
    for core in (first, first, second, second):
        bench.set(core, mode, 0)
    bench.wait(first, 0)
    bench.wait(first, 0)
    records = [record for record in (await bench.settle())[TRACE] if record.event != Event.FIRE]
    assert [record.cycle - records[0].cycle for record in records] == [0, 4, 8, 16, 24, 27]


@cocotb.test()
async def the_sweep_after_reset_takes_a_cycle_for_each_core(dut):
    clock, swept = await start(dut), []
    clock.each_cycle(lambda: swept.append(not dut.command__ready.value))
    await clock.reset()
    assert sum(swept) == CONFIG.cores


@cocotb.test()
async def random_traffic_across_a_reset(dut):
    clock = await start(dut)
    board = FftsScoreboard(clock, CONFIG, idle=0.3)
    traffic = Traffic(board)
    traffic.run(150)
    await clock.cycles(random.randrange(200, 300))
    await board.reset()

    answers, fires = set(), set()
    for _ in range(COMMANDS // 100):
        traffic.run(100)
        seen = await board.settle()
        answers |= {reply.answer for reply in seen[REPLY]}
        fires |= {record.mode for record in seen[TRACE] if record.event == Event.FIRE}
    assert Answer.RELEASED in answers
    if IS_LONG:
        absent = () if CONFIG.needs_base_address else (Answer.BASE_MISSING, Answer.BASE_WRONG)
        assert answers == set(Answer).difference(absent)
        assert fires == set(Mode).difference(() if CONFIG.intra_block else (Mode.INTRA_BLOCK,))
