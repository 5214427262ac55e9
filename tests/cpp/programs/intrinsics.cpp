// Each intrinsic and runtime call once, on whichever chip it is compiled for.
#include <numeric>
#include <vector>

#include "device.h"
#include "runtime/rt_ffts.h"

#define UB(TYPE, OFFSET) reinterpret_cast<__ubuf__ TYPE*>(OFFSET)

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void copies(__gm__ int* in, __gm__ int* out) {
    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECIN> first, second;
    pipe.InitBuffer(first, 40);
    pipe.InitBuffer(second, 256);
    AscendC::LocalTensor<int> tensor = second.Get<int>();
    assert(tensor.GetPhyAddr() == 64 && tensor.GetSize() == 64 && tensor[8].GetPhyAddr() == 96);
    auto* tile = UB(int, tensor.GetPhyAddr());

    copy_gm_to_ubuf(tile, in, 0, 2, 1, 1, 0);  // Words 0-7 and 16-23.
    set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    copy_ubuf_to_ubuf(tile + 16, tile + 8, 0, 1, 1, 0, 0);
    AscendC::PipeBarrier<PIPE_ALL>();
    tensor.SetValue(16, tensor.GetValue(17) + 100);
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm(out, tile + 16, 0, 1, 1, 0, 0);
    pipe_barrier(PIPE_ALL);

    // Two bursts of three words, which lie five words apart, and end up four apart.
#if __NPU_ARCH__ == 3510
    copy_gm_to_ubuf_align_v2(tile, in, 0, 2, 12, 0, 0, false, 0, 20, 32);
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm_align_v2(out + 8, tile, 0, 2, 12, 0, 16, 32);
#else
    copy_gm_to_ubuf_align_b32(tile, in, 0, 2, 12, 0, 0, 8, 0);
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm_align_b32(out + 8, tile, 0, 2, 12, 0, 0, 0, 4);
#endif
    pipe_barrier(PIPE_ALL);

    copy_gm_to_ubuf(tile, in, 0, 1, 1, 0, 0);
    pipe_barrier(PIPE_ALL);
    set_atomic_add();
    set_atomic_s32();
    for (int i = 0; i < 2; i++) {
        copy_ubuf_to_gm(out + 16, tile, 0, 1, 1, 0, 0);
    }
    set_atomic_none();
}

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void scalars(__gm__ int* out) {
    const int64_t start = get_sys_cnt();
    AscendC::GlobalTensor<int> words;
    words.SetGlobalBuffer(out, 64);
    st_dev(-5, out, 4);
    dsb(DSB_ALL);
    words[16].SetValue(0, ld_dev(out, 4) * 2);
    write_back();
#if __NPU_ARCH__ == 3510
    assert(atomicAdd(out + 32, 7) == 0 && atomicMax(out + 32, 9) == 7);
    assert(atomicMin(out + 32, 8) == 9 && atomicExch(out + 32, 2) == 8);
    assert(atomicCAS(out + 32, 2, 6) == 2);
    dci();
#else
    set_st_atomic_cfg(ATOMIC_S32, ATOMIC_SUM);
    st_atomic<int32_t>(6, out + 32);
    dcci(out + 32, SINGLE_CACHE_LINE, CACHELINE_OUT);
#endif
    assert(AscendC::GetSystemCycle() > start);
}

// The cube core fills L1, and its first vector core ends up with the value.
[[bisheng::core_ratio(1, 2)]] __global__ __aicore__ void across_cores(uint64_t ffts,
                                                                      __gm__ int* out) {
    AscendC::SetSyncBaseAddr(ffts);
#if defined(__DAV_CUBE__)
    auto* l1 = reinterpret_cast<__cbuf__ int*>(64);
    create_cbuf_matrix(l1, 1 << 16 | 1, 77U);
    pipe_barrier(PIPE_ALL);
#if __NPU_ARCH__ == 3510
    copy_cbuf_to_ubuf(UB(int, 0), l1, 0, 1, 1, 0, 0);
    set_intra_block(PIPE_MTE1, 3);
#else
    copy_cbuf_to_gm(out + 16, l1, 0, 1, 1, 0, 0);
    ffts_cross_core_sync(PIPE_MTE3, AscendC::GetffstMsg(2, 3));
#endif
#elif defined(__DAV_VEC__) && __NPU_ARCH__ == 3510
    if (get_subblockid() == 0) {
        wait_intra_block(PIPE_S, 3);
        st_dev(*UB(int, 4), out, 0);
    }
#elif defined(__DAV_VEC__)
    wait_flag_dev(3);
    if (get_subblockid() == 0) {
        st_dev(ld_dev(out + 17, 0), out, 0);
    }
#endif
}

int main() {
    uint32_t count = 0, length = 0;
    int32_t number = -1;
    aclrtContext context = nullptr;
    aclrtGetDeviceCount(&count);
    aclrtCreateContext(&context, 0);
    aclrtSetCurrentContext(context);
    Device device;
    aclrtGetDevice(&number);
    assert(count == 8 && number == 0);

    int* ramp = nullptr;
    aclrtMallocHost(reinterpret_cast<void**>(&ramp), 256);
    std::iota(ramp, ramp + 64, 0);
    int *staged = device.zeros<int>(64), *in = device.zeros<int>(64), *out = device.zeros<int>(64);
    aclrtMemcpy(staged, 256, ramp, 256, ACL_MEMCPY_HOST_TO_DEVICE);
    aclrtMemcpy(in, 256, staged, 256, ACL_MEMCPY_DEVICE_TO_DEVICE);
    aclrtFreeHost(ramp);
    aclrtFree(staged);

    // A second stream reads the result, behind an event.
    aclrtStream other = nullptr;
    aclrtEvent copied = nullptr;
    aclrtCreateStream(&other);
    aclrtCreateEvent(&copied);
    copies<<<1, nullptr, device.stream>>>(in, out);
    aclrtRecordEvent(copied, device.stream);
    aclrtStreamWaitEvent(other, copied);
    aclrtSynchronizeStreamWithTimeout(other, 1000);
    std::vector<int> got(20);
    aclrtMemcpy(got.data(), 80, out, 80, ACL_MEMCPY_DEVICE_TO_HOST);
    assert((got ==
            std::vector<int>{117, 17, 18, 19, 20, 21, 22, 23, 0, 1, 2, 0, 5, 6, 7, 0, 0, 2, 4, 6}));
    aclrtSynchronizeEvent(copied);
    aclrtDestroyEvent(copied);
    aclrtDestroyStream(other);

    out = device.zeros<int>(64);
    scalars<<<1, nullptr, device.stream>>>(out);
    device.wait();
    assert(device.read(out + 1) == -5 && device.read(out + 16) == -10 &&
           device.read(out + 32) == 6);

    uint64_t ffts = 0;
    rtGetC2cCtrlAddr(&ffts, &length);
    out = device.zeros<int>(64);
    across_cores<<<1, nullptr, nullptr>>>(ffts, out);
    aclrtSynchronizeDevice();
    assert(device.read(out) == 77);
    aclrtResetDevice(0);
    aclrtDestroyContext(context);
    return aclFinalize();
}
