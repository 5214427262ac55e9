"""The rules of the device whose path through C++ differs from Python's."""

from .harness import PROGRAMS, marked, passes, run, write


def lines_by_kind(result):
    found = {}
    for finding in result.findings:
        found.setdefault(finding.kind, set()).update(site.line for site in finding.sites[:2])
    return found


def test_a_local_tensor_has_the_bounds_of_its_buffer(cosim, tmp_path):
    body = """
        AscendC::TPipe pipe;
        AscendC::TBuf<> first, second;
        pipe.InitBuffer(first, 32);
        pipe.InitBuffer(second, 32);
        auto tile = first.Get<int32_t>();
        tile.SetValue(7, 1);
        tile.SetValue(8, 1);  // here
        tile[4].SetValue(3, 1);
        tile[8].SetValue(0, 1);  // here
        tile.ReinterpretCast<int8_t>()(31) = 1;
        tile.ReinterpretCast<int8_t>()(32) = 1;  // here
        tile.address_.bufferAddr = 1024;
        tile.SetValue(100, 1);
        AscendC::LocalTensor<int32_t> loose(AscendC::TPosition::VECIN, 2048, 2);
        loose.SetValue(2, 1);  // here
    """
    path = write(tmp_path, body)
    assert lines_by_kind(run(cosim, path)) == {"access-fault": marked(path)}


def test_a_put_or_get_stays_within_its_local_tensor(cosim, tmp_path):
    body = """
        AscendC::TPipe pipe;
        AscendC::TBuf<> first, second;
        pipe.InitBuffer(first, 96);
        pipe.InitBuffer(second, 96);
        auto tile = first.Get<int32_t>();
        AscendC::GlobalTensor<int32_t> far;
        far.SetGlobalBuffer(data);
        aclshmem_int32_get_nbi(tile, far, 24, 0);
        aclshmem_quiet();
        aclshmem_int32_get_nbi(tile, far, 25, 0);  // here
        aclshmem_quiet();
        aclshmemx_mte_put_nbi(far, tile, non_contiguous_copy_param{2, 8, 16, 32}, 0, 0);
        aclshmem_quiet();
        aclshmemx_mte_get_nbi(tile, far, non_contiguous_copy_param{2, 8, 16, 32}, 0, 0);  // here
        aclshmem_quiet();
    """
    host = """
        aclshmemx_init_attr_t attributes{0, 1, "tcp://a:8998", 1 << 20};
        aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);
        data = (int32_t*)aclshmem_calloc(256, 4);
        LAUNCH;
    """
    path = write(tmp_path, body, host, top='#include "shmem.h"')
    assert lines_by_kind(run(cosim, path)) == {"access-fault": marked(path)}


def test_a_tpipe_ends_atomic_mode_and_a_cube_core_skips_a_vector_barrier(cosim, tmp_path):
    body = """
        set_atomic_s32();
        AscendC::TPipe pipe;
        AscendC::PipeBarrier<PIPE_V>();
    """
    passes(cosim, write(tmp_path, body, ratio="1, 1"))


def test_ones_own_wait_is_after_the_earliest_write_that_could_end_it(cosim, tmp_path):
    top = """
        __aicore__ void post(__gm__ int32_t* word, int value) {
            dsb(DSB_DDR);
            st_dev(value, word, 0);
        }
        __aicore__ int peek(__gm__ int32_t* word) {
            return ld_dev(word, 0);
        }
        __aicore__ int keep(__gm__ int32_t* word, int& kept) {
            return kept = ld_dev(word, 0);
        }
    """
    body = """
        __gm__ int32_t* flag = data + 128;
        int seen, block = get_block_idx();
        if (block == 0) {
            post(flag, 1);
            st_dev(5, data, 0);  // here
            post(flag, 2);
            return;
        }
        for (int i = 0; i < 50; i++) ld_dev(data + 64, 0);
        if (block == 1) {
            while (ld_dev(flag, 0) < 1) {}
            ld_dev(data, 0);  // here
        } else if (block == 2) {
            for (;;) {
                dcci(flag, SINGLE_CACHE_LINE);
                if (0u < *flag) break;
            }
            ld_dev(data, 0);  // here
        } else if (block == 3) {
            while (2 > ld_dev(flag, 0)) {}
            ld_dev(data, 0);
        } else if (block == 4) {
            while (peek(flag) < 1) {}
            ld_dev(data, 0);  // here
        } else if (block == 5) {
            while (keep(flag, seen) < 1) {}
            if (seen == 2) ld_dev(data, 0);
        } else {
            while ((seen = ld_dev(flag, 0)) < 1) {}
            if (seen == 2) ld_dev(data, 0);
        }
    """
    path = write(tmp_path, body, top=top, blocks=7)
    assert lines_by_kind(run(cosim, path)) == {"data-race": marked(path)}


def test_equal_scalars_race_unless_they_would_be_equal_for_any_input(cosim):
    path = PROGRAMS / "equal_writes.cpp"
    assert lines_by_kind(run(cosim, path, args="16")) == {"data-race": marked(path)}
    passes(cosim, path, args="0")


def test_a_wait_of_any_shape_needs_no_annotation(cosim, tmp_path):
    path, log = PROGRAMS / "own_waits.cpp", tmp_path / "log"
    passes(cosim, path, args=f"2 '{log}'")
    assert log.read_text() == "5\n"  # The trials of the host's own loop wrote nothing.
    assert lines_by_kind(run(cosim, path, args=f"1 '{log}'")) == {"data-race": marked(path)}


def test_a_bypassing_write_past_32_of_128_bytes_is_a_warning_on_910b(cosim, tmp_path):
    body = """
        AscendC::WriteGmBypassDCache(data + 7, 1);
        AscendC::WriteGmBypassDCache(data + 8, 1);  // here
        AscendC::WriteGmByPassDCache(data + 31, 1);  // here
        AscendC::WriteGmByPassDCache(data + 32, 1);
        assert(AscendC::ReadGmBypassDCache(data + 8) == 1);
    """
    # Where the allocator happens to put the memory does not matter.
    host = "LAUNCH; device.zeros<int32_t>(1); data = device.zeros<int32_t>(256); LAUNCH;"
    path = write(tmp_path, body, host, top='#include "kernel_operator.h"')
    result = run(cosim, path)
    assert result.passed and lines_by_kind(result) == {"misuse": marked(path)}
    passes(cosim, path, chip="950")


def test_an_atomic_orders_nothing_if_its_value_is_thrown_away(cosim, tmp_path):
    body = """
        for (int word = 0; word < 96 && block_idx == 1; word += 32) {
            st_dev(7, data + word + 16, 0);  // here
            dsb(DSB_DDR);
            atomicAdd(data + word, 1);
        }
        if (block_idx == 1) return;
        for (int i = 0; i < 200; i++) ld_dev(data + 128 + i % 64, 0);
        if (atomicAdd(data, 1) == 1) ld_dev(data + 16, 0);
        atomicAdd(data + 32, 1);
        ld_dev(data + 48, 0);  // here
        AscendC::AtomicAdd(data + 64, 1);
        ld_dev(data + 80, 0);  // here
    """
    path = write(tmp_path, body, blocks=2)
    assert lines_by_kind(run(cosim, path, chip="950")) == {"data-race": marked(path)}
