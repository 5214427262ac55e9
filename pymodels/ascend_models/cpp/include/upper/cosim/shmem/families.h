// The element types of each family of calls, and the families that hosts and kernels both have.
//
// A list calls `X(type, name, ...)` for each of its types, where `name` is the type's part of a
// function's name. It passes its other arguments on.
#pragma once

#include "cosim/call.h"

#define COSIM_WORD_TYPES(X, ...)     \
    X(int32_t, int32, __VA_ARGS__)   \
    X(uint32_t, uint32, __VA_ARGS__) \
    X(int64_t, int64, __VA_ARGS__)   \
    X(uint64_t, uint64, __VA_ARGS__)

#define COSIM_SWAP_TYPES(X, ...) COSIM_WORD_TYPES(X, __VA_ARGS__) X(float, float, __VA_ARGS__)

#define COSIM_SHORT_SIGNED_TYPES(X, ...) X(int8_t, int8, __VA_ARGS__) X(int16_t, int16, __VA_ARGS__)

#define COSIM_SHORT_FLOAT_TYPES(X, ...) \
    X(half, half, __VA_ARGS__) X(bfloat16_t, bfloat16, __VA_ARGS__)

#define COSIM_ADD_TYPES(X, ...)              \
    COSIM_SWAP_TYPES(X, __VA_ARGS__)         \
    COSIM_SHORT_SIGNED_TYPES(X, __VA_ARGS__) \
    COSIM_SHORT_FLOAT_TYPES(X, __VA_ARGS__)

#define COSIM_WAIT_TYPES(X, ...)             \
    COSIM_SWAP_TYPES(X, __VA_ARGS__)         \
    COSIM_SHORT_SIGNED_TYPES(X, __VA_ARGS__) \
    X(uint8_t, uint8, __VA_ARGS__)           \
    X(uint16_t, uint16, __VA_ARGS__)         \
    X(char, char, __VA_ARGS__)

#define COSIM_HOST_COPY_TYPES(X, ...) \
    COSIM_WAIT_TYPES(X, __VA_ARGS__) X(double, double, __VA_ARGS__)

#define COSIM_DEVICE_COPY_TYPES(X, ...)   \
    COSIM_HOST_COPY_TYPES(X, __VA_ARGS__) \
    COSIM_SHORT_FLOAT_TYPES(X, __VA_ARGS__)

// The widths in bits of the calls that take untyped memory, such as aclshmem_put32.
#define COSIM_WIDTHS(X, ...) \
    X(8, __VA_ARGS__) X(16, __VA_ARGS__) X(32, __VA_ARGS__) X(64, __VA_ARGS__) X(128, __VA_ARGS__)

namespace cosim::shmem {

template <typename T>
COSIM_BOTH Value value_of(const T& argument) {
    return argument;
}

// `tell`, or `ask` if there is a result. A thousand functions call it, and this way the compiler
// picks a constructor of Value once for each type, and not for each of their arguments.
template <typename Answer = void, typename... Arguments>
COSIM_BOTH Answer call(const char* name, const Arguments&... arguments) {
    if constexpr (std::is_void_v<Answer>) {
        tell(name, {value_of(arguments)...});
    } else {
        return ask<Answer>(name, {value_of(arguments)...});
    }
}

// The models see a type that numpy lacks as bytes, so one element of it counts as several.
template <typename T>
constexpr int64_t kParts = element_code<T>() == 'B' ? sizeof(T) : 1;

// Python's NonContiguousCopyParam.
struct Rows {
    int64_t fields[4];
    COSIM_BOTH operator Value() const { return tuple(fields); }
};

// `count` elements of `size` bytes, as rows of bytes. The strides count elements.
COSIM_BOTH Rows strided(int64_t size, ptrdiff_t dst_stride, ptrdiff_t src_stride, size_t count) {
    return {{static_cast<int64_t>(count), size, src_stride * size, dst_stride * size}};
}

}  // namespace cosim::shmem

// In the families below, SIDE is COSIM_HOST, or `__aicore__ inline` for kernels. COUNT is
// the type that the vendor gives a count of elements on that side. CALL is the Python function.

#define COSIM_TYPED_COPY(T, NAME, SIDE, COUNT, CALL)                                        \
    SIDE void aclshmem_##NAME##_##CALL(__gm__ T* dst, __gm__ T* src, COUNT count, int pe) { \
        cosim::shmem::call("shmem." #CALL, dst, src, count, pe);                            \
    }

#define COSIM_TYPED_STRIDED_COPY(T, NAME, SIDE, CALL)                                      \
    SIDE void aclshmem_##NAME##_##CALL(__gm__ T* dst, __gm__ T* src, ptrdiff_t dst_stride, \
                                       ptrdiff_t src_stride, size_t count, int pe) {       \
        cosim::shmem::call("shmem." #CALL, dst, src, dst_stride, src_stride, count, pe);   \
    }

#define COSIM_TYPED_COPIES(T, NAME, SIDE, COUNT)                    \
    COSIM_TYPED_COPY(T, NAME, SIDE, COUNT, put)                     \
    COSIM_TYPED_COPY(T, NAME, SIDE, COUNT, get)                     \
    COSIM_TYPED_COPY(T, NAME, SIDE, COUNT, put_nbi)                 \
    COSIM_TYPED_COPY(T, NAME, SIDE, COUNT, get_nbi)                 \
    COSIM_TYPED_STRIDED_COPY(T, NAME, SIDE, iput)                   \
    COSIM_TYPED_STRIDED_COPY(T, NAME, SIDE, iget)                   \
    SIDE void aclshmem_##NAME##_p(__gm__ T* dst, T value, int pe) { \
        cosim::shmem::call("shmem.p", dst, value, pe);              \
    }                                                               \
    SIDE T aclshmem_##NAME##_g(__gm__ T* src, int pe) {             \
        return cosim::shmem::call<T>("shmem.g", src, pe);           \
    }

// WAY is `put` or `get`, and NBI is `_nbi` or nothing.
#define COSIM_UNTYPED_COPY(WIDTH, SIDE, COUNT, WAY, NBI, BYTES)                              \
    SIDE void aclshmem_##WAY##WIDTH##NBI(__gm__ void* dst, __gm__ void* src, COUNT count,    \
                                         int pe) {                                           \
        cosim::shmem::call("shmem." #WAY "mem" #NBI, dst, src, size_t{count} * (BYTES), pe); \
    }

#define COSIM_SIZED_COPIES(BITS, SIDE, WAY)                                                     \
    COSIM_UNTYPED_COPY(BITS, SIDE, uint32_t, WAY, , BITS / 8)                                   \
    COSIM_UNTYPED_COPY(BITS, SIDE, uint32_t, WAY, _nbi, BITS / 8)                               \
    SIDE void aclshmem_i##WAY##BITS(__gm__ void* dst, __gm__ void* src, ptrdiff_t dst_stride,   \
                                    ptrdiff_t src_stride, size_t count, int pe) {               \
        cosim::shmem::call("shmem." #WAY, dst, src,                                             \
                           cosim::shmem::strided(BITS / 8, dst_stride, src_stride, count), pe); \
    }

#define COSIM_UNTYPED_COPIES(SIDE, COUNT, WAY)         \
    COSIM_UNTYPED_COPY(mem, SIDE, COUNT, WAY, , 1)     \
    COSIM_UNTYPED_COPY(mem, SIDE, COUNT, WAY, _nbi, 1) \
    COSIM_WIDTHS(COSIM_SIZED_COPIES, SIDE, WAY)

// FLAG is the type that the vendor has the signal's address point to. The signal is an int32.
#define COSIM_SIGNALLING_PUT(FUNCTION, T, FLAG, SIDE, CALL, SCALE)                             \
    SIDE void FUNCTION(__gm__ T* dst, __gm__ T* src, size_t count, __gm__ FLAG* sig_addr,      \
                       int32_t signal, int sig_op, int pe) {                                   \
        cosim::shmem::call("shmem." CALL, dst, src, count * (SCALE), sig_addr, signal, sig_op, \
                           pe);                                                                \
    }

#define COSIM_TYPED_SIGNALLING_PUT(T, NAME, SIDE, FLAG, NBI) \
    COSIM_SIGNALLING_PUT(aclshmem_##NAME##_put_signal##NBI, T, FLAG, SIDE, "put_signal" #NBI, 1)

#define COSIM_SIZED_SIGNALLING_PUT(BITS, SIDE, NBI)                             \
    COSIM_SIGNALLING_PUT(aclshmem_put##BITS##_signal##NBI, void, int32_t, SIDE, \
                         "putmem_signal" #NBI, BITS / 8)

// The waits and tests. SIDE declares one that gives nothing. GIVING(result type, function, Python
// function, arguments, parameters...) declares the others, since the two sides deliver results
// in different ways. VALUE is what the words are compared with: one value, or one for each word.
#define COSIM_SET_WAITS(T, NAME, SIDE, GIVING, VECTOR, VALUE)                                 \
    SIDE void aclshmem_##NAME##_wait_until_all##VECTOR(                                       \
        __gm__ T* words, size_t count, const __gm__ int* status, int cmp, VALUE value) {      \
        cosim::shmem::call("shmem.wait_until_all" #VECTOR, words, count, status, cmp, value); \
    }                                                                                         \
    COSIM_ANY_OR_ALL(T, NAME, GIVING, size_t, wait_until_any##VECTOR, VALUE)                  \
    COSIM_ANY_OR_ALL(T, NAME, GIVING, size_t, test_any##VECTOR, VALUE)                        \
    COSIM_SOME(T, NAME, GIVING, wait_until_some##VECTOR, VALUE)                               \
    COSIM_SOME(T, NAME, GIVING, test_some##VECTOR, VALUE)

#define COSIM_ANY_OR_ALL(T, NAME, GIVING, RESULT, CALL, VALUE)                                   \
    GIVING(RESULT, aclshmem_##NAME##_##CALL, "shmem." #CALL, (words, count, status, cmp, value), \
           __gm__ T* words, size_t count, const __gm__ int* status, int cmp, VALUE value)

#define COSIM_SOME(T, NAME, GIVING, CALL, VALUE)                                       \
    GIVING(size_t, aclshmem_##NAME##_##CALL, "shmem." #CALL,                           \
           (words, count, indices, status, cmp, value), __gm__ T* words, size_t count, \
           __gm__ size_t* indices, const __gm__ int* status, int cmp, VALUE value)

#define COSIM_WAITS(T, NAME, SIDE, GIVING)                                                         \
    SIDE void aclshmem_##NAME##_wait_until(__gm__ T* word, int cmp, T value) {                     \
        cosim::shmem::call("shmem.wait_until", word, cmp, value);                                  \
    }                                                                                              \
    SIDE void aclshmem_##NAME##_wait(__gm__ T* word, T value) {                                    \
        cosim::shmem::call("shmem.wait", word, value);                                             \
    }                                                                                              \
    GIVING(int, aclshmem_##NAME##_test, "shmem.test", (word, cmp, value), __gm__ T* word, int cmp, \
           T value)                                                                                \
    COSIM_SET_WAITS(T, NAME, SIDE, GIVING, , T)                                                    \
    COSIM_SET_WAITS(T, NAME, SIDE, GIVING, _vector, __gm__ T*)                                     \
    COSIM_ANY_OR_ALL(T, NAME, GIVING, int, test_all_vector, __gm__ T*)

// Takes the parentheses off a list of arguments.
#define COSIM_SPREAD(...) __VA_ARGS__
