// The types of HCCL's communicator. A call that the vendor's would refuse is a finding, so none
// returns an error.
#pragma once

#include <stdint.h>

enum HcclResult {
    HCCL_SUCCESS,
    HCCL_E_PARA,
    HCCL_E_PTR,
    HCCL_E_MEMORY,
    HCCL_E_INTERNAL,
    HCCL_E_NOT_SUPPORT,
};

using HcclComm = void*;

constexpr uint32_t HCCL_ROOT_INFO_BYTES = 4108, COMM_NAME_MAX_LENGTH = 128;

struct HcclRootInfo {
    char internal[HCCL_ROOT_INFO_BYTES];
};
