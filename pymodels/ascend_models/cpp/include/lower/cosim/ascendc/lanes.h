// The two forms of a vector operation: with a count, or with a mask, repeats and strides.
#pragma once

#include "cosim/ascendc/copies.h"

namespace AscendC {

// Strides count blocks of 32 B, from start to start.
struct UnaryRepeatParams {
    __aicore__ UnaryRepeatParams() {}
    __aicore__ UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat,
                                 uint8_t src_repeat)
        : dstBlkStride(dst_block),
          srcBlkStride(src_block),
          dstRepStride(dst_repeat),
          srcRepStride(src_repeat) {}

    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    __aicore__ BinaryRepeatParams() {}
    __aicore__ BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block,
                                  uint8_t dst_repeat, uint8_t src0_repeat, uint8_t src1_repeat)
        : dstBlkStride(dst_block),
          src0BlkStride(src0_block),
          src1BlkStride(src1_block),
          dstRepStride(dst_repeat),
          src0RepStride(src0_repeat),
          src1RepStride(src1_repeat) {}

    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {};

}  // namespace AscendC

namespace cosim {

// A number of lanes from the first, or two words with a bit for each lane.
struct Mask {
    enum Kind { kCount, kFirstLanes, kBits, kRegister } kind;
    uint64_t low = 0, high = 0;

    __aicore__ Mask(Kind of, uint64_t first, uint64_t second = 0)
        : kind(of), low(first), high(second) {}
    __aicore__ Mask(uint64_t lanes) : Mask(kFirstLanes, lanes) {}
    template <size_t Words>
    __aicore__ Mask(const uint64_t (&bits)[Words])
        : Mask(kBits, bits[0], Words > 1 ? bits[Words > 1] : 0) {}
    template <typename Pointer, std::enable_if_t<std::is_pointer_v<Pointer>, int> = 0>
    __aicore__ Mask(const Pointer& bits) : Mask(kBits, bits[0], bits[1]) {}

    // With isSetMask = false, an operation keeps the mask that SetVectorMask gave.
    __aicore__ Mask unless_preset(bool sets) const { return sets ? *this : Mask(kRegister, 0); }
};

// `Form` in cpp/ascendc/lanes.py names the words.
struct Form {
    int64_t words[10];

    __aicore__ Form(int64_t count) : words{Mask::kCount, count} {}
    __aicore__ Form(Mask mask, int64_t repeats, int64_t dst_block, int64_t dst_repeat,
                    int64_t src_block, int64_t src_repeat, int64_t second_block = 0,
                    int64_t second_repeat = 0)
        : words{mask.kind,  int64_t(mask.low), int64_t(mask.high), repeats,      dst_block,
                dst_repeat, src_block,         src_repeat,         second_block, second_repeat} {}
    __aicore__ Form(Mask mask, int64_t repeats, const AscendC::UnaryRepeatParams& by)
        : Form(mask, repeats, by.dstBlkStride, by.dstRepStride, by.srcBlkStride, by.srcRepStride) {}
    __aicore__ Form(Mask mask, int64_t repeats, const AscendC::BinaryRepeatParams& by)
        : Form(mask, repeats, by.dstBlkStride, by.dstRepStride, by.src0BlkStride, by.src0RepStride,
               by.src1BlkStride, by.src1RepStride) {}

    __aicore__ Value value() const { return tuple(words); }
};

template <typename T>
__aicore__ inline Value scalar(const T& number) {
    return bytes(&number, sizeof number);
}

// One instruction for the vector pipe. A cube core skips it.
__aicore__ inline void vector(const char* name, std::initializer_list<Value> values) {
    if constexpr (!kIsCube) {
        order_vector_pipe();
        tell(name, values);
    }
}

__aicore__ inline void set_mask(Mask mask) {
    tell("ascendc.lanes.set_mask", {Form(mask, 0, 0, 0, 0, 0).value()});
}

}  // namespace cosim

namespace AscendC {

template <typename T, MaskMode = MaskMode::NORMAL>
__aicore__ inline void SetVectorMask(uint64_t high, uint64_t low) {
    cosim::set_mask({cosim::Mask::kBits, low, high});
}
template <typename T, MaskMode Mode = MaskMode::NORMAL>
__aicore__ inline void SetVectorMask(int32_t length) {
    cosim::set_mask({Mode == MaskMode::COUNTER ? cosim::Mask::kBits : cosim::Mask::kFirstLanes,
                     uint64_t(length)});
}
__aicore__ inline void ResetMask() { SetVectorMask<half>(~0ULL, ~0ULL); }
__aicore__ inline void SetMaskCount() { cosim::tell("ascendc.lanes.set_mask_mode", {true}); }
__aicore__ inline void SetMaskNorm() { cosim::tell("ascendc.lanes.set_mask_mode", {false}); }

}  // namespace AscendC
