// Each kernel loads two inputs and its output into UB, computes, and stores the output.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kBytes = 2048;

template <typename T, typename Out = T>
struct Tensors {
    TPipe pipe;
    TBuf<> buffers[4];
    GlobalTensor<uint8_t> memory;
    LocalTensor<T> a, b, work;
    LocalTensor<Out> out;

    __aicore__ explicit Tensors(GM_ADDR data) {
        memory.SetGlobalBuffer(data);
        for (uint32_t i = 0; i < 4; i++) {
            pipe.InitBuffer(buffers[i], kBytes);
            DataCopy(buffers[i].Get<uint8_t>(), memory[i % 3 * kBytes], kBytes);
        }
        a = buffers[0].Get<T>(), b = buffers[1].Get<T>();
        out = buffers[2].Get<Out>(), work = buffers[3].Get<T>();
        PipeBarrier<PIPE_ALL>();
    }

    __aicore__ ~Tensors() {
        PipeBarrier<PIPE_ALL>();
        DataCopy(memory[2 * kBytes], buffers[2].Get<uint8_t>(), kBytes);
    }
};

// A kernel's cases are numbered from 0.
#define CASE(...) (which-- == 0 ? (void)(__VA_ARGS__) : (void)0)

template <typename T>
__global__ __vector__ void by_count(GM_ADDR data, int which) {
    Tensors<T> t(data);
    constexpr int n = 201;
    CASE(Add(t.out, t.a, t.b, n));
    CASE(Sub(t.out, t.a, t.b, n));
    CASE(Mul(t.out, t.a, t.b, n));
    CASE(Div(t.out, t.a, t.b, n));
    CASE(Max(t.out, t.a, t.b, n));
    CASE(Min(t.out, t.a, t.b, n));
    CASE(And(t.out, t.a, t.b, n));
    CASE(Or(t.out, t.a, t.b, n));
    CASE(AddRelu(t.out, t.a, t.b, n));
    CASE(SubRelu(t.out, t.a, t.b, n));
    CASE(MulAddDst(t.out, t.a, t.b, n));
    CASE(FusedMulAdd(t.out, t.a, t.b, n));
    CASE(Adds(t.out, t.a, T(3), n));
    CASE(Muls(t.out, t.a, T(3), n));
    CASE(Maxs(t.out, t.a, T(3), n));
    CASE(Mins(t.out, t.a, T(3), n));
    CASE(ShiftLeft(t.out, t.a, T(3), n));
    CASE(ShiftRight(t.out, t.a, T(3), n));
    CASE(LeakyRelu(t.out, t.a, T(3), n));
    CASE(Axpy(t.out, t.a, T(3), n));
    CASE(Abs(t.out, t.a, n));
    CASE(Exp(t.out, t.a, n));
    CASE(Ln(t.out, t.a, n));
    CASE(Sqrt(t.out, t.a, n));
    CASE(Rsqrt(t.out, t.a, n));
    CASE(Reciprocal(t.out, t.a, n));
    CASE(Relu(t.out, t.a, n));
    CASE(Not(t.out, t.a, n));
    CASE(Duplicate(t.out, T(3), n));
    CASE(CreateVecIndex(t.out, T(3), n));
    CASE(ReduceSum(t.out, t.a, t.work, n));
    CASE(ReduceMax(t.out, t.a, t.work, n));
    CASE(ReduceMin(t.out, t.a, t.work, n));
}
#if __NPU_ARCH__ == 3510
template __global__ void by_count<bfloat16_t>(GM_ADDR, int);
template __global__ void by_count<int8_t>(GM_ADDR, int);
template __global__ void by_count<uint32_t>(GM_ADDR, int);
template __global__ void by_count<int64_t>(GM_ADDR, int);
#else
template __global__ void by_count<half>(GM_ADDR, int);
template __global__ void by_count<float>(GM_ADDR, int);
template __global__ void by_count<int16_t>(GM_ADDR, int);
template __global__ void by_count<int32_t>(GM_ADDR, int);
#endif

template <typename From, typename To>
__global__ __vector__ void cast(GM_ADDR data, int mode) {
    Tensors<From, To> t(data);
    Cast(t.out, t.a, RoundMode(mode), 16);
}
template __global__ void cast<float, int32_t>(GM_ADDR, int);
template __global__ void cast<float, half>(GM_ADDR, int);
template __global__ void cast<float, bfloat16_t>(GM_ADDR, int);
template __global__ void cast<float, fp8_e4m3fn_t>(GM_ADDR, int);
template __global__ void cast<half, int8_t>(GM_ADDR, int);
template __global__ void cast<int64_t, float>(GM_ADDR, int);

__global__ __vector__ void shaped(GM_ADDR data, int which) {
    Tensors<float> t(data);
    const auto bits = t.work.ReinterpretCast<uint8_t>();
    const auto words = t.work.ReinterpretCast<uint32_t>();
    const auto halves = t.work.ReinterpretCast<half>();
    uint64_t odd[2] = {0xAAAA'AAAA'AAAA'AAAA, 0}, kept = 0;
    const uint32_t wide[] = {4, 16}, column[] = {4, 1};
    CASE(Add(t.out, t.a, t.b, 20, 3, {1, 2, 1, 8, 16, 0}));
    CASE(Add(t.out, t.a, t.out, 64, 8, {1, 1, 1, 0, 8, 0}));
    CASE(Muls(t.out, t.a, 2.0f, odd, 2, {}));
    CASE(Duplicate(t.out, 5.0f, 3, 4, 1, 2));
    CASE(SetMaskCount(), SetVectorMask<float, MaskMode::COUNTER>(70),
         Abs<float, false>(t.out, t.a, MASK_PLACEHOLDER, 1, {}), SetMaskNorm(), ResetMask());
    CASE(Cast(halves, t.a, RoundMode::CAST_NONE, 64, 2, {1, 1, 4, 8}),
         Cast(t.out, halves, RoundMode::CAST_NONE, 64, 2, {1, 1, 8, 4}));
    CASE(Copy(t.out, t.a, 64, 2, {1, 0, 8, 1}));
    CASE(Compare(bits, t.a, t.b, CMPMODE::LT, 128),
         Select(t.out, bits, t.a, t.b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 128));
    CASE(CompareScalar(bits, t.a, 2.0f, CMPMODE::GE, 64, 2, {}),
         Select(t.out, bits, t.b, -1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 100));
    CASE(Compares(bits, t.a, 0.0f, CMPMODE::GT, 128),
         GatherMask(t.out[8], t.b, words, true, 100, {1, 1, 0, 0}, kept), t.out.SetValue(0, kept));
    CASE(GatherMask(t.out, t.a, 4, false, 0, {1, 2, 8, 0}, kept));
    CASE(ArithProgression(words.ReinterpretCast<int32_t>(), 396, -4, 100),
         Gather(t.out, t.a, words, 8, 100));
    CASE(Brcb(t.out, t.a, 2, {1, 8}));
    CASE(Broadcast<float, 2, 1>(t.out, t.a, wide, column));
    CASE(ReduceMax(t.out, t.a, t.work, 300, true));
    CASE(ReduceSum(t.out[3], t.a, t.work, 10, 4, 2));
    CASE(WholeReduceSum(t.out, t.a, 50, 4, 2, 1, 8));
    CASE(WholeReduceMin(t.out, t.a, 64, 2, 1, 1, 8));
    CASE(BlockReduceMax(t.out, t.a, 2, 64, 1, 1, 8));
    CASE(PairReduceSum(t.out, t.a, 2, 64, 1, 1, 8));
    CASE(Sum(t.out, t.a, {3, 16, 11}));
}

__global__ __vector__ void refused(GM_ADDR data, int which) {
    Tensors<float> t(data);
    const auto bytes = t.a.ReinterpretCast<int8_t>();
    const auto whole = t.out.ReinterpretCast<int32_t>();
    const auto offsets = t.b.ReinterpretCast<uint32_t>();
    const LocalTensor<float> fresh(TPosition::VECCALC, 16384, 64);
    CASE(Add(t.out, t.a, t.b[8], 512));
    CASE(Adds(t.out[448], t.a, 1.0f, 64, 2, {}));
    CASE(Duplicate(offsets, kBytes, 8), Gather(t.out, t.a, offsets, 0, 8));
    CASE(Add(t.out, t.a[1], t.b, 8));
    CASE(Add(bytes, bytes, bytes, 8));
    CASE(Abs(t.out, t.a, 65, 1, {}));
    CASE(Cast(whole, t.a, RoundMode::CAST_NONE, 8));
    CASE(Cast(bytes, t.b, RoundMode::CAST_RINT, 8));
    CASE(Compare(bytes, t.b, t.b, CMPMODE::EQ, 70));
    CASE(Add(t.out, t.a, fresh, 64));
    CASE(Duplicate(fresh, 1.0f, 9), Abs(t.out, fresh, 64), ReduceSum(t.out, fresh, t.work, 16));
}
