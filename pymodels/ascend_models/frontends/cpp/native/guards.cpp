// Protects the host memory that a stream is copying to or from, so that Python hears of each access
// to it. cpp/host_memory.py is the other side.
#include <sys/mman.h>
#include <sys/uio.h>

#include <cstdio>

#include "runtime.h"

namespace cosim {
namespace {

constexpr uintptr_t kPage = 4096;
constexpr greg_t kTrapFlag = 0x100, kWriteFault = 2;

struct Guard {
    uintptr_t start, size, may_read;

    Range pages() const {
        return {reinterpret_cast<const char*>(start & -kPage),
                reinterpret_cast<const char*>((start + size + kPage - 1) & -kPage)};
    }
};

Guard* guards = nullptr;
size_t guard_count = 0;

void protect(bool is_on) {
    for (const bool may_read : {true, false}) {  // The stricter wins on a page that has both.
        for (const Guard* guard = guards; guard < guards + guard_count; guard++) {
            if (guard->may_read == may_read) {
                const int access = !is_on     ? PROT_READ | PROT_WRITE
                                   : may_read ? PROT_READ
                                              : PROT_NONE;
                mprotect(const_cast<char*>(guard->pages().start), guard->pages().size(), access);
            }
        }
    }
}

bool is_guarded(const void* data, size_t size) {
    const char* start = static_cast<const char*>(data);
    return std::any_of(guards, guards + guard_count, [&](const Guard& guard) {
        return start < guard.pages().end && guard.pages().start < start + size;
    });
}

void report(const Frames& frames, const void* data, size_t size, bool is_write) {
    const Word words[] = {address(data), number(size), number(is_write)};
    ask(nullptr, frames, "host_memory.touch", words, std::size(words));
}

}  // namespace

void set_guards(const std::string& list) {
    protect(false);
    guards = static_cast<Guard*>(realloc(guards, list.size() + 1));
    memcpy(guards, list.data(), list.size());
    guard_count = list.size() / sizeof(Guard);
    protect(true);
}

Unguarded::Unguarded(const void* data, size_t size) : was_guarded_(is_guarded(data, size)) {
    if (was_guarded_) {
        protect(false);
    }
}

Unguarded::~Unguarded() {
    if (was_guarded_) {
        protect(true);
    }
}

Unguarded reach(const void* data, size_t size, bool is_write) {
    if (is_scheduled() && is_guarded(data, size)) {
        report(callers(nullptr), data, size, is_write);
    }
    return {data, size};
}

// The page may hold bytes that are the host's to use, so the guards go up again one step later.
bool step_past_guard(const Frames& frames, const void* target, mcontext_t& machine) {
    if (!is_guarded(target, 1)) {
        return false;
    }
    if (is_scheduled()) {
        report(frames, target, 1, machine.gregs[REG_ERR] & kWriteFault);
    }
    protect(false);
    machine.gregs[REG_EFL] |= kTrapFlag;
    return true;
}

bool end_step(mcontext_t& machine) {
    const bool was_stepping = machine.gregs[REG_EFL] & kTrapFlag;
    machine.gregs[REG_EFL] &= ~kTrapFlag;
    protect(true);
    return was_stepping;
}

}  // namespace cosim

using namespace cosim;

// These hand their memory to the kernel, which would only fail the call at a guard.
INTERPOSED size_t fread(void* data, size_t size, size_t count, FILE* file) {
    const Unguarded open = reach(data, size * count, true);
    return REAL(fread)(data, size, count, file);
}

INTERPOSED size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
    const Unguarded open = reach(data, size * count, false);
    return REAL(fwrite)(data, size, count, file);
}

// A std::ofstream sends its own buffer, and then the user's.
INTERPOSED ssize_t writev(int descriptor, const iovec* parts, int count) {
    const iovec last = count > 0 ? parts[count - 1] : iovec{};
    const Unguarded open = reach(last.iov_base, last.iov_len, false);
    return REAL(writev)(descriptor, parts, count);
}
