// Makes one Verilated unit, in its wrapper, into a library that can be instanced at will.
#include "Visland.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

// Takes the place of Verilator's own, which writes to every row of every RAM: megabytes for a CCU.
// A page that is only read costs no memory.
WDataOutP VL_ZERO_RESET_W(int bits, WDataOutP words) VL_MT_SAFE {
    for (int index = 0; index < VL_WORDS_I(bits); index++)
        if (words[index]) words[index] = 0;
    return words;
}

extern "C" {

// `buses` gets the places of the nets from other units, and of those to them.
void *model_create(const char *name, int index, void *waves, void **buses) {
    auto *model = new Visland(name);
    model->index = index;
    model->clocks = model->load = 0;
    buses[0] = &model->incoming;
    buses[1] = &model->outgoing;
#if VM_TRACE
    if (waves) model->trace(static_cast<VerilatedFstC *>(waves), 99);
#endif
    model->eval();
    return model;
}

// Sets the clocks, takes in the incoming bus if asked to, and returns which domains are busy.
int model_step(void *handle, int clocks, bool load) {
    auto *model = static_cast<Visland *>(handle);
    model->clocks = clocks;
    model->load ^= load;
    model->eval();
    return model->active;
}
}
