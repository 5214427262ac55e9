// HCCL's communicator. docs/api/pto.md says what each call does.
#include "hccl/hccl_comm.h"

namespace {

constexpr uint32_t kMesh = 1;
constexpr int kWindowMegabytes = 200;

template <typename T>
HcclResult give(T* result, const char* name, std::initializer_list<cosim::Value> values = {}) {
    cosim::give(result, name, values);
    return HCCL_SUCCESS;
}

template <typename T>
T* given(T* pointer) {
    if (pointer == nullptr) {
        cosim::tell("runtime.refuse_null");
    }
    return pointer;
}

}  // namespace

#pragma clang attribute push(__attribute__((weak)), apply_to = function)
extern "C" {

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo) {
    const auto number = cosim::ask<uint64_t>("hccl_calls.get_root_info");
    *given(rootInfo) = {};
    memcpy(rootInfo->internal, &number, sizeof number);
    return HCCL_SUCCESS;
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm) {
    uint64_t number;
    memcpy(&number, given(rootInfo)->internal, sizeof number);
    return give(comm, "hccl_calls.initialise", {nRanks, number, rank});
}

HcclResult HcclCommDestroy(HcclComm comm) {
    cosim::tell("hccl_calls.destroy", {cosim::handle(comm)});
    return HCCL_SUCCESS;
}

HcclResult HcclGetCommName(HcclComm comm, char* commName) {
    cosim::ask_into(given(commName), COMM_NAME_MAX_LENGTH, "hccl_calls.get_name",
                    {cosim::handle(comm)});
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
    return give(rank, "hccl_calls.get_rank", {cosim::handle(comm)});
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize) {
    return give(rankSize, "hccl_calls.get_size", {cosim::handle(comm)});
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
    cosim::tell("hccl_calls.barrier", {cosim::handle(comm), cosim::handle(stream)});
    return HCCL_SUCCESS;
}

HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* comm) {
    return give(comm, "hccl_calls.find", {cosim::text(given(group))});
}

HcclResult HcomGetL0TopoTypeEx(const char* group, uint32_t* topology, uint32_t flag) {
    if (flag & 1) {
        cosim::refuse("HcomGetL0TopoTypeEx does not take the flag that sets the device");
    }
    cosim::tell("hccl_calls.find", {cosim::text(given(group))});
    *given(topology) = kMesh;
    return HCCL_SUCCESS;
}

// Every tiling gets the same windows.
HcclResult HcclAllocComResourceByTiling(HcclComm comm, void* stream, void* tiling, void** context) {
    given(stream);
    given(tiling);
    const char* megabytes = getenv("HCCL_BUFFSIZE");
    return give(context, "hccl_calls.allocate_resources",
                {cosim::handle(comm), megabytes ? atoi(megabytes) : kWindowMegabytes});
}
}
#pragma clang attribute pop
