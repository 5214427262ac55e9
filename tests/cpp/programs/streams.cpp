// Asynchronous copies and events. Its argument picks a case, and a comment marks each faulty line.
#include <stdio.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "device.h"

constexpr size_t kCount = 4096, kBytes = kCount * sizeof(int32_t);
constexpr auto kIn = ACL_MEMCPY_HOST_TO_DEVICE, kOut = ACL_MEMCPY_DEVICE_TO_HOST;

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void add_one(__gm__ int32_t* word) {
    *word += 1;
    write_back();
}

int main(int, char** argv) {
    Device device;
    aclrtStream stream = device.stream, other;
    aclrtCreateStream(&other);
    int32_t *data = device.zeros<int32_t>(kCount), *spare = device.zeros<int32_t>(kCount), *pinned;
    aclrtMallocHost(&pinned, kBytes);
    std::iota(pinned, pinned + kCount, 0);
    aclrtEvent event, start;
    aclrtCreateEvent(&event);
    aclrtCreateEvent(&start);
    volatile int32_t sink = 0;
    const auto copy_in = [&] { aclrtMemcpyAsync(data, kBytes, pinned, kBytes, kIn, stream); };
    const auto copy_out = [&] { aclrtMemcpyAsync(pinned, kBytes, data, kBytes, kOut, stream); };
    const auto launch = [&](aclrtStream on) { add_one<<<1, nullptr, on>>>(data); };
    const auto two_rounds = [&](bool resets) {
        aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC);
        for (int round = 0; round < 2; round++) {
            aclrtStreamWaitEvent(other, event);  // Before the record, which only this kind allows.
            resets ? aclrtResetEvent(event, other) : 0;
            launch(other);
            launch(stream);
            aclrtRecordEvent(event, stream);
            aclrtSynchronizeDevice();
        }
    };

    const std::map<std::string, std::function<void()>> cases = {
        {"round-trip",
         [&] {
             aclrtRecordEvent(start, stream);
             copy_in();
             sink = pinned[5];
             launch(stream);
             aclrtMemcpyAsync(spare, kBytes, data, kBytes, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
             aclrtMemsetAsync(spare + 2, 4, 0xFF, 4, stream);
             aclrtMemsetAsync(pinned, kBytes, 0, kBytes, stream);
             aclrtMemcpyAsync(pinned, kBytes, spare, 16, kOut, stream);
             aclrtRecordEvent(event, stream);
             aclrtSynchronizeEvent(event);
             assert(std::vector(pinned, pinned + 5) == std::vector({1, 1, -1, 3, 0}));
             assert(fwrite(pinned, 1, kBytes, tmpfile()) == kBytes);
             float milliseconds = 0;
             aclrtEventElapsedTime(&milliseconds, start, event);
             assert(1e-4 < milliseconds && milliseconds < 1e-2);
             uint64_t before, after;
             aclrtEventGetTimestamp(start, &before);
             aclrtEventGetTimestamp(event, &after);
             assert(std::abs(int(after - before) - milliseconds * 1000) < 1);
         }},
        {"rows",
         [&] {
             aclrtMemcpy2dAsync(data, 8, pinned, 40, 8, 3, kIn, stream);
             pinned[2] = -1;  // Between two rows.
             int32_t rows[3][3] = {};
             aclrtMemcpy2dAsync(rows, 12, data, 8, 8, 3, kOut, stream);  // Pageable, so it waits.
             assert(rows[1][0] == 10 && rows[2][1] == 21 && rows[2][2] == 0);
         }},
        {"neighbours",
         [&] {
             aclrtMemcpyAsync(pinned + 1, 4, data, 4, kOut, stream);
             pinned[0] = pinned[2];
             aclrtMemcpy(spare, 4, pinned, 4, kIn);
             aclrtMemcpy(pinned + 3, 4, spare, 4, kOut);
             assert(fread(pinned + 4, 4, kCount - 4, fopen("/dev/zero", "r")) == kCount - 4);
             device.wait();
             assert(std::vector(pinned, pinned + 5) == std::vector({2, 0, 2, 2, 0}));
         }},
        {"queries",
         [&] {
             copy_out();
             aclrtRecordEvent(event, stream);
             int misses = -1;
             for (auto status = ACL_EVENT_RECORDED_STATUS_NOT_READY; !status; misses++) {
                 aclrtQueryEventStatus(event, &status);
             }
             assert(misses > 0 && pinned[9] == 0);
             launch(stream);
             for (auto status = ACL_STREAM_STATUS_NOT_READY; status;) {
                 aclrtStreamQuery(stream, &status);
             }
             assert(device.read(data) == 1);
             aclrtDestroyStreamForce(stream);
         }},
        {"facts",
         [&] {
             assert(aclFloatToFloat16(1.5) == 0x3E00 && aclFloat16ToFloat(0xC000) == -2);
             int64_t vectors;
             aclrtGetDeviceInfo(0, ACL_DEV_ATTR_VECTOR_CORE_NUM, &vectors);
             size_t unused, total;
             aclrtGetMemInfo(ACL_HBM_MEM, &unused, &total);
             assert(vectors == 48 && total - unused == 2 * kBytes);
         }},
        {"reset", [&] { two_rounds(true); }},
        {"no-reset", [&] { two_rounds(false); }},
        {"early-read",
         [&] {
             copy_out();
             sink = pinned[2000];  // early-read
         }},
        {"late-read",
         [&] {
             copy_out();
             usleep(1000);
             sink = pinned[2000];  // late-read
         }},
        {"wrong-stream",
         [&] {
             copy_out();
             aclrtSynchronizeStream(other);
             sink = memcmp(pinned, pinned + 1, 64);  // wrong-stream
         }},
        {"early-file",
         [&] {
             copy_out();
             std::ofstream("/dev/null").write((char*)pinned, kBytes);  // early-file
         }},
        {"forced", [&] { launch(stream), aclrtDestroyStreamForce(stream), aclrtFree(data); }},
        {"early-write",
         [&] {
             copy_in();
             sink = pinned[7];
             pinned[7] = 1;  // early-write
         }},
        {"early-free",
         [&] {
             copy_in();
             aclrtFreeHost(pinned);  // early-free
         }},
        {"early-copy",
         [&] {
             copy_in();
             aclrtMemcpy(pinned, 4, spare, 4, kOut);  // early-copy
         }},
        {"other-stream", [&] { copy_in(), launch(other); }},
        {"overrun", [&] { aclrtMemcpyAsync(data, 64, pinned + kCount - 1, 8, kIn, stream); }},
        {"host-to-host", [&] { aclrtMemcpyAsync(pinned, 4, pinned + 1, 4, kIn, stream); }},
        {"pageable-fill", [&] { aclrtMemsetAsync(&event, 4, 0, 4, stream); }},
        {"narrow-pitch", [&] { aclrtMemcpy2d(data, 4, pinned, 8, 8, 2, kIn); }},
        {"unrecorded", [&] { aclrtStreamWaitEvent(other, event); }},
        {"not-resettable", [&] { aclrtResetEvent(event, other); }},
        {"only-for-timing",
         [&] {
             aclrtCreateEvent(&event, ACL_EVENT_TIME_LINE), aclrtStreamWaitEvent(other, event);
         }},
    };
    cases.at(argv[1])();
    aclrtSynchronizeDevice();
}
