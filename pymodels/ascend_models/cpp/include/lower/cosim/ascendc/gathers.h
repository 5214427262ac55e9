// The vector operations that move elements from one lane to another.
#pragma once

#include "cosim/ascendc/lanes.h"

namespace AscendC {

struct GatherMaskParams {
    __aicore__ GatherMaskParams() {}
    __aicore__ GatherMaskParams(uint8_t block_stride, uint16_t repeats, uint16_t repeat_stride,
                                uint8_t pattern_stride)
        : src0BlockStride(block_stride),
          repeatTimes(repeats),
          src0RepeatStride(repeat_stride),
          src1RepeatStride(pattern_stride) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

struct BrcbRepeatParams {
    __aicore__ BrcbRepeatParams() {}
    __aicore__ BrcbRepeatParams(uint16_t block_stride, uint16_t repeat_stride)
        : dstBlkStride(block_stride), dstRepStride(repeat_stride) {}

    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

}  // namespace AscendC

namespace cosim {

__aicore__ inline uint64_t gather_mask(Value dst, Value src, Value pattern, bool counts,
                                       uint32_t count, const AscendC::GatherMaskParams& by) {
    if constexpr (kIsCube) {
        return 0;
    }
    order_vector_pipe();
    return ask<uint64_t>("ascendc.gathers.gather_mask",
                         {dst, src, pattern, counts, count, by.repeatTimes, by.src0BlockStride,
                          by.src0RepeatStride, by.src1RepeatStride});
}

}  // namespace cosim

namespace AscendC {

template <typename T, typename U>
__aicore__ inline void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  const LocalTensor<U>& pattern, bool counts, uint32_t count,
                                  const GatherMaskParams& shape, uint64_t& kept) {
    kept =
        cosim::gather_mask(dst.operand(), src.operand(), pattern.operand(), counts, count, shape);
}
template <typename T>
__aicore__ inline void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  uint8_t pattern, bool counts, uint32_t count,
                                  const GatherMaskParams& shape, uint64_t& kept) {
    kept = cosim::gather_mask(dst.operand(), src.operand(), pattern, counts, count, shape);
}

template <typename T>
__aicore__ inline void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                              const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
    cosim::vector("ascendc.gathers.gather", {cosim::Form(count).value(), dst.operand(),
                                             src.operand(), offsets.operand(), base});
}

template <typename T>
__aicore__ inline void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats,
                            const BrcbRepeatParams& by) {
    cosim::vector("ascendc.gathers.fill_blocks",
                  {dst.operand(), src.operand(), repeats, by.dstBlkStride, by.dstRepStride});
}

// The vendor has both spellings. A last argument is work space, which ours does not need.
#define COSIM_BROADCAST(NAME)                                                                      \
    template <typename T, int32_t Dimensions, int32_t Axis, bool = false>                          \
    __aicore__ inline void NAME(const LocalTensor<T>& dst, const LocalTensor<T>& src,              \
                                const uint32_t* to, const uint32_t* from,                          \
                                const LocalTensor<uint8_t>& = {}) {                                \
        static_assert(Axis < Dimensions && Dimensions <= 2, #NAME " takes one or two dimensions"); \
        constexpr int last = Dimensions - 1;                                                       \
        cosim::vector("ascendc.gathers.broadcast",                                                 \
                      {dst.operand(), src.operand(), last ? to[0] : 1, to[last],                   \
                       last ? from[0] : 1, from[last]});                                           \
    }
COSIM_BROADCAST(Broadcast)
COSIM_BROADCAST(BroadCast)
#undef COSIM_BROADCAST

}  // namespace AscendC
