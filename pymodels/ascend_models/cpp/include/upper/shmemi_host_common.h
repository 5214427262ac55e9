// The parts of the host library's insides that SHMEM's own examples and tests use.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <iostream>
#include <memory>

// In quotes it would be the one in this folder, even if there is a checkout.
#include <shmem.h>

#include "cosim/shmem/host_state.h"

// The vendor's default level shows errors only.
#define SHM_LOG_ERROR(TEXT) static_cast<void>(std::cerr << TEXT << '\n')
#define SHM_LOG_WARN(TEXT) static_cast<void>(false && std::cerr << TEXT)
#define SHM_LOG_INFO SHM_LOG_WARN
#define SHM_LOG_DEBUG SHM_LOG_WARN

#define SHM_ASSERT_RETURN(CONDITION, RESULT)                  \
    do {                                                      \
        if (!(CONDITION)) {                                   \
            SHM_LOG_ERROR("this does not hold: " #CONDITION); \
            return RESULT;                                    \
        }                                                     \
    } while (false)

// It may also be given a text to log, and then a status to return in place of the call's.
#define ACLSHMEM_CHECK_RET(CALL, ...) \
    COSIM_RETURN_ON_FAILURE(CALL, ##__VA_ARGS__, cosim_status, cosim_status)
#define COSIM_RETURN_ON_FAILURE(CALL, TEXT, RESULT, ...) \
    do {                                                 \
        if (const int32_t cosim_status = (CALL)) {       \
            SHM_LOG_ERROR(#CALL " failed: " << TEXT);    \
            return RESULT;                               \
        }                                                \
    } while (false)
