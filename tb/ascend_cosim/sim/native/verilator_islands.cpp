// Steps the islands under Verilator, as icarus_clocks.sv does under Icarus.
//
// Verilator compiles each instance of a module again, so a flat system would take minutes to build
// for each PE count. Islands share no wire, so each kind is compiled once and instanced here.
#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "verilated.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

extern "C" {
#include "runtime.h"
}

namespace {

struct Island {
    void *model;
    int (*clock)(void *, int);

    int set_clocks(int clocks) { return clock(model, clocks); }
};

Island islands[ISLANDS];
Clocks busy[ISLANDS];
const char *const plane_names[] = PLANE_NAMES;

std::string plusarg(const std::string &name) {
    std::string match = Verilated::defaultContextp()->commandArgsPlusMatch((name + "=").c_str());
    return match.empty() ? match : match.substr(name.size() + 2);
}

#if VM_TRACE
class Waves {
  public:
    bool wants(int island) { return island >= MAX_PES || number("wave_pes", 16) >> island & 1; }
    void *handle() { return &file; }

    void dump(uint64_t time) {
        static const uint64_t first = number("wave_from", 10), last = number("wave_to", 10);
        if (time < first || time > last) return;
        if (!file.isOpen()) {
            file.set_time_unit("1fs");
            file.set_time_resolution("1fs");
            file.open(plusarg("waves").c_str());
        }
        file.dump(time);
    }

    void close() { file.close(); }

  private:
    static uint64_t number(const char *name, int base) { return strtoull(plusarg(name).c_str(), nullptr, base); }
    VerilatedFstC file;
};
#else
struct Waves {
    bool wants(int) { return true; }
    void *handle() { return nullptr; }
    void dump(uint64_t) {}
    void close() {}
};
#endif
Waves &waves = *new Waves;  // Never destroyed: its thread would hang the exit.

Island create(int island) {
    bool is_pe = island < MAX_PES;
    std::string path = std::string(getenv("ASCEND_COSIM_BUILD")) + (is_pe ? "/node.so" : "/plane.so");
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) VL_FATAL_MT(__FILE__, __LINE__, "", dlerror());
    std::string name = is_pe ? "pe" + std::to_string(island) : plane_names[island - MAX_PES];
    auto make = reinterpret_cast<void *(*)(const char *, int, void *)>(dlsym(library, "island_create"));
    return {make(strdup(("system." + name).c_str()), island % MAX_PES, island == ISLANDS - 1 ? waves.handle() : nullptr),
            reinterpret_cast<int (*)(void *, int)>(dlsym(library, "island_clock"))};
}

}  // namespace

// Verilator takes new models only at time 0, so these are all that any run in this process can use.
extern "C" void cosim_create_islands() {
    int pes = std::stoi(plusarg("pes"));
    // Tracing the last island traces its whole context, so unwanted PEs live in another.
    VerilatedContext *traced = Verilated::threadContextp(), *unseen = new VerilatedContext;
    unseen->threads(1);
    for (int island = 0; island < ISLANDS; island++) {
        Verilated::threadContextp(waves.wants(island) ? traced : unseen);
        if (island < pes || island >= MAX_PES) islands[island] = create(island);
    }
}

// Runs until it is Python's turn, and returns the time that passed.
extern "C" long long cosim_run_islands(long long start) {
    long long time = start, low, high;
    Clocks clocks[ISLANDS];
    while (!cosim_pause(busy)) {
        cosim_next_edge(time, &low, &high);
        cosim_clocks(clocks);
        int ticking[ISLANDS], count = 0;
        for (int island = 0; island < ISLANDS; island++)
            if (clocks[island]) ticking[count++] = island;
        for (int i = 0; i < count; i++) busy[ticking[i]] = islands[ticking[i]].set_clocks(clocks[ticking[i]]);
        waves.dump(time += low);
        for (int i = 0; i < count; i++) islands[ticking[i]].set_clocks(0);
        waves.dump(time += high);
    }
    return time - start;
}

extern "C" void cosim_close_waves() { waves.close(); }
