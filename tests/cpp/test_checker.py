"""The checker is as sharp for C++ as for Python, and speaks of C++ lines and names."""

import pytest

from .harness import finds, marked, passes, run, write

SHMEM = """
#include "shmem.h"
void start_shmem(char** argv) {
    aclshmemx_init_attr_t attributes{atoi(argv[2]), atoi(argv[1]), "tcp://a:8998", 1 << 20};
    aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);
}
"""
TWO_POINTERS = "[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void pair(int* a, int* b)"


def test_a_race_between_a_copy_and_a_load(cosim, tmp_path):
    body = """
        auto* tile = (__ubuf__ int*)0;
        copy_gm_to_ubuf(tile, data, 0, 1, 1, 0, 0);  // here
        int first = tile[0];  // here
    """
    finds(cosim, write(tmp_path, body), "data-race", "no set_flag and wait_flag(PIPE_MTE2, PIPE_S)")


def test_a_stale_read(cosim, tmp_path):
    body = """
        data[0] = 1;  // here
        pipe_barrier(PIPE_ALL);
        copy_gm_to_ubuf((__ubuf__ int*)0, data, 0, 1, 1, 0, 0);  // here
        pipe_barrier(PIPE_ALL);
    """
    finds(cosim, write(tmp_path, body), "stale-read", "no dcci of that line")


def test_advice_for_the_host_has_the_runtimes_name(cosim, tmp_path):
    host = """
        work<<<1, nullptr, device.stream>>>(data);
        device.read(data);
        device.wait();
    """
    path = write(tmp_path, "st_dev(1, data, 0);  // here", host)
    finds(cosim, path, "data-race", "no aclrtSynchronizeStream between")


def test_an_overrun_into_the_next_allocation_is_an_access_fault(cosim, tmp_path):
    top = f"{TWO_POINTERS} {{\n a[16] = 5;  // here\n write_back(); }}"
    host = """
        int* a = device.zeros<int>(16);
        int* b = device.zeros<int>(16);
        pair<<<1, nullptr, device.stream>>>(a, b);
        device.wait();
        assert(device.read(b) == 5);  // It lands where it would on the device.
    """
    finds(cosim, write(tmp_path, host=host, top=top), "access-fault", "which has 64 bytes")


def test_allocations_that_share_a_line_on_the_device_share_one_here(cosim, tmp_path):
    body = "if (block_idx == 0) a[0] = 1;  // here\nelse b[0] = 2;  // here\n write_back();"
    host = """
        start_shmem(argv);
        int* a = (int*)aclshmem_malloc(16);
        int* b = (int*)aclshmem_malloc(16);
        pair<<<2, nullptr, device.stream>>>(a, b);
        device.wait();
    """
    path = write(tmp_path, host=host, top=f"{SHMEM}{TWO_POINTERS} {{\n{body} }}")
    finds(cosim, path, "lost-write", "of the aclshmem_malloc at k.cpp", args="{pes} {pe}")


def test_a_pointer_keeps_its_allocation_through_memory_and_after_reuse(cosim, tmp_path):
    host = """
        int* old = device.zeros<int>(16);
        aclrtMemcpy(data, 8, &old, 8, ACL_MEMCPY_HOST_TO_DEVICE);
        aclrtFree(old);
        device.zeros<int>(16);
        LAUNCH;
    """
    path = write(tmp_path, "int seen = **(int**)data;  // here", host)
    finds(cosim, path, "access-fault", "which was freed at")


def test_the_distance_to_a_peers_heap_holds_for_every_allocation(cosim, tmp_path):
    top = f"""{SHMEM}{TWO_POINTERS} {{
        const auto distance = (int*)aclshmem_ptr(a, 1 - aclshmem_my_pe()) - a;
        st_dev(aclshmem_my_pe() + 10, b + distance, 0);
        st_dev(7, a + (b - a) + 1, 0);
    }}"""
    host = """
        start_shmem(argv);
        int* a = (int*)aclshmem_calloc(16, 4);
        int* b = (int*)aclshmem_calloc(16, 4);
        pair<<<1, nullptr, device.stream>>>(a, b);
        device.wait();
        aclshmem_barrier_all();
        assert(device.read(b) == 11 - aclshmem_my_pe() && device.read(b + 1) == 7);
    """
    path = write(tmp_path, host=host, top=top)
    passes(cosim, path, pes=2, args="{pes} {pe}")


@pytest.mark.parametrize(
    ("poll", "text"),
    [
        ("do { dcci(data, SINGLE_CACHE_LINE); } while (data[0] == 0);", "keeps reading 0"),
        ("while (data[0] == 0) {}", "a poll needs a dcci"),
    ],
)
def test_a_poll_that_nothing_ends_is_a_deadlock(cosim, tmp_path, poll, text):
    finds(cosim, write(tmp_path, f"{poll}  // here"), "deadlock", text)


def test_the_poll_limit_stops_a_loop_only_once_nothing_else_runs(cosim, tmp_path):
    kernel = """
        if (get_block_idx() == 0) {
            for (int i = 0; i < 600; i++) { st_dev(i, data + 16, 0); ld_dev(data + 32, 0); }
            return;
        }
        int tries = 0;
        while (ld_dev(data, 0) == 0 && tries < 200) { tries++; }
        while (ld_dev(data, 0) == 0) { tries++; }  // here
    """
    finds(cosim, write(tmp_path, kernel, blocks=2), "deadlock", "--poll-limit", poll_limit=100)


def test_a_poll_that_counts_its_tries_ends(cosim, tmp_path):
    body = (
        "for (int tries = 0; tries < 300 && data[0] == 0; tries++) dcci(data, SINGLE_CACHE_LINE);"
    )
    passes(cosim, write(tmp_path, body))


def test_two_faults_through_one_helper_are_two_findings_and_a_loop_is_one(cosim, tmp_path):
    top = """
        __attribute__((always_inline)) __aicore__ inline void put(__gm__ int* word, int value) {
            st_dev(value, word, 0);  // helper
        }
    """
    body = """
        for (int i = 0; i < 4; i++) put(data + i, block_idx);  // first
        put(data + 32, block_idx);  // second
    """
    path = write(tmp_path, body, top=top, blocks=2)
    findings = run(cosim, path).findings
    stacks = [[(f.function, {f.line}) for f in each.sites[0].stack] for each in findings]
    assert stacks == [
        [("put", marked(path, "helper")), ("work", marked(path, caller))]
        for caller in ("first", "second")
    ]
    assert [each.count for each in findings] == [4, 1]
    assert "(called from k.cpp:" in findings[0].message


def test_overloads_that_call_each_other_are_no_recursion(cosim, tmp_path):
    top = """
        __aicore__ void put(__gm__ int* word, int value) { st_dev(value, word, 0); }
        __aicore__ void put(__gm__ int* word) {
            put(word, block_idx);
            put(word + 32, block_idx);
        }
        template <typename T, std::enable_if_t<sizeof(T) == 4, int> = 0>
        __aicore__ void descend(__gm__ T* word, int depth) {
            st_dev(block_idx, word + depth, 0);
            if (depth > 0) descend(word, depth - 1);
        }
    """
    path = write(tmp_path, "put(data); descend(data + 64, 3);", top=top, blocks=2)
    innermost = [each.sites[0].stack[0].function for each in run(cosim, path).findings]
    assert innermost == ["put(int*, int)", "put(int*, int)", "descend"]


def test_a_library_is_passed_over_and_its_headers_come_before_ours(cosim, tmp_path):
    library = tmp_path / "their lib"
    library.mkdir()
    (library / "shmem.h").write_text(
        "__aicore__ inline void their_put(__gm__ int* word) { st_dev(block_idx, word, 0); }"
    )
    path = write(tmp_path, "their_put(data);  // here", top='#include "shmem.h"', blocks=2)
    finding = finds(cosim, path, "data-race", "their_put at k.cpp", library=library)
    assert len(finding.sites[0].stack) == 1


def test_a_librarys_atomic_set_does_not_use_the_value_that_it_swaps_out(cosim, tmp_path):
    (library := tmp_path / "library").mkdir()
    (library / "theirs.h").write_text(
        "__aicore__ inline int their_atomic_swap(__gm__ int* word) { return atomicExch(word, 1); }"
        "__aicore__ inline void their_atomic_set(__gm__ int* word) { their_atomic_swap(word); }"
    )
    body = "their_atomic_set(data);\nif (their_atomic_swap(data + 16)) dsb(DSB_ALL);  // here"
    host = "aclrtMalloc((void**)&data, 128, ACL_MEM_MALLOC_HUGE_FIRST); LAUNCH;"
    path = write(tmp_path, body, host, top='#include "theirs.h"')
    finds(cosim, path, "uninitialised-read", "their_atomic_swap", library=library, chip="950")


def test_a_flag_that_is_looked_at_only_once_is_named_as_the_advice_says(cosim, tmp_path):
    top = """
        __aicore__ inline void raise_flag(__gm__ int* flag) { st_dev(1, flag, 0); }
        __aicore__ inline bool is_up(__gm__ int* flag) { return ld_dev(flag, 0); }
    """
    body = """
        if (block_idx == 0) { st_dev(42, data + 32, 0); dsb(DSB_DDR); raise_flag(data); }
        else if (is_up(data)) { assert(ld_dev(data + 32, 0) == 42); }
    """
    path = write(tmp_path, body, top=top, blocks=2)
    assert "--flag k.cpp:3 --flag k.cpp:4" in run(cosim, path).summary()
    passes(cosim, path, flag=["k.cpp:3", "k.cpp:4"])
    passes(cosim, path, flag=["raise_flag", "is_up"])


def test_only_a_value_that_is_used_has_to_be_written(cosim, tmp_path):
    top = "struct Padded { int8_t small; int64_t large; };"
    body = """
        auto* padded = (__gm__ Padded*)fresh;
        padded->small = 1;
        padded->large = 2;
        Padded copy = *padded;
        int garbage = fresh[8];  // here
        write_back();
    """
    top += f"\n[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void use(int* fresh) {{{body}}}"
    host = """
        void* fresh;
        aclrtMalloc(&fresh, 64, ACL_MEM_MALLOC_HUGE_FIRST);
        use<<<1, nullptr, device.stream>>>((int*)fresh);
        device.wait();
    """
    finds(cosim, write(tmp_path, host=host, top=top), "uninitialised-read")


def test_a_look_ahead_tells_an_endless_count_or_time_out_from_one_that_ends(cosim, tmp_path):
    body = """
        const int64_t budget = data[64], start = get_sys_cnt();
        if (get_block_idx() == 1 && data[65]) {
            while (ld_dev(data, 0) == 0 && get_sys_cnt() - start < budget) {}
        } else {
            const int64_t most = get_block_idx() == 1 ? budget : INT32_MAX;
            for (int64_t tries = 0; tries < most && data[0] == 0; tries++) dcci(data, 0);
        }
        if (get_block_idx() == 1) st_dev(1, data, 0);
    """
    host = """
        const int32_t settings[] = {atoi(argv[1]), atoi(argv[2])};
        aclrtMemcpy(data + 64, 8, settings, 8, ACL_MEMCPY_HOST_TO_DEVICE);
        LAUNCH;
    """
    path = write(tmp_path, body, host, top="#include <cstdlib>", blocks=2)
    for is_timed, short in ((0, 6000), (1, 2000)):
        passes(cosim, path, args=f"{short} {is_timed}", poll_limit=8000)
        endless = run(cosim, path, args=f"2000000000 {is_timed}")
        assert "raise --poll-limit" in endless.summary() and endless.cycles < 200_000
