// A kernel's transfers, signals, waits and barriers: the calls that name no engine.
#pragma once

#include "cosim/shmem/operands.h"
#include "cosim/shmem/teams.h"

COSIM_TEAM_CALLS(__aicore__ inline)

#define COSIM_UNDEFINED \
    __attribute__((unavailable("SHMEM declares this, and never defines it"))) __aicore__
COSIM_UNDEFINED void aclshmem_sync(aclshmem_team_t team);
COSIM_UNDEFINED void aclshmem_sync_all();

__aicore__ inline int aclshmem_my_pe() { return cosim::shmem::call<int>("shmem.my_pe"); }
__aicore__ inline int aclshmem_n_pes() { return cosim::shmem::call<int>("shmem.n_pes"); }
__aicore__ inline int aclshmem_team_pe_mapping(aclshmem_team_t team, int rank) {
    return cosim::shmem::call<int>("shmem.team_pe_mapping", team, rank);
}

__aicore__ inline __gm__ void* aclshmem_ptr(__gm__ void* pointer, int pe) {
    return cosim::shmem::call<__gm__ void*>("shmem.ptr", pointer, pe);
}

__aicore__ inline void util_set_ffts_config(uint64_t config) {
    cosim::shmem::call("shmem.util_set_ffts_config", config);
}

__aicore__ inline void aclshmem_quiet() { cosim::shmem::call("shmem.quiet"); }
__aicore__ inline void aclshmem_fence() { cosim::shmem::call("shmem.fence"); }

[[deprecated("use aclshmem_barrier")]] __aicore__ inline void aclshmemx_barrier_vec(
    aclshmem_team_t team) {
    cosim::shmem::call("shmem.barrier_vec", team);
}
[[deprecated("use aclshmem_barrier_all")]] __aicore__ inline void aclshmemx_barrier_all_vec() {
    cosim::shmem::call("shmem.barrier_all_vec");
}

COSIM_DEVICE_COPY_TYPES(COSIM_TYPED_COPIES, __aicore__ inline, uint32_t)
COSIM_UNTYPED_COPIES(__aicore__ inline, uint32_t, put)
COSIM_UNTYPED_COPIES(__aicore__ inline, uint32_t, get)

// Beside the plain form above, an _nbi copy takes rows, tensors, and a local side in UB.
#define COSIM_POINTER_COPY(T, NAME, CALL, TO, FROM, EXTENT)                               \
    __aicore__ inline void aclshmem_##NAME##_##CALL(TO T* dst, FROM T* src, EXTENT count, \
                                                    int pe) {                             \
        cosim::shmem::call("shmem." #CALL, dst, src, cosim::shmem::extent<T>(count), pe); \
    }
#define COSIM_TENSOR_COPY(T, NAME, CALL, TO, FROM, EXTENT)                                    \
    __aicore__ inline void aclshmem_##NAME##_##CALL(AscendC::TO<T> dst, AscendC::FROM<T> src, \
                                                    EXTENT count, int pe) {                   \
        using cosim::shmem::start;                                                            \
        aclshmem_##NAME##_##CALL(start(dst), start(src), count, pe);                          \
    }
#define COSIM_NBI_FORMS(T, NAME, CALL, TO, FROM, TO_TENSOR, FROM_TENSOR)                  \
    COSIM_POINTER_COPY(T, NAME, CALL, __gm__, __gm__, const non_contiguous_copy_param&)   \
    COSIM_EXTENTS(uint32_t, COSIM_POINTER_COPY, T, NAME, CALL, TO, FROM)                  \
    COSIM_EXTENTS(uint32_t, COSIM_TENSOR_COPY, T, NAME, CALL, GlobalTensor, GlobalTensor) \
    COSIM_EXTENTS(uint32_t, COSIM_TENSOR_COPY, T, NAME, CALL, TO_TENSOR, FROM_TENSOR)
COSIM_DEVICE_COPY_TYPES(COSIM_NBI_FORMS, put_nbi, __gm__, __ubuf__, GlobalTensor, LocalTensor)
COSIM_DEVICE_COPY_TYPES(COSIM_NBI_FORMS, get_nbi, __ubuf__, __gm__, LocalTensor, GlobalTensor)
#undef COSIM_NBI_FORMS
#undef COSIM_TENSOR_COPY
#undef COSIM_POINTER_COPY

#define COSIM_TENSOR_SIGNALLING_PUT(T, FUNCTION, EXTENT)                                        \
    __aicore__ inline void FUNCTION(AscendC::GlobalTensor<T> dst, AscendC::GlobalTensor<T> src, \
                                    EXTENT count, __gm__ int32_t* sig_addr, int32_t signal,     \
                                    int sig_op, int pe) {                                       \
        FUNCTION(cosim::shmem::start(dst), cosim::shmem::start(src), count, sig_addr, signal,   \
                 sig_op, pe);                                                                   \
    }
#define COSIM_SIGNALLING_FORMS(T, NAME, NBI)                                                 \
    COSIM_TYPED_SIGNALLING_PUT(T, NAME, __aicore__ inline, int32_t, NBI)                     \
    __aicore__ inline void aclshmem_##NAME##_put_signal##NBI(                                \
        __gm__ T* dst, __gm__ T* src, const non_contiguous_copy_param& rows,                 \
        __gm__ int32_t* sig_addr, int32_t signal, int sig_op, int pe) {                      \
        cosim::shmem::call("shmem.put_signal" #NBI, dst, src, cosim::shmem::extent<T>(rows), \
                           sig_addr, signal, sig_op, pe);                                    \
    }                                                                                        \
    COSIM_TENSOR_SIGNALLING_PUT(T, aclshmem_##NAME##_put_signal##NBI, size_t)
#define COSIM_SIGNALLING_TENSOR_ROWS(T, NAME, ...)                                            \
    COSIM_TENSOR_SIGNALLING_PUT(T, aclshmem_##NAME##_put_signal_nbi,                          \
                                const non_contiguous_copy_param&)                             \
    COSIM_UNDEFINED void aclshmem_##NAME##_put_signal(                                        \
        AscendC::GlobalTensor<T>, AscendC::GlobalTensor<T>, const non_contiguous_copy_param&, \
        __gm__ int32_t*, int32_t, int, int);
COSIM_DEVICE_COPY_TYPES(COSIM_SIGNALLING_FORMS, )
COSIM_DEVICE_COPY_TYPES(COSIM_SIGNALLING_FORMS, _nbi)
COSIM_DEVICE_COPY_TYPES(COSIM_SIGNALLING_TENSOR_ROWS, )
#undef COSIM_SIGNALLING_TENSOR_ROWS
#undef COSIM_SIGNALLING_FORMS
#undef COSIM_UNDEFINED
#undef COSIM_TENSOR_SIGNALLING_PUT

COSIM_WIDTHS(COSIM_SIZED_SIGNALLING_PUT, __aicore__ inline, )
COSIM_WIDTHS(COSIM_SIZED_SIGNALLING_PUT, __aicore__ inline, _nbi)
COSIM_SIGNALLING_PUT(aclshmem_putmem_signal, void, int32_t, __aicore__ inline, "putmem_signal", 1)
COSIM_SIGNALLING_PUT(aclshmem_putmem_signal_nbi, void, int32_t, __aicore__ inline,
                     "putmem_signal_nbi", 1)

__aicore__ inline void aclshmemx_signal_op(__gm__ int32_t* sig_addr, int32_t signal, int sig_op,
                                           int pe) {
    cosim::shmem::call("shmem.signal_op", sig_addr, signal, sig_op, pe);
}

__aicore__ inline int32_t aclshmem_signal_wait_until(__gm__ int32_t* sig_addr, int cmp,
                                                     int32_t value) {
    return cosim::shmem::call<int32_t>("shmem.signal_wait_until", sig_addr, cmp, value);
}

#define COSIM_RETURNING(RESULT, FUNCTION, CALL, ARGUMENTS, ...)          \
    __aicore__ inline RESULT FUNCTION(__VA_ARGS__) {                     \
        return cosim::shmem::call<RESULT>(CALL, COSIM_SPREAD ARGUMENTS); \
    }
COSIM_WAIT_TYPES(COSIM_WAITS, __aicore__ inline, COSIM_RETURNING)
#undef COSIM_RETURNING
