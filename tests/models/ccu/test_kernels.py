"""Built kernels, run on the RTL: control flow, transfers, launches and what they report."""

import ml_dtypes
import numpy as np
import pytest

from ascend_models import acl, cce, ccu, program, shmem
from ascend_models.workloads._ccu_mesh import INPUT, OUTPUT, TOKEN, post_sync, pre_sync, remote_at
from ascend_models.workloads.broadcast import broadcast

ALL_ONES = (1 << 64) - 1


def run(cosim, main, **options):
    """On the two-PE build, which most tests share."""
    return cosim.run(program(chip="950", pes=2)(main), **options)


def quietly(cosim, main, **options):
    result = run(cosim, main, **options)
    assert not result.findings
    return result.returns


def filled(array):
    pointer = acl.malloc(array.nbytes).cast(array.dtype)
    acl.write(pointer, array)
    return pointer


def computed(cosim, kernel, *launches):
    """For each tuple of arguments, the values of the variables that the kernel returns."""

    def main():
        values = []

        def storing():
            (out,) = ccu.load_args(1)
            values.extend(kernel())
            for value in values:
                ccu.store(out, ccu.Variable(value))
                out += 8

        built = ccu.register(storing)
        outs = [filled(np.zeros(len(values), np.uint64)) for _ in launches]
        for out, args in zip(outs, launches, strict=True):
            built(out, *args)
        acl.synchronize_device()
        return [acl.read(out, len(values)).tolist() for out in outs]

    return quietly(cosim, main)[0]


def test_branches(cosim):
    def kernel():
        (x,) = ccu.load_args(1)
        a, b = ccu.Variable(0), ccu.Variable(0)
        with ccu.if_(x == 1):
            a.set(10)
        with ccu.else_():
            with ccu.if_(x != 2):
                a.set(30)
            with ccu.else_():
                a.set(20)
        with ccu.if_(x != ALL_ONES):
            b.set(x + x + 1)
        return a, b

    assert computed(cosim, kernel, [1], [2], [3], [-1]) == [[10, 3], [20, 5], [30, 7], [30, 0]]


def test_software_loops(cosim):
    def kernel():
        (n,) = ccu.load_args(1)
        total, left, rounds = ccu.Variable(0), ccu.Variable(n), ccu.Variable(0)
        with ccu.while_(left != 0):
            total += left
            left += -1
        with ccu.do_while(rounds != 3):
            rounds += 1
        with ccu.do_while(left == 1):
            left += 1
        return total, rounds, left

    assert computed(cosim, kernel, [0], [4]) == [[0, 3, 2], [10, 3, 2]]


def test_a_func_runs_on_each_calls_arguments(cosim):
    def kernel():
        (x,), total = ccu.load_args(1), ccu.Variable(0)
        add = ccu.Func(lambda a, b: total.set(total + a + b))
        add(x, 1)
        first = ccu.Variable(total)
        add(100, x)
        return first, total

    assert computed(cosim, kernel, [7]) == [[8, 115]]


@pytest.mark.parametrize("count", [12, 13, 40])
def test_any_number_of_arguments_arrives(cosim, count):
    args = [ALL_ONES - 3 * n for n in range(count)]
    assert computed(cosim, lambda: ccu.load_args(count), args) == [args]


def test_a_run_of_variables_loads_and_stores(cosim):
    def kernel():
        table, out = ccu.load_args(2)
        words = ccu.Array(ccu.Variable, 4)
        ccu.load(table, words)
        words[2] += words[0]
        ccu.store(out, words[1:])

    def main():
        out = filled(np.zeros(4, np.uint64))
        ccu.register(kernel)(filled(np.array([1, 20, 300, 1 << 63], np.uint64)), out)
        acl.synchronize_device()
        return acl.read(out, 4).tolist()

    assert quietly(cosim, main)[0] == [20, 301, 1 << 63, 0]


def test_a_loop_group_strides_and_clones_each_time_that_it_runs(cosim):
    """Two rounds of two iterations of three copies, on engines that do not start at 0."""
    data = np.arange(12 * 16, dtype=np.uint8)

    def kernel():
        source, target, token, given = ccu.load_args(4)
        src, dst = ccu.LocalAddr(source, token), ccu.LocalAddr(target, token)
        word = ccu.Variable()
        buffers, events = ccu.Array(ccu.Buffer, 3), ccu.Array(ccu.Event, 3)
        with ccu.Loop(word) as loop:
            ccu.local_copy(buffers[0], src, 15, events[0])
            ccu.event_wait(events[0])
            ccu.local_copy(dst, buffers[0], 15, events[0])
            ccu.event_wait(events[0])
        rounds = ccu.Variable(0)
        with ccu.while_(rounds != 2):
            word.set(given)
            ccu.loop_group([loop], clone_num=2, addr_offset=16, buffer_offset=1, event_offset=1)
            src.addr, dst.addr = source + 96, target + 96
            rounds += 1

    def main():
        ccu.register(kernel)
        source, target = filled(data), filled(np.zeros_like(data))
        ccu.register(kernel)(source, target, ccu.get_mem_token(source), ccu.get_loop_param(48, 2))
        acl.synchronize_device()
        return acl.read(target, len(data))

    np.testing.assert_array_equal(quietly(cosim, main)[0], np.where(data % 16 == 15, 0, data))


def test_reads_and_reductions_in_memory(cosim):
    def kernel(channel):
        source, output, token, zero = ccu.load_args(4)
        pre_sync([channel], {INPUT: source, TOKEN: token})
        mine, theirs = ccu.LocalAddr(source, token), remote_at(channel, INPUT, zero)
        dst, done = ccu.LocalAddr(output, token), ccu.Event()
        ccu.read(channel, dst, theirs, 20, done)
        ccu.event_wait(done)
        ccu.local_reduce(dst, mine, 20, np.uint32, "max", done)
        ccu.event_wait(done)
        ccu.read_reduce(channel, dst, theirs, 20, np.uint32, ccu.ReduceOp.SUM, done)
        ccu.event_wait(done)
        post_sync([channel])

    data = np.array([[1, 9, 1 << 31, 4, 0], [5, 2, 7, 4, 1 << 31]], np.uint32)

    def main():
        source, output = filled(data[acl.get_device()]), acl.malloc(20).cast(np.uint32)
        ccu.register(kernel, *ccu.mesh_channels())(source, output, ccu.get_mem_token(source), 0)
        acl.synchronize_device()
        return acl.read(output, 5)

    np.testing.assert_array_equal(quietly(cosim, main), data.max(axis=0) + data[::-1])


@pytest.mark.parametrize(
    ("inputs", "dtype", "out_dtype"),
    [(2, np.int8, np.float32), (3, np.int8, ml_dtypes.bfloat16), (16, np.int16, np.int16)],
)
def test_group_reduce_widens_and_folds_in_stages(cosim, inputs, dtype, out_dtype):
    """The size takes two rounds of the main group, and both loops of the tail."""
    config = ccu.LoopGroupConfig(loop_count=3, mem_slice=32)
    size = 2 * 96 + 2 * 32 + 6
    count = size // np.dtype(dtype).itemsize
    data = np.random.default_rng(1).integers(-80, 80, (inputs, count)).astype(dtype)

    def kernel():
        source, output, token = ccu.load_args(3)
        sources = [ccu.LocalAddr(source + n * size, token) for n in range(inputs)]
        dst, go_size = ccu.LocalAddr(output, token), ccu.GoSize.from_args(config)
        ccu.group_local_reduce(dst, sources, go_size, dtype, out_dtype, "sum")

    def main():
        output = filled(np.zeros(count, out_dtype))
        token = ccu.get_mem_token(output)
        ccu.register(kernel)(filled(data), output, token, *ccu.cal_go_size(size, config))
        acl.synchronize_device()
        return acl.read(output, count).tobytes()

    assert quietly(cosim, main)[0] == data.sum(axis=0).astype(out_dtype).tobytes()


def test_sixteen_missions_run_at_once(cosim):
    """Each waits for the one that is launched after it."""

    def link(index):
        if index < 15:
            ccu.event_wait(f"baton {index}")
        if index:
            ccu.event_record(f"baton {index - 1}")

    def main():
        kernels = [ccu.register(link, index) for index in range(16)]
        for kernel in kernels:
            kernel[acl.create_stream()]()
        acl.synchronize_device()
        with pytest.raises(ccu.BuildError, match="all 16 missions are taken"):
            ccu.register(link, 0)
        return [kernel.mission for kernel in kernels]

    assert quietly(cosim, main)[0] == list(range(16))


def test_kernels_of_one_mission_take_turns_across_streams(cosim):
    def copy():
        source, target, token = ccu.load_args(3)
        size = ccu.GoSize.from_args()
        ccu.group_copy(ccu.LocalAddr(target, token), ccu.LocalAddr(source, token), size)

    def main():
        targets = [acl.malloc(300), acl.malloc(300)]
        for value, target in enumerate(targets, 1):
            args = filled(np.full(300, value, np.uint8)), target, ccu.get_mem_token(target)
            ccu.register(copy, mission=5)[acl.create_stream()](*args, *ccu.cal_go_size(300))
        acl.synchronize_device()
        return [set(acl.read(target, 300).tolist()) for target in targets]

    assert quietly(cosim, main, timing={"launch": 400})[0] == [{1}, {2}]


def test_one_token_opens_device_memory_and_the_heap_launch_after_launch(cosim):
    def main():
        me, channels = acl.get_device(), ccu.mesh_channels()
        source, output = filled(np.full(50, 1 + me, np.uint8)), shmem.zeros(100, np.uint8)
        for root in (0, 1):
            kernel = ccu.register(broadcast, channels, me == root, mission=0)
            kernel(source, output, ccu.get_mem_token(source), 50 * root, *ccu.cal_go_size(50))
        acl.synchronize_device()
        return acl.read(output, 100).tolist()

    assert quietly(cosim, main, seed=3) == ([1] * 50 + [2] * 50,) * 2


def line_of(function, offset):
    return function.__code__.co_firstlineno + offset


def test_a_fault_gives_status_pc_and_line_and_the_next_launch_runs(cosim):
    def kernel():
        source, target, token = ccu.load_args(3)
        done = ccu.Event()
        ccu.local_copy(ccu.LocalAddr(target, token), ccu.LocalAddr(source, token), 8, done)
        ccu.event_wait(done)

    def main():
        source, target = filled(np.array([42], np.uint64)), filled(np.zeros(1, np.uint64))
        built, token = ccu.register(kernel), ccu.get_mem_token(source)
        built(source, target, token + 1)
        built(source, target, token)
        acl.synchronize_device()
        return int(acl.read(target, 1)[0])

    result = run(cosim, main)
    (finding,) = result.findings
    (site,) = finding.sites
    assert (finding.kind, finding.count, result.returns) == ("access-fault", 2, (42, 42))
    assert (site.file, site.line, site.pc) == (__file__, line_of(kernel, 3), 11)
    assert "status 0x0a08" in finding.message


@pytest.mark.parametrize("check", [True, False])
def test_a_hang_names_the_bits_and_copies_share_a_line(cosim, check):
    def kernel(channel, in_loop):
        if not in_loop:
            ccu.notify_wait(channel, 2, 0b11)
            return
        ccu.notify_record(channel, 2, 0b01)
        events = ccu.Array(ccu.Event, 4)
        with ccu.Loop() as loop:
            ccu.event_wait(events[0], 8)
        ccu.loop_group([loop], clone_num=3, event_offset=1)

    def main():
        ccu.register(kernel, *ccu.mesh_channels(), acl.get_device() == 1)()
        acl.synchronize_device()

    (finding,) = run(cosim, main, check=check).findings
    assert finding.kind == "deadlock"
    assert (
        f"PE 0 mission0, in notify_wait at test_kernels.py:{line_of(kernel, 2)} (pc 3): "
        "waits for bits 0x0003 of CKE 3 (notify 2 from PE 1), which holds 0x0001"
    ) in finding.message
    assert (
        f"PE 1 loop0-3, in event_wait at test_kernels.py:{line_of(kernel, 7)} (pc 0): "
        "waits for bits 0x0008 of CKEs 5-8, which hold 0x0000"
    ) in finding.message


def test_an_endless_while_meets_the_cycle_limit(cosim):
    def kernel():
        with ccu.while_(ccu.Variable(1) != 0):
            pass

    def main():
        ccu.register(kernel)()
        acl.synchronize_device()

    (finding,) = run(cosim, main, max_cycles=400).findings
    assert finding.kind == "deadlock"
    assert finding.sites[0].agent == "mission0"
    assert finding.sites[0].line == line_of(kernel, 1)


def unwritten_variable(_, place):
    ccu.Variable(ccu.Variable())  # Only a copy, and so no finding.
    with ccu.if_(ccu.Variable(ccu.Variable() + 1) == 0):
        pass


def unwritten_buffer(_, place):
    done = ccu.Event()
    ccu.reduce_buffers(ccu.Array(ccu.Buffer, 2), 2, np.int32, None, "max", 8, done)
    ccu.event_wait(done)


def unawaited_copy(_, place):
    ccu.Event()
    ccu.local_copy(ccu.Buffer(), place, 8, ccu.Event())


def unawaited_notify(channel, place):
    ccu.Event()
    ccu.notify_record(channel, 0)


def overrun(_, place):
    done = ccu.Event()
    ccu.local_copy(ccu.Buffer(), place, 65, done)
    ccu.event_wait(done)


def buffer_reused_early(_, place):
    buffer, done = ccu.Buffer(), ccu.Event()
    ccu.local_copy(buffer, place, 8, done, 1)
    ccu.local_copy(buffer, place, 8, done, 2)
    ccu.event_wait(done, 3)


def variable_sent_twice(channel, place):
    ccu.write_variable_with_notify(channel, 1, 0, 0, 1)
    ccu.write_variable_with_notify(channel, 2, 0, 0, 2)
    ccu.notify_wait(channel, 0, 3)


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (unwritten_variable, "uninitialised-read", "whose value comes from XN"),
        (unwritten_buffer, "uninitialised-read", "CCU buffer 0"),
        (unawaited_copy, "leftover", "ended with no wait for local_copy"),
        (unawaited_notify, "leftover", "no wait took them"),
        (overrun, "access-fault", "bytes 0..64 of the malloc"),
        (buffer_reused_early, "data-race", "CCU buffer 0"),
        (variable_sent_twice, "data-race", "of XN 0"),
    ],
)
def test_the_checker_sees(cosim, mistake, kind, words):
    def main():
        data = filled(np.zeros(64, np.uint8))
        token = ccu.get_mem_token(data)
        ccu.register(lambda c: mistake(c, ccu.LocalAddr(data, token)), *ccu.mesh_channels())()
        acl.synchronize_device()

    (finding,) = run(cosim, main).findings
    assert finding.kind == kind
    assert words in finding.message
    assert line_of(mistake, 2) in [site.line for site in finding.sites]


@pytest.mark.parametrize(
    ("change", "races"),
    [("", False), ("direct", False), ("shifted", True), ("memory", True), ("buffer", True)],
)
def test_bytes_put_back_unchanged_race_with_no_reader(cosim, change, races):
    """An in-place all-gather copies a slice onto itself while it sends that slice."""

    def main():
        data = filled(np.arange(192, dtype=np.uint8))
        token = ccu.get_mem_token(data)

        def kernel():
            place, shifted, other, sent = (
                ccu.LocalAddr(data + at, token) for at in (0, 1, 64, 128)
            )
            buffer, done, gone = ccu.Buffer(), ccu.Event(), ccu.Event()

            def copy(target, source):
                ccu.local_copy(target, source, 32, done)
                ccu.event_wait(done)

            copy(buffer, place)
            if change in ("memory", "buffer"):
                copy(place if change == "memory" else buffer, other)
            ccu.local_copy(sent, place, 32, gone)
            copy(shifted if change == "shifted" else place, place if change == "direct" else buffer)
            ccu.event_wait(gone)

        ccu.register(kernel)()
        acl.synchronize_device()

    assert [finding.kind for finding in run(cosim, main).findings] == ["data-race"] * races


def test_bytes_put_back_still_race_with_a_writer(cosim):
    def main():
        data = filled(np.arange(64, dtype=np.uint8))
        token = ccu.get_mem_token(data)

        def kernel():
            place, other = ccu.LocalAddr(data, token), ccu.LocalAddr(data + 32, token)
            buffer, done = ccu.Buffer(), ccu.Event()
            ccu.local_copy(buffer, place, 32, done)
            ccu.event_wait(done)
            ccu.local_copy(place, buffer, 32, done, 1)
            ccu.local_copy(place, other, 32, done, 2)
            ccu.event_wait(done, 3)

        ccu.register(kernel)()
        acl.synchronize_device()

    assert [finding.kind for finding in run(cosim, main).findings] == ["data-race"]


def test_a_waiver_holds_for_its_launch_only(cosim):
    def main(launches: int):
        data = filled(np.zeros(64, np.uint8))
        token = ccu.get_mem_token(data)
        kernel = ccu.register(lambda: buffer_reused_early(None, ccu.LocalAddr(data, token)))
        with cce.waive("data-race", "the copies are equal"):
            kernel()
        for _ in range(launches - 1):
            kernel()
        acl.synchronize_device()

    once, twice = (run(cosim, main, params={"launches": count}) for count in (1, 2))
    assert not once.findings
    assert [finding.waived for finding in once.waived] == ["the copies are equal"]
    assert [finding.kind for finding in twice.findings] == ["data-race"]


def test_a_notify_really_overtakes_data_that_was_not_waited_for(cosim):
    """With the checker off, so that only wrong bytes can fail the run."""
    size = 4096

    def kernel(channel, waits):
        outbox, inbox, kept, token, zero = ccu.load_args(5)
        pre_sync([channel], {OUTPUT: inbox, TOKEN: token})
        sent, last = ccu.Event(), ccu.LocalAddr(inbox + (size - 1), token)
        target = remote_at(channel, OUTPUT, zero)
        ccu.write(channel, target, ccu.LocalAddr(outbox, token), size, sent)
        ccu.event_wait(sent, 1 if waits else 0)
        post_sync([channel])
        ccu.local_copy(ccu.LocalAddr(kept, token), last, 1, sent, 2)
        ccu.event_wait(sent, 2)

    def main(waits: bool):
        outbox, inbox, kept = (filled(np.full(size, value, np.uint8)) for value in (7, 0, 0))
        built = ccu.register(kernel, *ccu.mesh_channels(), waits)
        built(outbox, inbox, kept, ccu.get_mem_token(inbox), 0)
        acl.synchronize_device()
        assert acl.read(kept, 1) == 7

    def passes(waits, seed):
        return run(cosim, main, params={"waits": waits}, seed=seed, check=False).passed

    failing = next((seed for seed in range(1, 30) if not passes(False, seed)), None)
    assert failing is not None
    assert passes(True, failing)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ccu.register(ccu.load_args, 2)(1), "loads 2 arguments, but was launched with 1"),
        (lambda: ccu.register(ccu.load_args, 1)("x"), "argument 0 must be an integer, not str"),
        (lambda: ccu.create_channel(2), "peer must be 0 to 1, not 2"),
        (lambda: ccu.create_channel(acl.get_device()), "leads to another PE"),
        (lambda: ccu.get_mem_token(64), "own global memory"),
        (lambda: ccu.register(ccu.Event, mission=16), "mission must be 0 to 15"),
    ],
)
def test_a_bad_host_call_is_a_misuse(cosim, call, words):
    (finding,) = run(cosim, lambda: call()).findings
    assert (finding.kind, finding.sites[0].file) == ("misuse", __file__)
    assert words in finding.message
