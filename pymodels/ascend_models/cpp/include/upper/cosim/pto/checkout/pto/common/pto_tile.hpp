// Some macros differ for the checkout's header of this name, but not for those that it includes.
#pragma once

#include <pto/common/constants.hpp>
#include <pto/common/memory.hpp>

// Under this one it specialises a template on __gm__, which is empty here.
#pragma push_macro("__CCE_AICORE__")
#undef __CCE_AICORE__

// A kernel may read its two static constants only if they are the device's, and their constructors
// are constexpr. Each name is first met at its declaration, where its macro marks it and then ends.
#pragma push_macro("defaultShape")
#pragma push_macro("defaultStride")
#define defaultShape __attribute__((device)) _Pragma("pop_macro(\"defaultShape\")") defaultShape
#define defaultStride __attribute__((device)) _Pragma("pop_macro(\"defaultStride\")") defaultStride
#pragma push_macro("PTO_INTERNAL")
#undef PTO_INTERNAL
#define PTO_INTERNAL constexpr

#include_next <pto/common/pto_tile.hpp>

#pragma pop_macro("PTO_INTERNAL")
#pragma pop_macro("__CCE_AICORE__")
