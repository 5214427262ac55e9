// The runtime that is linked into each PE's program.
//
// The host's `main` and each running core are contexts. Python decides which one runs: a context
// goes on until it needs a reply, sends its calls, and switches to whichever Python names next.
#pragma once

#include <ucontext.h>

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

struct Context {
    ucontext_t registers;
    Range stack{};                // Empty for the host.
    char* in_local = nullptr;     // For each byte of the stack, whether a live local holds it.
    const void* frame = nullptr;  // Of the call in which it waits for Python.
    void (*kernel)() = nullptr;
    int64_t identity[4] = {};
    std::vector<std::string> arguments;
    std::string block_locals;  // Its copy, while another core runs.
};

inline Word number(uint64_t value) { return {Kind::natural, 0, value}; }
inline Word address(const void* pointer) { return number(reinterpret_cast<uintptr_t>(pointer)); }
inline Word bytes(const void* data, size_t size) { return {Kind::bytes, 0, size, data}; }
inline Word text(const char* data) { return {Kind::text, 0, strlen(data), data}; }

// channel.cpp: the socket to Python.
enum class Command : uint32_t { resume, start, state, trap };
struct Order {
    Command command;
    uint32_t context;
    uint64_t size;
};
void open_channel();
void queue_call(const Frames& frames, const char* name, const Word* words, size_t count);
bool queue_is_full();
void send_calls();
void drop_calls();
Order receive(std::string& payload);

// contexts.cpp
extern Context host;
extern Context* running;
extern bool debugged;
extern volatile unsigned resumptions;
bool on_main_thread();
Frames callers(const void* frame);
uint64_t fingerprint(uint64_t seed, const void* data, size_t size);
void tell(const void* frame, const char* name, const Word* words, size_t count);
const std::string& ask(const void* frame, const Frames& frames, const char* name, const Word* words,
                       size_t count);
// Sends a last call. The running context never goes on, but the others may.
[[noreturn]] void finish(const Frames& frames, const char* name, std::initializer_list<Word> words);

// faults.cpp
void catch_faults();
[[noreturn]] void fail(const Frames& frames, const char* kind, const char* message);

}  // namespace cosim
