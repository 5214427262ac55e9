"""Whatever goes wrong in C++ becomes a finding at its line, and the simulator lives."""

import shutil
from contextlib import closing

import pytest

from ascend_models.frontends.cpp import child

from .harness import finds, marked, passes, run, write

# One program holds them all, since each build takes seconds. Its argument picks the fault.
FAULTS = """
#include <signal.h>
#include <unistd.h>
#include <array>
#include <stdexcept>
#include <string>

__aicore__ int deep(int n) { return deep(n + 1) + 1; }  // core-recursion
int host_deep(int n) { return host_deep(n + 1) + 1; }  // host-recursion
__aicore__ int forgets(int n) { if (n > 100) return 1; }  // no-return
__aicore__ void fill(int* to, int n) { while (n--) to[n] = 7; }  // through-pointer
__aicore__ int* escape() { int gone = 3; return &gone; }
struct Wide { int words[8]; };
__aicore__ void fill_copy(Wide copy, int n) { fill(copy.words, n); }
int host_function(int n) { return n; }
int host_global[16];
constexpr int kTable[4] = {1, 2, 3, 4};

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__
void faulty(int which, __gm__ int* data, int* foreign, int (*callback)(int), int zero) {
    int local[4] = {};
    switch (which) {
    case 0: data[0] = *(__gm__ int*)nullptr; break;  // null-load
    case 1: *(__gm__ int*)0xdead0000beef0000 = 1; break;  // wild-store
    case 2: foreign[3] = 1; break;  // host-pointer
    case 3: data[0] = 7 / zero; break;  // core-division
    case 4: assert(zero == 1); break;  // core-assert
    case 5: deep(0); break;
    case 6: while (true) {}  // core-loop
    case 7: callback(1); break;  // host-callback
    case 8: local[zero + 4] = 1; break;  // local-overrun
    case 9: forgets(zero); break;
    case 10: ((__ubuf__ int*)0)[zero - 1] = 1; break;  // below-ub
    case 11: ((__ubuf__ int*)0)[1 << 20] = 1; break;  // past-ub
    case 12: copy_gm_to_ubuf((__ubuf__ int*)0, local, 0, 1, 1, 0, 0); break;  // copy-of-local
    case 13: __builtin_memset(data, 0, zero - 1L); break;  // wild-size
    case 14: *const_cast<int*>(kTable + zero) = 1; break;  // constant-store
    case 15: { int seen = data[0]; while (seen == 0) {} } break;  // stale-loop
    case 16: fill(local, 4); { int some[zero + 3]; fill(some, 3); } fill_copy({}, 8); break;
    case 50: fill(local, 5); break;
    case 51: fill(&local[0] - 1, 1); break;
    case 52: { int some[zero + 3]; fill(some, 4); } break;
    case 53: fill_copy({}, 9); break;
    case 54: { std::array<int, 4> few{}; few[zero + 4] = 1; } break;  // std-array
    case 55: data[0] = *escape(); break;  // dangling
    case 56: memset(local, 0, 4096 + zero); break;  // local-memset
    case 57: memcpy(local, data, 17 + zero); break;  // local-memcpy
    }
}
"""
HOST = """
const int which = std::stoi(argv[1]), zero = argc - 2;
volatile int sink = 0;
char* pinned;
aclrtMallocHost((void**)&pinned, 64);
switch (which) {
case 20: sink = data[1]; break;  // host-reads-device
case 21: memcpy(host_global, data, 64 + zero); break;  // host-copies-device
case 22: sink = *(int*)(long)zero; break;  // host-null
case 23: sink = 7 / zero; break;  // host-division
case 24: assert(zero == 1); break;  // host-assert
case 25: throw std::runtime_error("no luck");  // throw
case 26: sink = std::string().at(3); break;  // library-throw
case 27: host_deep(0); break;
case 28: for (;;) {}  // host-loop
case 29: exit(3);  // exit
case 30: abort();  // abort
case 32: aclrtMemcpy(data, 64, (void*)0x1000, 64, ACL_MEMCPY_HOST_TO_DEVICE); break;  // wild-source
case 33: aclrtMemcpy(data, 8, host_global, 64, ACL_MEMCPY_HOST_TO_DEVICE); break;  // no-room
case 34: aclrtSynchronizeStream(&device); break;  // bad-stream
case 35: aclrtResetDevice(0); aclrtFree(data); break;  // no-device
case 36: aclrtMemcpy(pinned, 99, data, 65, ACL_MEMCPY_DEVICE_TO_HOST); break;  // pinned-target
case 37: aclrtMemcpy(data, 99, pinned + 1, 64, ACL_MEMCPY_HOST_TO_DEVICE); break;  // pinned-source
case 38: aclrtMemset(pinned + 64, 1, 0, 1); break;  // pinned-fill
case 39: aclrtFreeHost(pinned); aclrtFreeHost(pinned); break;  // freed-twice
case 40: return 5;
case 41: raise(SIGKILL); break;
case 42: _exit(4);
default:
    faulty<<<1, nullptr, device.stream>>>(which, data, host_global, host_function, zero);
    device.wait();
}
"""


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return write(tmp_path_factory.mktemp("faults"), top=FAULTS, host=HOST)


@pytest.mark.parametrize(
    ("which", "mark", "kind", "text"),
    [
        (0, "null-load", "access-fault", "aiv0: a load goes through a null pointer"),
        (1, "wild-store", "access-fault", "a store goes through a pointer that is not to device"),
        (2, "host-pointer", "access-fault", "the host's own"),
        (3, "core-division", "check-failed", "division by zero"),
        (4, "core-assert", "check-failed", "assert(zero == 1) failed"),
        (5, "core-recursion", "check-failed", "stack overflow"),
        (6, "core-loop", "deadlock", "an endless loop"),
        (7, "host-callback", "access-fault", "a function of the host's"),
        (8, "local-overrun", "access-fault", "outside its array"),
        (9, "no-return", "check-failed", "has to return a value"),
        (10, "below-ub", "access-fault", "bytes -4..-1 of aiv0's UB"),
        (11, "past-ub", "access-fault", "aiv0's UB"),
        (12, "copy-of-local", "access-fault", "copy_gm_to_ubuf goes through a pointer to a core's"),
        (13, "wild-size", "access-fault", "which has 1024 bytes"),
        (14, "constant-store", "access-fault", "a constant"),
        (15, "stale-loop", "deadlock", "load the word again"),
        *((n, "through-pointer", "access-fault", "outside its local") for n in range(50, 54)),
        (54, "std-array", "access-fault", "outside its local"),
        (55, "dangling", "access-fault", "has returned"),
        (56, "local-memset", "access-fault", "outside its local"),
        (57, "local-memcpy", "access-fault", "outside its local"),
        (20, "host-reads-device", "access-fault", "host: it follows a pointer to the aclrtMalloc"),
        (21, "host-copies-device", "access-fault", "which is device memory"),
        (22, "host-null", "check-failed", "through a null pointer"),
        (23, "host-division", "check-failed", "division by zero"),
        (24, "host-assert", "check-failed", "assert(zero == 1) failed"),
        (25, "throw", "check-failed", "std::runtime_error: no luck"),
        (26, "library-throw", "check-failed", "std::out_of_range"),
        (27, "host-recursion", "check-failed", "stack overflow"),
        (28, "host-loop", "deadlock", "an endless loop"),
        (29, "exit", "check-failed", "exited with status 3"),
        (30, "abort", "check-failed", "aborted"),
        (32, "wild-source", "check-failed", "through a wild pointer"),
        (33, "no-room", "misuse", "asked for 64 bytes"),
        (34, "bad-stream", "misuse", "a stream from aclrtCreateStream"),
        (35, "no-device", "misuse", "aclrtFree needs a device"),
        (36, "pinned-target", "access-fault", "bytes 0..64 of the aclrtMallocHost at k.cpp:"),
        (37, "pinned-source", "access-fault", "aclrtMemcpy reaches bytes 1..64"),
        (38, "pinned-fill", "access-fault", "which has 64 bytes"),
        (39, "freed-twice", "misuse", "memory that is freed"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_a_fault_is_found_at_its_line(cosim, faults, which, mark, kind, text):
    finding = finds(cosim, faults, kind, text, args=str(which))
    assert {finding.sites[0].line} == marked(faults, mark)
    assert finding.sites[0].file == str(faults)


@pytest.mark.parametrize(
    ("which", "kind", "text"),
    [
        (40, "check-failed", "exited with status 5"),
        (41, "check-failed", "signal 9"),
        (42, "check-failed", "exited with status 4"),
    ],
)
def test_an_ending_with_no_line_of_its_own_is_found(cosim, faults, which, kind, text):
    finding = finds(cosim, faults, kind, text, args=str(which), pes=2)
    assert finding.count == 2


def test_the_program_passes_when_it_takes_no_faulty_path(cosim, faults):
    passes(cosim, faults, args="16")


def test_a_loop_that_only_computes_for_long_is_not_endless(cosim, tmp_path):
    loop = "volatile long sum = 0; for (long i = 0; i < 400'000'000; i++) sum = sum + i;"
    assert run(cosim, write(tmp_path, loop, f"{loop} LAUNCH;")).passed


def test_a_process_that_keeps_the_others_waiting_is_named_once(monkeypatch, capsys):
    monkeypatch.setattr(child, "_SECONDS_BEFORE_A_NOTE", 0)
    sleeper = child.Started(shutil.which("sleep"), child.Invocation(("sleep", "1")), "PE 3")
    with closing(sleeper), pytest.raises(child.ChildGone):
        sleeper.receive()
    assert capsys.readouterr().err.count("PE 3 has made no runtime call") == 1
