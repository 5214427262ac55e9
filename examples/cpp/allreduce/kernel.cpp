// An all-reduce on Ascend C. Each core fetches its tiles from every PE, and sums them as floats.
#include "kernel_operator.h"
#include "shmem.h"

using namespace AscendC;

constexpr uint32_t kTile = 256, kCores = 2;

class AllReduce {
public:
    __aicore__ AllReduce(__gm__ half* input, __gm__ half* output) : input_(input) {
        output_.SetGlobalBuffer(output);
        pipe_.InitBuffer(arrivals_, 2, kTile * sizeof(half));  // One fills while one is added.
        pipe_.InitBuffer(results_, 1, kTile * sizeof(half));
        pipe_.InitBuffer(addend_, kTile * sizeof(float));
        pipe_.InitBuffer(sum_, kTile * sizeof(float));
    }

    __aicore__ void reduce_tile(uint32_t start, uint32_t count) {
        const DataCopyExtParams shape(1, count * sizeof(half), 0, 0, 0);
        Duplicate(sum_.Get<float>(), 0.0f, count);
        for (int pe = 0; pe < aclshmem_n_pes(); pe++) {
            fetch(pe, start, shape);
            add(count);
        }
        LocalTensor<half> result = results_.AllocTensor<half>();
        Cast(result, sum_.Get<float>(), RoundMode::CAST_RINT, count);
        results_.EnQue(result);
        result = results_.DeQue<half>();
        DataCopyPad(output_[start], result, shape);
        results_.FreeTensor(result);
    }

private:
    __aicore__ void fetch(int pe, uint32_t start, const DataCopyExtParams& shape) {
        GlobalTensor<half> theirs;
        theirs.SetGlobalBuffer(static_cast<__gm__ half*>(aclshmem_ptr(input_, pe)));
        const LocalTensor<half> tile = arrivals_.AllocTensor<half>();
        DataCopyPad(tile, theirs[start], shape, DataCopyPadExtParams<half>());
        arrivals_.EnQue(tile);
    }

    __aicore__ void add(uint32_t count) {
        LocalTensor<half> tile = arrivals_.DeQue<half>();
        Cast(addend_.Get<float>(), tile, RoundMode::CAST_NONE, count);
        arrivals_.FreeTensor(tile);
        Add(sum_.Get<float>(), sum_.Get<float>(), addend_.Get<float>(), count);
    }

    __gm__ half* input_;
    GlobalTensor<half> output_;
    TPipe pipe_;
    TQue<TPosition::VECIN, 1> arrivals_;
    TQue<TPosition::VECOUT, 1> results_;
    TBuf<> addend_, sum_;
};

extern "C" __global__ __vector__ void all_reduce(__gm__ half* input, __gm__ half* output,
                                                 uint32_t count) {
    AllReduce operation(input, output);
    for (uint32_t start = GetBlockIdx() * kTile; start < count; start += kCores * kTile) {
        operation.reduce_tile(start, min(kTile, count - start));
    }
}

void launch_all_reduce(void* stream, half* input, half* output, uint32_t count) {
    all_reduce<<<kCores, nullptr, stream>>>(input, output, count);
}
