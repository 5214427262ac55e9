// A kernel's transfers that name their engine, MTE or UDMA.
#pragma once

#include "cosim/shmem/operands.h"

__aicore__ inline void aclshmemx_set_mte_config(uint64_t offset, uint32_t ub_size,
                                                uint32_t sync_id) {
    cosim::shmem::call("shmem.set_mte_config", offset, ub_size, sync_id);
}

__aicore__ inline void aclshmemx_set_udma_config(uint64_t offset, uint32_t ub_size,
                                                 uint32_t sync_id) {
    cosim::shmem::call("shmem.set_udma_config", offset, ub_size, sync_id);
}

__aicore__ inline void aclshmemx_mte_quiet() { cosim::shmem::call("shmem.mte_quiet"); }
__aicore__ inline void aclshmemx_udma_quiet(int pe) { cosim::shmem::call("shmem.udma_quiet", pe); }

// The local side is in global memory, and the data goes through `buf`; or else it is in UB.
#define COSIM_MTE_COPIES(CALL, TO, FROM, TO_TENSOR, FROM_TENSOR, EXTENT)                          \
    template <typename T>                                                                         \
    __aicore__ inline void aclshmemx_##CALL(__gm__ T* dst, __gm__ T* src, __ubuf__ T* buf,        \
                                            uint32_t ub_size, EXTENT count, int pe,               \
                                            uint32_t sync_id) {                                   \
        cosim::shmem::call("shmem." #CALL, dst, src, cosim::shmem::extent<T>(count), pe, buf,     \
                           cosim::shmem::room<T>(ub_size, count), sync_id);                       \
    }                                                                                             \
    template <typename T>                                                                         \
    __aicore__ inline void aclshmemx_##CALL(                                                      \
        AscendC::GlobalTensor<T> dst, AscendC::GlobalTensor<T> src, AscendC::LocalTensor<T> buf,  \
        EXTENT count, int pe, uint32_t sync_id) {                                                 \
        using cosim::shmem::start;                                                                \
        aclshmemx_##CALL<T>(start(dst), start(src), start(buf), buf.GetSize() * sizeof(T), count, \
                            pe, sync_id);                                                         \
    }                                                                                             \
    template <typename T>                                                                         \
    __aicore__ inline void aclshmemx_##CALL(TO T* dst, FROM T* src, EXTENT count, int pe,         \
                                            uint32_t sync_id) {                                   \
        cosim::shmem::call("shmem." #CALL, dst, src, cosim::shmem::extent<T>(count), pe, nullptr, \
                           nullptr, sync_id);                                                     \
    }                                                                                             \
    template <typename T>                                                                         \
    __aicore__ inline void aclshmemx_##CALL(AscendC::TO_TENSOR<T> dst,                            \
                                            AscendC::FROM_TENSOR<T> src, EXTENT count, int pe,    \
                                            uint32_t sync_id) {                                   \
        using cosim::shmem::start;                                                                \
        aclshmemx_##CALL<T>(start(dst), start(src), count, pe, sync_id);                          \
    }
COSIM_EXTENTS(uint32_t, COSIM_MTE_COPIES, mte_put_nbi, __gm__, __ubuf__, GlobalTensor, LocalTensor)
COSIM_EXTENTS(uint32_t, COSIM_MTE_COPIES, mte_get_nbi, __ubuf__, __gm__, LocalTensor, GlobalTensor)
#undef COSIM_MTE_COPIES

// Whether a copy passes through L2 changes only its speed, and the models have no L2.
#define COSIM_WITH_L2_SWITCH(CALL)                                                            \
    __aicore__ inline void aclshmemx_##CALL(__gm__ int8_t* dst, __gm__ int8_t* src,           \
                                            __ubuf__ int8_t* buf, uint32_t ub_size,           \
                                            uint32_t count, int pe, uint32_t sync_id, bool) { \
        aclshmemx_##CALL<int8_t>(dst, src, buf, ub_size, count, pe, sync_id);                 \
    }                                                                                         \
    __aicore__ inline void aclshmemx_##CALL(__gm__ int8_t* dst, __gm__ int8_t* src,           \
                                            uint32_t count, int32_t pe, bool) {               \
        cosim::shmem::call("shmem." #CALL, dst, src, count, pe);                              \
    }
COSIM_WITH_L2_SWITCH(mte_put_nbi)
COSIM_WITH_L2_SWITCH(mte_get_nbi)
#undef COSIM_WITH_L2_SWITCH

namespace cosim::shmem {

template <pipe_t Pipe>
__aicore__ constexpr pipe_t wqe_pipe() {
    static_assert(Pipe == PIPE_MTE3 || Pipe == PIPE_S, "WQE_PIPE must be PIPE_MTE3 or PIPE_S");
    return Pipe;
}

}  // namespace cosim::shmem

// `buf` stages the WQE, and not the data. The vendor's put of tensors has no default `sync_id`.
#define COSIM_UDMA_COPIES(CALL, TENSORS_DEFAULT)                                                \
    template <typename T, pipe_t WQE_PIPE = PIPE_MTE3>                                          \
    __aicore__ inline void aclshmemx_##CALL(__gm__ T* dst, __gm__ T* src, __ubuf__ T* buf,      \
                                            uint32_t count, int pe, uint32_t sync_id = 0) {     \
        cosim::shmem::call("shmem." #CALL, dst, src, cosim::shmem::extent<T>(count), pe, buf,   \
                           sync_id, cosim::shmem::wqe_pipe<WQE_PIPE>());                        \
    }                                                                                           \
    template <typename T, pipe_t WQE_PIPE = PIPE_MTE3>                                          \
    __aicore__ inline void aclshmemx_##CALL(const AscendC::GlobalTensor<T>& dst,                \
                                            const AscendC::GlobalTensor<T>& src,                \
                                            const AscendC::LocalTensor<T>& buf, uint32_t count, \
                                            int pe, uint32_t sync_id TENSORS_DEFAULT) {         \
        using cosim::shmem::start;                                                              \
        aclshmemx_##CALL<T, WQE_PIPE>(start(dst), start(src), start(buf), count, pe, sync_id);  \
    }
COSIM_UDMA_COPIES(udma_put_nbi, )
COSIM_UDMA_COPIES(udma_get_nbi, = 0)
#undef COSIM_UDMA_COPIES

template <typename T>
__aicore__ inline void aclshmemx_udma_put_signal_nbi(__gm__ T* dst, __gm__ T* src, uint32_t count,
                                                     __gm__ uint64_t* sig_addr, uint64_t signal,
                                                     int pe) {
    cosim::shmem::call("shmem.udma_put_signal_nbi", dst, src, cosim::shmem::extent<T>(count),
                       sig_addr, signal, pe);
}

template <typename T, pipe_t WQE_PIPE = PIPE_MTE3>
__aicore__ inline void aclshmemx_udma_put_signal_nbi(__gm__ T* dst, __gm__ T* src, uint32_t count,
                                                     __gm__ uint64_t* sig_addr, uint64_t signal,
                                                     int pe, __ubuf__ uint8_t* buf,
                                                     uint32_t sync_id = 0) {
    cosim::shmem::call("shmem.udma_put_signal_nbi", dst, src, cosim::shmem::extent<T>(count),
                       sig_addr, signal, pe, buf, sync_id, cosim::shmem::wqe_pipe<WQE_PIPE>());
}
