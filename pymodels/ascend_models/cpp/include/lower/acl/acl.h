// The host runtime. A call that the vendor's would refuse is a finding, so each returns success.
#pragma once

#include "cosim/acl/devices.h"
#include "cosim/acl/memory.h"
#include "cosim/acl/streams.h"
