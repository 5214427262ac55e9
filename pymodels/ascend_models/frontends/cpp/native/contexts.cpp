// Starts the host and the cores, and switches between them on Python's orders.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "runtime.h"

int main(int, char**);

// The running core's block, the launch's blocks, and the same two among its block's vector cores.
int64_t __cosim_identity[4];
asm(".globl __cosim_block_idx, __cosim_block_num\n"
    "__cosim_block_idx = __cosim_identity\n"
    "__cosim_block_num = __cosim_identity + 8");

namespace cosim {

Context host __attribute__((init_priority(101)));
Context* running = &host;
bool debugged = false;
volatile unsigned resumptions = 0;

namespace {

constexpr size_t kCores = 128;  // Python numbers them from 1, and the host is 0.
constexpr size_t kStackBytes = 1 << 20;
constexpr size_t kGuardBytes = 1 << 16;
constexpr size_t kSlotBytes = kGuardBytes + kStackBytes;

Context* contexts[1 + kCores] = {&host};
char* arena = nullptr;
Context* owner_of_block_locals = nullptr;
std::string* first_block_locals = nullptr;
std::string* payload = nullptr;
thread_local bool is_main_thread = false;

void run_core() {
    running->kernel();
    finish({}, "end", {});
}

// The payload has the identity, and then the kernel's symbol and each argument, behind their sizes.
void prepare_core(uint32_t slot) {
    if (contexts[slot] == nullptr) {
        char* stack = arena + (slot - 1) * kSlotBytes + kGuardBytes;
        mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE);
        contexts[slot] = new Context;
        contexts[slot]->stack = {stack, stack + kStackBytes};
        contexts[slot]->in_local = static_cast<char*>(calloc(kStackBytes, 1));
    }
    Context& core = *contexts[slot];
    memcpy(core.identity, payload->data(), sizeof core.identity);
    core.arguments.clear();
    for (size_t at = sizeof core.identity; at < payload->size();) {
        uint64_t size;
        memcpy(&size, payload->data() + at, sizeof size);
        core.arguments.push_back(payload->substr(at + sizeof size, size));
        at += sizeof size + size;
    }
    core.kernel = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, core.arguments[0].c_str()));
    core.block_locals = *first_block_locals;
    if (owner_of_block_locals == &core) {
        owner_of_block_locals = nullptr;
    }
    getcontext(&core.registers);
    sigemptyset(&core.registers.uc_sigmask);  // We may be inside a signal handler now.
    core.registers.uc_stack = {const_cast<char*>(core.stack.start), 0, kStackBytes};
    core.registers.uc_link = nullptr;
    makecontext(&core.registers, run_core, 0);
    core.registers.uc_mcontext.gregs[REG_RBP] = 0;
}

void swap_block_locals(Context& core) {
    const Range section = block_locals();
    if (&core == &host || &core == owner_of_block_locals || section.size() == 0) {
        return;
    }
    if (owner_of_block_locals != nullptr) {
        owner_of_block_locals->block_locals.assign(section.start, section.end);
    }
    memcpy(const_cast<char*>(section.start), core.block_locals.data(), section.size());
    owner_of_block_locals = &core;
}

// Unoptimised code keeps every variable on its stack, so that is all there is to a loop's state.
void send_state(Context& core) {
    swap_block_locals(core);
    const char* top = static_cast<const char*>(core.frame);
    uint64_t state = fingerprint(0, top, core.stack.end - top);
    state = fingerprint(state, block_locals().start, block_locals().size());
    const Word word = number(state);
    queue_call({}, "state", &word, 1);
    send_calls();
}

// Returns once Python resumes the running context, which is never if it has ended.
void serve_orders() {
    Context& self = *running;
    for (;;) {
        const Order order = receive(*payload);
        if (order.command == Command::state) {
            send_state(*contexts[order.context]);
            continue;
        }
        if (order.command == Command::start) {
            prepare_core(order.context);
        }
        static bool traps;
        traps = order.command == Command::trap;
        running = contexts[order.context];
        resumptions = resumptions + 1;
        swap_block_locals(*running);
        memcpy(__cosim_identity, running->identity, sizeof __cosim_identity);
        if (running != &self) {
            swapcontext(&self.registers, &running->registers);
        }
        if (!traps) {
            return;
        }
        asm volatile("int3");  // The debugger stops here, under the call that made the finding.
        queue_call({}, "pause", nullptr, 0);
        send_calls();
    }
}

void require_main_thread(const Frames& frames) {
    if (!is_main_thread) {
        fail(frames, "misuse",
             "ascend-cosim does not model calls from a second thread or a forked process: a PE is "
             "one process, and makes its runtime calls on its main thread");
    }
}

// It runs after the destructors of the program's globals, which may still call the runtime.
void leave(int status, void*) {
    if (getpid() == getpgrp()) {  // A forked child just exits.
        std::cout.flush();
        std::clog.flush();
        fflush(nullptr);
        finish(callers(__builtin_frame_address(0)), "exit", {number(status & 0xFF)});
    }
}

__attribute__((constructor(102))) void enter() {
    open_channel();
    is_main_thread = true;
    pthread_atfork(nullptr, nullptr, [] { is_main_thread = false; });
    setvbuf(stdout, nullptr, _IOLBF, 0);
    payload = new std::string;
    first_block_locals = new std::string(block_locals().start, block_locals().end);
    arena = static_cast<char*>(mmap(nullptr, kCores * kSlotBytes, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (arena == MAP_FAILED) {
        perror("no room for the cores' stacks");
        _exit(EXIT_FAILURE);
    }
    debugged = getenv("ASCEND_COSIM_DEBUGGED") != nullptr;
    if (debugged) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // The debugger is not our parent.
    }
    catch_faults();
    on_exit(leave, nullptr);

    const Range variables = {__start_cosim_variables, __stop_cosim_variables};
    const Word words[] = {address(arena),
                          number(kCores * kSlotBytes),
                          address(constants().start),
                          number(constants().size()),
                          address(variables.start),
                          bytes(variables.start, variables.size())};
    Frames entry;
    entry.add(reinterpret_cast<const char*>(&main) + 1);  // As if a call there had returned.
    ask(nullptr, entry, "hello", words, std::size(words));
}

}  // namespace

bool on_main_thread() { return is_main_thread; }

// Device code keeps frame pointers, which are quick to follow. The host's libraries may not.
Frames callers(const void* frame) {
    Frames frames;
    if (running == &host || !is_main_thread) {
        void* addresses[Frames::kMost];
        const int count = backtrace(addresses, Frames::kMost);
        for (int i = 0; i < count; i++) {
            frames.add(addresses[i]);
        }
        return frames;
    }
    for (int depth = 0; depth < Frames::kMost && running->stack.holds(frame, 16); depth++) {
        const auto* link = static_cast<const void* const*>(frame);
        frames.add(link[1]);
        frame = link[0];
    }
    return frames;
}

uint64_t fingerprint(uint64_t seed, const void* data, size_t size) {
    return seed * 31 + std::hash<std::string_view>()({static_cast<const char*>(data), size});
}

void tell(const void* frame, const char* name, const Word* words, size_t count) {
    // The host's own output has to appear in order with its calls, and a debugger must not run
    // ahead.
    if (running == &host || debugged || !is_main_thread || queue_is_full()) {
        ask(frame, callers(frame), name, words, count);
    } else {
        queue_call(callers(frame), name, words, count);
    }
}

const std::string& ask(const void* frame, const Frames& frames, const char* name, const Word* words,
                       size_t count) {
    require_main_thread(frames);
    running->frame = frame;
    queue_call(frames, name, words, count);
    send_calls();
    serve_orders();
    return *payload;
}

void finish(const Frames& frames, const char* name, std::initializer_list<Word> words) {
    if (!is_main_thread) {
        drop_calls();
    }
    queue_call(frames, name, words.begin(), words.size());
    send_calls();
    while (is_main_thread) {
        serve_orders();
    }
    for (;;) {
        pause();  // Python ends the process.
    }
}

}  // namespace cosim

extern "C" {

void __cosim_tell(const char* name, const cosim::Word* words, size_t count) {
    cosim::tell(__builtin_frame_address(0), name, words, count);
}

void __cosim_ask(const char* name, const cosim::Word* words, size_t count, void* reply,
                 size_t size) {
    const void* frame = __builtin_frame_address(0);
    const std::string& given = cosim::ask(frame, cosim::callers(frame), name, words, count);
    memcpy(reply, given.data(), std::min(size, given.size()));
}

// A kernel starts by fetching each of its parameters, so every core has a copy of its own.
void __cosim_argument(uint64_t number, void* parameter) {
    const std::string& value = cosim::running->arguments[number];
    memcpy(parameter, value.data(), value.size());
}

}  // extern "C"
