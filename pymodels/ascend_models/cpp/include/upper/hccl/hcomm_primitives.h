// The toolkit installs hcomm's header under this name, and a checkout has it one folder up.
#if __has_include(<hcomm_primitives.h>)
#include <hcomm_primitives.h>
#else
#include "cosim/ccu/communicator.h"
#endif
