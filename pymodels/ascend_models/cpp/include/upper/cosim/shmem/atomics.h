// A kernel's atomics. Each is named after a type, or is a template that names its engine.
#pragma once

#include "cosim/shmem/families.h"

// Each form takes its declaration's head, the function's name, the Python function and the type.
#define COSIM_ATOMIC_UPDATE(HEAD, FUNCTION, CALL, T)          \
    HEAD void FUNCTION(__gm__ T* word, T value, int32_t pe) { \
        cosim::shmem::call(CALL, word, value, pe);            \
    }
#define COSIM_ATOMIC_EXCHANGE(HEAD, FUNCTION, CALL, T)       \
    HEAD T FUNCTION(__gm__ T* word, T value, int32_t pe) {   \
        return cosim::shmem::call<T>(CALL, word, value, pe); \
    }
#define COSIM_ATOMIC_COMPARE(HEAD, FUNCTION, CALL, T)                  \
    HEAD T FUNCTION(__gm__ T* word, T expected, T value, int32_t pe) { \
        return cosim::shmem::call<T>(CALL, word, expected, value, pe); \
    }
#define COSIM_ATOMIC_STEP(HEAD, FUNCTION, CALL, T) \
    HEAD void FUNCTION(__gm__ T* word, int32_t pe) { cosim::shmem::call(CALL, word, pe); }
#define COSIM_ATOMIC_FETCH(HEAD, FUNCTION, CALL, T) \
    HEAD T FUNCTION(__gm__ T* word, int32_t pe) { return cosim::shmem::call<T>(CALL, word, pe); }
#define COSIM_ATOMIC_READ(HEAD, FUNCTION, CALL, T)      \
    HEAD T FUNCTION(const __gm__ T* word, int32_t pe) { \
        return cosim::shmem::call<T>(CALL, word, pe);   \
    }

#define COSIM_BY_TYPE(T, NAME, FORM, OPERATION) \
    COSIM_ATOMIC_##FORM(__aicore__ inline, aclshmem_##NAME##_##OPERATION, "shmem." #OPERATION, T)
#define COSIM_BY_ENGINE(ENGINE, FORM, OPERATION)                                                   \
    COSIM_ATOMIC_##FORM(template <typename T> __aicore__ inline, aclshmemx_##ENGINE##_##OPERATION, \
                        "shmem." #ENGINE "_" #OPERATION, T)

#define COSIM_BY_UDMA(TYPES, FORM, OPERATION) \
    TYPES(COSIM_BY_TYPE, FORM, OPERATION) COSIM_BY_ENGINE(udma, FORM, OPERATION)
#define COSIM_BY_EITHER(TYPES, FORM, OPERATION) \
    COSIM_BY_UDMA(TYPES, FORM, OPERATION) COSIM_BY_ENGINE(mte, FORM, OPERATION)

COSIM_BY_EITHER(COSIM_ADD_TYPES, UPDATE, atomic_add)
COSIM_BY_EITHER(COSIM_SWAP_TYPES, UPDATE, atomic_set)
COSIM_BY_EITHER(COSIM_SWAP_TYPES, EXCHANGE, atomic_swap)
COSIM_BY_EITHER(COSIM_WORD_TYPES, EXCHANGE, atomic_fetch_add)
COSIM_BY_EITHER(COSIM_WORD_TYPES, COMPARE, atomic_compare_swap)
COSIM_BY_EITHER(COSIM_WORD_TYPES, STEP, atomic_inc)
COSIM_BY_EITHER(COSIM_WORD_TYPES, FETCH, atomic_fetch_inc)
COSIM_BY_UDMA(COSIM_WORD_TYPES, UPDATE, atomic_and)
COSIM_BY_UDMA(COSIM_WORD_TYPES, UPDATE, atomic_or)
COSIM_BY_UDMA(COSIM_WORD_TYPES, UPDATE, atomic_xor)
COSIM_BY_UDMA(COSIM_WORD_TYPES, EXCHANGE, atomic_fetch_and)
COSIM_BY_UDMA(COSIM_WORD_TYPES, EXCHANGE, atomic_fetch_or)
COSIM_BY_UDMA(COSIM_WORD_TYPES, EXCHANGE, atomic_fetch_xor)

// Only the form that is named after a type takes a pointer to const.
COSIM_WORD_TYPES(COSIM_BY_TYPE, READ, atomic_fetch)
COSIM_BY_ENGINE(mte, FETCH, atomic_fetch)
COSIM_BY_ENGINE(udma, FETCH, atomic_fetch)
