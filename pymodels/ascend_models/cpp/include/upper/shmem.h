// SHMEM, as hicann/shmem declares it at 643bfb7, carried out by ascend_models.shmem.
// docs/api/shmem.md says what each call does, and what is left out.
#pragma once

#ifdef USE_SIMT
#error "ascend-cosim does not model SHMEM's SIMT calls"
#endif

#include "cosim/shmem/types.h"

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
