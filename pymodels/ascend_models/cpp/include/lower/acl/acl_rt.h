// The vendor splits the host runtime over several headers. Ours is all in one.
#pragma once

#include "acl/acl.h"
