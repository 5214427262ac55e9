// HCCL's communicator. Its collectives, but for the barrier, are not modelled.
#pragma once

#include "acl/acl.h"
#include "hccl/hccl_types.h"

// cosim/linked/hccl.cpp defines them, and three more that have no public header.
extern "C" {
HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo);
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm);
HcclResult HcclCommDestroy(HcclComm comm);
HcclResult HcclGetCommName(HcclComm comm, char* commName);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize);
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);
}
