// Of PTO, SYNCALL and communication, with the tiles that they take. docs/api/pto.md has the rules.
#pragma once

#include "cosim/pto/comm.h"
#include "cosim/pto/kernel_records.h"
#include "cosim/pto/syncall.h"
