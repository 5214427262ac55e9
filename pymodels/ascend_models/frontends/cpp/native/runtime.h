// The runtime that is linked into the user's program.
//
// Each host thread and each running core is a context. Python decides which one runs: a context
// goes on until it needs a reply, sends its calls, and switches to whichever Python names next.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>
#include <vector>

#include "cosim/wire.h"

// The linker defines these for the sections that the compiler driver puts device data in.
extern "C" {
extern char __start_cosim_constants[] __attribute__((weak)),
    __stop_cosim_constants[] __attribute__((weak));
extern char __start_cosim_variables[] __attribute__((weak)),
    __stop_cosim_variables[] __attribute__((weak));
extern char __start_cosim_block_local[] __attribute__((weak)),
    __stop_cosim_block_local[] __attribute__((weak));
extern char __start_cosim_code[] __attribute__((weak)), __stop_cosim_code[] __attribute__((weak));
extern int64_t __cosim_identity[4];
extern char __executable_start[], etext[];
}

// We define some of the C library's functions, unless the user does. `REAL` is the library's own.
#define INTERPOSED extern "C" __attribute__((weak))
#define REAL(function)                                         \
    ([] {                                                      \
        static void* found;                                    \
        found = found ? found : dlsym(RTLD_NEXT, #function);   \
        return reinterpret_cast<decltype(&::function)>(found); \
    }())

namespace cosim {

struct Range {
    const char* start;
    const char* end;

    size_t size() const { return end - start; }
    bool holds(const void* pointer, size_t bytes = 1) const {
        const auto offset =
            reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(start);
        return offset < size() && bytes <= size() - offset;
    }
};

inline Range constants() { return {__start_cosim_constants, __stop_cosim_constants}; }
inline Range block_locals() { return {__start_cosim_block_local, __stop_cosim_block_local}; }
inline Range code() { return {__executable_start, etext}; }

// Return addresses, innermost first. The program is not relocated, so they fit in 32 bits.
struct Frames {
    static constexpr int kMost = 64;
    int count = 0;
    uint32_t addresses[kMost];

    void add(const void* address) {
        if (count < kMost && code().holds(address)) {
            addresses[count++] = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
        }
    }
};

// Which loads a value depends on: none if 0, one if it is odd, and otherwise a pair of labels.
using Label = uint32_t;

struct Labels {
    Label* of_stack = nullptr;  // One for each byte.
    std::vector<Label> of_block_locals;
    std::vector<std::pair<Label, Label>> pairs;
    size_t pairs_sent = 0;
    Label of_reply = 0;
    bool has_any = false;
    bool is_off = false;
};

struct Ahead;

struct Context {
    ucontext_t registers;
    Range stack{};                // Empty for a host thread.
    char* in_local = nullptr;     // For each byte of the stack, whether a live local holds it.
    const void* frame = nullptr;  // Of the call in which it waits for Python.
    void (*kernel)() = nullptr;
    int64_t identity[4] = {};
    std::vector<std::string> arguments;
    std::string block_locals;  // Its copy, while another core runs.
    Labels labels;
    Ahead* ahead = nullptr;
    uint32_t accesses_in_a_row = 0;  // To device memory, with no other call between them.

    // The rest is a host thread's.
    sem_t turn;  // Posted when it is to run again.
    const char* stack_top = nullptr;
    bool has_ended = false;

    bool is_core() const { return stack.start != nullptr; }
};

inline Word number(uint64_t value) { return {Kind::natural, 0, value}; }
inline Word address(const void* pointer) { return number(reinterpret_cast<uintptr_t>(pointer)); }
inline Word bytes(const void* data, size_t size) { return {Kind::bytes, 0, size, data}; }
inline Word text(const char* data) { return {Kind::text, 0, strlen(data), data}; }

// channel.cpp: the socket to Python.
enum class Command : uint32_t {
    resume,
    start,
    state,
    trap,
    read,
    write,
    guard,
    twin,
    rehearse,
    redo
};
struct Order {
    Command command;
    uint32_t context;
    uint64_t size;
};
void open_channel();
void replace_channel(int descriptor);
void send_descriptor(int descriptor);
void queue_call(const Frames& frames, const char* name, const Word* words, size_t count);
bool queue_is_full();
std::string_view queued_calls();
void send_calls();
void send_bytes(const void* data, uint64_t size);
void drop_calls();
Order receive(std::string& payload);

// contexts.cpp
extern Context* running;
// Null on a thread that Python does not schedule. On one that it does, a core may be running.
extern thread_local Context* own_thread;
extern bool debugged;
extern volatile unsigned resumptions;
Context*& context(uint32_t number);
void serve_orders();
void await_turn(Context& thread);
void admit_debugger();
Frames callers(const void* frame);
// Sends the calls in the queue, and waits for the reply to the last.
void exchange_calls();
uint64_t fingerprint(uint64_t seed, const void* data, size_t size);
void tell(const void* frame, const char* name, const Word* words, size_t count);
const std::string& ask(const void* frame, const Frames& frames, const char* name, const Word* words,
                       size_t count);
// Sends a last call. The running context never goes on, but the others may.
[[noreturn]] void finish(const Frames& frames, const char* name, std::initializer_list<Word> words);

// Asks, from a host thread, for one number.
int64_t ask_number(const char* name, std::initializer_list<Word> words);

// threads.cpp
extern bool is_forked;      // This process is a child of the one that Python started.
extern bool has_relatives;  // It has forked, or was forked.
extern bool has_company;    // It has relatives, or has had a second thread.
void end_with_thread(Context& thread);

// waits.cpp: what a host thread has done with a lock, or with anything else that orders threads.
constexpr int64_t kForever = -1;
inline bool is_scheduled() { return own_thread != nullptr && own_thread == running; }
void acquired(const volatile void* object);
void released(const volatile void* object);
void queue_handovers();
// Lets the others run until one releases `object`. Returns false if `deadline` comes first.
bool await_release(const volatile void* object, const char* what, int64_t deadline = kForever);

// guards.cpp
void set_guards(const std::string& list);
// Lifts the guards while it lives, if these bytes are on a guarded page.
class Unguarded {
public:
    Unguarded(const void* data, size_t size);
    Unguarded(const Unguarded&) = delete;
    ~Unguarded();

private:
    bool was_guarded_;
};
// The same, once Python has heard of the access.
Unguarded reach(const void* data, size_t size, bool is_write);
bool step_past_guard(const Frames& frames, const void* target, mcontext_t& machine);
bool end_step(mcontext_t& machine);

// twin.cpp: returns in this process once its twin has ended, and in the twin at once.
void make_twin(unsigned cpu_seconds, std::string& filter);

// checkpoint.cpp: a moment of a core's. Fill in `registers` by getcontext, and then `save` the
// rest.
struct Checkpoint {
    ucontext_t registers;
    std::string stack, in_local, block_locals;
    std::vector<Label> of_stack, of_block_locals;
    size_t pairs, pairs_sent;
    bool has_labels;
};
void save(Checkpoint& checkpoint);
// The next switch to the core goes on from there.
void prepare_return(Context& core, const Checkpoint& checkpoint);

// ahead.cpp: the first two return false if Python has to make the access.
struct Scalar {
    uint64_t bits;
    Label label;
};
bool load_ahead(const void* frame, const void* from, size_t size, uint64_t use, Scalar& scalar);
bool store_ahead(const void* frame, void* to, size_t size, const Scalar& scalar);
void end_run();
void prepare_redo(Context& core, uint32_t length);
void forget_runs(Context& core);

// rehearsal.cpp
void start_rehearsal();
bool is_rehearsing();
void rehearse(const Frames& frames, const char* name, const Word* words, size_t count,
              std::string& reply);

// clock.cpp
int64_t epoch();      // What the clocks showed at the start of the run.
int64_t host_time();  // In nanoseconds, as is a deadline.
inline int64_t nanoseconds(const timespec& time) {
    constexpr int64_t kBillion = 1'000'000'000;
    return std::min<int64_t>(time.tv_sec, 4 * kBillion) * kBillion + time.tv_nsec;
}

// labels.cpp
void reset_labels(Context& core);
void set_labels(const void* pointer, size_t size, Label label);
void copy_labels(const void* to, const void* from, size_t size, Label more);
Label take_address_label();
void clear_passed_labels();
Label label_of_value(const void* value, size_t size, Label more = 0);
// Tells Python what the value in the next call depends on.
void announce_label(Label label);
void announce_pairs();

// faults.cpp
void catch_faults();
void catch_faults_of_thread();
void watch_for_loops();
void ignore_faults();
[[noreturn]] void fail(const Frames& frames, const char* kind, const char* message);

}  // namespace cosim
