"""SYNCALL, on the cases and golden results of hw-native-sys/pto-isa's own tests."""

from typing import NamedTuple

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, pto
from ascend_models.workloads.syncall import OUT_TILE, Layout, all_published, publish
from tests.models.harness import fails, on_device, passes

CUBE, VECTOR = (1, 0), (0, 1)


class Case(NamedTuple):
    name: str
    kernels: list
    barriers: int
    slot: int = 8
    """In words."""

    def plan(self, chip):
        """The blocks, the cores that have a slot, and those of them that meet."""
        blocks = 18 if chip == "950" else {"910B1": 24, "910B4": 20}[chip]
        blocks *= 2 if self.core_type == "aiv_only" and chip != "950" else 1
        cores = blocks * (sum(map(sum, self.kernels)) if self.core_type == "mix" else 1)
        return blocks, cores, cores // 2 if "partial" in self.name else cores

    @property
    def mode(self):
        return "soft" if self.name.startswith("soft") else "hard"

    @property
    def core_type(self):
        return next(kind for kind in ("aiv_only", "aic_only", "mix") if kind in self.name)


A2A3 = [
    Case("aiv_only_all_blocks", [VECTOR], 1),
    Case("soft_aiv_only_all_blocks", [VECTOR], 3),
    Case("hard_aic_only_all_blocks", [(1, 2)], 1),
    Case("soft_aic_only_all_blocks", [CUBE], 1),
    Case("mix_1_1_all_blocks", [(1, 1)], 3),
    Case("mix_1_2_all_blocks", [(1, 2)], 3),
    Case("soft_mix_1_1_all_blocks", [CUBE, VECTOR], 3),
    Case("soft_mix_1_2_all_blocks", [(1, 2)], 3),
    Case("soft_aiv_only_partial_blocks", [VECTOR], 3),
    Case("soft_aic_only_partial_blocks", [CUBE], 1),
]
A5 = [
    Case("hard_aiv_only_all_blocks", [VECTOR], 1),
    Case("soft_aiv_only_all_blocks", [VECTOR], 3),
    Case("hard_aic_only_all_blocks", [CUBE], 1, slot=16),
    Case("soft_aic_only_all_blocks", [CUBE], 3, slot=16),
    Case("hard_mix_1_2_all_blocks", [(1, 2)], 3, slot=16),
    Case("soft_mix_1_2_all_blocks", [(1, 2)], 3, slot=16),
    Case("soft_mix_1_1_all_blocks", [CUBE, VECTOR], 3, slot=16),
    Case("soft_aiv_only_partial_blocks", [VECTOR], 3),
    Case("soft_aic_only_partial_blocks", [CUBE], 3, slot=16),
]
A5_SLOT_FORM = [A5[1], A5[5], A5[7], Case("soft_mix_1_1_one_launch", [(1, 1)], 3, slot=16)]


def runs(chip, cases, form):
    return [
        pytest.param(chip, case, form, id=f"{chip}-{case.name}-{form}")
        for case in cases
        if (case.mode == "hard") == (form == "ffts")
    ]


def zeroed(words):
    pointer = acl.malloc(4 * words).cast(np.int32)
    acl.write(pointer, np.zeros(words, np.int32))
    return pointer


def tiles():
    return {"ub_workspace": cce.ubuf(0x4000), "l1_workspace": cce.cbuf(0x4000)}


@pytest.mark.parametrize(
    ("chip", "case", "form"),
    [
        *(
            run
            for form in ("ffts", "counter", "slot")
            for chip in ("910B1", "910B4")
            for run in runs(chip, A2A3, form)
        ),
        *runs("950", A5, "ffts"),
        *runs("950", A5, "counter"),
        *runs("950", A5_SLOT_FORM, "slot"),
    ],
)
def test_golden_results(cosim, chip, case, form):
    blocks, cores, meeting = case.plan(chip)
    layout = Layout(blocks if case.core_type == "mix" else 0, meeting, case.slot)

    def body(ffts, out, flags, workspace):
        def barrier():
            slots = tiles() if form == "slot" else {}
            pto.syncall(workspace, meeting, mode=case.mode, core_type=case.core_type, **slots)

        cce.set_ffts_base_addr(ffts)
        me = cce.get_block_idx()
        if cce.is_vector():
            if case.core_type == "aic_only":
                return barrier()
            me = layout.cubes + me * cce.get_subblockdim() + cce.get_subblockid()
        if me >= meeting:
            return publish(out + me * case.slot, 2, OUT_TILE)
        cce.spend(20 * (7 * me % meeting))
        publish(flags + me * case.slot, me + 1, 0)
        barrier()
        held = all_published(flags, layout, 1)
        if case.barriers == 3:
            barrier()
            publish(flags + me * case.slot, 2 * (me + 1), 0)
            barrier()
            held &= all_published(flags, layout, 2)
        return publish(out + me * case.slot, int(held), OUT_TILE)

    def main():
        words = cores * case.slot
        out, flags, workspace = zeroed(words), zeroed(words), zeroed(8 * meeting)
        for ratio in case.kernels:
            launch = kernel(ratio=ratio)(body)[blocks, acl.create_stream()]
            launch(acl.get_hardware_sync_addr(), out, flags, workspace)
        acl.synchronize_device()
        results = [acl.read(each, words)[:: case.slot].tolist() for each in (out, flags)]
        return *results, acl.read(workspace, 8 * meeting)[::8].tolist()

    ((out, flags, workspace),) = passes(cosim, main, chip=chip, pes=1, seed=int(chip != "910B1"))
    assert out == [1] * meeting + [2] * (cores - meeting)
    factor = 2 if case.barriers == 3 else 1
    assert flags == [factor * (i + 1) for i in range(meeting)] + [0] * (cores - meeting)
    first, rest = {"ffts": (0, 0), "counter": (meeting, 0), "slot": (1, 1)}[form]
    assert workspace == [case.barriers * count for count in [first] + [rest] * (meeting - 1)]


@pytest.mark.parametrize(
    ("core_type", "ratio", "cores"),
    [("aiv_only", VECTOR, 3), ("aic_only", CUBE, 3), ("mix", (1, 1), 6)],
)
def test_a_soft_barrier_counts_the_launch_by_default(cosim, core_type, ratio, cores):
    def main():
        workspace = zeroed(pto.SYNCALL_SOFT_WORKSPACE_INT32)
        on_device(lambda: pto.syncall(workspace, mode="soft", core_type=core_type), 3, ratio)
        return int(acl.read(workspace, 1)[0])

    assert passes(cosim, main, chip="910B1", pes=1) == [cores]


def soft(workspace, cores, core_type="aiv_only", **keywords):
    pto.syncall(workspace, cores, mode="soft", core_type=core_type, **keywords)


@pytest.mark.parametrize(
    ("chip", "ratio", "call", "kind", "text"),
    [
        ("910B1", VECTOR, lambda w: soft(w, 3), "deadlock", "for 1 more of its 3 cores"),
        ("910B1", VECTOR, lambda w: soft(w, 4, **tiles()), "deadlock", "slots 2-3 to reach"),
        ("950", VECTOR, lambda w: pto.syncall(core_type="mix"), "misuse", "leaves no core"),
        ("950", (1, 1), lambda w: pto.syncall(core_type="mix"), "deadlock", "intra-block flag 28"),
        ("910B1", VECTOR, lambda w: soft(None, 2), "misuse", "needs a workspace"),
        ("910B1", VECTOR, lambda w: soft(w, 1, **tiles()), "misuse", "this core has slot 1"),
        ("910B1", (1, 2), lambda w: soft(w, 0), "misuse", "pass used_cores=4"),
        ("910B1", CUBE, lambda w: soft(w, 0, "mix"), "misuse", "needs used_cores"),
        ("910B1", VECTOR, lambda w: soft(w, 2, ub_workspace=w), "misuse", "a pointer into UB"),
        ("950", CUBE, lambda w: soft(w, 2, "aic_only", **tiles()), "misuse", "the counter form"),
        ("910B1", VECTOR, lambda w: pto.syncall(mode="firm"), "misuse", "one of hard, soft"),
    ],
)
def test_a_barrier_that_cannot_work_says_why(cosim, chip, ratio, call, kind, text):
    def main():
        workspace = zeroed(64)
        on_device(lambda: call(workspace), 2, ratio)

    fails(cosim, main, kind, text, chip=chip, pes=1)
