// The vector operations that work lane by lane.
#pragma once

#include "cosim/ascendc/lanes.h"

#define COSIM_LIST(...) __VA_ARGS__

// Declares both forms of NAME. They make the CALL, whose arguments may name `form`.
#define COSIM_FORMS(NAME, TYPES, PARAMETERS, STRIDES, CALL, ...)                               \
    template <COSIM_LIST TYPES, bool SetsMask = true>                                          \
    __aicore__ inline void NAME(COSIM_LIST PARAMETERS, int32_t count) {                        \
        const cosim::Form form = SetsMask                                                      \
                                     ? cosim::Form(count)                                      \
                                     : cosim::Form({cosim::Mask::kRegister, 0}, 1, STRIDES()); \
        cosim::vector("ascendc.arithmetic." CALL, {__VA_ARGS__});                              \
    }                                                                                          \
    template <COSIM_LIST TYPES, bool SetsMask = true>                                          \
    __aicore__ inline void NAME(COSIM_LIST PARAMETERS, cosim::Mask mask, uint8_t repeats,      \
                                const STRIDES& strides) {                                      \
        const cosim::Form form(mask.unless_preset(SetsMask), repeats, strides);                \
        cosim::vector("ascendc.arithmetic." CALL, {__VA_ARGS__});                              \
    }

#define COSIM_APPLY(NAME, TYPES, PARAMETERS, STRIDES, ...)                                         \
    COSIM_FORMS(NAME, TYPES, (const LocalTensor<T>& dst, COSIM_LIST PARAMETERS), STRIDES, "apply", \
                cosim::text(#NAME), form.value(), dst.operand(), __VA_ARGS__)
#define COSIM_UNARY(NAME) \
    COSIM_APPLY(NAME, (typename T), (const LocalTensor<T>& src), UnaryRepeatParams, src.operand())
#define COSIM_BINARY(NAME)                                                                    \
    COSIM_APPLY(NAME, (typename T), (const LocalTensor<T>& src0, const LocalTensor<T>& src1), \
                BinaryRepeatParams, src0.operand(), src1.operand())
#define COSIM_WITH_SCALAR(NAME)                                                         \
    COSIM_APPLY(NAME, (typename T), (const LocalTensor<T>& src, cosim::Like<T> number), \
                UnaryRepeatParams, src.operand(), cosim::scalar(number))
#define COSIM_COMPARE_WITH_SCALAR(NAME)                                                       \
    COSIM_FORMS(NAME, (typename T, typename U),                                               \
                (const LocalTensor<U>& dst, const LocalTensor<T>& src, cosim::Like<T> number, \
                 CMPMODE mode),                                                               \
                UnaryRepeatParams, "compare", form.value(), dst.operand(), src.operand(),     \
                cosim::scalar(number), mode)

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

COSIM_UNARY(Abs)
COSIM_UNARY(Exp)
COSIM_UNARY(Ln)
COSIM_UNARY(Not)
COSIM_UNARY(Reciprocal)
COSIM_UNARY(Relu)
COSIM_UNARY(Rsqrt)
COSIM_UNARY(Sqrt)

COSIM_BINARY(Add)
COSIM_BINARY(AddRelu)
COSIM_BINARY(And)
COSIM_BINARY(Div)
COSIM_BINARY(FusedMulAdd)
COSIM_BINARY(Max)
COSIM_BINARY(Min)
COSIM_BINARY(Mul)
COSIM_BINARY(Or)
COSIM_BINARY(Sub)
COSIM_BINARY(SubRelu)

COSIM_WITH_SCALAR(Adds)
COSIM_WITH_SCALAR(LeakyRelu)
COSIM_WITH_SCALAR(Maxs)
COSIM_WITH_SCALAR(Mins)
COSIM_WITH_SCALAR(Muls)
COSIM_WITH_SCALAR(ShiftLeft)
COSIM_WITH_SCALAR(ShiftRight)

COSIM_APPLY(Axpy, (typename T, typename U), (const LocalTensor<U>& src, cosim::Like<U> factor),
            UnaryRepeatParams, src.operand(), cosim::scalar(factor))
COSIM_APPLY(MulAddDst, (typename T, typename U),
            (const LocalTensor<U>& src0, const LocalTensor<U>& src1), BinaryRepeatParams,
            src0.operand(), src1.operand())

COSIM_FORMS(Cast, (typename T, typename U),
            (const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode),
            UnaryRepeatParams, "cast", form.value(), dst.operand(), src.operand(), mode)

__aicore__ inline void SetDeqScale(half scale) {
    cosim::tell("ascendc.arithmetic.set_scale", {scale});
}

COSIM_FORMS(Compare, (typename T, typename U),
            (const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode),
            BinaryRepeatParams, "compare", form.value(), dst.operand(), src0.operand(),
            src1.operand(), mode)
COSIM_COMPARE_WITH_SCALAR(Compares)
COSIM_COMPARE_WITH_SCALAR(CompareScalar)

COSIM_FORMS(Select, (typename T, typename U),
            (const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
             const LocalTensor<T>& src1, SELMODE mode),
            BinaryRepeatParams, "select", form.value(), dst.operand(), bits.operand(),
            src0.operand(), src1.operand(), mode)
COSIM_FORMS(Select, (typename T, typename U),
            (const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
             cosim::Like<T> number, SELMODE mode),
            BinaryRepeatParams, "select", form.value(), dst.operand(), bits.operand(),
            src.operand(), cosim::scalar(number), mode)

template <typename T>
__aicore__ inline void Duplicate(const LocalTensor<T>& dst, cosim::Like<T> number, int32_t count) {
    cosim::vector("ascendc.arithmetic.apply", {cosim::text("Duplicate"), cosim::Form(count).value(),
                                               dst.operand(), cosim::scalar(number)});
}
template <typename T, bool SetsMask = true>
__aicore__ inline void Duplicate(const LocalTensor<T>& dst, cosim::Like<T> number, cosim::Mask mask,
                                 uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride) {
    const cosim::Form form(mask.unless_preset(SetsMask), repeats, block_stride, repeat_stride, 0,
                           0);
    cosim::vector("ascendc.arithmetic.apply",
                  {cosim::text("Duplicate"), form.value(), dst.operand(), cosim::scalar(number)});
}

struct CopyRepeatParams {
    uint16_t dstStride = 1, srcStride = 1, dstRepeatSize = 8, srcRepeatSize = 8;

    __aicore__ CopyRepeatParams() {}
    __aicore__ CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,
                                uint16_t src_repeat)
        : dstStride(dst_block),
          srcStride(src_block),
          dstRepeatSize(dst_repeat),
          srcRepeatSize(src_repeat) {}
};

template <typename T, bool SetsMask = true>
__aicore__ inline void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, cosim::Mask mask,
                            uint8_t repeats, const CopyRepeatParams& by) {
    const cosim::Form form(mask.unless_preset(SetsMask), repeats, by.dstStride, by.dstRepeatSize,
                           by.srcStride, by.srcRepeatSize);
    cosim::vector("ascendc.arithmetic.apply",
                  {cosim::text("Copy"), form.value(), dst.operand(), src.operand()});
}

#if __NPU_ARCH__ == 3510
template <typename T, bool = true>
__aicore__ inline void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    cosim::vector("ascendc.arithmetic.apply",
                  {cosim::text("Copy"), cosim::Form(count).value(), dst.operand(), src.operand()});
}
#endif

template <typename T>
__aicore__ inline void ArithProgression(const LocalTensor<T>& dst, cosim::Like<T> first,
                                        cosim::Like<T> step, int32_t count) {
    cosim::vector("ascendc.arithmetic.create_index", {cosim::Form(count).value(), dst.operand(),
                                                      cosim::scalar(first), cosim::scalar(step)});
}
template <typename T>
__aicore__ inline void CreateVecIndex(const LocalTensor<T>& dst, cosim::Like<T> first,
                                      uint32_t count) {
    ArithProgression(dst, first, 1, count);
}

}  // namespace AscendC

#undef COSIM_COMPARE_WITH_SCALAR
#undef COSIM_WITH_SCALAR
#undef COSIM_BINARY
#undef COSIM_UNARY
#undef COSIM_APPLY
#undef COSIM_FORMS
#undef COSIM_LIST
