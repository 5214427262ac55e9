// Follows the steps of tests/models/scalar_programs.py, but for its flags.
#include "kernel_operator.h"

enum Op {
    kEnd,
    kCopy,
    kAdd,
    kFill,
    kSum,
    kBytes,
    kLookUp,
    kToUb,
    kFromUb,
    kFillUb,
    kCopyIn,
    kCopyOut,
    kDrain,
    kClean,
    kFence,
    kSignal,
    kWait,
    kBypass,
    kDivide,
};

struct Step {
    int32_t op, to, source, count, stride;
};

struct Byte {
    uint8_t value;
};

[[block_local]] int32_t turns;

template <typename To, typename Source>
__aicore__ void copy(To to, Source source, int count, int stride) {
    for (int i = 0; i < count; i++) {
        to[i * stride] = source[i];
    }
}

template <typename To>
__aicore__ void fill(To to, int count, int stride) {
    for (int i = 0; i < count; i++) {
        to[i * stride] = ++turns;
    }
}

__aicore__ void loop(int op, __gm__ int32_t* to, __gm__ int32_t* source, int count, int stride) {
    int32_t sum = 0;
    for (int i = 0; i < count; i++) {
        if (op == kAdd) {
            to[i * stride] += source[i];
        } else if (op == kLookUp) {
            to[i * stride] = source[static_cast<uint32_t>(source[i]) % count];
        } else if (op == kDivide) {
            to[i * stride] = 1000 / max(source[i], 1);
        } else {
            sum += source[i] + source[i % 4];
        }
    }
    if (op == kSum) {
        *to = sum;
    }
}

extern "C" __global__ __vector__ void follow(__gm__ int32_t* data, __gm__ Step* table, int length) {
    auto* tile = (__ubuf__ int32_t*)0;
    for (int index = 0; index < length; index++) {
        const Step step = table[block_idx * length + index];
        const auto [op, to, source, count, stride] = step;
        switch (op) {
            case kEnd:
                return;
            case kCopy:
                copy(data + to, data + source, count, stride);
                break;
            case kFill:
                fill(data + to, count, stride);
                break;
            case kBytes:
                copy((__gm__ Byte*)(data + to) + 1, (__gm__ Byte*)(data + source), count, stride);
                break;
            case kToUb:
                copy(tile + to, data + source, count, stride);
                break;
            case kFromUb:
                copy(data + to, tile + source, count, stride);
                break;
            case kFillUb:
                fill(tile + to, count, stride);
                break;
            case kCopyIn:
                copy_gm_to_ubuf(tile + to, data + source, 0, 1, count, 0, 0);
                break;
            case kCopyOut:
                copy_ubuf_to_gm(data + to, tile + source, 0, 1, count, 0, 0);
                break;
            case kDrain:
                pipe_barrier(PIPE_ALL);
                break;
            case kClean:
                dcci(data, ENTIRE_DATA_CACHE);
                break;
            case kFence:
                dsb(DSB_DDR);
                break;
            case kBypass:
                st_dev(7, data + to, 0);
                break;
            default:
                loop(op, data + to, data + source, count, stride);
        }
    }
}

extern "C" __global__ __vector__ void divide_while_mended(__gm__ int32_t* data, __gm__ int32_t* out,
                                                          int count, int delay) {
    if (block_idx == 1) {
        for (int i = 0; i < 50 + delay; i++) {
            dsb(DSB_UB);
        }
        return st_dev(2, data + count - 1, 0);
    }
    int32_t sum = 0;
    for (int i = 0; i < count; i++) {
        sum += 10 / data[i];
    }
    st_dev(sum, out, 0);
}

extern "C" __global__ __vector__ void sum_and_spin(__gm__ int32_t* data, int count) {
    int32_t sum = 0;
    for (int i = 0; i < count; i++) {
        sum += data[i];
    }
    while (data[0] != sum) {
    }
}

// The compiler's own events order the loops with the copies.
extern "C" __global__ __vector__ void through_tensors(__gm__ int32_t* data, int frees_early) {
    using namespace AscendC;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<> buffer;
    pipe.InitBuffer(queue, 1, 1024);
    pipe.InitBuffer(buffer, 1024);
    GlobalTensor<int32_t> global;
    global.SetGlobalBuffer(data);
    LocalTensor<int32_t> out = buffer.Get<int32_t>();
    for (int start = 0; start < 768; start += 256) {
        LocalTensor<int32_t> in = queue.AllocTensor<int32_t>();
        int32_t sum = 0;
        for (int i = 0; i < 16; i++) {  // So that a run is under way at the first GetValue.
            sum += data[768 + i];
        }
        DataCopy(in, global[start], 256);
        for (int i = 0; i < 16; i++) {
            sum += data[784 + i];
        }
        if (frees_early) {
            queue.FreeTensor(in);
        }
        for (int i = 0; i < 256; i++) {
            out.SetValue(i, in.GetValue(i) + sum);
        }
        DataCopy(global[start], out, 256);
        if (!frees_early) {
            queue.FreeTensor(in);
        }
    }
}
