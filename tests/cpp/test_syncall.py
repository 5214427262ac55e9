"""PTO's SYNCALL from C++."""

import pytest

from tests.cpp.harness import PROGRAMS, finds, passes, write


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_every_form_orders_its_cores_and_leaves_its_trace_in_the_workspace(cosim, chip):
    passes(cosim, PROGRAMS / "pto" / "syncall.cpp", chip=chip)


def test_vector_cores_meet_by_slots(cosim, tmp_path):
    kernel = """
        pto::GlobalTensor<int32_t, pto::Shape<>, pto::Stride<>> workspace(data);
        pto::Tile<pto::TileType::Vec, int32_t, 1, 16> ub;
        TASSIGN(ub, 0x400);
        st_dev(1, data + 64 + 16 * get_block_idx(), 0);
        pto::SYNCALL<pto::SyncAllMode::Soft>(workspace, ub);
        assert(ld_dev(data + 64 + 16 * (1 - get_block_idx()), 0) == 1);
    """
    top = "#include <assert.h>\n#include <pto/pto-inst.hpp>"
    passes(cosim, write(tmp_path, kernel, top=top, blocks=2))


def test_a_soft_mix_barrier_has_a_default_count_only_if_the_build_declares_the_ratio(
    cosim, tmp_path
):
    kernel = """
        pto::GlobalTensor<int32_t, pto::Shape<>, pto::Stride<>> workspace(data);
        pto::SYNCALL<pto::SyncAllMode::Soft, pto::SyncCoreType::Mix>(workspace); // here
    """
    path = write(tmp_path, kernel, top="#include <pto/pto-inst.hpp>", ratio="1, 2", blocks=2)
    finds(cosim, path, "misuse", "has no usedCores")
    passes(cosim, path, define={"__MIX_CORE_AIV_RATIO__": 2})


def test_a_soft_barrier_joins_a_cube_kernel_and_a_vector_kernel_on_two_streams(cosim, tmp_path):
    top = """
        #include <assert.h>
        #include <pto/pto-inst.hpp>
        AICORE void meet(__gm__ int32_t* data, int me) {
            pto::GlobalTensor<int32_t, pto::Shape<>, pto::Stride<>> workspace(data);
            st_dev(1, data + 64 + 16 * me, 0);
            pto::SYNCALL<pto::SyncAllMode::Soft, pto::SyncCoreType::Mix>(workspace, 2);
            assert(ld_dev(data + 64 + 16 * (1 - me), 0) == 1);
        }
        __global__ AICORE void cube_half(__gm__ int32_t* data) { meet(data, 0); }
        __global__ AICORE void vector_half(__gm__ int32_t* data) { meet(data, 1); }
    """
    host = """
        aclrtStream second;
        aclrtCreateStream(&second);
        cube_half<<<1, nullptr, device.stream>>>(data);
        vector_half<<<1, nullptr, second>>>(data);
        aclrtDestroyStream(second);
        device.wait();
    """
    ratios = {"cube_half": "1:0", "vector_half": "0:1"}
    passes(cosim, write(tmp_path, host=host, top=top), ratio=ratios)


def test_a_kernels_record_gives_its_ratio(cosim, tmp_path):
    top = """
        #include <pto/pto-inst.hpp>
        #define COUNTS(NAME) \\
            extern "C" __global__ AICORE void NAME(__gm__ int32_t* counts) { \\
                pto::comm::Signal count(counts + 16 * (g_coreType == AscendC::AIV)); \\
                TNOTIFY(count, 1, pto::comm::NotifyOp::AtomicAdd); \\
            }
        PTO_SYNCALL_AIV_KERNEL_META(vectors);
        PTO_SYNCALL_AIC_KERNEL_META(cubes);
        PTO_SYNCALL_MIX_AIC_KERNEL_META(pairs, 1, 1);
        struct Head { uint16_t type, length; };
        static const struct Kind { Head head; uint32_t kind; } vector_only
            __attribute__((used, section(".ascend.meta.by_kind"))) = {{1, 4}, 3};
        COUNTS(vectors) COUNTS(cubes) COUNTS(pairs) COUNTS(by_kind)
    """
    host = """
        vectors<<<1, nullptr, device.stream>>>(data);
        cubes<<<2, nullptr, device.stream>>>(data);
        pairs<<<4, nullptr, device.stream>>>(data);
        by_kind<<<8, nullptr, device.stream>>>(data);
        device.wait();
        assert(device.read(data) == 2 + 4 && device.read(data + 16) == 1 + 4 + 8);
    """
    passes(cosim, write(tmp_path, host=host, top=top))
