// The hosts' set-up of PTO's asynchronous engines, which are not modelled. Programs that never use
// them still name these classes in their common headers, so only a call of Init is refused.
#pragma once

#include "cosim/call.h"

#define COSIM_NO_ENGINE(SCOPE, NAME)                                   \
    namespace pto::comm::SCOPE {                                       \
    struct NAME {                                                      \
        template <typename... Arguments>                               \
        bool Init(Arguments...) {                                      \
            cosim::refuse("ascend-cosim does not model PTO's " #NAME); \
        }                                                              \
        void Finalize() {}                                             \
    };                                                                 \
    }
COSIM_NO_ENGINE(sdma, SdmaWorkspaceManager)
COSIM_NO_ENGINE(urma, UrmaWorkspaceManager)
#undef COSIM_NO_ENGINE
