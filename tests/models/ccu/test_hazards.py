"""What the vendor's translator or models get wrong, or leave undefined, is a finding here."""

import numpy as np
import pytest

from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.formats.ccu import Opcode
from ascend_models import acl, ccu
from ascend_models.ccu import Array, Buffer, Event, Variable
from ascend_models.ccu.assembler import Assembler, current
from ascend_models.drivers.ccu.resources import Pool
from tests.models.harness import fails, passes, warns


def loop(word=1, body=lambda: Variable(0)):
    with ccu.Loop(word) as made:
        body()
    return made


def move_after_a_group(fixed):
    value = Variable(5)
    ccu.loop_group([loop()])
    Variable(1)
    Variable(value + Variable(0) if fixed else value)


def move_after_a_group_in_a_branch(fixed):
    value = Variable(5)
    with ccu.if_(value != 0):
        ccu.loop_group([loop()])
        if not fixed:
            ccu.LocalAddr(0, value)
    ccu.LocalAddr(0, value)


def move_in_a_body(fixed):
    word, value = Variable(ccu.get_loop_param(0, 1)), Variable(5)
    ccu.loop_group([loop(1 if fixed else word, lambda: Variable(value))])


def word_in_two_groups(fixed):
    made = loop(word := Variable(ccu.get_loop_param(0, 1)))
    ccu.loop_group([made])
    if fixed:
        word.set(ccu.get_loop_param(0, 1))
    ccu.loop_group([made])


def word_in_a_while(fixed):
    made, turn = loop(word := Variable(ccu.get_loop_param(0, 1))), Variable(0)
    with ccu.while_(turn != 2):
        ccu.loop_group([made])
        turn += 1
        if fixed:
            word.set(ccu.get_loop_param(0, 1))


def word_in_two_branches(fixed):
    made, choice = loop(Variable(ccu.get_loop_param(0, 1))), Variable(0)
    if not fixed:
        ccu.loop_group([made])
    with ccu.if_(choice == 0):
        ccu.loop_group([made])
    if fixed:
        with ccu.else_():
            ccu.loop_group([made])


def separate_buffers(fixed):
    buffers = Array(Buffer, 2) if fixed else [Buffer(), Buffer()]
    ccu.reduce_buffers(buffers, 2, np.int32, None, "sum", 64, Event())


def hazards(kernel, fixed):
    assembler = Assembler(Pool(CcuConfig()), 0, token=1 << 52)
    assembler.assemble(lambda: kernel(fixed))
    return [hazard.what for hazard in assembler.hazards.found]


@pytest.mark.parametrize(
    ("kernel", "text"),
    [
        (move_after_a_group, "adds a jump target"),
        (move_after_a_group_in_a_branch, "adds a jump target"),
        (move_in_a_body, "add a loop engine's number"),
        (word_in_two_groups, "has used already"),
        (word_in_a_while, "has used already"),
        (word_in_two_branches, "has used already"),
        (separate_buffers, "need not be neighbours"),
    ],
)
def test_a_hazard_is_found_and_its_cure_is_not(kernel, text):
    [what] = hazards(kernel, fixed=False)
    assert text in what
    assert not hazards(kernel, fixed=True)


def test_a_hazard_is_a_warning_of_the_run(cosim):
    warns(cosim, lambda: ccu.register(move_after_a_group, False).mission, "adds a jump target")


@pytest.mark.parametrize("waiters", [0, 2])
def test_a_named_event_needs_exactly_one_kernel_that_waits(cosim, waiters):
    def main():
        for bit in range(waiters):
            ccu.register(ccu.event_wait, "go", 1 << bit)
        ccu.register(ccu.event_record, "go", 3)()

    fails(cosim, main, "misuse", f"must wait for it, and not {waiters}")


def test_the_ends_of_a_local_copy_may_not_overlap_in_part(cosim):
    def move():
        target, source, token = ccu.load_args(3)
        done = Event()
        ccu.local_copy(ccu.LocalAddr(target, token), ccu.LocalAddr(source, token), 64, done)
        ccu.event_wait(done)

    def copying(*shifts):
        def main():
            block, kernel = acl.malloc(256), ccu.register(move)
            acl.memset(block, 1, 256)
            for shift in shifts:
                kernel(block + 64 + shift, block + 64, ccu.get_mem_token(block))
            acl.synchronize_stream()

        return main

    passes(cosim, copying(-64, 0, 64))
    for shift in (-63, 63):
        fails(cosim, copying(shift), "misuse", "undefined where the two overlap")


def test_a_wait_for_a_bit_that_one_instruction_cleared_and_set_warns(cosim):
    def relay(then):
        event = Event()
        ccu.event_record(event, 1)
        fields = {"waitCKEId": event.id, "waitCKEMask": 1, "setCKEId": event.id, "setCKEMask": then}
        current().emit(Opcode.SetCKE, clearType=1, **fields)
        ccu.event_wait(event, then)

    def relaying(then):
        return lambda: ccu.register(relay, then)() or acl.synchronize_stream()

    warns(cosim, relaying(1), "both cleared and set")
    passes(cosim, relaying(2))
