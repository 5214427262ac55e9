// How a header reaches the Python models.
//
// `tell("shmem.put", {dst, src, count, pe})` calls ascend_models.shmem.put with those arguments, in
// the order of its parameters, keyword-only ones included. `ask<T>` also returns its result.
// ascend_models/cpp/calls.py finds the function and converts the values.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <initializer_list>
#include <type_traits>

#include "cosim/wire.h"

#define COSIM_BOTH __host_aicore__ inline

extern "C" {
__host_aicore__ void __cosim_tell(const char* name, const cosim::Word* words, size_t count);
__host_aicore__ void __cosim_ask(const char* name, const cosim::Word* words, size_t count,
                                 void* reply, size_t size);
}

namespace cosim {

// A float of 8 bits, by the width of its exponent. The scalar unit can only move it.
template <int ExponentBits>
struct Float8 {
    uint8_t bits;
};

// numpy's letter for a pointer's element type. What numpy has no name for counts as bytes.
template <typename Qualified>
constexpr char element_code() {
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_same_v<T, half>) {
        return 'e';
    } else if constexpr (std::is_same_v<T, bfloat16_t>) {
        return 'E';
    } else if constexpr (std::is_same_v<T, Float8<4>> || std::is_same_v<T, Float8<5>>) {
        return std::is_same_v<T, Float8<4>> ? '4' : '5';
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
        return sizeof(T) == 4 ? 'f' : 'd';
    } else if constexpr (std::is_integral_v<T>) {
        return (std::is_signed_v<T> ? "-bh-i---l" : "-BH-I---L")[sizeof(T)];
    } else {
        return 'B';
    }
}

// A pointer into a buffer as a number. A cast would drop the tag that names its tensor.
template <typename Pointer>
COSIM_BOTH uint64_t tagged(Pointer pointer) {
    return __builtin_bit_cast(uint64_t, pointer);
}

// One argument of a call.
struct Value : Word {
    // Python's None.
    COSIM_BOTH Value(std::nullptr_t = nullptr) : Word{Kind::none} {}

    template <typename T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
    COSIM_BOTH Value(T number)
        : Word{std::is_unsigned_v<T> ? Kind::natural : Kind::integer, 0,
               static_cast<uint64_t>(number)} {}

    COSIM_BOTH Value(double number) : Word{Kind::real, 0, __builtin_bit_cast(uint64_t, number)} {}
    COSIM_BOTH Value(float number) : Value(static_cast<double>(number)) {}
    COSIM_BOTH Value(half number) : Value(static_cast<double>(number)) {}
    COSIM_BOTH Value(bfloat16_t number) : Value(static_cast<double>(number)) {}

    // A pointer becomes a `Pointer` of its element type.
    template <typename T>
    COSIM_BOTH Value(__gm__ T* pointer) : Value(element_code<T>(), (uint64_t)pointer) {}
    template <typename T>
    COSIM_BOTH Value(__ubuf__ T* pointer) : Value(element_code<T>(), kUb + tagged(pointer)) {}
    template <typename T>
    COSIM_BOTH Value(__cbuf__ T* pointer) : Value(element_code<T>(), kL1 + tagged(pointer)) {}
    template <typename T>
    COSIM_BOTH Value(__cc__ T* pointer) : Value(element_code<T>(), kL0c + (uint64_t)pointer) {}

    COSIM_BOTH Value(char element, uint64_t address) : Word{Kind::pointer, element, address} {}
    COSIM_BOTH Value(Kind of, const void* start, size_t size) : Word{of, 0, size, start} {}
};
static_assert(sizeof(Value) == sizeof(Word), "the runtime reads a list of values as words");

// These three send the caller's own memory: the host's, or a core's locals and constants.
COSIM_BOTH Value bytes(const void* start, size_t size) { return {Kind::bytes, start, size}; }
COSIM_BOTH Value text(const char* start) {
    size_t size = 0;
    while (start[size] != '\0') {
        size++;
    }
    return {Kind::text, start, size};
}
// A tuple, or the NamedTuple that the parameter's annotation names.
template <size_t Count>
COSIM_BOTH Value tuple(const int64_t (&numbers)[Count]) {
    return {Kind::tuple, numbers, sizeof numbers};
}

// A stream or an event, which the host knows by a number that looks like a pointer.
COSIM_BOTH Value handle(const void* opaque) { return reinterpret_cast<uint64_t>(opaque); }

// A core runs on without waiting for Python, which carries its calls out in order.
COSIM_BOTH void tell(const char* name, std::initializer_list<Value> values = {}) {
    __cosim_tell(name, values.begin(), values.size());
}

// For a result of bytes, or of a tuple: that gives 8 bytes for each item.
COSIM_BOTH void ask_into(void* reply, size_t size, const char* name,
                         std::initializer_list<Value> values = {}) {
    __cosim_ask(name, values.begin(), values.size(), reply, size);
}

template <typename T>
COSIM_BOTH T ask(const char* name, std::initializer_list<Value> values = {}) {
    uint64_t word = 0;
    ask_into(&word, sizeof word, name, values);
    if constexpr (std::is_pointer_v<T> || std::is_integral_v<T> || std::is_enum_v<T>) {
        return (T)word;
    } else {
        return static_cast<T>(__builtin_bit_cast(double, word));
    }
}

// Ends the caller with a `misuse` finding at the user's line.
[[noreturn]] COSIM_BOTH void refuse(const char* reason) {
    ask<int>("runtime.refuse", {text(reason)});
    __builtin_unreachable();
}

// Whether an address is one that the models handed out, and not the host's own.
COSIM_BOTH bool is_device_address(const void* pointer) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    return address >> kTagShift != 0 || (kDeviceStart <= address && address < kDeviceEnd);
}

}  // namespace cosim
