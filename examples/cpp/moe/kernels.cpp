// Mixture of experts: dispatch sends each token to its experts' PEs, and combine brings the
// results back. Core p sends to PE p. As in SHMEM's classic pair, each row is a put of its own with
// a flag behind it, and the receiver handles rows with scalar loads and stores.
#include "kernel_operator.h"
#include "shmem.h"

struct Shape {
    int32_t tokens, hidden, top, experts;  // `tokens` and `experts` are those of one PE.
};

// A cache line each, so that no two writers share one.
struct alignas(64) Flag {
    int32_t is_set, value, unused[6];
};
struct alignas(64) Ticket {
    int32_t pe, token, choice;  // Where a row came from.
};

constexpr uint32_t kFlagWords = 8, kStagingAt = 64, kStagingBytes = 128 << 10;

__aicore__ void put_row(__gm__ half* to, __gm__ half* row, int hidden, int pe) {
    aclshmemx_mte_put_nbi(to, row, (__ubuf__ half*)kStagingAt, kStagingBytes, hidden, pe,
                          EVENT_ID0);
    aclshmem_quiet();
}

__aicore__ void prepare_flag(int32_t value) {
    auto* words = (__ubuf__ int32_t*)0;
    for (uint32_t i = 0; i < kFlagWords; i++) {
        words[i] = i == 0 ? 1 : value;
    }
    set_flag(PIPE_S, PIPE_MTE3, EVENT_ID1);
    wait_flag(PIPE_S, PIPE_MTE3, EVENT_ID1);
}

__aicore__ void put_flag(__gm__ Flag* to, int pe) {
    aclshmemx_mte_put_nbi(&to->is_set, (__ubuf__ int32_t*)0, kFlagWords, pe, EVENT_ID1);
}

__aicore__ int32_t await(__gm__ Flag* flag) {
    aclshmem_signal_wait_until(&flag->is_set, ACLSHMEM_CMP_EQ, 1);
    return flag->value;
}

// Calls `visit(token, choice, number)` for those that go to this expert, and returns how many do.
template <typename Visit>
__aicore__ int for_each_routed(Shape shape, __gm__ int32_t* routes, int expert, Visit visit) {
    int count = 0;
    for (int index = 0; index < shape.tokens * shape.top; index++) {
        if (routes[index] == expert) {
            visit(index / shape.top, index % shape.top, count++);
        }
    }
    return count;
}

// The window has a segment of `tokens` slots for each expert and sender. `rows` and `origins` get
// their contents in that order with no gaps, and `ends` where each segment ends there.
extern "C" __global__ __vector__ void dispatch(Shape shape, __gm__ half* input,
                                               __gm__ int32_t* routes, __gm__ half* window,
                                               __gm__ Ticket* tickets, __gm__ Flag* ready,
                                               __gm__ Flag* counts, __gm__ half* rows,
                                               __gm__ int32_t* origins, __gm__ int32_t* ends) {
    const int me = aclshmem_my_pe(), pes = aclshmem_n_pes(), peer = block_idx;
    const int64_t hidden = shape.hidden;
    for (int local = 0; local < shape.experts; local++) {
        const int expert = peer * shape.experts + local, segment = local * pes + me;
        const int first = segment * shape.tokens;
        const int count = for_each_routed(shape, routes, expert, [&](int token, int choice, int n) {
            put_row(window + (first + n) * hidden, input + token * hidden, hidden, peer);
            aclshmemx_signal_op(&tickets[first + n].pe, me, ACLSHMEM_SIGNAL_SET, peer);
            aclshmemx_signal_op(&tickets[first + n].token, token, ACLSHMEM_SIGNAL_SET, peer);
            aclshmemx_signal_op(&tickets[first + n].choice, choice, ACLSHMEM_SIGNAL_SET, peer);
        });
        aclshmem_quiet();
        prepare_flag(count);
        for (int n = 0; n < count; n++) {
            put_flag(ready + first + n, peer);
        }
        put_flag(counts + segment, peer);
        aclshmem_quiet();
    }
    if (block_idx != 0) {
        return;
    }
    int64_t row = 0;
    for (int segment = 0; segment < shape.experts * pes; segment++) {
        const int first = segment * shape.tokens, count = await(counts + segment);
        for (int64_t slot = first; slot < first + count; slot++, row++) {
            await(ready + slot);
            for (int64_t i = 0; i < hidden; i++) {
                rows[row * hidden + i] = window[slot * hidden + i];
            }
            origins[3 * row] = tickets[slot].pe;
            origins[3 * row + 1] = tickets[slot].token;
            origins[3 * row + 2] = tickets[slot].choice;
        }
        ends[segment] = row;
    }
    dcci(rows, ENTIRE_DATA_CACHE);
}

// The window has a slot for each token and choice. The cores share the tokens' sums among them.
extern "C" __global__ __vector__ void combine(Shape shape, __gm__ half* rows,
                                              __gm__ int32_t* origins, __gm__ int32_t* ends,
                                              __gm__ int32_t* routes, __gm__ float* weights,
                                              __gm__ half* window, __gm__ Flag* ready,
                                              __gm__ half* output) {
    const int pes = aclshmem_n_pes(), peer = block_idx;
    const int64_t hidden = shape.hidden;
    prepare_flag(0);
    for (int segment = peer; segment < shape.experts * pes; segment += pes) {
        for (int64_t row = segment ? ends[segment - 1] : 0; row < ends[segment]; row++) {
            const int64_t slot = origins[3 * row + 1] * shape.top + origins[3 * row + 2];
            put_row(window + slot * hidden, rows + row * hidden, hidden, origins[3 * row]);
            put_flag(ready + slot, peer);
            aclshmem_quiet();
        }
    }
    for (int64_t token = block_idx; token < shape.tokens; token += block_num) {
        const int64_t first = token * shape.top, last = first + shape.top;
        for (int64_t slot = first; slot < last; slot++) {
            if (routes[slot] >= 0) {
                await(ready + slot);
            }
        }
        for (int64_t i = 0; i < hidden; i++) {
            float sum = 0;
            for (int64_t slot = first; slot < last; slot++) {
                if (routes[slot] >= 0) {  // The router may have dropped this choice.
                    sum += static_cast<float>(window[slot * hidden + i]) * weights[slot];
                }
            }
            output[token * hidden + i] = static_cast<half>(sum);
        }
    }
    dcci(output, ENTIRE_DATA_CACHE);
}
