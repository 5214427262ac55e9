// What device code calls in place of its loads and stores.
//
// Only a core's own locals, its block-local variables and the constants are native memory.
// Every other address goes to the core's scalar unit in Python, by way of ahead.cpp in a loop.
#include <cstdio>

#include "runtime.h"

namespace cosim {
namespace {

char* marks_of(const void* pointer) {
    return running->in_local + (static_cast<const char*>(pointer) - running->stack.start);
}

bool is_writable(const void* pointer, size_t size) {
    if (running->stack.holds(pointer, size)) {
        return memchr(marks_of(pointer), false, size) == nullptr;
    }
    return block_locals().holds(pointer, size);
}

// For an access that is not native: Python would only see a pointer into some core's stack.
void refuse_own_stack(const void* frame, const void* pointer) {
    if (running->stack.holds(pointer)) {
        fail(callers(frame), "access-fault",
             "an access runs outside its local variable, or that variable's function has returned");
    }
}

bool is_readable(const void* pointer, size_t size) {
    const auto* identity = reinterpret_cast<const char*>(__cosim_identity);
    return is_writable(pointer, size) || constants().holds(pointer, size) ||
           Range{identity, identity + sizeof __cosim_identity}.holds(pointer, size);
}

// One conversion of `printf`, such as "%5.2" and 'f'.
std::string formatted(const std::string& flags, char conversion, const Word& word) {
    char buffer[512];
    const auto* string = reinterpret_cast<const char*>(word.bits);
    if (word.kind == Kind::real) {
        const std::string format = flags + (strchr("aAeEfFgG", conversion) ? conversion : 'g');
        snprintf(buffer, sizeof buffer, format.c_str(), __builtin_bit_cast(double, word.bits));
    } else if (conversion == 's' && is_readable(string, 1)) {
        snprintf(buffer, sizeof buffer, (flags + 's').c_str(), string);
    } else if (conversion == 'c') {
        snprintf(buffer, sizeof buffer, (flags + 'c').c_str(), static_cast<int>(word.bits));
    } else {
        const std::string format = strchr("diouxX", conversion) ? flags + 'l' + conversion : "%#lx";
        snprintf(buffer, sizeof buffer, format.c_str(), word.bits);
    }
    return buffer;
}

}  // namespace
}  // namespace cosim

using namespace cosim;

extern "C" {

// `use` says how much of the value matters: see `Use` in aicore/scalar.py.
void __cosim_copy(void* to, const void* from, uint64_t size, uint64_t use) {
    const void* frame = __builtin_frame_address(0);
    // An item of a core's own table depends on its index too. Bytes of device memory do not.
    Label more = take_address_label();
    if (size == 0) {
        return;
    }
    const bool is_scalar = size <= sizeof(Scalar::bits), is_load = !is_readable(from, size);
    Scalar scalar = {};
    if (is_load) {
        refuse_own_stack(frame, from);
        if (!is_scalar || !load_ahead(frame, from, size, use, scalar)) {
            const Word words[] = {address(from), number(size), number(use)};
            from = ask(frame, callers(frame), "load", words, std::size(words)).data();
            memcpy(&scalar.bits, from, std::min(size, sizeof scalar.bits));
            scalar.label = running->labels.of_reply;
        }
        from = is_scalar ? &scalar.bits : from;
    }
    if (is_writable(to, size)) {
        memmove(to, from, size);
        is_load ? set_labels(to, size, scalar.label) : copy_labels(to, from, size, more);
        return;
    }
    refuse_own_stack(frame, to);
    if (!is_load) {
        memcpy(&scalar.bits, from, std::min(size, sizeof scalar.bits));
    }
    scalar.label =
        is_load ? label_of_value(nullptr, 0, scalar.label) : label_of_value(from, size, more);
    if (!is_scalar || !store_ahead(frame, to, size, scalar)) {
        const Word words[] = {address(to), bytes(from, size)};
        announce_label(scalar.label);
        tell(frame, "store", words, std::size(words));
    }
}

void __cosim_fill(void* to, uint8_t byte, uint64_t size) {
    if (is_writable(to, size)) {
        memset(to, byte, size);
        set_labels(to, size, 0);
    } else if (size > 0) {
        refuse_own_stack(__builtin_frame_address(0), to);
        const Word words[] = {address(to), number(byte), number(size)};
        tell(__builtin_frame_address(0), "fill", words, std::size(words));
    }
}

// The next call is an atomic whose result is thrown away.
void __cosim_drop() { queue_call({}, "drop", nullptr, 0); }

void __cosim_mark_local(const void* local, uint64_t size, uint64_t is_live) {
    if (running->stack.holds(local, size)) {
        memset(marks_of(local), is_live, size);
        set_labels(local, is_live ? size : 0, 0);  // A result's label outlives its local.
    }
}

// The host's functions were not rewritten, so a core that ran one would reach memory unseen.
void __cosim_check_callee(const void* function) {
    if (!Range{__start_cosim_code, __stop_cosim_code}.holds(function)) {
        fail(callers(__builtin_frame_address(0)), "access-fault",
             "a call goes through a pointer that is null, wild, or to a function of the host's");
    }
}

void __cosim_print(const char* format, const Word* words, size_t count) {
    std::string line;
    for (const Word* end = words + count; *format != '\0'; format++) {
        if (*format != '%' || *++format == '%') {
            line += *format;
            continue;
        }
        const std::string flags = '%' + std::string(format, strspn(format, "-+ #.0123456789"));
        format += flags.size() - 1;
        format += strspn(format, "hljztL");
        if (*format == '\0' || words == end) {
            fail(callers(__builtin_frame_address(0)), "misuse",
                 "printf's format asks for more arguments than it has");
        }
        line += formatted(flags, *format, *words++);
    }
    const Word word = bytes(line.data(), line.size());
    tell(__builtin_frame_address(0), "print", &word, 1);
}

}  // extern "C"
