// What a CCU host takes from its communicator. docs/ccu-cpp.md says what is modelled.
#include <array>

#include "cosim/ccu/communicator.h"

namespace {

using cosim::handle;
using cosim::hcomm::needed;

constexpr int kBufferMegabytes = 200;

void require_ccu(CommEngine engine) {
    if (engine != COMM_ENGINE_CCU) {
        cosim::refuse(
            "ascend-cosim does not model this call for an engine other than COMM_ENGINE_CCU");
    }
}

// An endpoint's address says only whose die it is, in the first byte after the address's type.
constexpr int kDieByte = 4;

uint32_t die_of(const EndpointDesc& endpoint) { return endpoint.commAddr.raws[kDieByte] == 1; }

// Every pair of ranks has the same link between the dies of one number.
CommLink link_of(uint32_t die) {
    CommLink link{};
    link.srcEndpointDesc.commAddr.raws[kDieByte] = die;
    link.dstEndpointDesc.commAddr.raws[kDieByte] = die;
    link.linkAttr = {COMM_PROTOCOL_UB_CTP, 1, {}};
    link.srcEndpointDesc.protocol = link.dstEndpointDesc.protocol = COMM_PROTOCOL_UB_CTP;
    return link;
}

std::array<uint32_t, 3> ends_of(const HcclChannelDesc& channel) {
    return {channel.remoteRank, die_of(channel.localEndpoint), die_of(channel.remoteEndpoint)};
}

}  // namespace

#pragma clang attribute push(__attribute__((weak)), apply_to = function)

HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t from, uint32_t to,
                                 CommLink** links, uint32_t* count) {
    static thread_local CommLink by_layer[2];
    needed(count) =
        cosim::ask<uint32_t>("hccl_resources.count_links", {handle(comm), layer, from, to});
    needed(links) = &(by_layer[layer] = link_of(layer));
    return HCCL_SUCCESS;
}

HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t size, void* value) {
    cosim::tell("hccl_calls.get_rank", {handle(comm)});
    if (attribute != ENDPOINT_ATTR_DIE_ID || size != sizeof(EndpointAttrDieId)) {
        cosim::refuse(
            "of an endpoint's attributes, ascend-cosim models only its EndpointAttrDieId");
    }
    needed(static_cast<EndpointAttrDieId*>(value)) = die_of(needed(endpoint));
    return HCCL_SUCCESS;
}

HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* descriptors,
                              uint32_t count, ChannelHandle* channels) {
    require_ccu(engine);
    // The vendor keeps its channels: the n-th between two dies within one call is always the same
    // one.
    for (uint32_t i = 0; i < count; i++) {
        const auto ends = ends_of((&needed(descriptors))[i]);
        uint32_t serial = 0;
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            serial += ends_of(descriptors[earlier]) == ends;
        }
        const auto [rank, die, peer_die] = ends;
        (&needed(channels))[i] = cosim::ask<ChannelHandle>(
            "hccl_resources.channel", {handle(comm), rank, die, peer_die, serial});
    }
    return HCCL_SUCCESS;
}

HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread) {
    require_ccu(engine);
    needed(thread) =
        cosim::ask<ThreadHandle>("hccl_resources.thread", {handle(comm), handle(stream), notifies});
    return HCCL_SUCCESS;
}

HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count, uint32_t notifies,
                             ThreadHandle* threads) {
    require_ccu(engine);
    for (uint32_t i = 0; i < count; i++) {
        (&needed(threads))[i] =
            cosim::ask<ThreadHandle>("hccl_resources.new_thread", {handle(comm), notifies});
    }
    return HCCL_SUCCESS;
}

int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index) {
    cosim::tell("hccl_resources.record_notify", {thread, target, index});
    return HCCL_SUCCESS;
}

// A wait that would time out is reported as a deadlock.
int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t) {
    cosim::tell("hccl_resources.wait_notify", {thread, index});
    return HCCL_SUCCESS;
}

int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t size) {
    return aclrtMemcpyAsync(dst, size, src, size, ACL_MEMCPY_DEVICE_TO_DEVICE,
                            reinterpret_cast<aclrtStream>(thread));
}

HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size) {
    const char* megabytes = getenv("HCCL_BUFFSIZE");
    uint64_t reply[2];
    cosim::ask_into(reply, sizeof reply, "hccl_resources.buffer",
                    {handle(comm), megabytes ? atoi(megabytes) : kBufferMegabytes});
    needed(buffer) = reinterpret_cast<void*>(reply[0]);
    needed(size) = reply[1];
    return HCCL_SUCCESS;
}

// The context of the CCU's engine is in the host's memory.
HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t size,
                               void** context) {
    require_ccu(engine);
    needed(context) = calloc(size, 1);
    cosim::tell("hccl_resources.add_context",
                {handle(comm), cosim::text(&needed(tag)), handle(*context), size});
    return HCCL_SUCCESS;
}

HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* size) {
    require_ccu(engine);
    uint64_t reply[2];
    cosim::ask_into(reply, sizeof reply, "hccl_resources.find_context",
                    {handle(comm), cosim::text(&needed(tag))});
    if (reply[0] == 0) {
        return HCCL_E_NOT_FOUND;
    }
    needed(context) = reinterpret_cast<void*>(reply[0]);
    needed(size) = reply[1];
    return HCCL_SUCCESS;
}

HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance) {
    cosim::tell("hccl_resources.assign_instance", {handle(comm), instance});
    return HCCL_SUCCESS;
}

HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count) {
    needed(instances) = cosim::ask<CcuInsHandle>("hccl_resources.instance", {handle(comm)});
    needed(count) = 1;
    return HCCL_SUCCESS;
}

#pragma clang attribute pop
