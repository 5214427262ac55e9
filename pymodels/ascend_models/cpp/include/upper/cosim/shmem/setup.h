// What only the host does: start and end the library, allocate from the heap, and make teams.
#pragma once

#include <stdio.h>
#include <string.h>

#include "cosim/shmem/profile.h"
#include "cosim/shmem/teams.h"

namespace cosim::shmem {

// The vendor's unique id holds the address of PE 0. Ours holds this, whichever PE made it.
constexpr char kUniqueId[] = "ascend-cosim";

// Only a program that includes host_state.h has a g_state to keep up to date.
inline void (*refresh_host_state)() = [] {};

inline int change_state(const char* name, std::initializer_list<Value> values = {}) {
    succeed(name, values);
    refresh_host_state();
    return ACLSHMEM_SUCCESS;
}

// Where the vendor's call fails and lets the program go on, so does ours. Both log the cause.
inline void log_failure(const char* call, const char* cause) {
    fprintf(stderr, "%s failed: %s\n", call, cause);
}

inline void log_failure(const char* call) {
    char cause[512] = {};
    ask_into(cause, sizeof cause - 1, "shmem_calls.last_failure");
    log_failure(call, cause);
}

inline void* pointer_or_null(const char* call, const char* name,
                             std::initializer_list<Value> values) {
    void* pointer = ask<void*>(name, values);
    if (pointer == nullptr) {
        log_failure(call);
    }
    return pointer;
}

// Python gives a status, and then one handle for each of `teams`.
inline int split(const char* call, std::initializer_list<aclshmem_team_t*> teams, const char* name,
                 std::initializer_list<Value> values) {
    for (aclshmem_team_t* team : teams) {
        if (team == nullptr) {
            log_failure(call, "the pointer that is to receive a team is null");
            return ACLSHMEM_INVALID_PARAM;
        }
    }
    int64_t reply[3] = {};
    ask_into(reply, (1 + teams.size()) * sizeof *reply, name, values);
    for (size_t i = 0; i < teams.size(); i++) {
        *teams.begin()[i] = static_cast<aclshmem_team_t>(reply[1 + i]);
    }
    if (reply[0] != ACLSHMEM_SUCCESS) {
        log_failure(call);
    }
    refresh_host_state();
    return static_cast<int>(reply[0]);
}

template <typename T>
T& required(T* pointer, const char* complaint) {
    if (pointer == nullptr) {
        refuse(complaint);
    }
    return *pointer;
}

inline void require_device_side(aclshmem_mem_type_t side) {
    if (side != DEVICE_SIDE) {
        refuse("ascend-cosim does not model the HOST_SIDE heap");
    }
}

inline void require_first_instance(uint64_t instance_id) {
    if (instance_id != 0) {
        refuse("ascend-cosim does not model several instances of SHMEM: instance_id must be 0");
    }
}

}  // namespace cosim::shmem

COSIM_HOST int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t* uid) {
    cosim::shmem::required(uid, "the pointer that is to receive the unique id is null") = {
        ACLSHMEM_UNIQUEID_VERSION, 0, 0, {}};
    strcpy(uid->internal, cosim::shmem::kUniqueId);
    return ACLSHMEM_SUCCESS;
}

COSIM_HOST int aclshmemx_set_attr_uniqueid_args(int my_pe, int n_pes, int64_t local_mem_size,
                                                aclshmemx_uniqueid_t* uid,
                                                aclshmemx_init_attr_t* attributes) {
    const auto size = static_cast<uint64_t>(local_mem_size);
    if (size > ACLSHMEM_MAX_LOCAL_SIZE || n_pes > ACLSHMEM_MAX_PES || my_pe >= ACLSHMEM_MAX_PES) {
        cosim::shmem::log_failure(__func__, "the limits are 40 GiB and 16384 PEs");
        return ACLSHMEM_INVALID_VALUE;
    }
    auto& filled = cosim::shmem::required(attributes, "the pointer to the attributes is null");
    filled.my_pe = my_pe;
    filled.n_pes = n_pes;
    filled.local_mem_size = size;
    filled.comm_args = uid;
    return ACLSHMEM_SUCCESS;
}

// The hosts meet through no network here, so turning its TLS off asks for what is so already.
COSIM_HOST int32_t aclshmemx_set_conf_store_tls(bool enable, const char*, uint32_t) {
    if (enable) {
        cosim::refuse("ascend-cosim does not model TLS");
    }
    return ACLSHMEM_SUCCESS;
}

COSIM_HOST int aclshmemx_init_attr(aclshmemx_bootstrap_t bootstrap,
                                   aclshmemx_init_attr_t* attributes) {
    using namespace cosim::shmem;
    const auto& given = required(attributes, "the pointer to the attributes is null");
    const auto& options = given.option_attr;
    require_first_instance(given.instance_id);
    if (options.shm_init_timeout == 0 || options.control_operation_timeout == 0) {
        cosim::refuse("shm_init_timeout and control_operation_timeout must not be 0");
    }
    const auto* uid = static_cast<const aclshmemx_uniqueid_t*>(given.comm_args);
    const bool has_uid = bootstrap != ACLSHMEMX_INIT_WITH_MPI && uid != nullptr &&
                         memcmp(uid->internal, kUniqueId, sizeof kUniqueId) == 0;
    const size_t length = strnlen(given.ip_port, sizeof given.ip_port);
    cosim::succeed("shmem_calls.init_attr",
                   {given.my_pe, given.n_pes, given.local_mem_size, options.data_op_engine_type,
                    bootstrap, cosim::bytes(given.ip_port, length), has_uid});
    start_profile(given.my_pe);
    refresh_host_state();
    return ACLSHMEM_SUCCESS;
}

COSIM_HOST int aclshmemx_init_status() {
    return cosim::ask<bool>("shmem_calls.is_initialised") ? ACLSHMEM_STATUS_IS_INITIALIZED
                                                          : ACLSHMEM_STATUS_NOT_INITIALIZED;
}

COSIM_HOST int aclshmem_finalize() { return cosim::shmem::change_state("shmem_calls.finalize"); }

COSIM_HOST int aclshmemx_finalize(uint64_t instance_id) {
    cosim::shmem::require_first_instance(instance_id);
    return aclshmem_finalize();
}

// All that this library logs is why a call has failed, which the vendor's logs at every level.
COSIM_HOST int32_t aclshmemx_set_log_level(int) { return ACLSHMEM_SUCCESS; }

COSIM_HOST void aclshmem_info_get_version(int* major, int* minor) {
    cosim::shmem::required(major, "the pointer to the major version is null") =
        ACLSHMEM_MAJOR_VERSION;
    cosim::shmem::required(minor, "the pointer to the minor version is null") =
        ACLSHMEM_MINOR_VERSION;
}

COSIM_HOST void aclshmem_info_get_name(char* name) {
    snprintf(&cosim::shmem::required(name, "the pointer to the name is null"),
             ACLSHMEM_MAX_NAME_LEN, "ACLSHMEM v%d.%d.%d", ACLSHMEM_VENDOR_MAJOR_VER,
             ACLSHMEM_VENDOR_MINOR_VER, ACLSHMEM_VENDOR_PATCH_VER);
}

// Both give -1 until SHMEM is initialised, and still answer after it is finalized.
COSIM_HOST int aclshmem_my_pe() { return cosim::ask<int>("shmem_calls.my_pe"); }
COSIM_HOST int aclshmem_n_pes() { return cosim::ask<int>("shmem_calls.n_pes"); }

COSIM_HOST uint64_t util_get_ffts_config() {
    return cosim::ask<uint64_t>("shmem_calls.ffts_config");
}

COSIM_HOST int aclshmemx_set_mte_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id) {
    return cosim::shmem::change_state("shmem.set_mte_config", {offset, ub_size, sync_id});
}

COSIM_HOST int aclshmemx_set_udma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id) {
    if (ub_size < ACLSHMEM_UDMA_MTE_STAGING_UB_SIZE) {
        cosim::shmem::log_failure(__func__, "ub_size must be at least 128");
        return ACLSHMEM_INVALID_VALUE;
    }
    return cosim::shmem::change_state("shmem.set_udma_config", {offset, ub_size, sync_id});
}

COSIM_HOST void* aclshmem_malloc(size_t size) {
    return cosim::shmem::pointer_or_null(__func__, "shmem_calls.malloc", {size});
}
COSIM_HOST void* aclshmem_calloc(size_t count, size_t size) {
    return cosim::shmem::pointer_or_null(__func__, "shmem_calls.calloc", {count, size});
}
COSIM_HOST void* aclshmem_align(size_t alignment, size_t size) {
    return cosim::shmem::pointer_or_null(__func__, "shmem_calls.align", {alignment, size});
}

COSIM_HOST void aclshmem_free(void* pointer) {
    if (pointer != nullptr) {
        cosim::tell("shmem.free", {pointer});
    }
}

COSIM_HOST void* aclshmemx_malloc(size_t size, aclshmem_mem_type_t side) {
    cosim::shmem::require_device_side(side);
    return aclshmem_malloc(size);
}

COSIM_HOST void* aclshmemx_calloc(size_t count, size_t size, aclshmem_mem_type_t side) {
    cosim::shmem::require_device_side(side);
    return aclshmem_calloc(count, size);
}

COSIM_HOST void* aclshmemx_align(size_t alignment, size_t size, aclshmem_mem_type_t side) {
    cosim::shmem::require_device_side(side);
    return aclshmem_align(alignment, size);
}

COSIM_HOST void aclshmemx_free(void* pointer, aclshmem_mem_type_t side) {
    cosim::shmem::require_device_side(side);
    aclshmem_free(pointer);
}

COSIM_HOST void* aclshmemx_get_heap_base(aclshmem_mem_type_t side) {
    return side == DEVICE_SIDE ? cosim::ask<void*>("shmem_calls.heap_base") : nullptr;
}

COSIM_HOST void* aclshmem_ptr(void* pointer, int pe) {
    if (!cosim::is_device_address(pointer)) {
        cosim::shmem::log_failure(__func__, "the address is not in device memory");
        return nullptr;
    }
    return cosim::shmem::pointer_or_null(__func__, "shmem_calls.ptr", {pointer, pe});
}

COSIM_HOST int aclshmem_team_split_strided(aclshmem_team_t parent, int start, int stride, int size,
                                           aclshmem_team_t* team) {
    return cosim::shmem::split(__func__, {team}, "shmem_calls.team_split_strided",
                               {parent, start, stride, size});
}

COSIM_HOST int aclshmem_team_split_2d(aclshmem_team_t parent, int x_range, aclshmem_team_t* row,
                                      aclshmem_team_t* column) {
    return cosim::shmem::split(__func__, {row, column}, "shmem_calls.team_split_2d",
                               {parent, x_range});
}

// No call sets a team's configuration.
COSIM_HOST int aclshmem_team_get_config(aclshmem_team_t team, aclshmem_team_config_t* config) {
    if (config == nullptr || team < 0 || aclshmem_team_n_pes(team) <= 0) {
        return ACLSHMEM_INVALID_PARAM;
    }
    *config = {};
    return ACLSHMEM_SUCCESS;
}

// A handle that names no team is ignored.
COSIM_HOST void aclshmem_team_destroy(aclshmem_team_t team) {
    if (team >= 0 && aclshmem_team_n_pes(team) > 0) {
        cosim::shmem::change_state("shmem.team_destroy", {team});
    }
}
