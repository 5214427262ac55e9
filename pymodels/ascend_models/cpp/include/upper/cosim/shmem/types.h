// SHMEM's constants and records. The names and values are the vendor's.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <climits>
#include <cstdint>

#include "acl/acl.h"

#define ACLSHMEM_HOST_API
// Some programs redefine `inline`.
#define ACLSHMEM_DEVICE __aicore__ __inline__
#define ACLSHMEM_GLOBAL __global__ __aicore__
#define ACLSHMEM_GLOBAL_VECTOR [[bisheng::core_ratio(0, 1)]] ACLSHMEM_GLOBAL

// Those that a program may test with #if are macros.
#define ACLSHMEM_MAJOR_VERSION 1
#define ACLSHMEM_MINOR_VERSION 1
#define ACLSHMEM_VENDOR_MAJOR_VER 1
#define ACLSHMEM_VENDOR_MINOR_VER 1
#define ACLSHMEM_VENDOR_PATCH_VER 1
#define ACLSHMEM_MAX_PES 16384
#define ACLSHMEM_MAX_TEAMS 2048
#define ACLSHMEM_MAX_AIV_PER_NPU 48
#define ACLSHMEM_MAX_NAME_LEN 256
#define ACLSHMEM_MAX_IP_PORT_LEN 64
#define ACLSHMEM_MAX_LOCAL_SIZE (40UL << 30)
#define ACLSHMEM_PAGE_SIZE (2UL << 20)
#define ACLSHMEM_EXTRA_SIZE (6UL << 20)
#define ACLSHMEM_SIGNAL_SIZE 8
#define ACLSHMEM_SYNCBIT_SIZE 64
#define ACLSHMEM_UDMA_MTE_STAGING_UB_SIZE 128U
#define ACLSHMEM_RDMA_MTE_STAGING_UB_SIZE 128U
#define SCALAR_DATA_CACHELINE_SIZE 64
#define L2_CACHELINE_SIZE 512
constexpr uint64_t ACLSHMEM_HEAP_ALIGNMENT_SIZE = 1UL << 30;
constexpr uint16_t ACLSHMEM_UNIQUE_ID_INNER_LEN = 124;
constexpr int DEFAULT_TIMEOUT = 120;

#define ALIGN_TO(value, unit) (((value) + (unit) - 1) / (unit) * (unit))
#ifndef ALIGN_UP
#define ALIGN_UP(value, power_of_two) (((value) + (power_of_two) - 1) & ~((power_of_two) - 1))
#endif

using Result = int32_t;
using aclshmem_team_t = int;

enum aclshmem_team_index_t { ACLSHMEM_TEAM_INVALID = -1, ACLSHMEM_TEAM_WORLD };
enum aclshmem_mem_type_t { HOST_SIDE, DEVICE_SIDE };
enum aclshmem_signal_op_type_t { ACLSHMEM_SIGNAL_SET, ACLSHMEM_SIGNAL_ADD };

enum aclshmem_cmp_op_type_t {
    ACLSHMEM_CMP_EQ,
    ACLSHMEM_CMP_NE,
    ACLSHMEM_CMP_GT,
    ACLSHMEM_CMP_GE,
    ACLSHMEM_CMP_LT,
    ACLSHMEM_CMP_LE,
};

enum data_op_engine_type_t {
    ACLSHMEM_DATA_OP_MTE = 1,
    ACLSHMEM_DATA_OP_SDMA = 2,
    ACLSHMEM_DATA_OP_ROCE = 4,
    ACLSHMEM_DATA_OP_UDMA = 8,
    ACLSHMEM_DATA_OP_MAX = ACLSHMEM_DATA_OP_UDMA,
};

enum aclshmem_transport_t : uint8_t {
    ACLSHMEM_TRANSPORT_MTE = 1,
    ACLSHMEM_TRANSPORT_ROCE = 2,
    ACLSHMEM_TRANSPORT_SDMA = 4,
    ACLSHMEM_TRANSPORT_UDMA = 8,
};

enum aclshmemx_bootstrap_t : unsigned {
    ACLSHMEMX_INIT_WITH_DEFAULT = 1,
    ACLSHMEMX_INIT_WITH_MPI = 2,
    ACLSHMEMX_INIT_WITH_UNIQUEID = 8,
    ACLSHMEMX_INIT_MAX = 0x8000'0000,
};

enum aclshmemx_init_status_t {
    ACLSHMEM_STATUS_NOT_INITIALIZED,
    ACLSHMEM_STATUS_SHM_CREATED,
    ACLSHMEM_STATUS_IS_INITIALIZED,
    ACLSHMEM_STATUS_INVALID = INT_MAX,
};

enum aclshmem_error_code_t : int {
    ACLSHMEM_NOT_SUPPORTED = -100,
    ACLSHMEM_UNDER_API_UNLOAD = -11,
    ACLSHMEM_INNER_TIMEOUT,
    ACLSHMEM_DL_FUNC_FAILED,
    ACLSHMEM_MALLOC_FAILED,
    ACLSHMEM_TIMEOUT_ERROR,
    ACLSHMEM_BOOTSTRAP_ERROR,
    ACLSHMEM_NOT_INITED,
    ACLSHMEM_INNER_ERROR,
    ACLSHMEM_SMEM_ERROR,
    ACLSHMEM_INVALID_VALUE,
    ACLSHMEM_INVALID_PARAM,
    ACLSHMEM_SUCCESS,
};
static_assert(ACLSHMEM_SUCCESS == 0);

struct aclshmem_handle_t {
    aclshmem_team_t team_id;
};

namespace cosim::shmem {

// A record's version field holds 1 in its upper half, and the record's size in the lower.
template <typename Record>
constexpr int32_t kVersionOf = 1 << 16 | sizeof(Record);

}  // namespace cosim::shmem

struct aclshmem_init_optional_attr_t {
    int version;
    data_op_engine_type_t data_op_engine_type;
    uint32_t shm_init_timeout, shm_create_timeout, control_operation_timeout;
    int32_t sockFd;
};

struct aclshmemx_init_attr_t {
    int my_pe, n_pes;
    char ip_port[ACLSHMEM_MAX_IP_PORT_LEN] = {};
    uint64_t local_mem_size;
    aclshmem_init_optional_attr_t option_attr = {
        cosim::shmem::kVersionOf<aclshmem_init_optional_attr_t>,
        ACLSHMEM_DATA_OP_MTE,
        DEFAULT_TIMEOUT,
        DEFAULT_TIMEOUT,
        DEFAULT_TIMEOUT,
        0};
    void* comm_args = nullptr;
    uint64_t instance_id = 0;
};

struct aclshmemx_uniqueid_t {
    int32_t version;
    int my_pe, n_pes;
    char internal[ACLSHMEM_UNIQUE_ID_INNER_LEN];
};
constexpr int32_t ACLSHMEM_UNIQUEID_VERSION = cosim::shmem::kVersionOf<aclshmemx_uniqueid_t>;
#define ACLSHMEM_UNIQUEID_INITIALIZER       \
    {                                       \
        ACLSHMEM_UNIQUEID_VERSION, 0, 0, {} \
    }

#define ACLSHMEM_CYCLE_PROF_MAX_BLOCK 64
#define ACLSHMEM_CYCLE_PROF_FRAME_CNT 1024

struct aclshmem_prof_block_t {
    int64_t ccount[ACLSHMEM_CYCLE_PROF_FRAME_CNT], cycles[ACLSHMEM_CYCLE_PROF_FRAME_CNT];
};

struct aclshmem_prof_pe_t {
    int32_t pe_id;
    aclshmem_prof_block_t block_prof[ACLSHMEM_CYCLE_PROF_MAX_BLOCK];
};

struct aclshmem_team_config_t {
    int32_t version, num_contexts;
    uint64_t uniqueid;
    char padding[48];
};

#ifdef __CCE_AICORE__

constexpr uint32_t UB_ALIGN_SIZE = 32, UB_ALIGN_SIZE_64 = 64;
constexpr uint64_t ACLSHMEM_INTERNAL_UB_BUF_START_ADDR = 188 << 10;

// `repeat` rows of `length` elements, whose starts are `src_ld` and `dst_ld` elements apart.
struct non_contiguous_copy_param {
    uint32_t repeat, length, src_ld, dst_ld;
};

#endif
