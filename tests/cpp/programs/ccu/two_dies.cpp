// A C++ host for two PEs. Each die swaps a number with the peer's, and then the dies add the two.
#include <ccu/ccu_launch.h>
#include <ccu/ccu_res.h>
#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_channel.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>
#include <mpi.h>

#include <cassert>
#include <ccu/ccu_primitives.hpp>
#include <string>

#include "acl/acl.h"

using namespace AscendC::ccu;

struct Half {
    ChannelHandle channel;
    EndpointAttrDieId die;
};

CcuResult Exchange(CcuKernelArg argument) {
    const Half& half = *static_cast<Half*>(argument);
    Variable number, ours, theirs, result, other;
    LoadArg(number, 0), LoadArg(ours, 1), LoadArg(theirs, 2), LoadArg(result, 3);
    Variable peers = GetResByChannel<Variable>(half.channel, 0);  // crossed
    WriteVariableWithNotify(half.channel, number, 0, 0, 1);
    NotifyWait(half.channel, 0, 1);
    Store(ours, peers);
    NotifyRecord(half.channel, 0, 2);  // The peer may write the variable again.
    EventRecord(half.die ? "for die 0" : "for die 1", 1);
    EventWait(half.die ? "for die 1" : "for die 0", 1);
    Load(theirs, other);
    Load(ours, number);
    other = other + number;
    NotifyWait(half.channel, 0, 2);
    return Store(result, other);
}

Half connect(HcclComm comm, uint32_t rank, uint32_t layer) {
    CommLink* link;
    uint32_t count;
    HcclRankGraphGetLinks(comm, layer, rank, 1 - rank, &link, &count);
    HcclChannelDesc wanted;
    HcclChannelDescInit(&wanted, 1);
    wanted.remoteRank = 1 - rank;
    wanted.localEndpoint = link->srcEndpointDesc;
    wanted.remoteEndpoint = link->dstEndpointDesc;
    Half half;
    HcclChannelAcquire(comm, COMM_ENGINE_CCU, &wanted, 1, &half.channel);
    HcclRankGraphGetEndpointInfo(comm, rank, &wanted.localEndpoint, ENDPOINT_ATTR_DIE_ID, 4,
                                 &half.die);
    assert(count == 1 && half.die == layer);
    return half;
}

CcuInsHandle all_of_both_dies() {
    HcommCcuResDescHandle dies[2];
    for (uint32_t die : {0, 1}) {
        HcommCcuInsResDescCreate(die, &dies[die]);
        HcommCcuQueryRemainResDesc(dies[die]);
    }
    CcuInsHandle instance;
    assert(HcommCcuInsCreate(dies, 2, &instance) == CCU_SUCCESS);
    return instance;
}

int main(int, char** argv) {
    const uint32_t rank = atoi(argv[1]);
    const std::string name = argv[2];
    MPI_Init(nullptr, nullptr);
    aclInit(nullptr);
    aclrtSetDevice(rank);
    HcclRootInfo info{};
    HcclComm comm;
    if (rank == 0) HcclGetRootInfo(&info);
    MPI_Bcast(&info, sizeof info, MPI_BYTE, 0, MPI_COMM_WORLD);
    HcclCommInitRootInfo(2, &info, rank, &comm);
    CcuInsHandle instance;
    uint32_t count;
    if (name == "communicators") {
        HcclCommQueryCcuIns(comm, &instance, &count);
    } else {
        instance = all_of_both_dies();
    }

    // The second round uses the events' names again.
    Half halves[] = {connect(comm, rank, 0), connect(comm, rank, 1)};
    CcuKernelHandle kernels[2];
    for (int round = 0; round < 2; round++) {
        HcommCcuKernelRegisterStart(instance);
        for (uint32_t die : {0, 1}) {
            const void* given[] = {&halves[die]};
            HcommCcuKernelRegister(instance, name == "own" || name == "index" ? die : 0, "Exchange",
                                   (void*)Exchange, given, 1, &kernels[die]);
        }
        HcommCcuKernelRegisterEnd(instance);
    }

    uint64_t* words;
    aclrtMalloc(reinterpret_cast<void**>(&words), 32, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtStream stream;
    ThreadHandle threads[2];
    aclrtCreateStream(&stream);
    HcclThreadAcquireWithStream(comm, COMM_ENGINE_CCU, stream, 1, &threads[0]);
    HcclThreadAcquire(comm, COMM_ENGINE_CCU, 1, 1, &threads[1]);
    const auto order = [&](ThreadHandle first, ThreadHandle then) {
        HcommThreadNotifyRecordOnThread(first, then, name == "index");  // index
        HcommThreadNotifyWaitOnThread(then, 0, 0);
    };
    for (uint64_t base : {500U, 10 * rank}) {
        order(threads[0], threads[1]);
        for (uint32_t die : {0, 1}) {
            const uint64_t arguments[] = {base + die, uint64_t(words + die),
                                          uint64_t(words + 1 - die), uint64_t(words + 2 + die)};
            HcommCcuKernelLaunch(threads[die], kernels[die], arguments, 4);
        }
        order(threads[1], threads[0]);
    }
    aclrtSynchronizeStream(stream);
    uint64_t sums[2];
    aclrtMemcpy(sums, sizeof sums, words + 2, sizeof sums, ACL_MEMCPY_DEVICE_TO_HOST);
    assert(sums[0] == 20 * (1 - rank) + 1 && sums[1] == sums[0]);
    return MPI_Finalize();
}
