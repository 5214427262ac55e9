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
#include <unordered_map>

#include "runtime.h"

int main(int, char**);

// The running core's block, the launch's blocks, and the same two among its block's vector cores.
int64_t __cosim_identity[4];
asm(".globl __cosim_block_idx, __cosim_block_num\n"
    "__cosim_block_idx = __cosim_identity\n"
    "__cosim_block_num = __cosim_identity + 8");

namespace cosim {

Context* running = nullptr;
thread_local Context* own_thread = nullptr;
bool debugged = false;
volatile unsigned resumptions = 0;

namespace {

constexpr size_t kStackBytes = 1 << 20;
constexpr size_t kGuardBytes = 1 << 16;
constexpr size_t kSlotBytes = kGuardBytes + kStackBytes;

Context* serving = nullptr;  // The host thread that has the turn.
char* arena = nullptr;
Context* owner_of_block_locals = nullptr;
std::string* first_block_locals = nullptr;
std::string* payload = nullptr;

void run_core() {
    running->kernel();
    finish({}, "end", {});
}

// The payload has the identity, and then the kernel's symbol and each argument, behind their sizes.
void prepare_core(uint32_t slot) {
    if (context(slot) == nullptr) {
        char* stack = arena + (slot - 1) * kSlotBytes + kGuardBytes;
        mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE);
        context(slot) = new Context;
        context(slot)->stack = {stack, stack + kStackBytes};
        context(slot)->in_local = static_cast<char*>(calloc(kStackBytes, 1));
    }
    Context& core = *context(slot);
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
    reset_labels(core);
    forget_runs(core);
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
    if (!core.is_core() || &core == owner_of_block_locals || section.size() == 0) {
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

void serve_host_memory(Command command) {
    struct {
        char* start;
        size_t size;
    } span = {};
    if (command == Command::guard) {
        set_guards(*payload);
    } else {
        memcpy(&span, payload->data(), sizeof span);
    }
    const Unguarded open(span.start, span.size);
    if (command == Command::write) {
        memcpy(span.start, payload->data() + sizeof span, span.size);
    }
    send_bytes(span.start, command == Command::read ? span.size : 0);
}

// Cores run on whichever host thread has the turn. Returns false if `self` has left for good.
bool switch_from(Context& self) {
    Context& next = running->is_core() ? *running : *serving;
    if (&next != &self) {
        swapcontext(&self.registers, &next.registers);
    }
    if (running == &self) {
        return true;
    }
    const bool has_ended = self.has_ended;
    serving = running;
    REAL(sem_post)(&serving->turn);
    if (!has_ended) {
        await_turn(self);
    }
    return !has_ended;
}

void require_own_thread() {
    if (own_thread == nullptr) {
        fputs(
            "ascend-cosim does not model runtime calls from a process that fork did not start, "
            "or from a death test.\n",
            stderr);
        _exit(EXIT_FAILURE);
    }
}

// It runs after the destructors of the program's globals, which may still call the runtime.
void leave(int status, void*) {
    if (own_thread != nullptr && !is_forked) {  // A child really exits, for its parent to see.
        std::cout.flush();
        std::clog.flush();
        fflush(nullptr);
        finish(callers(__builtin_frame_address(0)), "exit", {number(status & 0xFF)});
    }
}

__attribute__((constructor(102))) void enter() {
    open_channel();
    setvbuf(stdout, nullptr, _IOLBF, 0);
    payload = new std::string;
    running = serving = own_thread = context(0) = new Context;
    sem_init(&running->turn, 0, 0);
    end_with_thread(*running);
    epoch();
    // Python numbers the cores from 1, and the main thread is 0.
    const size_t arena_size = atoi(getenv("ASCEND_COSIM_CORES")) * kSlotBytes;
    first_block_locals = new std::string(block_locals().start, block_locals().end);
    arena = static_cast<char*>(
        mmap(nullptr, arena_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (arena == MAP_FAILED) {
        perror("no room for the cores' stacks");
        _exit(EXIT_FAILURE);
    }
    debugged = getenv("ASCEND_COSIM_DEBUGGED") != nullptr;
    admit_debugger();
    catch_faults();
    on_exit(leave, nullptr);

    const Range variables = {__start_cosim_variables, __stop_cosim_variables};
    const Word words[] = {address(arena),
                          number(arena_size),
                          address(constants().start),
                          number(constants().size()),
                          address(variables.start),
                          bytes(variables.start, variables.size())};
    Frames entry;
    entry.add(reinterpret_cast<const char*>(&main) + 1);  // As if a call there had returned.
    ask(nullptr, entry, "hello", words, std::size(words));
}

}  // namespace

Context*& context(uint32_t number) {
    static auto* contexts = new std::unordered_map<uint32_t, Context*>;
    return (*contexts)[number];
}

// Returns once Python resumes the running context, or once a thread that has ended may go.
void serve_orders() {
    Context& self = *running;
    for (;;) {
        const Order order = receive(*payload);
        if (order.command == Command::state) {
            send_state(*context(order.context));
            continue;
        }
        if (order.command == Command::twin) {
            make_twin(order.context, *payload);
            continue;
        }
        if (order.command == Command::rehearse) {
            start_rehearsal();
        } else if (order.command == Command::redo) {
            uint32_t length;
            memcpy(&length, payload->data(), sizeof length);
            prepare_redo(*context(order.context), length);
        } else if (order.command >= Command::read) {
            serve_host_memory(order.command);
            continue;
        }
        if (order.command == Command::start) {
            prepare_core(order.context);
        }
        static bool traps;
        traps = order.command == Command::trap;
        running = context(order.context);
        resumptions = resumptions + 1;
        swap_block_locals(*running);
        memcpy(__cosim_identity, running->identity, sizeof __cosim_identity);
        if (order.command == Command::redo && running == &self) {
            setcontext(&self.registers);
        }
        if (!switch_from(self) || !traps) {
            return;
        }
        asm volatile("int3");  // The debugger stops here, under the call that made the finding.
        queue_call({}, "pause", nullptr, 0);
        send_calls();
    }
}

// The timer that finds endless loops has to reach the thread that runs.
void await_turn(Context& thread) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGVTALRM);
    pthread_sigmask(SIG_BLOCK, &timer, nullptr);
    while (REAL(sem_wait)(&thread.turn) != 0) {
    }
    pthread_sigmask(SIG_UNBLOCK, &timer, nullptr);
}

void admit_debugger() {
    if (debugged) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // The debugger is not our parent.
    }
}

// Device code keeps frame pointers, which are quick to follow. The host's libraries may not.
Frames callers(const void* frame) {
    Frames frames;
    if (!running->is_core()) {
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
    if (!running->is_core() || debugged || queue_is_full()) {
        ask(frame, callers(frame), name, words, count);
    } else {
        queue_call(callers(frame), name, words, count);
    }
}

void exchange_calls() {
    send_calls();
    serve_orders();
    if (running->is_core()) {
        Labels& labels = running->labels;
        const size_t size = payload->size() - sizeof(Label);
        memcpy(&labels.of_reply, payload->data() + size, sizeof(Label));
        labels.has_any |= labels.of_reply != 0 && !labels.is_off;
        payload->resize(size);
    }
}

const std::string& ask(const void* frame, const Frames& frames, const char* name, const Word* words,
                       size_t count) {
    require_own_thread();
    running->frame = frame;
    queue_handovers();
    if (is_rehearsing()) {
        rehearse(frames, name, words, count, *payload);
    } else {
        queue_call(frames, name, words, count);
        exchange_calls();
    }
    return *payload;
}

int64_t ask_number(const char* name, std::initializer_list<Word> words) {
    const int error = errno;
    const std::string& reply = ask(nullptr, callers(nullptr), name, words.begin(), words.size());
    int64_t number = 0;
    memcpy(&number, reply.data(), std::min(sizeof number, reply.size()));
    errno = error;
    return number;
}

void finish(const Frames& frames, const char* name, std::initializer_list<Word> words) {
    require_own_thread();
    queue_handovers();
    queue_call(frames, name, words.begin(), words.size());
    send_calls();
    for (;;) {
        serve_orders();
    }
}

}  // namespace cosim

extern "C" {

void __cosim_tell(const char* name, const cosim::Word* words, size_t count) {
    // A call that stores a value has it as its first number.
    for (const cosim::Word* word = words; word < words + count; word++) {
        if (word->kind != cosim::Kind::pointer) {
            cosim::announce_label(cosim::label_of_value(&word->bits, sizeof word->bits));
            break;
        }
    }
    cosim::tell(__builtin_frame_address(0), name, words, count);
    cosim::running->accesses_in_a_row = 0;
}

void __cosim_ask(const char* name, const cosim::Word* words, size_t count, void* reply,
                 size_t size) {
    const void* frame = __builtin_frame_address(0);
    const std::string& given = cosim::ask(frame, cosim::callers(frame), name, words, count);
    const cosim::Unguarded open(reply, size);
    memcpy(reply, given.data(), std::min(size, given.size()));
    cosim::set_labels(reply, size, cosim::running->labels.of_reply);
    cosim::running->accesses_in_a_row = 0;
}

// A kernel starts by fetching each of its parameters, so every core has a copy of its own.
void __cosim_argument(uint64_t number, void* parameter) {
    const std::string& value = cosim::running->arguments[number];
    memcpy(parameter, value.data(), value.size());
}

}  // extern "C"
