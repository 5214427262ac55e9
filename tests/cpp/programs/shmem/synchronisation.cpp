// Atomics, signals, waits, barriers and teams, in kernels and on the host.
#include <assert.h>

#include "job.h"
#include "shmemi_host_common.h"

constexpr int kEq = ACLSHMEM_CMP_EQ, kGt = ACLSHMEM_CMP_GT, kLt = ACLSHMEM_CMP_LT;
constexpr int kLineWords = 16;

// PREFIX starts the names of one spelling of the atomics. The word starts at 0 and ends at 9.
#define COUNT_WITH(PREFIX, T, word)                                       \
    PREFIX##_atomic_set(word, T{3}, pe);                                  \
    PREFIX##_atomic_add(word, T{4}, pe);                                  \
    complete(pe);                                                         \
    PREFIX##_atomic_inc(word, pe);                                        \
    complete(pe);                                                         \
    assert(PREFIX##_atomic_fetch_inc(word, pe) == 8);                     \
    assert(PREFIX##_atomic_fetch_add(word, T{2}, pe) == 9);               \
    assert(PREFIX##_atomic_swap(word, T(-1), pe) == 11);                  \
    assert(PREFIX##_atomic_compare_swap(word, T{5}, T{6}, pe) == T(-1));  \
    assert(PREFIX##_atomic_compare_swap(word, T(-1), T{9}, pe) == T(-1)); \
    assert(PREFIX##_atomic_fetch(word, pe) == 9)

// The word starts at 9 and ends at 0b10111.
#define MASK_WITH(PREFIX, T, word)                                    \
    PREFIX##_atomic_or(word, T{0b0111}, pe);                          \
    PREFIX##_atomic_and(word, T{0b11110}, pe);                        \
    PREFIX##_atomic_xor(word, T{0b0011}, pe);                         \
    assert(PREFIX##_atomic_fetch_and(word, T{0b0111}, pe) == 0b1101); \
    assert(PREFIX##_atomic_fetch_or(word, T{0b0110}, pe) == 0b0101);  \
    assert(PREFIX##_atomic_fetch_xor(word, T{0b10000}, pe) == 0b0111)

struct Counters {
    alignas(64) int32_t by_type;
    alignas(64) uint64_t by_mte;
    alignas(64) int64_t by_udma;
    alignas(64) float real;
    alignas(64) half small;
    alignas(64) bfloat16_t coarse;
    alignas(64) int8_t tiny;
};

__aicore__ void complete(int pe) {
    aclshmem_fence();
    aclshmemx_udma_quiet(pe);
}

ACLSHMEM_GLOBAL_VECTOR void use_atomics(__gm__ Counters* at, int pe) {
    COUNT_WITH(aclshmem_int32, int32_t, &at->by_type);
    MASK_WITH(aclshmem_int32, int32_t, &at->by_type);
    COUNT_WITH(aclshmemx_mte, uint64_t, &at->by_mte);
    COUNT_WITH(aclshmemx_udma, int64_t, &at->by_udma);
    MASK_WITH(aclshmemx_udma, int64_t, &at->by_udma);
    aclshmem_float_atomic_set(&at->real, 0.5f, pe);
    assert(aclshmem_float_atomic_swap(&at->real, 1.25f, pe) == 0.5f);
    aclshmemx_udma_atomic_add(&at->real, 2.0f, pe);
    aclshmem_half_atomic_add(&at->small, 1.5f, pe);
    aclshmem_quiet();
    aclshmem_bfloat16_atomic_add(&at->coarse, -2.5f, pe);
    aclshmem_quiet();
    aclshmem_int8_atomic_add(&at->tiny, -3, pe);
    aclshmemx_mte_quiet();
    aclshmemx_udma_quiet(pe);
}

void atomics(Job& job) {
    auto* counters = zeros<Counters>(1);
    job.meet();
    use_atomics<<<1, nullptr, job.stream>>>(counters, job.ring.next);
    job.meet();
    const Counters got = download(counters);
    EXPECT(got.by_type == 0b10111 && got.by_mte == 9 && got.by_udma == 0b10111);
    EXPECT(got.real == 3.25f && got.small == half(1.5f) && got.coarse == bfloat16_t(-2.5f));
    EXPECT(got.tiny == -3);
}

// `words` holds 5, -7, 9, 9 and `values` 5, 0, 9, 0. `skip` leaves word 0 out.
// X takes the result's type, its due value, the call, and the arguments.
#define WAITS_WITH_RESULTS(X)                                                     \
    X(int, 1, test, words + 1, kLt, 0)                                            \
    X(int, 0, test, words, kLt, 0)                                                \
    X(size_t, 2, wait_until_any, words, 4, skip, kGt, 0)                          \
    X(size_t, 2, wait_until_any_vector, words, 4, skip, kEq, values)              \
    X(size_t, 1, test_any, words, 4, nullptr, kLt, 0)                             \
    X(size_t, SIZE_MAX, test_any, words, 4, skip, kEq, 5)                         \
    X(size_t, 3, test_any_vector, words, 4, nullptr, kGt, values)                 \
    X(int, 1, test_all_vector, words, 1, nullptr, kEq, values)                    \
    X(int, 0, test_all_vector, words, 2, nullptr, kEq, values)                    \
    X(size_t, 3, wait_until_some, words, 4, indices, nullptr, kGt, 0)             \
    X(size_t, 2, wait_until_some_vector, words, 4, indices, nullptr, kEq, values) \
    X(size_t, 1, test_some_vector, words, 4, indices, skip, kEq, values)          \
    X(size_t, 2, test_some, words, 4, indices, skip, kGt, 0)

// A wait that has a wrong argument never ends.
#define WAITS_WITHOUT_RESULTS                                          \
    aclshmem_int16_wait_until(words + 1, kEq, -7);                     \
    aclshmem_int16_wait(words, 0);                                     \
    aclshmem_int16_wait_until_all(words, 4, skip, ACLSHMEM_CMP_NE, 5); \
    aclshmem_int16_wait_until_all_vector(words + 2, 2, nullptr, ACLSHMEM_CMP_GE, values + 2)

ACLSHMEM_GLOBAL_VECTOR void use_waits(__gm__ int16_t* words, __gm__ int16_t* values,
                                      __gm__ int* skip, __gm__ size_t* indices,
                                      __gm__ int32_t* signal, Ring ring) {
    aclshmemx_signal_op(signal, 40 + ring.me, ACLSHMEM_SIGNAL_SET, ring.next);
    assert(aclshmem_signal_wait_until(signal, kGt, 0) == 40 + ring.previous);
    WAITS_WITHOUT_RESULTS;
#define RETURNS(T, DUE, CALL, ...) assert(aclshmem_int16_##CALL(__VA_ARGS__) == DUE);
    WAITS_WITH_RESULTS(RETURNS)
    dcci_cachelines((__gm__ uint8_t*)indices, 4 * sizeof *indices);
}

void waits(Job& job) {
    int16_t *words = upload<int16_t>({5, -7, 9, 9}), *values = upload<int16_t>({5, 0, 9, 0});
    int* skip = upload({1, 0, 0, 0});
    size_t *indices = zeros<size_t>(8), *result = zeros<size_t>(8);
    auto* signal = zeros<int32_t>(2 * kLineWords);
    job.meet();
    use_waits<<<1, nullptr, job.stream>>>(words, values, skip, indices, signal, job.ring);
    job.meet();
    EXPECT(download(indices) == 2 && download(indices + 1) == 3);

    indices = zeros<size_t>(8);
    WAITS_WITHOUT_RESULTS;
#define STORES(T, DUE, CALL, ...)                   \
    aclshmem_int16_##CALL(__VA_ARGS__, (T*)result); \
    expect(download((T*)result) == DUE, #CALL " " #__VA_ARGS__);
    WAITS_WITH_RESULTS(STORES)
    EXPECT(download(indices) == 2 && download(indices + 1) == 3);

    signal += kLineWords;
    aclshmemx_signal_op_on_stream(signal, 1 + job.ring.me, ACLSHMEM_SIGNAL_ADD, job.ring.next,
                                  job.stream);
    aclshmemx_signal_wait_until_on_stream(signal, kGt, 0, job.stream);
    aclshmem_signal_wait_until(signal, ACLSHMEM_CMP_NE, 0);
    EXPECT(download(signal) == 1 + job.ring.previous);
    job.meet();
}

// Each way to meet guards a line of its own. A way that did not wait would be a race.
#define MEETINGS_IN_A_KERNEL(X)        \
    X(aclshmem_barrier(team));         \
    X(aclshmem_barrier_all());         \
    X(aclshmemx_barrier_vec(team));    \
    X(aclshmemx_barrier_all_vec());    \
    X(aclshmemi_barrier<false>(team)); \
    X(aclshmemi_barrier(team))

[[bisheng::core_ratio(1, 2)]] ACLSHMEM_GLOBAL void use_barriers(__gm__ int32_t* line,
                                                                aclshmem_team_t team,
                                                                uint64_t ffts) {
    util_set_ffts_config(ffts);
    const int me = aclshmem_my_pe(), partner = me ^ 2;
    assert(aclshmem_n_pes() == 4 && aclshmem_team_n_pes(team) == 2);
    assert(aclshmem_team_my_pe(team) == me / 2);
    assert(aclshmem_team_pe_mapping(team, partner / 2) == partner);
    assert(aclshmem_team_translate_pe(ACLSHMEM_TEAM_WORLD, me ^ 1, team) == -1);
    const bool is_vector = g_coreType == AscendC::AIV;
#define PASS_A_WORD(...)                                                       \
    if (is_vector && get_subblockid() == 0) {                                  \
        aclshmemi_store((__gm__ int32_t*)aclshmem_ptr(line, partner), 1 + me); \
        dcci_entire_cache();                                                   \
    }                                                                          \
    __VA_ARGS__;                                                               \
    if (is_vector && get_subblockid() == 1) {                                  \
        dcci_cacheline((__gm__ uint8_t*)line);                                 \
        assert(aclshmemi_load(line) == 1 + partner);                           \
    }                                                                          \
    line += kLineWords;
    MEETINGS_IN_A_KERNEL(PASS_A_WORD);
}

ACLSHMEM_GLOBAL_VECTOR void put_by_udma(__gm__ int32_t* line, __gm__ int32_t* source, int pe,
                                        aclshmem_team_t team_to_wait_for) {
    aclshmemx_udma_put_nbi<int32_t, PIPE_S>(line, source, nullptr, 1, pe);
    aclshmemi_handle(team_to_wait_for);
}

void barriers(Job& job) {
    const int me = job.ring.me, partner = me ^ 2;
    aclshmem_team_t row, column, odd;
    EXPECT(aclshmem_team_split_2d(ACLSHMEM_TEAM_WORLD, 2, &row, &column) == ACLSHMEM_SUCCESS);
    EXPECT(aclshmem_team_my_pe(row) == me % 2 && aclshmem_team_my_pe(column) == me / 2);
    EXPECT(aclshmem_team_translate_pe(column, partner / 2, ACLSHMEM_TEAM_WORLD) == partner);
    EXPECT(aclshmem_team_split_strided(ACLSHMEM_TEAM_WORLD, 1, 2, 2, &odd) == ACLSHMEM_SUCCESS);
    EXPECT(me % 2 ? aclshmem_team_n_pes(odd) == 2 : odd == ACLSHMEM_TEAM_INVALID);
    aclshmem_team_destroy(odd);
    EXPECT(aclshmem_team_n_pes(odd) == -1);

    int32_t *line = zeros<int32_t>(32 * kLineWords), *own = upload({1 + me});
    const aclrtStream stream = job.stream;
    job.meet();
    use_barriers<<<1, nullptr, stream>>>(line, column, util_get_ffts_config());
    job.meet();
#define ARRIVED(...)                                     \
    expect(download(line) == 1 + partner, #__VA_ARGS__); \
    line += kLineWords;
    MEETINGS_IN_A_KERNEL(ARRIVED);

#define AFTER(...)                  \
    __VA_ARGS__;                    \
    aclrtSynchronizeStream(stream); \
    ARRIVED(__VA_ARGS__)
#define GUARDS(...)                                      \
    aclshmem_int32_p(line, 1 + me, partner);             \
    aclrtSynchronizeStream(g_state_host.default_stream); \
    AFTER(__VA_ARGS__);
    GUARDS(aclshmem_barrier(column));
    GUARDS(aclshmem_sync(column));
    GUARDS(aclshmem_sync_all());
    GUARDS(aclshmemx_barrier_on_stream(column, stream));
    GUARDS(aclshmemx_barrier_all_on_stream(stream));
    GUARDS(aclshmemi_control_barrier_all());
    AFTER(put_by_udma<<<1, nullptr, stream>>>(line, own, partner, column));
    put_by_udma<<<1, nullptr, stream>>>(line, own, partner, ACLSHMEM_TEAM_INVALID);
    AFTER(aclshmemx_handle_wait({column}, stream));
}

int main(int, char** argv) {
    Job job(argv);
    job.attributes.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA;
    job.start();
    (job.runs("atomics") ? atomics : job.runs("waits") ? waits : barriers)(job);
    return job.finish();
}
