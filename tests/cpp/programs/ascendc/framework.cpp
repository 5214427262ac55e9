// Ascend C's queues, copies and synchronisation. A Python host launches one kernel at a time.
// A line that a finding must name ends in a comment with its kernel's name.
#include <assert.h>

#include "kernel_operator.h"

using namespace AscendC;

#define KERNEL(NAME) \
    extern "C" __global__ __vector__ void NAME(__gm__ int32_t* from, __gm__ int32_t* to)

constexpr uint32_t kTile = 16, kBytes = kTile * sizeof(int32_t);

// Two buffers on the way in, two on the way out, and one to the side.
struct Core {
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    TBuf<> spare;
    GlobalTensor<int32_t> in, out;

    __aicore__ Core(__gm__ int32_t* from, __gm__ int32_t* to) {
        pipe.InitBuffer(inputs, 2, kBytes);
        pipe.InitBuffer(outputs, 2, kBytes - 4);
        pipe.InitBuffer(spare, kBytes);
        in.SetGlobalBuffer(from);
        out.SetGlobalBuffer(to);
    }

    __aicore__ LocalTensor<int32_t> fetch(uint32_t tile = 0) {
        const auto tensor = inputs.AllocTensor<int32_t>();
        DataCopy(tensor, in[tile * kTile], kTile);
        inputs.EnQue(tensor);
        return inputs.DeQue<int32_t>();
    }
};

template <HardEvent Event>
__aicore__ void order() {
    const TEventID id = GetTPipePtr()->FetchEventID(Event);
    SetFlag<Event>(id);
    WaitFlag<Event>(id);
}

// Copies 64 words. So do the next three.
KERNEL(through_two_queues) {
    Core core(from, to);
    for (uint32_t tile = 0; tile < 4; tile++) {
        auto input = core.fetch(tile);
        auto output = core.outputs.AllocTensor<int32_t>();
        DataCopy(core.spare.Get<int32_t>(), input, kTile);
        DataCopy(output, core.spare.Get<int32_t>(), kTile);  // unsynchronised
        core.inputs.FreeTensor(input);
        core.outputs.EnQue(output);
        output = core.outputs.DeQue<int32_t>();
        DataCopy(core.out[tile * kTile], output, kTile);
        core.outputs.FreeTensor(output);
    }
}

KERNEL(through_a_pool_in_place) {
    Core core(from, to);
    TBufPool<TPosition::VECCALC> pool;
    core.pipe.InitBufPool(pool, kBytes);
    for (uint32_t tile = 0; tile < 4; tile++) {
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 0> passage;
        LocalTensor<int32_t> tensor;
        pool.InitBuffer(passage, 1, kBytes);
        passage.AllocTensor(tensor);
        DataCopy(tensor, core.in[tile * kTile], {2, 1, 0, 0});
        passage.EnQue(tensor);
        passage.DeQue(tensor);
        DataCopy(core.out[tile * kTile], tensor, kTile);
        passage.FreeTensor(tensor);
        order<HardEvent::MTE3_MTE2>();
        pool.Reset();
    }
}

// The vendor's compiler orders these loads and stores with the copies.
KERNEL(through_the_scalar_unit) {
    Core core(from, to);
    LocalMemAllocator<> memory;
    const auto input = memory.Alloc<int32_t, kTile>(), output = memory.Alloc<int32_t>(kTile);
    for (uint32_t tile = 0; tile < 4; tile++) {
        DataCopy(input, core.in[tile * kTile], kTile);
        for (uint32_t i = 0; i < kTile; i++) {
            output.SetValue(i, input.GetValue(i));  // unsynchronised
        }
        DataCopy(core.out[tile * kTile], output, kTile);
    }
}

KERNEL(through_a_mutex) {
    Core core(from, to);
    const MutexID id = AllocMutexID();
    for (uint32_t tile = 0; tile < 4; tile++) {
        Mutex::Lock<PIPE_MTE2>(id);
        DataCopy(core.spare.Get<int32_t>(), core.in[tile * kTile], kTile);  // through_a_mutex
        Mutex::Unlock<PIPE_MTE2>(id);
        Mutex::Lock<PIPE_MTE3>(id);
        DataCopy(core.out[tile * kTile], core.spare.Get<int32_t>(), kTile);  // through_a_mutex
        Mutex::Unlock<PIPE_MTE3>(id);
    }
}

// Gives the offsets of four tensors, and then the first free id while a tensor is in the queue.
KERNEL(addresses_and_ids) {
    Core core(from, to);
    auto first = core.inputs.AllocTensor<int32_t>();
    core.inputs.FreeTensor(first);
    const auto second = core.inputs.AllocTensor<int32_t>(),
               third = core.inputs.AllocTensor<int32_t>();
    const auto spare = core.spare.Get<int32_t>();
    assert(first.GetPhyAddr() == 0 && third.GetPhyAddr() == 0 && spare.GetPhyAddr() == 256);
    const auto *low = (__ubuf__ int32_t*)third.GetPhyAddr(kTile),
               *high = (__ubuf__ int32_t*)second.GetPhyAddr();
    assert(low == high && high - low == 0 && (uint64_t)high == kBytes);
    core.inputs.EnQue(second);
    assert(core.inputs.HasTensorInQue() && core.inputs.VacantInQue() &&
           !core.inputs.HasIdleBuffer());
    core.out.SetValue(0, core.pipe.FetchEventID(HardEvent::MTE2_V));
    core.inputs.DeQue<int32_t>();
    core.out.SetValue(1, core.pipe.AllocEventID<HardEvent::S_V>());
    core.out.SetValue(2, core.pipe.AllocEventID<HardEvent::S_V>());
    core.pipe.ReleaseEventID<HardEvent::S_V>(0);
    core.out.SetValue(3, core.pipe.FetchEventID<HardEvent::S_V>());
    DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(core.out);
}

// Two rows of three words, a word apart, arrive between padding. Rows of five words then leave.
KERNEL(padded_rows) {
    Core core(from, to);
    const auto tensor = core.spare.Get<int32_t>();
    DataCopyPad(tensor, core.in[1], {2, 12, 4, 0, 0}, {true, 1, 2, -7});
    order<HardEvent::MTE2_MTE3>();
    DataCopyPad(core.out, tensor, DataCopyParams{2, 32, 0, 0});
    DataCopyPad(core.out[kTile], tensor, DataCopyExtParams{2, 20, 0, 8, 0});
}

// Each core adds the input to the output, and core 0 then doubles the sum.
extern "C" __global__ __mix__(1, 2) void summed_by_all(__gm__ int32_t* from, __gm__ int32_t* to) {
    Core core(from, to);
    const auto tensor = core.spare.Get<int32_t>();
    DataCopy(tensor, core.in, kTile);
    order<HardEvent::MTE2_MTE3>();
    SetAtomicAdd<int32_t>();
    DataCopy(core.out, tensor, kTile);
    SyncAll<false>();
    if (GetBlockIdx() == 0) {
        DataCopy(tensor, core.out, kTile);
        order<HardEvent::MTE2_MTE3>();
        DataCopy(core.out, tensor, kTile);
    }
    SetAtomicNone();
    SyncAll();
}

// Copies 64 words, with new queues for each tile.
KERNEL(through_a_reset_pipe) {
    Core core(from, to);
    for (uint32_t tile = 0; tile < 4; tile++) {
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> passage;
        core.pipe.Reset();
        core.pipe.InitBuffer(passage, 1, kBytes);
        auto tensor = passage.AllocTensor<int32_t>();
        DataCopy(tensor, core.in[tile * kTile], kTile);
        passage.EnQue(tensor);
        DataCopy(core.out[tile * kTile], passage.DeQue<int32_t>(), kTile);
        passage.FreeTensor(tensor);
    }
}

// Two cores pass the first word to and fro, and each adds 1. The output's other words synchronise.
KERNEL(relayed) {
    Core core(from, to);
    const auto tensor = core.spare.Get<int32_t>(), scratch = core.inputs.AllocTensor<int32_t>();
    const auto add_one = [&] {
        DataCopy(tensor, core.out, 8);
        tensor(0) += 1;
        DataCopy(core.out, tensor, 8);
    };
    const bool leads = GetBlockIdx() == 0;
    if (leads) {
        add_one();
    }
    SyncAll(core.out[8], scratch);
    if (!leads) {
        add_one();
        IBSet(core.out[24], scratch, 1, 0);
        // As in HCCL, a flag is polled by a copy, into a tensor that is shorter than the copy.
        const auto flag = core.spare.GetWithOffset<int32_t>(1, 32);
        do {
            DataCopy(flag, core.out[48], 8);
        } while (flag.GetValue(0) != 3);
        add_one();
    } else {
        IBWait(core.out[24], scratch, 1, 0);
        add_one();
        PipeBarrier<PIPE_ALL>();
        DataCopy(core.out[48], tensor, 8);
    }
}

// In each of two rounds, the blocks append their digits in order.
KERNEL(in_turns) {
    Core core(from, to);
    TBuf<> slots;
    core.pipe.InitBuffer(slots, 4 * 32);
    const auto tensor = core.spare.Get<int32_t>(), scratch = slots.Get<int32_t>();
    InitDetermineComputeWorkspace(core.out[8], scratch);
    for (int round = 0; round < 2; round++) {
        WaitPreBlock(core.out[8], scratch);
        DataCopy(tensor, core.out, 8);
        tensor(0) = 10 * tensor(0) + GetBlockIdx() + 1;
        DataCopy(core.out, tensor, 8);
        NotifyNextBlock(core.out[8], scratch);
    }
}

// In each of two rounds, two blocks fill a word each, and the third adds both to a sum.
template <int Arrivers>
__aicore__ void fill_and_sum(__gm__ int32_t* from, __gm__ int32_t* to) {
    Core core(from, to);
    alignas(64) static uint8_t counters[1024];
    GroupBarrier<PipeMode::MTE3_MODE> barrier(counters, Arrivers, 1);
    int32_t sum = 0;
    for (int32_t round = 0; round < 2; round++) {
        auto words = core.out[16 * (round + 1)];
        if (const int32_t block = GetBlockIdx(); block < 2) {
            auto word = words[block];
            block == 0 ? InitOutput(word, 1, 10 + round) : Fill(word, 1, 200 + round);  // too_few
            barrier.Arrive(block);
            PipeBarrier<PIPE_ALL>();
        } else {
            barrier.Wait(0);
            for (int word = 0; word < 2; word++) {
                sum += ReadGmByPassDCache(words[word].GetPhyAddr());  // too_few
            }
            WriteGmByPassDCache(to, sum);
            DataSyncBarrier<MemDsbT::DDR>();
        }
    }
}
KERNEL(in_groups) { fill_and_sum<2>(from, to); }
KERNEL(too_few) { fill_and_sum<1>(from, to); }

KERNEL(fill_without_room) {
    Core core(from, to);
    TBuf<> rest;
    core.pipe.InitBuffer(rest, TOTAL_UB_SIZE);
    InitOutput(core.out, 8);  // fill_without_room
}

KERNEL(copy_overruns) {
    Core core(from, to);
    DataCopy(core.inputs.AllocTensor<int32_t>()[8], core.in, kTile);  // copy_overruns
}

KERNEL(raw_copy_overruns) {
    Core core(from, to);
    const uint64_t address = core.inputs.AllocTensor<int32_t>().GetPhyAddr();
    auto* tile = reinterpret_cast<__ubuf__ int32_t*>(address);
    copy_gm_to_ubuf(tile + kTile, from, 0, 1, 1, 0, 0);  // raw_copy_overruns
}

KERNEL(beyond_ub) {
    Core core(from, to);
    TBuf<> large;
    core.pipe.InitBuffer(large, TOTAL_UB_SIZE);
    large.Get<uint8_t>().SetValue(0, 1);
    large.Get<uint8_t>().SetValue(TOTAL_UB_SIZE - 1, 1);  // beyond_ub
}

KERNEL(used_after_free) {
    Core core(from, to);
    auto tensor = core.fetch();
    core.inputs.FreeTensor(tensor);                             // used_after_free
    DataCopy(core.spare.Get<int32_t>(), tensor[8], kTile / 2);  // used_after_free
}

KERNEL(freed_twice) {
    Core core(from, to);
    auto tensor = core.fetch();
    core.inputs.FreeTensor(tensor);
    core.inputs.FreeTensor(tensor);  // freed_twice
}

KERNEL(freed_to_another_queue) {
    Core core(from, to);
    auto tensor = core.fetch();
    core.outputs.FreeTensor(tensor);  // freed_to_another_queue
}

KERNEL(never_freed) {
    Core core(from, to);
    while (true) {
        core.inputs.AllocTensor<int32_t>();  // never_freed
    }
}

KERNEL(queue_too_shallow) {
    Core core(from, to);
    core.outputs.EnQue(core.outputs.AllocTensor<int32_t>());
    core.outputs.EnQue(core.outputs.AllocTensor<int32_t>());  // queue_too_shallow
}

KERNEL(queue_empty) {
    Core core(from, to);
    core.inputs.DeQue<int32_t>();  // queue_empty
}

KERNEL(queue_after_reset) {
    Core core(from, to);
    core.pipe.Reset();
    core.inputs.AllocTensor<int32_t>();  // queue_after_reset
}

KERNEL(wrong_kind_of_queue) {
    Core core(from, to);
    auto tensor = core.inputs.AllocTensor<int32_t>();
    DataCopy(tensor, core.in, kTile);  // wrong_kind_of_queue
    core.inputs.EnQue(tensor);
    DataCopy(core.out, core.inputs.DeQue<int32_t>(), kTile);  // wrong_kind_of_queue
}

KERNEL(too_many_buffers) {
    Core core(from, to);
    TQue<TPosition::VECIN, 1> queue;
    core.pipe.InitBuffer(queue, cosim::kIs950 ? 25 : 60, 32);  // too_many_buffers
}

KERNEL(too_many_event_ids) {
    Core core(from, to);
    for (int i = 0; i < 9; i++) {
        core.pipe.AllocEventID<HardEvent::V_S>();  // too_many_event_ids
    }
}

KERNEL(id_of_a_queue) {
    Core core(from, to);
    core.inputs.EnQue(core.inputs.AllocTensor<int32_t>());  // id_of_a_queue
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);                  // id_of_a_queue
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    core.inputs.DeQue<int32_t>();
}

KERNEL(odd_count) {
    Core core(from, to);
    DataCopy(core.spare.Get<int32_t>(), core.in, 9);  // odd_count
}

KERNEL(misaligned) {
    Core core(from, to);
    DataCopy(core.spare.Get<int32_t>()[1], core.in, 8);  // misaligned
}

KERNEL(no_memory) {
    Core core(from, to);
    DataCopy(LocalTensor<int32_t>(), core.in, 8);  // no_memory
}
