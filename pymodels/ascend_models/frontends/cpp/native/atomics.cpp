// The host's atomics, which clang turns into these calls as it would for ThreadSanitizer. Only one
// thread runs at a time, so all that they add is the order between threads, and a turn for the
// others.
#include "runtime.h"

namespace {

template <typename T, typename Change>
T update(volatile T* word, Change change) {
    const T old = *word;
    *word = change(old);
    cosim::acquired(word);
    cosim::released(word);
    return old;
}

}  // namespace

#define COSIM_UPDATE(bits, T, name, result)                                     \
    extern "C" T __tsan_atomic##bits##_##name(volatile T* word, T value, int) { \
        return update(word, [&]([[maybe_unused]] T old) { return result; });    \
    }

#define COSIM_ATOMICS(bits, T)                                                                     \
    extern "C" T __tsan_atomic##bits##_load(const volatile T* word, int) {                         \
        const T value = *word;                                                                     \
        cosim::acquired(word);                                                                     \
        return value;                                                                              \
    }                                                                                              \
    extern "C" void __tsan_atomic##bits##_store(volatile T* word, T value, int) {                  \
        *word = value;                                                                             \
        cosim::released(word);                                                                     \
    }                                                                                              \
    extern "C" T __tsan_atomic##bits##_compare_exchange_val(volatile T* word, T expected, T value, \
                                                            int, int) {                            \
        return update(word, [&](T old) { return old == expected ? value : old; });                 \
    }                                                                                              \
    COSIM_UPDATE(bits, T, exchange, value)                                                         \
    COSIM_UPDATE(bits, T, fetch_add, old + value)                                                  \
    COSIM_UPDATE(bits, T, fetch_sub, old - value)                                                  \
    COSIM_UPDATE(bits, T, fetch_and, old& value)                                                   \
    COSIM_UPDATE(bits, T, fetch_or, old | value)                                                   \
    COSIM_UPDATE(bits, T, fetch_xor, old ^ value)                                                  \
    COSIM_UPDATE(bits, T, fetch_nand, ~(old & value))

COSIM_ATOMICS(8, uint8_t)
COSIM_ATOMICS(16, uint16_t)
COSIM_ATOMICS(32, uint32_t)
COSIM_ATOMICS(64, uint64_t)
COSIM_ATOMICS(128, __uint128_t)

// Every atomic orders, whatever its memory order, so a fence has nothing to add.
extern "C" void __tsan_atomic_thread_fence(int) {}
extern "C" void __tsan_atomic_signal_fence(int) {}
extern "C" void __tsan_init() {}
