// Turns a kernel's tensors and counts into what the Python models take.
#pragma once

#include "cosim/shmem/families.h"
#include "cosim/shmem/types.h"
#include "kernel_operator.h"

namespace cosim::shmem {

template <typename T>
__aicore__ inline __gm__ T* start(const AscendC::GlobalTensor<T>& tensor) {
    return tensor.GetPhyAddr(0);
}

template <typename T>
__aicore__ inline __ubuf__ T* start(const AscendC::LocalTensor<T>& tensor) {
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

template <typename T>
__aicore__ inline int64_t extent(size_t count) {
    return count * kParts<T>;
}

template <typename T>
__aicore__ inline Rows extent(const non_contiguous_copy_param& rows) {
    constexpr int64_t parts = kParts<T>;
    return {{rows.repeat, rows.length * parts, rows.src_ld * parts, rows.dst_ld * parts}};
}

// The bytes of UB that a copy may stage through. The vendor's library takes no notice of the
// buffer's size when it copies rows: it stages them all at once, each from a new 32 B unit.
template <typename T>
__aicore__ inline uint64_t room(uint64_t ub_size, size_t /* count */) {
    return ub_size;
}

template <typename T>
__aicore__ inline uint64_t room(uint64_t /* ub_size */, const non_contiguous_copy_param& rows) {
    return rows.repeat * ALIGN_UP(rows.length * sizeof(T), size_t{UB_ALIGN_SIZE});
}

}  // namespace cosim::shmem

// Calls `X(..., type)` for both ways to say how much to copy: a count of elements, or rows.
#define COSIM_EXTENTS(COUNT, X, ...) \
    X(__VA_ARGS__, COUNT) X(__VA_ARGS__, const non_contiguous_copy_param&)
