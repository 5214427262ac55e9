// An all-gather that keeps its state in global memory from one launch to the next, as HCCL's AIV
// operators do. Like theirs it is a header, and it finds its peers in a table of plain addresses.
#include "kernel_operator.h"

using namespace AscendC;

// A rank's window, in words: its count of launches, a slot for each rank twice over, and its data.
constexpr int kSlot = 32, kRanks = 2, kWords = 8;
constexpr int kReady = kSlot, kDone = kReady + kRanks * kSlot, kData = kDone + kRanks * kSlot;

class Mesh {
public:
    __aicore__ Mesh(GM_ADDR table) {
        pipe_.InitBuffer(flag_, kSlot * sizeof(int32_t));
        pipe_.InitBuffer(queue_, 1, kWords * sizeof(int32_t));
        for (int rank = 0; rank < kRanks; rank++) {
            const uint64_t address = reinterpret_cast<__gm__ uint64_t*>(table)[rank];
            window[rank].SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(address));
        }
    }

    __aicore__ int32_t get(const GlobalTensor<int32_t>& slot) {
        DataCopy(flag_.Get<int32_t>(), slot, kSlot);
        PipeBarrier<PIPE_ALL>();
        return flag_.Get<int32_t>().GetValue(0);
    }
    __aicore__ void set(const GlobalTensor<int32_t>& slot, int32_t value) {
        flag_.Get<int32_t>().SetValue(0, value);
        PipeBarrier<PIPE_ALL>();
        DataCopy(slot, flag_.Get<int32_t>(), kSlot);
        PipeBarrier<PIPE_ALL>();
    }
    __aicore__ void await(const GlobalTensor<int32_t>& slot, int32_t value) {
        while (get(slot) != value) {
        }
    }
    __aicore__ void copy(const GlobalTensor<int32_t>& to, const GlobalTensor<int32_t>& from) {
        auto tile = queue_.AllocTensor<int32_t>();
        DataCopy(tile, from, kWords);  // unmet
        queue_.EnQue(tile);
        tile = queue_.DeQue<int32_t>();
        DataCopy(to, tile, kWords);  // unmet
        queue_.FreeTensor(tile);
    }

    GlobalTensor<int32_t> window[kRanks];

private:
    TPipe pipe_;
    TBuf<> flag_;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue_;
};

// Block n deals with rank n.
extern "C" __global__ __aicore__ void all_gather(GM_ADDR table, uint64_t input, uint64_t output,
                                                 int me, bool meets) {
    Mesh mesh(table);
    const int peer = GetBlockIdx();
    const auto own = mesh.window[me], theirs = mesh.window[peer];
    GlobalTensor<int32_t> in, out;
    in.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(input));
    out.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(output));

    const int32_t tag = mesh.get(own) + 1;
    SyncAll();
    if (peer == 0) {
        mesh.set(own, tag);
        mesh.copy(own[kData], in);
    }
    SyncAll();
    mesh.set(theirs[kReady + me * kSlot], tag);
    mesh.await(own[kReady + peer * kSlot], tag);
    mesh.copy(out[peer * kWords], theirs[kData]);
    if (meets) {
        SyncAll();
        mesh.set(theirs[kDone + me * kSlot], 1);
        mesh.await(own[kDone + peer * kSlot], 1);
        mesh.set(own[kDone + peer * kSlot], 0);
    }
}

static const FunLevelKType all_gather_type
    __attribute__((used, section(".ascend.meta.all_gather"))) = {{F_TYPE_KTYPE, 4, K_TYPE_AIV}};
