// The few names of the toolkit's log that HCCL's headers need.
#pragma once

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4
#define RUN_LOG_MASK 0x01000000U

enum { HCCL = 3 };
