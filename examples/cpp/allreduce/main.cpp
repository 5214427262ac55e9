// Sums every PE's numbers on every PE, and checks the sums. Arguments: PES PE COUNT.
#include <cstdio>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "shmem.h"

void launch_all_reduce(void* stream, half* input, half* output, uint32_t count);

int main(int, char** argv) {
    const int pes = std::stoi(argv[1]), pe = std::stoi(argv[2]), count = std::stoi(argv[3]);
    const size_t size = count * sizeof(half);
    aclInit(nullptr);
    aclrtSetDevice(pe % 8);
    aclshmemx_init_attr_t attributes{pe, pes, "tcp://127.0.0.1:8998", 1 << 30};
    aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);

    std::vector<half> own(count), wanted(count), got(count);
    for (int i = 0; i < count; i++) {
        own[i] = i % 7 + pe;
        wanted[i] = i % 7 * pes + pes * (pes - 1) / 2;
    }
    auto* input = static_cast<half*>(aclshmem_malloc(size));
    auto* output = static_cast<half*>(aclshmem_malloc(size));
    aclrtMemcpy(input, size, own.data(), size, ACL_MEMCPY_HOST_TO_DEVICE);
    aclshmem_barrier_all();  // No PE may fetch an input before it is there.
    launch_all_reduce(nullptr, input, output, count);
    aclrtSynchronizeDevice();
    aclshmem_barrier_all();  // Nor may one free its input while another still reads it.
    aclrtMemcpy(got.data(), size, output, size, ACL_MEMCPY_DEVICE_TO_HOST);
    std::printf("%d sums, and they are %s\n", count, got == wanted ? "right" : "wrong");

    aclshmem_free(output);
    aclshmem_free(input);
    aclshmem_finalize();
    aclrtResetDevice(pe % 8);
    aclFinalize();
    return got == wanted ? 0 : 1;
}
