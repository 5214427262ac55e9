// Turns crashes, failed assertions, uncaught exceptions and endless loops into findings.
#include <cxxabi.h>
#include <execinfo.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <typeinfo>

#include "runtime.h"

namespace cosim {
namespace {

constexpr long kTickMicroseconds = 20'000;
constexpr unsigned kTicksBeforeLooking = 10;
constexpr unsigned kCoreSeconds = 15;
constexpr size_t kRedZone = 128;  // What a function may use below its stack pointer.
constexpr size_t kMostHostStack = 256 << 20;

constexpr size_t kSignalStackBytes = 1 << 18;
constexpr int kFaults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

const char* held(const mcontext_t& machine, int name) {
    return reinterpret_cast<const char*>(machine.gregs[name]);
}

// The interrupted instruction counts as a call that is about to return just past its first byte.
Frames interrupted(const mcontext_t& machine) {
    const char* instruction = held(machine, REG_RIP);
    Frames frames;
    frames.add(instruction + 1);
    if (!running->is_core()) {
        const Frames unwound = callers(nullptr);
        const uint32_t* end = unwound.addresses + unwound.count;
        const uint32_t* at =
            std::find(unwound.addresses, end, reinterpret_cast<uintptr_t>(instruction));
        for (at = at == end ? unwound.addresses : at + 1; at < end; at++) {
            frames.add(reinterpret_cast<const void*>(uintptr_t{*at}));
        }
        return frames;
    }
    const Frames outer = callers(held(machine, REG_RBP));
    for (int i = 0; i < outer.count; i++) {
        frames.add(reinterpret_cast<const void*>(uintptr_t{outer.addresses[i]}));
    }
    return frames;
}

void on_signal(int signal_number, siginfo_t* info, void* context) {
    mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
    if (signal_number == SIGTRAP && end_step(machine)) {
        return;
    }
    const Frames frames = interrupted(machine);
    if (signal_number == SIGSEGV && step_past_guard(frames, info->si_addr, machine)) {
        return;
    }
    if (signal_number == SIGFPE) {
        fail(frames, "check-failed", "an integer division by zero, or one that overflows");
    }
    if (signal_number == SIGILL || signal_number == SIGTRAP) {
        fail(frames, "check-failed", "a trap, or the end of a function that has to return a value");
    }
    if (signal_number == SIGABRT) {
        fail(frames, "check-failed", "the program aborted");
    }
    const char* target = static_cast<const char*>(info->si_addr);
    const char* top = held(machine, REG_RSP);
    if (Range{top - 4096, top + 4096}.holds(target) &&
        (running->is_core() || target < running->stack_top)) {
        fail(frames, "check-failed",
             "a stack overflow: the recursion is too deep, or a local is too large");
    }
    // The processor does not say which address was wrong if its top bits are set, as a device
    // pointer's are. Python looks for one in the registers then.
    const bool is_known = info->si_code != SI_KERNEL;
    fflush(stdout);
    finish(frames, "segfault",
           {is_known ? bytes(&target, sizeof target)
                     : bytes(machine.gregs, REG_RIP * sizeof(greg_t))});
}

// A loop that makes no call is endless if it comes back to the same registers and stack. For a core
// that is proof, since it has no other memory. A host has a heap too, so it gets more turns.
void on_tick(int, siginfo_t*, void* context) {
    static unsigned resumption, ticks, repeats, known;
    static uint64_t states[256];
    if (own_thread == nullptr || (own_thread != running && !running->is_core())) {
        return;
    }
    if (resumption != resumptions) {
        resumption = resumptions;
        ticks = repeats = known = 0;
    }
    if (++ticks < kTicksBeforeLooking) {
        return;
    }
    const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
    const bool is_core = running->is_core();
    const char* top = held(machine, REG_RSP) - kRedZone;
    const char* bottom =
        is_core ? running->stack.end : std::min(running->stack_top, top + (1 << 16));
    if (top >= bottom || (is_core && !running->stack.holds(top))) {
        return;
    }
    uint64_t state = fingerprint(0, machine.gregs, (REG_RIP + 1) * sizeof(greg_t));
    state = fingerprint(state, top, bottom - top);
    state = fingerprint(state, block_locals().start, block_locals().size());
    if (std::find(states, states + known, state) != states + known) {
        repeats++;
    } else {
        repeats = 0;
        known %= std::size(states);
        states[known++] = state;
    }
    if (repeats >= 100 && has_company) {
        fail(interrupted(machine), "deadlock",
             "an endless loop: it makes no call, and none of its variables changes. A loop that "
             "waits for another thread has to read a std::atomic, take a lock, yield or sleep");
    }
    if (repeats >= (is_core ? 3 : 100)) {
        fail(interrupted(machine), "deadlock",
             "an endless loop: it makes no call, and none of its variables changes. A loop that "
             "waits has to load the word again each time");
    }
    if (is_core && ticks * kTickMicroseconds > kCoreSeconds * 1'000'000) {
        fail(interrupted(machine), "deadlock",
             "it has made no device call in 15 s of CPU time. A loop that waits has to load the "
             "word again each time");
    }
}

// Nothing has been unwound yet, so the stack still shows the `throw`.
[[noreturn]] void on_terminate() {
    std::string message = "std::terminate was called";
    if (const std::type_info* type = abi::__cxa_current_exception_type()) {
        const char* name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
        message = std::string("an uncaught exception of type ") + (name ? name : type->name());
        try {
            throw;
        } catch (const std::exception& error) {
            message += std::string(": ") + error.what();
        } catch (...) {  // It has no text to add.
        }
    }
    fail(callers(__builtin_frame_address(0)), "check-failed", message.c_str());
}

void handle(int signal_number, void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigaddset(&action.sa_mask, SIGVTALRM);
    sigaction(signal_number, &action, nullptr);
}

}  // namespace

void catch_faults() {
    rlimit limit;  // With no limit, an endless recursion would take all of the machine's memory.
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur > kMostHostStack) {
        limit.rlim_cur = kMostHostStack;
        setrlimit(RLIMIT_STACK, &limit);
    }
    void* unused;
    backtrace(&unused, 1);  // Its first call loads a library, which a signal handler must not do.
    catch_faults_of_thread();
    for (int signal_number : kFaults) {
        handle(signal_number, on_signal);
    }
    std::set_terminate(on_terminate);
    watch_for_loops();
}

void catch_faults_of_thread() {
    own_thread->stack_top = static_cast<const char*>(__builtin_frame_address(0)) + 512;
    const stack_t stack = {malloc(kSignalStackBytes), 0, kSignalStackBytes};
    sigaltstack(&stack, nullptr);
}

void ignore_faults() {
    for (int signal_number : kFaults) {
        signal(signal_number, SIG_DFL);
    }
    std::set_terminate(abort);
}

void watch_for_loops() {
    if (!debugged) {
        handle(SIGVTALRM, on_tick);
        const itimerval timer = {{0, kTickMicroseconds}, {0, kTickMicroseconds}};
        setitimer(ITIMER_VIRTUAL, &timer, nullptr);
    }
}

void fail(const Frames& frames, const char* kind, const char* message) {
    fflush(stdout);
    if (own_thread == nullptr) {  // Such as a death test, whose parent reads this.
        fprintf(stderr, "%s\n", message);
        signal(SIGABRT, SIG_DFL);
        abort();
    }
    finish(frames, "fail", {text(kind), text(message)});
}

}  // namespace cosim

using namespace cosim;

extern "C" {

[[noreturn]] void __cosim_assert_fail(const char* condition) {
    const std::string message = std::string("assert(") + condition + ") failed";
    fail(callers(__builtin_frame_address(0)), "check-failed", message.c_str());
}

// This takes the place of the C library's.
void __assert_fail(const char* condition, const char*, unsigned, const char*) noexcept {
    __cosim_assert_fail(condition);
}

// clang's checks call these two.
[[noreturn]] void __ubsan_handle_divrem_overflow_minimal_abort() {
    fail(callers(__builtin_frame_address(0)), "check-failed", "an integer division by zero");
}

[[noreturn]] void __ubsan_handle_out_of_bounds_minimal_abort() {
    fail(callers(__builtin_frame_address(0)), "access-fault", "an index lies outside its array");
}

}  // extern "C"
