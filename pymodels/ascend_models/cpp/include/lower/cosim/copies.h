// Copies to and from a core's buffers. Lengths and gaps count 32 B units, unless a comment differs.
#pragma once

#include "cosim/call.h"

#define COSIM_COPY(NAME, TARGET, SOURCE)                                               \
    __aicore__ inline void NAME(TARGET void* dst, const SOURCE void* src, uint8_t sid, \
                                uint16_t bursts, uint16_t length, uint16_t src_gap,    \
                                uint16_t dst_gap) {                                    \
        cosim::tell("cce." #NAME, {dst, src, sid, bursts, length, src_gap, dst_gap});  \
    }
COSIM_COPY(copy_gm_to_ubuf, __ubuf__, __gm__)
COSIM_COPY(copy_ubuf_to_gm, __gm__, __ubuf__)
COSIM_COPY(copy_ubuf_to_ubuf, __ubuf__, __ubuf__)
COSIM_COPY(copy_cbuf_to_gm, __gm__, __cbuf__)
#if __NPU_ARCH__ == 3510
COSIM_COPY(copy_cbuf_to_ubuf, __ubuf__, __cbuf__)  // Its third argument picks the vector core.
#endif
#undef COSIM_COPY

__aicore__ inline void copy_gm_to_cbuf(__cbuf__ void* dst, const __gm__ void* src, uint8_t sid,
                                       uint16_t bursts, uint16_t length, uint16_t src_gap,
                                       uint16_t dst_gap, pad_t padding) {
    if (padding != PAD_NONE) {
        cosim::refuse("ascend-cosim does not model the padding of copy_gm_to_cbuf");
    }
    cosim::tell("cce.copy_gm_to_cbuf", {dst, src, sid, bursts, length, src_gap, dst_gap});
}

// The value is repeated as an element of `dst`.
template <typename T, typename Number>
__aicore__ inline void create_cbuf_matrix(__cbuf__ T* dst, int64_t config, Number value) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "L1 is filled with 2- or 4-byte elements");
    cosim::tell("intrinsics.create_cbuf_matrix", {dst, config, value});
}

// The element that later copies into UB pad with.
__aicore__ inline void set_mov_pad_val(uint64_t bits) {
    cosim::tell("intrinsics.set_pad_value", {cosim::bytes(&bits, sizeof bits)});
}

#if __NPU_ARCH__ == 3510

// The length and the strides count bytes, and a stride runs from start to start.
template <typename T>
__aicore__ inline void copy_gm_to_ubuf_align_v2(__ubuf__ T* dst, const __gm__ void* src,
                                                uint8_t /* sid */, uint32_t bursts, uint32_t length,
                                                uint8_t left_padding, uint8_t right_padding,
                                                bool /* constant_padding */,
                                                uint8_t /* l2_control */, uint64_t src_stride,
                                                uint32_t dst_stride) {
    cosim::tell("intrinsics.copy_in",
                {dst, src, bursts, length, src_stride, dst_stride, left_padding, right_padding});
}

__aicore__ inline void copy_ubuf_to_gm_align_v2(__gm__ void* dst, const __ubuf__ void* src,
                                                uint8_t sid, uint32_t bursts, uint32_t length,
                                                uint8_t l2_control, uint64_t dst_stride,
                                                uint32_t src_stride) {
    cosim::tell("cce.copy_ubuf_to_gm_align_v2",
                {dst, src, sid, bursts, length, l2_control, dst_stride, src_stride});
}

#else

namespace cosim {

// In UB each burst starts a new 32 B unit, and the gap counts such units.
constexpr uint64_t ub_stride(uint64_t length, uint64_t gap) {
    return ((length + 31) / 32 + gap) * 32;
}

}  // namespace cosim

// The length, and the gap in global memory, count bytes.
#define COSIM_ALIGNED_COPIES(BITS)                                                                 \
    __aicore__ inline void copy_gm_to_ubuf_align_b##BITS(                                          \
        __ubuf__ void* dst, const __gm__ void* src, uint8_t /* sid */, uint16_t bursts,            \
        uint32_t length, uint8_t left_padding, uint8_t right_padding, uint32_t src_gap,            \
        uint32_t dst_gap) {                                                                        \
        const uint64_t padded = length + (left_padding + right_padding) * BITS / 8;                \
        cosim::tell(                                                                               \
            "intrinsics.copy_in",                                                                  \
            {(__ubuf__ uint##BITS##_t*)dst, src, bursts, length, uint64_t{length} + src_gap,       \
             cosim::ub_stride(padded, dst_gap), left_padding, right_padding});                     \
    }                                                                                              \
    __aicore__ inline void copy_ubuf_to_gm_align_b##BITS(                                          \
        __gm__ void* dst, const __ubuf__ void* src, uint8_t sid, uint16_t bursts, uint32_t length, \
        uint8_t left_padding, uint8_t right_padding, uint32_t src_gap, uint32_t dst_gap) {         \
        if (left_padding != 0 || right_padding != 0) {                                             \
            cosim::refuse("ascend-cosim does not model the padding of a copy out of UB");          \
        }                                                                                          \
        cosim::tell("cce.copy_ubuf_to_gm_align",                                                   \
                    {dst, src, sid, bursts, length, cosim::ub_stride(length, src_gap),             \
                     uint64_t{length} + dst_gap});                                                 \
    }
COSIM_ALIGNED_COPIES(8)
COSIM_ALIGNED_COPIES(16)
COSIM_ALIGNED_COPIES(32)
#undef COSIM_ALIGNED_COPIES

#endif

// Later copies to global memory combine with what is there. The type and the operation are set
// apart, in either order.
#define COSIM_ATOMIC_TYPE(NAME, TYPE)                      \
    __aicore__ inline void set_atomic_##NAME() {           \
        cosim::tell("intrinsics.set_atomic_type", {TYPE}); \
    }
COSIM_ATOMIC_TYPE(f32, ATOMIC_F32)
COSIM_ATOMIC_TYPE(f16, ATOMIC_F16)
COSIM_ATOMIC_TYPE(s16, ATOMIC_S16)
COSIM_ATOMIC_TYPE(s32, ATOMIC_S32)
COSIM_ATOMIC_TYPE(s8, ATOMIC_S8)
COSIM_ATOMIC_TYPE(bf16, ATOMIC_BF16)
COSIM_ATOMIC_TYPE(none, ATOMIC_NONE)
#undef COSIM_ATOMIC_TYPE

__aicore__ inline void set_atomic_add() {
    cosim::tell("intrinsics.set_atomic_operation", {cosim::text("add")});
}
__aicore__ inline void set_atomic_max() {
    cosim::tell("intrinsics.set_atomic_operation", {cosim::text("max")});
}
__aicore__ inline void set_atomic_min() {
    cosim::tell("intrinsics.set_atomic_operation", {cosim::text("min")});
}
