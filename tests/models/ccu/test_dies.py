"""Kernels on both dies: their resources, their signals, and the bugs that lie between them."""

from pathlib import Path

import numpy as np
import pytest

from ascend_models import acl, ccu
from tests.models.harness import fails, passes

EXAMPLE = Path(__file__).parents[3] / "examples/ccu_two_dies.py"


def at_once(*launches):
    for kernel, *args in launches:
        kernel[acl.create_stream()](*args)
    acl.synchronize_device()


@pytest.mark.parametrize("seed", [0, 1])
def test_the_example_adds_what_both_dies_fetched(cosim, seed):
    assert not cosim.run(EXAMPLE, pes=2, seed=seed).findings


def test_a_missing_barrier_between_the_dies_is_a_race(cosim):
    races = cosim.run(EXAMPLE, pes=2, params={"meet": False}).errors
    assert races[0].kind == "data-race"
    first, second = races[0].sites[:2]
    assert first.pe == second.pe
    assert {first.agent, second.agent} == {"mission0", "die1 mission0"}


@pytest.mark.parametrize("die", [0, 1])
def test_a_lone_waiter_is_a_deadlock_that_names_its_die(cosim, die):
    def main():
        waiter = ccu.register(ccu.event_wait, "go", 3, die=die)
        at_once([waiter], [ccu.register(ccu.event_record, "go", 1, die=1 - die)])

    text = f"bits 0x0003 of CKE 1 of die {die} (the event 'go'), which holds 0x0001"
    result = fails(cosim, main, "deadlock", text)
    assert ["mission0", "die1 mission0"][die] in {site.agent for site in result.errors[0].sites}


def test_a_second_signal_across_the_dies_can_be_lost(cosim):
    def twice(call):
        call("go")
        call("go")

    def main():
        at_once(
            [ccu.register(twice, ccu.event_record, die=1)], [ccu.register(ccu.event_wait, "go")]
        )

    fails(cosim, main, "lost-signal", "of die 0 (the event 'go')")


@pytest.mark.parametrize("waiter_first", [False, True])
@pytest.mark.parametrize(("die", "waiters_die"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_named_event_is_a_sync_on_the_loopback_only_across_dies(
    cosim, die, waiters_die, waiter_first
):
    def wait():
        ccu.Array(ccu.Event, 5)  # So that the event's id differs between the dies.
        ccu.event_wait("go", 6)

    def main():
        waiter = waiter_first and ccu.register(wait, die=waiters_die)
        recorder = ccu.register(ccu.event_record, "go", 6, die=die)
        at_once([waiter or ccu.register(wait, die=waiters_die)], [recorder])
        return recorder.disassemble().splitlines()[-2].split()[1:]

    opcode, *operands = passes(cosim, main)[0]
    assert opcode == ("SetCKE" if die == waiters_die else "SyncCKE")
    assert ("channelId=0" in operands) == (die != waiters_die)


def test_each_die_has_its_own_buffers_engines_and_window(cosim):
    """Two default group routines do not fit on one die, and here they have the same ids."""
    size = 9000

    def double():
        source, output, token, tally = ccu.load_args(4)
        sources = [ccu.LocalAddr(source, token) for _ in range(2)]
        go_size = ccu.GoSize.from_args()
        ccu.group_local_reduce(ccu.LocalAddr(output, token), sources, go_size, "int32", None, "sum")
        ccu.store(tally, output)

    def main():
        data = np.arange(size // 2, dtype=np.int32).reshape(2, -1)
        source, output, tallies = acl.malloc(2 * size), acl.malloc(2 * size), acl.malloc(128)
        acl.write(source, data)
        token, go_size = ccu.get_mem_token(source), ccu.cal_go_size(size)
        kernels = [ccu.register(double, die=die) for die in (0, 1)]
        assert "locMSId=1:0 " in kernels[1].disassemble()
        at_once(
            *(
                (each, source + n * size, output + n * size, token, tallies + 64 * n, *go_size)
                for n, each in enumerate(kernels)
            )
        )
        np.testing.assert_array_equal(acl.read(output.cast(np.int32), data.size), 2 * data.ravel())
        return [acl.read((tallies + 64 * n).cast(np.uint64), 1)[0] - output.address for n in (0, 1)]

    assert passes(cosim, main)[0] == [0, size]


def test_a_channel_can_join_dies_of_different_numbers(cosim):
    def exchange(channel):
        own, out = ccu.load_args(2)
        ccu.write_variable_with_notify(channel, own, 0, 0)
        ccu.notify_wait(channel, 0)
        ccu.store(out, ccu.get_res_by_channel(channel, 0))

    def main():
        me, outs = acl.get_device(), [acl.malloc(8) for _ in range(2)]
        channels = [ccu.create_channel(1 - me, die, 1 - die) for die in (0, 1)]
        kernels = [ccu.register(exchange, each, die=each.die) for each in channels]
        at_once(*((each, 10 * me + each.die, outs[each.die]) for each in kernels))
        return [acl.read(out.cast(np.uint64), 1)[0] for out in outs]

    assert passes(cosim, main) == [[11, 10], [1, 0]]


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda _: ccu.register(lambda: None, die=2), "die must be 0 to 1, not 2"),
        (lambda peer: ccu.create_channel(peer, 0, -1), "peer_die must be 0 to 1, not -1"),
        (
            lambda peer: ccu.register(ccu.notify_wait, ccu.create_channel(peer, 1), 0),
            "this Channel belongs to die 1, but the kernel is being registered on die 0",
        ),
        (
            lambda _: [ccu.register(lambda: None, die=1) for _ in range(17)],
            "all 16 missions of die 1 are taken",
        ),
    ],
)
def test_a_wrong_die_is_a_misuse(cosim, call, text):
    fails(cosim, lambda: call(1 - acl.get_device()), "misuse", text)
