// Arithmetic on the scalar unit.
#pragma once

#include "cosim/ascendc/basics.h"

namespace AscendC {

// The empty pack lets a kernel's own function of one of these common names win over ours.
template <typename... None>
constexpr uint32_t DivCeil(uint32_t number, uint32_t divisor, None...) {
    return (number + divisor - 1) / divisor;
}
template <typename... None>
constexpr uint32_t Ceil(uint32_t number, uint32_t divisor, None...) {
    return (number + divisor - 1) / divisor;
}
template <typename... None>
constexpr uint32_t AlignUp(uint32_t number, uint32_t unit, None...) {
    return (number + unit - 1) / unit * unit;
}
constexpr int32_t CeilDivision(int32_t number, int32_t divisor) {
    return divisor == 0 ? 0 : (number + divisor - 1) / divisor;
}

__aicore__ inline float ToFloat(bfloat16_t number) { return static_cast<float>(number); }
__aicore__ inline bfloat16_t ToBfloat16(float number) { return static_cast<bfloat16_t>(number); }

// How many bits equal `Bit`.
template <int Bit>
__aicore__ inline int64_t ScalarGetCountOfValue(uint64_t bits) {
    return __builtin_popcountll(Bit ? bits : ~bits);
}
// The place of the lowest bit that equals `Bit`, or -1.
template <int Bit>
__aicore__ inline int64_t ScalarGetSFFValue(uint64_t bits) {
    return __builtin_ffsll(Bit ? bits : ~bits) - 1;
}
__aicore__ inline int64_t ScalarCountLeadingZero(uint64_t bits) {
    return bits == 0 ? 64 : __builtin_clzll(bits);
}

}  // namespace AscendC
