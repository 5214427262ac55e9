// Ascend C, as communication kernels use it. docs/ascend-c.md says what is modelled.
#pragma once

#include "cosim/ascendc/arithmetic.h"
#include "cosim/ascendc/copies.h"
#include "cosim/ascendc/gathers.h"
#include "cosim/ascendc/queues.h"
#include "cosim/ascendc/reductions.h"
#include "cosim/ascendc/scalars.h"
#include "cosim/ascendc/workspaces.h"
