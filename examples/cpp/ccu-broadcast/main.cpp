// Registers the kernel, launches it, and checks every byte. Arguments: ROOT SIZE.
#include <acl/acl.h>
#include <ccu/ccu_res.h>
#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_comm.h>
#include <mpi.h>

#include <cstdio>
#include <string>
#include <vector>

#include "kernel.h"

CcuKernelHandle register_broadcast(HcclComm comm, uint32_t rank, uint32_t ranks, uint32_t root) {
    BroadcastArg arg{{}, 0, rank, root};
    for (uint32_t peer = 0; peer < ranks; peer++) {
        if (peer != rank) {
            HcclChannelDesc descriptor;
            HcclChannelDescInit(&descriptor, 1);
            descriptor.remoteRank = peer;
            HcclChannelAcquire(comm, COMM_ENGINE_CCU, &descriptor, 1,
                               &arg.channels[arg.channelCount++]);
        }
    }
    CcuInsHandle instance;
    uint32_t instances;
    HcclCommQueryCcuIns(comm, &instance, &instances);

    CcuKernelHandle kernel;
    const void* arguments[] = {&arg};
    HcommCcuKernelRegisterStart(instance);
    HcommCcuKernelRegister(instance, 0, "Broadcast", (void*)Broadcast, arguments, 1, &kernel);
    HcommCcuKernelRegisterEnd(instance);
    return kernel;
}

int main(int argc, char** argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int root = std::stoi(argv[1]);
    const size_t size = std::stoul(argv[2]);
    if (ranks > 16 || root < 0 || root >= ranks || size > 64 << 20) {
        std::fputs("this takes at most 16 ranks and 64 MiB, and a root among the ranks\n", stderr);
        return 2;
    }

    aclrtStream stream;
    HcclRootInfo info;
    HcclComm comm;
    ThreadHandle thread;
    aclInit(nullptr);
    aclrtSetDevice(rank % 8);
    aclrtCreateStream(&stream);
    if (rank == 0) {
        HcclGetRootInfo(&info);
    }
    MPI_Bcast(&info, sizeof info, MPI_BYTE, 0, MPI_COMM_WORLD);
    HcclCommInitRootInfo(ranks, &info, rank, &comm);
    HcclThreadAcquireWithStream(comm, COMM_ENGINE_CCU, stream, 0, &thread);
    const CcuKernelHandle kernel = register_broadcast(comm, rank, ranks, root);

    std::vector<uint8_t> wanted(size), got(size);
    for (size_t i = 0; i < size; i++) {
        wanted[i] = static_cast<uint8_t>(1 + i % 251);
    }
    void* buffer;
    aclrtMalloc(&buffer, size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(buffer, size, (rank == root ? wanted : got).data(), size,
                ACL_MEMCPY_HOST_TO_DEVICE);

    const uint64_t round = kEngines * kBlockBytes;
    uint64_t arguments[] = {reinterpret_cast<uint64_t>(buffer), 0, size / round, size % round};
    HcommCcuGetMemToken(arguments[0], size, &arguments[1]);
    HcommCcuKernelLaunch(thread, kernel, arguments, 4);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(got.data(), size, buffer, size, ACL_MEMCPY_DEVICE_TO_HOST);
    std::printf("%zu bytes from rank %d, and they are %s\n", size, root,
                got == wanted ? "right" : "wrong");

    aclrtFree(buffer);
    HcclCommDestroy(comm);
    aclrtDestroyStream(stream);
    aclrtResetDevice(rank % 8);
    aclFinalize();
    MPI_Finalize();
    return got == wanted ? 0 : 1;
}
