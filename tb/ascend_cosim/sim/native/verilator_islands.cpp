// Steps the islands under Verilator, as icarus_clocks.sv does under Icarus.
//
// Verilator compiles each instance of a module again, so a flat system would take minutes to build
// for each PE count, and after each edit. So each unit is compiled once, as a model of its own, and
// instanced here. Islands share no wire; the nets between the units of a PE are copied.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "verilated.h"
#include "verilated_vpi.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

extern "C" {
#include "runtime.h"
}

#include "crew.h"

namespace {

enum { MOST_ROUNDS = 100, EDGES_BETWEEN_TRIES = 16 };

struct Copy {
    const uint32_t *from;
    size_t bytes;
    int model, run;
};

struct Run {
    uint32_t words[PAYLOAD_WORDS];
};

thread_local const Run *runs_of_the_stepping_model;

struct Model {
    void *handle;
    int (*step)(void *, int, uint64_t);
    int own_clocks, clocks, active;
    int shift;  // The library was made for die 0, whose domains come this many before the model's.
    uint32_t *outgoing;
    std::vector<uint32_t> last_outgoing;  // It seldom changes, and one comparison can tell.
    std::vector<Run> runs;
    uint64_t changed_runs;
    std::vector<Copy> copies;
};

struct Island {
    std::vector<Model> models;

    // Every unit takes the edge with the inputs that it had before it. Returns the busy domains.
    int rise(int clocks) {
        unsigned stepped = 0;
        for (Model &model : models)
            if ((model.clocks = clocks & model.own_clocks)) stepped |= step(model);
        return spread(stepped);
    }

    void fall() {
        for (Model &model : models)
            if (model.clocks) model.step(model.handle, model.clocks = 0, 0);
    }

    int settle() {
        unsigned stepped = 0;
        for (Model &model : models) stepped |= step(model);
        return spread(stepped);
    }

  private:
    unsigned step(Model &model) {
        runs_of_the_stepping_model = model.runs.data();
        int clocks = (model.clocks & CONTROL_CLOCK) | (model.clocks & ~CONTROL_CLOCK) >> model.shift;
        model.active = model.step(model.handle, clocks, std::exchange(model.changed_runs, 0)) << model.shift;
        return 1u << (&model - models.data());
    }

    // Returns the models whose inputs have changed.
    unsigned pass_on(Model &source) {
        if (!update(source.last_outgoing.data(), source.outgoing, 4 * source.last_outgoing.size())) return 0;
        unsigned changed = 0;
        for (const Copy &copy : source.copies) {
            Model &reader = models[copy.model];
            if (!update(reader.runs[copy.run].words, copy.from, copy.bytes)) continue;
            reader.changed_runs |= 1ull << copy.run;
            changed |= 1u << copy.model;
        }
        return changed;
    }

    static bool update(void *copy, const void *original, size_t bytes) {
        return bytes && memcmp(copy, original, bytes) && memcpy(copy, original, bytes);
    }

    // Passes on the outputs of these models, until no input of any changes.
    int spread(unsigned stepped) {
        for (int round = 0; stepped; round++) {
            if (round == MOST_ROUNDS) VL_FATAL_MT(__FILE__, __LINE__, "", "a combinational loop between units");
            unsigned changed = 0;
            for (; stepped; stepped &= stepped - 1) changed |= pass_on(models[__builtin_ctz(stepped)]);
            for (; changed; changed &= changed - 1) stepped |= step(models[__builtin_ctz(changed)]);
        }
        int active = 0;
        for (const Model &model : models) active |= model.active;
        return active;
    }
};

Island islands[ISLANDS];
Clocks busy[ISLANDS];
int ticking[ISLANDS], ticking_count;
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

// Each line of models.txt is a model, as "node ccu1 LIBRARY CLOCKS DIE SHIFT", or a run of words between two.
Island create(int number) {
    bool is_pe = number < MAX_PES;
    std::string folder = std::string(getenv("ASCEND_COSIM_BUILD")) + "/";
    std::string scope = "system." + (is_pe ? "pe" + std::to_string(number) : plane_names[number - MAX_PES]);
    Island island;
    std::map<std::string, int> by_name;
    std::ifstream table(folder + "models.txt");
    for (std::string kind, name; table >> kind >> name;) {
        if (kind == "copy") {
            std::string sink;
            size_t from, words;
            table >> from >> sink >> words;
            if (!is_pe) continue;
            Model &source = island.models[by_name[name]], &reader = island.models[by_name[sink]];
            source.copies.push_back({source.outgoing + from, 4 * words, by_name[sink], int(reader.runs.size())});
            source.last_outgoing.resize(from + words);
            reader.runs.emplace_back();
            continue;
        }
        Model model{};
        std::string file;
        int die;
        table >> file >> model.own_clocks >> die >> model.shift;
        if (is_pe != (kind == "node")) continue;
        void *library = dlopen((folder + file + ".so").c_str(), RTLD_NOW | RTLD_LOCAL), *outgoing;
        if (!library) VL_FATAL_MT(__FILE__, __LINE__, "", dlerror());
        auto make = reinterpret_cast<void *(*)(const char *, int, void *, void **)>(dlsym(library, "model_create"));
        std::string prefix = die ? scope + ".die" + std::to_string(die) : scope;
        model.handle = make(strdup(prefix.c_str()), number % MAX_PES + die * MAX_PES, number == ISLANDS - 1 ? waves.handle() : nullptr, &outgoing);
        model.step = reinterpret_cast<int (*)(void *, int, uint64_t)>(dlsym(library, "model_step"));
        model.outgoing = static_cast<uint32_t *>(outgoing);
        by_name[name] = island.models.size();
        island.models.push_back(model);
    }
    island.settle();
    return island;
}

void rise(long long time) {
    Clocks clocks[ISLANDS];
    cosim_clocks(clocks);
    ticking_count = 0;
    for (int island = 0; island < ISLANDS; island = next_island(island))
        if (clocks[island]) {
            ticking[ticking_count++] = island;
            busy[island] = islands[island].rise(clocks[island]);
        }
    waves.dump(time);
}

void fall(long long time) {
    for (int index = 0; index < ticking_count; index++) islands[ticking[index]].fall();
    waves.dump(time);
}

uint64_t horizon;

void run_to_the_horizon(int pe) {
    ahead_run(pe, horizon, &busy[pe], [](int pe, Clocks clocks) -> Clocks {
        int next = islands[pe].rise(clocks);
        islands[pe].fall();
        return next;
    });
}

}  // namespace

extern "C" void cosim_incoming(int run, uint32_t *words) { memcpy(words, runs_of_the_stepping_model + run, sizeof(Run)); }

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
    static Crew crew(run_to_the_horizon);
    PythonUnlocked for_the_errand;
    // Where Python is woken every few edges, running ahead gains nothing.
    for (int wait = EDGES_BETWEEN_TRIES; !cosim_pause(busy); time += low + high) {
        if (!VM_TRACE && !ahead_pes() && --wait < 0) {
            if ((horizon = clock_horizon())) {
                crew.do_a_round(std::count_if(busy, busy + cosim_state.pes, [](Clocks each) { return each; }));
                ahead_have_run();
            } else {
                wait = EDGES_BETWEEN_TRIES;
            }
        }
        cosim_next_edge(time, &low, &high);
        rise(time + low);
        fall(time + low + high);
    }
    crew.dismiss();
    return time - start;
}

// ---- The same in single steps, for verilator_visible_system.sv ----

// Spreads what a test has written or forced.
extern "C" void cosim_settle_islands() {
    if (!VerilatedVpi::evalNeeded()) return;
    for (int island = 0; island < ISLANDS; island++) busy[island] = islands[island].settle();
}

// Runs the coroutines that wait for a signal that has just changed, ahead of the rest of the step.
extern "C" void cosim_tell_the_test() {
    do cosim_settle_islands();
    while (VerilatedVpi::callValueCbs());
}

extern "C" int cosim_islands_pause() { return cosim_pause(busy); }
extern "C" void cosim_islands_fall(long long time) { fall(time); }

extern "C" void cosim_islands_rise(long long time) {
    cosim_take_busy(busy);
    rise(time);
}

extern "C" void cosim_close_waves() { waves.close(); }
