// What cocotb's main program takes for the design, in a build whose signals a test can reach.
// That program knows only the top level, and a test's writes go to the islands.
#include "Vsystem.h"

extern "C" void cosim_create_islands(), cosim_settle_islands();

struct Vtop : Vsystem {
    explicit Vtop(const char *name) : Vsystem(name) { cosim_create_islands(); }

    void eval_step() {
        cosim_settle_islands();
        Vsystem::eval_step();
    }
};
