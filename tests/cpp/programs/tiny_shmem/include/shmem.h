// A small device library, laid out as a checkout of SHMEM is. Its records have the vendor's field
// names in an order of their own. The tests plant bugs in it by setting `tiny::bug`.
#pragma once

#include "tiny_records.h"

extern "C" {
int aclshmemx_init_attr(aclshmemx_bootstrap_t bootstrap, aclshmemx_init_attr_t* attributes);
int aclshmem_finalize();
void* aclshmem_align(size_t alignment, size_t size);
void aclshmem_barrier_all();
void aclshmem_putmem(void* dst, void* src, size_t size, int pe);
void aclshmemx_handle_wait(aclshmem_handle_t handle, aclrtStream stream);
int aclshmem_team_split_strided(int parent, int start, int stride, int size, int* team);
}

#ifdef __CCE_AICORE__
#include "tiny_barrier.h"
#include "tiny_udma.h"
#endif
