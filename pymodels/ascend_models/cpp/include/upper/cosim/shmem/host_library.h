// SHMEM's host calls. SHMEM's types come first, ours or a checkout's, and COSIM_HOST says how the
// calls are linked.
#pragma once

#include "acl/acl.h"
#include "cosim/shmem/host.h"
#include "cosim/shmem/setup.h"
