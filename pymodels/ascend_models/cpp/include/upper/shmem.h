// SHMEM, as hicann/shmem declares it at 643bfb7, carried out by ascend_models.shmem.
// docs/api/shmem.md says what each call does, and what is left out.
#pragma once

#include "cosim/shmem/records.h"

// The definitions of these also serve a checkout's headers, so they cannot hold the defaults.
extern "C" {
inline void* aclshmemx_malloc(size_t size, aclshmem_mem_type_t side = DEVICE_SIDE);
inline void* aclshmemx_calloc(size_t count, size_t size, aclshmem_mem_type_t side = DEVICE_SIDE);
inline void* aclshmemx_align(size_t alignment, size_t size, aclshmem_mem_type_t side = DEVICE_SIDE);
inline void aclshmemx_free(void* pointer, aclshmem_mem_type_t side = DEVICE_SIDE);
inline void* aclshmemx_get_heap_base(aclshmem_mem_type_t side = DEVICE_SIDE);
}

// A host call has C linkage, as the vendor's has, so that a program may declare it again.
#define COSIM_HOST extern "C" inline
#include "cosim/shmem/host_library.h"

#ifdef __CCE_AICORE__
#include "cosim/shmem/atomics.h"
#include "cosim/shmem/device.h"
#include "cosim/shmem/engines.h"
#include "cosim/shmem/internals.h"
#endif

#include "cosim/shmem/old_names.h"
