// A host's class for a 16-bit float. It computes as a float does, and rounds when it is stored.
#pragma once

#include <stdint.h>

#include <type_traits>

namespace cosim {

template <typename Native>
struct ShortFloat {
    uint16_t val = 0;

    constexpr ShortFloat() = default;

    template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
    constexpr ShortFloat(T number)
        : val(__builtin_bit_cast(uint16_t, static_cast<Native>(static_cast<double>(number)))) {}

    constexpr operator float() const { return static_cast<float>(__builtin_bit_cast(Native, val)); }

    constexpr ShortFloat& operator+=(float other) { return *this = *this + other; }
    constexpr ShortFloat& operator-=(float other) { return *this = *this - other; }
    constexpr ShortFloat& operator*=(float other) { return *this = *this * other; }
    constexpr ShortFloat& operator/=(float other) { return *this = *this / other; }
};

}  // namespace cosim
