// Of the runtime below ACL, only the address of FFTS is modelled.
#pragma once

#include "runtime/rt_ffts.h"
