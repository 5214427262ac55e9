// Every form of put and get. Each fills a slot of its own, by a put to the next PE or a get from
// the previous one, so every slot should come to hold a part of the previous PE's source.
#include "job.h"
#include "shmemi_host_common.h"

using AscendC::GlobalTensor;
using AscendC::LocalTensor;

constexpr int kSlot = 256, kSlots = 96;
constexpr uint8_t kUntouched = 0xEE;
constexpr non_contiguous_copy_param kOne{1, 1, 1, 1}, kFlat{1, 8, 8, 8}, kRows{2, 8, 16, 24},
    kStrided{3, 1, 2, 3};
constexpr int kAdd = ACLSHMEM_SIGNAL_ADD;

struct Wide {
    uint64_t halves[2];
};

struct Slot {
    uint8_t bytes[kSlot];
};

// A case gives the element, the shape that should arrive, and the call.
#define ON_BOTH_SIDES(X)                                                           \
    X(float, kFlat, aclshmem_float_put(dst, src, 8, next))                         \
    X(double, kFlat, aclshmem_double_get(dst, src, 8, previous))                   \
    X(char, kFlat, aclshmem_char_put_nbi(dst, src, 8, next))                       \
    X(uint16_t, kFlat, aclshmem_uint16_get_nbi(dst, src, 8, previous))             \
    X(int64_t, kStrided, aclshmem_int64_iput(dst, src, 3, 2, 3, next))             \
    X(int8_t, kStrided, aclshmem_int8_iget(dst, src, 3, 2, 3, previous))           \
    X(uint64_t, kOne, aclshmem_uint64_p(dst, aclshmem_uint64_g(src, me), next))    \
    X(float, kOne, aclshmem_float_p(dst, aclshmem_float_g(src, previous), me))     \
    X(uint8_t, kFlat, aclshmem_putmem(dst, src, 8, next))                          \
    X(uint8_t, kFlat, aclshmem_getmem(dst, src, 8, previous))                      \
    X(int32_t, kFlat, aclshmem_putmem_nbi(dst, src, 32, next))                     \
    X(int32_t, kFlat, aclshmem_getmem_nbi(dst, src, 32, previous))                 \
    X(Wide, kFlat, aclshmem_put128(dst, src, 8, next))                             \
    X(int16_t, kFlat, aclshmem_get16(dst, src, 8, previous))                       \
    X(int8_t, kFlat, aclshmem_put8_nbi(dst, src, 8, next))                         \
    X(int64_t, kFlat, aclshmem_get64_nbi(dst, src, 8, previous))                   \
    X(Wide, kStrided, aclshmem_iput128(dst, src, 3, 2, 3, next))                   \
    X(int32_t, kStrided, aclshmem_iget32(dst, src, 3, 2, 3, previous))             \
    X(int32_t, kFlat, aclshmem_put32_signal(dst, src, 8, signal, 1, kAdd, next))   \
    X(Wide, kFlat, aclshmem_put128_signal_nbi(dst, src, 8, signal, 2, kAdd, next)) \
    X(uint32_t, kFlat, shmem_put_uint32_mem(dst, src, 8, next))

#define ON_THE_HOST(X)                                                                             \
    ON_BOTH_SIDES(X)                                                                               \
    X(double, kFlat, aclshmem_double_put_signal(dst, src, 8, (uint8_t*)signal, 4, kAdd, next))     \
    X(int16_t, kFlat, aclshmem_int16_put_signal_nbi(dst, src, 8, (uint8_t*)signal, 8, kAdd, next)) \
    X(uint8_t, kFlat, aclshmemx_putmem_signal(dst, src, 8, signal, 16, kAdd, next))                \
    X(uint8_t, kFlat, aclshmemx_putmem_signal_nbi(dst, src, 8, signal, 32, kAdd, next))            \
    X(uint8_t, kFlat, aclshmemx_putmem_on_stream(dst, src, 8, next, stream))                       \
    X(uint8_t, kFlat, aclshmemx_getmem_on_stream(dst, src, 8, previous, nullptr))

// `ub` and `tile` start as a copy of the source, and THROUGH_UB stores what a get left in them.
#define THROUGH_UB(...) load(ub, dst), __VA_ARGS__, store(dst, ub)
#define IN_A_KERNEL(X)                                                                          \
    ON_BOTH_SIDES(X)                                                                            \
    X(half, kOne, aclshmem_half_p(dst, aclshmem_half_g(src, me), next))                         \
    X(bfloat16_t, kOne, aclshmem_bfloat16_p(dst, aclshmem_bfloat16_g(src, me), next))           \
    X(bfloat16_t, kFlat, aclshmem_bfloat16_put(dst, src, 8, next))                              \
    X(half, kRows, aclshmem_half_put_nbi(dst, src, rows, next))                                 \
    X(int8_t, kRows, aclshmem_int8_get_nbi(dst, src, rows, previous))                           \
    X(float, kFlat, aclshmem_float_put_nbi(to, from, 8, next))                                  \
    X(float, kRows, aclshmem_float_get_nbi(to, from, rows, previous))                           \
    X(float, kFlat, aclshmem_float_put_nbi(dst, ub, 8, next))                                   \
    X(float, kRows, aclshmem_float_put_nbi(to, tile, rows, next))                               \
    X(float, kRows, THROUGH_UB(aclshmem_float_get_nbi(ub, src, rows, previous)))                \
    X(float, kFlat, THROUGH_UB(aclshmem_float_get_nbi(tile, from, 8, previous)))                \
    X(double, kFlat, aclshmem_double_put_signal(dst, src, 8, signal, 4, kAdd, next))            \
    X(half, kRows, aclshmem_half_put_signal_nbi(dst, src, rows, signal, 8, kAdd, next))         \
    X(float, kRows, aclshmem_float_put_signal_nbi(to, from, rows, signal, 16, kAdd, next))      \
    X(float, kFlat, aclshmem_float_put_signal(to, from, 8, signal, 30, kAdd, next))             \
    X(uint8_t, kFlat, aclshmem_putmem_signal(dst, src, 8, signal, 1, kAdd, next))               \
    X(uint8_t, kFlat, aclshmem_putmem_signal_nbi(dst, src, 8, signal, 1, kAdd, next))           \
    X(Wide, kFlat, aclshmemx_mte_put_nbi(dst, src, ub, 64, 8, next, EVENT_ID1))                 \
    X(int64_t, kRows, aclshmemx_mte_get_nbi(dst, src, ub, 128, rows, previous, EVENT_ID1))      \
    X(int32_t, kRows, aclshmemx_mte_put_nbi(to, from, tile, rows, next, EVENT_ID2))             \
    X(int32_t, kFlat, aclshmemx_mte_get_nbi(to, from, tile, 8, previous, EVENT_ID2))            \
    X(int32_t, kRows, aclshmemx_mte_put_nbi(dst, ub, rows, next, EVENT_ID0))                    \
    X(int32_t, kFlat, aclshmemx_mte_put_nbi(to, tile, 8, next, EVENT_ID0))                      \
    X(int32_t, kFlat, THROUGH_UB(aclshmemx_mte_get_nbi(ub, src, 8, previous, EVENT_ID0)))       \
    X(int32_t, kRows, THROUGH_UB(aclshmemx_mte_get_nbi(tile, from, rows, previous, EVENT_ID0))) \
    X(int32_t, kOne, *dst = *(__gm__ int32_t*)aclshmem_ptr(src, previous))

#define BY_UDMA(X)                                                                        \
    X(Wide, kFlat, aclshmemx_udma_put_nbi(dst, src, ub, 8, next))                         \
    X(half, kFlat, aclshmemx_udma_get_nbi<half, PIPE_S>(dst, src, nullptr, 8, previous))  \
    X(float, kFlat, aclshmemx_udma_put_nbi(to, from, tile, 8, next, EVENT_ID3))           \
    X(float, kFlat, aclshmemx_udma_get_nbi(to, from, tile, 8, previous))                  \
    X(Wide, kFlat, aclshmemx_udma_put_signal_nbi(dst, src, 8, notices, UINT64_MAX, next)) \
    X(char, kFlat,                                                                        \
      aclshmemx_udma_put_signal_nbi(dst, src, 8, notices + 8, 7, next, (__ubuf__ uint8_t*)ub))

__aicore__ void load(__ubuf__ void* ub, __gm__ void* from) {
    pipe_barrier(PIPE_ALL);
    copy_gm_to_ubuf(ub, from, 0, 1, kSlot / 32, 0, 0);
    pipe_barrier(PIPE_ALL);
}

__aicore__ void store(__gm__ void* to, __ubuf__ void* ub) {
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm(to, ub, 0, 1, kSlot / 32, 0, 0);
}

ACLSHMEM_GLOBAL_VECTOR void transfer(__gm__ Slot* slot, GM_ADDR source, __gm__ int32_t* signal,
                                     __gm__ uint64_t* notices, Ring ring, bool has_udma) {
    const auto [me, next, previous] = ring;
    const non_contiguous_copy_param rows = kRows;
    constexpr uint32_t kTile = 32 << 10;
    aclshmemx_set_mte_config(4096, 64, EVENT_ID4);
    aclshmemx_set_udma_config(8192, 128, EVENT_ID5);
#define RUN(T, SHAPE, ...)                                                                         \
    {                                                                                              \
        auto *dst = (__gm__ T*)slot++, *src = (__gm__ T*)source;                                   \
        auto* ub = (__ubuf__ T*)uint64_t{kTile};                                                   \
        [[maybe_unused]] LocalTensor<T> tile(AscendC::TPosition::VECIN, kTile, kSlot / sizeof(T)); \
        GlobalTensor<T> to, from;                                                                  \
        to.SetGlobalBuffer(dst);                                                                   \
        from.SetGlobalBuffer(src);                                                                 \
        load(ub, src);                                                                             \
        __VA_ARGS__;                                                                               \
        aclshmem_quiet();                                                                          \
        if (has_udma) {                                                                            \
            aclshmemx_udma_quiet(next);                                                            \
            aclshmemx_udma_quiet(previous);                                                        \
        }                                                                                          \
    }
    IN_A_KERNEL(RUN)
    if (has_udma) {
        BY_UDMA(RUN)
    }
#undef RUN
}

// No float that these bytes spell is a NaN, whose bits a load and a store need not keep.
uint8_t source_byte(int pe, size_t index) {
    return (index * 7 + pe * 13) % 101 + (index % 2) * 128;
}

bool holds(const Slot* slot, size_t size, non_contiguous_copy_param shape, int pe) {
    Slot due;
    memset(&due, kUntouched, kSlot);
    for (size_t row = 0; row < shape.repeat; row++) {
        for (size_t i = 0; i < shape.length * size; i++) {
            due.bytes[row * shape.dst_ld * size + i] =
                source_byte(pe, row * shape.src_ld * size + i);
        }
    }
    return memcmp(download(slot).bytes, &due, kSlot) == 0;
}

int main(int, char** argv) {
    Job job(argv);
    if (job.runs("kernel-udma")) {
        job.attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA;
    }
    job.start();
    const auto [me, next, previous] = job.ring;
    const aclrtStream stream = job.stream;
    uint8_t pattern[kSlot];
    for (int i = 0; i < kSlot; i++) {
        pattern[i] = source_byte(me, i);
    }
    uint8_t* source = upload(pattern);
    auto* signal = zeros<int32_t>(16);
    auto* notices = zeros<uint64_t>(16);
    Slot *slots = zeros<Slot>(kSlots), *slot = slots;
    aclrtMemset(slots, kSlots * kSlot, kUntouched, kSlots * kSlot);
    job.meet();

#define VERIFY(T, SHAPE, ...) expect(holds(slots++, sizeof(T), SHAPE, previous), #__VA_ARGS__);
    if (job.runs("host")) {
#define RUN(T, SHAPE, ...)                                   \
    {                                                        \
        auto *dst = (T*)slot++, *src = (T*)source;           \
        __VA_ARGS__;                                         \
        aclshmemx_quiet_on_stream(nullptr);                  \
        aclrtSynchronizeStream(g_state_host.default_stream); \
        aclrtSynchronizeStream(stream);                      \
    }
        ON_THE_HOST(RUN)
        job.meet();
        ON_THE_HOST(VERIFY)
    } else {
        transfer<<<1, nullptr, stream>>>(slots, source, signal, notices, job.ring,
                                         job.runs("kernel-udma"));
        job.meet();
        IN_A_KERNEL(VERIFY)
    }
    if (job.runs("kernel-udma")) {
        BY_UDMA(VERIFY)
        EXPECT(download(notices) == UINT64_MAX && download(notices + 8) == 7);
    }
    EXPECT(download(signal) == 63);
    return job.finish();
}
