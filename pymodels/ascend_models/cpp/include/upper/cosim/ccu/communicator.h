// What a CCU host takes from its communicator: links, channels, threads and an instance.
// The layouts are the vendor's, since a checkout's headers reach the same functions.
#pragma once

#include "acl/acl.h"
#include "cosim/ccu/calls.h"
#include "hccl/hccl_types.h"
#include "securec.h"

enum CommEngine {
    COMM_ENGINE_RESERVED = -1,
    COMM_ENGINE_CPU,
    COMM_ENGINE_CPU_TS,
    COMM_ENGINE_AICPU,
    COMM_ENGINE_AICPU_TS,
    COMM_ENGINE_AIV,
    COMM_ENGINE_CCU,
};

enum CommProtocol {
    COMM_PROTOCOL_RESERVED = -1,
    COMM_PROTOCOL_HCCS,
    COMM_PROTOCOL_ROCE,
    COMM_PROTOCOL_PCIE,
    COMM_PROTOCOL_SIO,
    COMM_PROTOCOL_UB_CTP,
    COMM_PROTOCOL_UBC_CTP = COMM_PROTOCOL_UB_CTP,
    COMM_PROTOCOL_UBC_TP,
    COMM_PROTOCOL_UB_MEM,
};

enum EndpointAttr { ENDPOINT_ATTR_BW_COEFF, ENDPOINT_ATTR_DIE_ID, ENDPOINT_ATTR_LOCATION };
using EndpointAttrDieId = uint32_t;

struct CommAbiHeader {
    uint32_t version, magicWord, size, reserved;
};

// A program only passes an endpoint on, from a link to a channel.
struct EndpointDesc {
    CommProtocol protocol = COMM_PROTOCOL_RESERVED;
    struct CommAddr {
        uint8_t raws[40];
    } commAddr;
    struct EndpointLoc {
        uint8_t raws[64];
    } loc;
    uint8_t raws[52];
};

struct CommLink {
    CommAbiHeader header;
    EndpointDesc srcEndpointDesc, dstEndpointDesc;
    struct {
        CommProtocol linkProtocol;
        uint8_t hop;
        uint8_t reserved[123];
    } linkAttr;
};

struct HcclChannelDesc {
    CommAbiHeader header;
    uint32_t remoteRank = ~0U;
    CommProtocol channelProtocol = COMM_PROTOCOL_RESERVED;
    EndpointDesc localEndpoint, remoteEndpoint;
    uint32_t notifyNum;
    void** memHandles;
    uint32_t memHandleNum;
    uint8_t raws[128];
};

inline HcclResult HcclChannelDescInit(HcclChannelDesc* descriptors, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        (&cosim::hcomm::needed(descriptors))[i] = {};
    }
    return HCCL_SUCCESS;
}

// cosim/linked/hccl_resources.cpp defines them.
extern "C" {
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t from, uint32_t to,
                                 CommLink** links, uint32_t* count);
HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t size, void* value);
HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* descriptors,
                              uint32_t count, ChannelHandle* channels);
HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread);
HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count, uint32_t notifies,
                             ThreadHandle* threads);
int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index);
int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t seconds);
int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t size);
HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size);
HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t size,
                               void** context);
HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* size);
HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance);
HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);
}
