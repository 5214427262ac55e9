// For a C function that a header of ours defines, and the vendor's only declares.
//
// A checkout's headers come before ours, and then nothing would define it. So ccu.cpp includes the
// headers that use this macro, and makes weak symbols of their functions.
#pragma once

#include "cosim/call.h"

#ifndef COSIM_LINKED
#define COSIM_LINKED extern "C" inline
#endif
