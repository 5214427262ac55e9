// The vector operations that make one value of many. None of ours needs its work space.
#pragma once

#include "cosim/ascendc/lanes.h"

namespace AscendC {

enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};

#define COSIM_REDUCE(NAME)                                                                         \
    template <typename T, bool = true>                                                             \
    __aicore__ inline void NAME(const LocalTensor<T>& dst, const LocalTensor<T>& src,              \
                                const LocalTensor<T>&, int32_t count, bool with_index = false) {   \
        cosim::vector("ascendc.reductions.whole", {cosim::text(#NAME), cosim::Form(count).value(), \
                                                   dst.operand(), src.operand(), with_index});     \
    }                                                                                              \
    template <typename T>                                                                          \
    __aicore__ inline void NAME(const LocalTensor<T>& dst, const LocalTensor<T>& src,              \
                                const LocalTensor<T>&, cosim::Mask mask, int32_t repeats,          \
                                int32_t src_repeat, bool with_index = false) {                     \
        const cosim::Form form(mask, repeats, 0, 0, 1, src_repeat);                                \
        cosim::vector("ascendc.reductions.whole", {cosim::text(#NAME), form.value(),               \
                                                   dst.operand(), src.operand(), with_index});     \
    }
COSIM_REDUCE(ReduceSum)
COSIM_REDUCE(ReduceMax)
COSIM_REDUCE(ReduceMin)
#undef COSIM_REDUCE

// One result for each repeat.
#define COSIM_REDUCE(NAME, ORDER)                                                               \
    template <typename T, bool SetsMask = true>                                                 \
    __aicore__ inline void NAME(const LocalTensor<T>& dst, const LocalTensor<T>& src,           \
                                cosim::Mask mask, int32_t repeats, int32_t dst_repeat,          \
                                int32_t src_block, int32_t src_repeat,                          \
                                ReduceOrder order = ReduceOrder::ORDER) {                       \
        const cosim::Form form(mask.unless_preset(SetsMask), repeats, 0, dst_repeat, src_block, \
                               src_repeat);                                                     \
        cosim::vector("ascendc.reductions.each_repeat",                                         \
                      {cosim::text(#NAME), form.value(), dst.operand(), src.operand(), order}); \
    }
COSIM_REDUCE(WholeReduceSum, ORDER_ONLY_VALUE)
COSIM_REDUCE(WholeReduceMax, ORDER_VALUE_INDEX)
COSIM_REDUCE(WholeReduceMin, ORDER_VALUE_INDEX)
#undef COSIM_REDUCE

// One result for each block, or for each pair. These take their repeats before their mask.
#define COSIM_REDUCE(NAME)                                                                      \
    template <typename T, bool SetsMask = true>                                                 \
    __aicore__ inline void NAME(const LocalTensor<T>& dst, const LocalTensor<T>& src,           \
                                int32_t repeats, cosim::Mask mask, int32_t dst_repeat,          \
                                int32_t src_block, int32_t src_repeat) {                        \
        const cosim::Form form(mask.unless_preset(SetsMask), repeats, 0, dst_repeat, src_block, \
                               src_repeat);                                                     \
        cosim::vector("ascendc.reductions.each_part",                                           \
                      {cosim::text(#NAME), form.value(), dst.operand(), src.operand()});        \
    }
COSIM_REDUCE(BlockReduceSum)
COSIM_REDUCE(BlockReduceMax)
COSIM_REDUCE(BlockReduceMin)
COSIM_REDUCE(PairReduceSum)
#undef COSIM_REDUCE

// `outter` rows, `inner` elements apart, of which `n` count.
struct SumParams {
    uint32_t outter = 1, inner, n;
};

template <typename T>
__aicore__ inline void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const SumParams& shape) {
    cosim::vector("ascendc.reductions.each_row",
                  {dst.operand(), src.operand(), shape.outter, shape.inner, shape.n});
}
template <typename T>
__aicore__ inline void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LocalTensor<uint8_t>&, const SumParams& shape) {
    Sum(dst, src, shape);
}

}  // namespace AscendC
