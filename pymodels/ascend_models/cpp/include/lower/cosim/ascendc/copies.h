// DataCopy, DataCopyPad, and the mode in which a copy combines with global memory.
#pragma once

#include "cosim/ascendc/sync.h"

namespace AscendC {

// A stride is the gap between two blocks. DataCopy counts in units of 32 B. DataCopyPad does so
// only for the stride in UB, and otherwise counts bytes.
struct DataCopyParams {
    __aicore__ DataCopyParams() {}
    __aicore__ DataCopyParams(uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap)
        : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    using Stride = std::conditional_t<cosim::kIs950, int64_t, uint32_t>;

    __aicore__ DataCopyExtParams() {}
    __aicore__ DataCopyExtParams(uint16_t count, uint32_t length, Stride src_gap, Stride dst_gap,
                                 uint32_t reserved)
        : blockCount(count),
          blockLen(length),
          srcStride(src_gap),
          dstStride(dst_gap),
          rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Stride srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    __aicore__ DataCopyPadExtParams() {}
    __aicore__ DataCopyPadExtParams(bool has_value, uint8_t left, uint8_t right, T value)
        : isPad(has_value), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;  // In elements.
    T paddingValue{};
};

// Its value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    __aicore__ DataCopyPadParams() {}
    __aicore__ DataCopyPadParams(bool has_value, uint8_t left, uint8_t right, uint64_t bits)
        : DataCopyPadExtParams(has_value, left, right, bits) {}
};

enum class PaddingMode : uint8_t { Normal, Compact };

}  // namespace AscendC

namespace cosim {

// On a 910B, one vector instruction can overtake another. The vendor's compiler prevents that.
__aicore__ inline void order_vector_pipe() {
    if constexpr (ASCEND_COSIM_AUTO_SYNC && !kIs950 && !kIsCube) {
        pipe_barrier(PIPE_V);
    }
}

// A copy is skipped by the kind of core that lacks its buffer.
template <typename T>
__aicore__ inline bool is_mine(const AscendC::LocalTensor<T>& tensor) {
    return tensor.is_in_l1() == kIsCube;
}

template <AscendC::PaddingMode Mode, typename T, typename Shape, typename Padding>
__aicore__ inline void pad_in(const AscendC::LocalTensor<T>& dst,
                              const AscendC::GlobalTensor<T>& src, const Shape& shape,
                              const Padding& padding) {
    static_assert(kIs950 || Mode == AscendC::PaddingMode::Normal, "only a 950 has this mode");
    if constexpr (!kIsCube) {
        const auto element = padding.paddingValue;
        tell("ascendc.copies.pad_in",
             {dst.operand(), src.operand(), shape.blockCount, shape.blockLen, shape.srcStride,
              shape.dstStride, Mode, padding.leftPadding, padding.rightPadding,
              padding.isPad ? bytes(&element, sizeof element) : Value()});
    }
}

template <AscendC::PaddingMode Mode, typename T, typename Shape>
__aicore__ inline void pad_out(const AscendC::GlobalTensor<T>& dst,
                               const AscendC::LocalTensor<T>& src, const Shape& shape) {
    static_assert(kIs950 || Mode == AscendC::PaddingMode::Normal, "only a 950 has this mode");
    if constexpr (!kIsCube) {
        tell("ascendc.copies.pad_out", {dst.operand(), src.operand(), shape.blockCount,
                                        shape.blockLen, shape.srcStride, shape.dstStride, Mode});
    }
}

}  // namespace cosim

namespace AscendC {

#define COSIM_DATA_COPY(TARGET, SOURCE, LOCAL, BEFORE)                                            \
    template <typename T>                                                                         \
    __aicore__ inline void DataCopy(const TARGET<T>& dst, const SOURCE<T>& src,                   \
                                    const DataCopyParams& shape) {                                \
        if (cosim::is_mine(LOCAL)) {                                                              \
            BEFORE;                                                                               \
            cosim::tell("ascendc.copies.in_units",                                                \
                        {dst.operand(), src.operand(), shape.blockCount, shape.blockLen,          \
                         shape.srcStride, shape.dstStride});                                      \
        }                                                                                         \
    }                                                                                             \
    template <typename T>                                                                         \
    __aicore__ inline void DataCopy(const TARGET<T>& dst, const SOURCE<T>& src, uint32_t count) { \
        if (cosim::is_mine(LOCAL)) {                                                              \
            BEFORE;                                                                               \
            cosim::tell("ascendc.copies.by_count",                                                \
                        {dst.operand(), src.operand(), count * sizeof(T)});                       \
        }                                                                                         \
    }
COSIM_DATA_COPY(LocalTensor, GlobalTensor, dst, )
COSIM_DATA_COPY(GlobalTensor, LocalTensor, src, )
COSIM_DATA_COPY(LocalTensor, LocalTensor, src, cosim::order_vector_pipe())
#undef COSIM_DATA_COPY

#define COSIM_DATA_COPY_PAD(SHAPE, PADDING)                                                   \
    template <typename T, PaddingMode Mode = PaddingMode::Normal>                             \
    __aicore__ inline void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, \
                                       const SHAPE& shape, const PADDING& padding) {          \
        cosim::pad_in<Mode>(dst, src, shape, padding);                                        \
    }                                                                                         \
    template <typename T, PaddingMode Mode = PaddingMode::Normal>                             \
    __aicore__ inline void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, \
                                       const SHAPE& shape) {                                  \
        cosim::pad_out<Mode>(dst, src, shape);                                                \
    }
COSIM_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
COSIM_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
#undef COSIM_DATA_COPY_PAD

template <typename T, TPosition = TPosition::MAX>
__aicore__ inline void SetPadValue(T value) {
    cosim::tell("intrinsics.set_pad_value", {cosim::bytes(&value, sizeof value)});
}

// Like the vendor's, it compiles for any type: a kernel's template may have a branch for each.
template <typename T>
__aicore__ inline void SetAtomicType() {
    if constexpr (std::is_same_v<T, float>) {
        set_atomic_f32();
    } else if constexpr (std::is_same_v<T, half>) {
        set_atomic_f16();
    } else if constexpr (std::is_same_v<T, bfloat16_t>) {
        set_atomic_bf16();
    } else if constexpr (std::is_same_v<T, int32_t>) {
        set_atomic_s32();
    } else if constexpr (std::is_same_v<T, int16_t>) {
        set_atomic_s16();
    } else if constexpr (std::is_same_v<T, int8_t>) {
        set_atomic_s8();
    } else {
        cosim::refuse("an atomic copy takes int8_t, int16_t, int32_t, half, bfloat16_t or float");
    }
}

#define COSIM_ATOMIC_MODE(NAME, INTRINSIC) \
    template <typename T>                  \
    __aicore__ inline void NAME() {        \
        INTRINSIC();                       \
        SetAtomicType<T>();                \
    }
COSIM_ATOMIC_MODE(SetAtomicAdd, set_atomic_add)
COSIM_ATOMIC_MODE(SetAtomicMax, set_atomic_max)
COSIM_ATOMIC_MODE(SetAtomicMin, set_atomic_min)
#undef COSIM_ATOMIC_MODE

__aicore__ inline void SetAtomicNone() { set_atomic_none(); }
__aicore__ inline void DisableDmaAtomic() { set_atomic_none(); }

}  // namespace AscendC
