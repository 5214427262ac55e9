// Shapes of code that SHMEM's examples and unit tests have. A part that ends in -slip has the
// fault.
#include "job.h"

using namespace AscendC;

constexpr std::int32_t kSlotWords = 8;  // The vendor's shmem.h brings <cstdint> with it.

// These three declare no ratio, so a cube core and two vector cores all run them.
extern "C" ACLSHMEM_GLOBAL void describe(__gm__ int32_t* words, bool has_third) {
    aclshmem_int32_p(words, aclshmem_n_pes(), aclshmem_my_pe());
    aclshmem_int32_p(words + 1, aclshmem_my_pe(), aclshmem_my_pe());
    if (has_third) {
        aclshmem_int32_p(words + 2, 7, aclshmem_my_pe());
        aclshmem_int32_p(words + 3, 8, aclshmem_my_pe());
    }
}

__aicore__ inline void answer(__gm__ int32_t* word) { *word = 42; }
extern "C" ACLSHMEM_GLOBAL void leave_in_cache(__gm__ int32_t* word) { answer(word); }

ACLSHMEM_GLOBAL void list_matches(__gm__ int32_t* words, __gm__ int* status,
                                  __gm__ size_t* indices) {
    for (int value = 0; value < 2; value++) {
        aclshmem_int32_wait_until_some(words, 2, indices, status, ACLSHMEM_CMP_EQ, value);
    }
    aclshmem_quiet();
}

// A token, and then its flag as a slot of 32 B from UB. The receiver waits for each word of it.
ACLSHMEM_GLOBAL_VECTOR void send_token(__gm__ int32_t* token, __gm__ int32_t* inbox,
                                       __gm__ int32_t* slot, Ring ring, bool slips) {
    auto* ready = reinterpret_cast<__ubuf__ int32_t*>(32);
    for (int word = 0; word < kSlotWords; word++) {
        ready[word] = 1;
    }
    SetFlag<HardEvent::S_MTE3>(EVENT_ID1);
    WaitFlag<HardEvent::S_MTE3>(EVENT_ID1);
    aclshmemx_mte_put_nbi(inbox, token, ready + kSlotWords, 64, 1, ring.next, EVENT_ID0);
    if (slips) {  // This frees the buffer, and does not hold the scalar unit back.
        SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
        aclshmemx_signal_op(slot, 1, ACLSHMEM_SIGNAL_SET, ring.next);
    } else {
        aclshmem_quiet();
        aclshmemx_mte_put_nbi(slot, ready, kSlotWords, ring.next, EVENT_ID1);
    }
    for (int word = 0; word < (slips ? 1 : kSlotWords); word++) {
        aclshmem_signal_wait_until(slot + word, ACLSHMEM_CMP_EQ, 1);
    }
}

// Polls a peer's progress by gets into a word of UB, which it clears first.
ACLSHMEM_GLOBAL_VECTOR void follow(__gm__ int32_t* progress, Ring ring, bool slips) {
    aclshmemx_signal_op(progress, 1, ACLSHMEM_SIGNAL_SET, ring.me);
    auto* seen = reinterpret_cast<__ubuf__ int32_t*>(64);
    *seen = 0;
    if (!slips) {
        PipeBarrier<PIPE_ALL>();
    }
    do {
        aclshmem_int32_get_nbi(seen, progress, 1, ring.next);
        PipeBarrier<PIPE_ALL>();
    } while (*seen < 1);
}

int main(int, char** argv) {
    Job job(argv);
    job.start();
    const auto is = [&](const char* name) { return strncmp(job.part, name, strlen(name)) == 0; };
    const bool slips = strstr(job.part, "-slip") != nullptr;
    int32_t* own = upload<int32_t>({100 + job.ring.me});
    int32_t* bits = upload<int32_t>({0, 1});
    int32_t* words = zeros<int32_t>(16);
    int32_t* flags = zeros<int32_t>(16);
    size_t* indices = zeros<size_t>(2);
    job.meet();
    const auto result = [&](auto* word) {
        aclrtSynchronizeStream(job.stream);
        return download(word);
    };
    if (is("describe")) {
        describe<<<1, nullptr, job.stream>>>(words, slips);
        EXPECT(result(words) == job.pes && result(words + 1) == job.ring.me);
    } else if (is("leave")) {
        leave_in_cache<<<1, nullptr, job.stream>>>(words);
        EXPECT(result(words) == 42);
    } else if (is("list")) {
        list_matches<<<1, nullptr, job.stream>>>(bits, flags, indices);
        EXPECT(result(indices) == 1);
    } else if (is("token")) {
        send_token<<<1, nullptr, job.stream>>>(own, words, flags, job.ring, slips);
        EXPECT(result(words) == 100 + job.ring.previous);
    } else if (is("borrow")) {  // The library's own first allocation has 512 B.
        auto* base = static_cast<int32_t*>(aclshmemx_get_heap_base());
        aclshmem_int32_put(base + 127, bits, slips ? 2 : 1, job.ring.next);
        job.meet();
        aclshmem_int32_put(base, own, 1, job.ring.next);
        job.meet();
        EXPECT(result(base) == 100 + job.ring.previous);
    } else if (is("follow")) {
        follow<<<1, nullptr, job.stream>>>(flags, job.ring, slips);
        EXPECT(result(flags) == 1);
    }
    job.meet();
    return job.finish();
}
