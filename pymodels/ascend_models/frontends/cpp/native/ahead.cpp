// Runs a core's scalar loop ahead of Python, on copies of the memory that it uses.
//
// Python then follows the run from one miss of the cache to the next, in simulated time. If a line
// turns out to hold other bytes by then, it has the core go back and redo the run up to there.
// frontends/cpp/ahead.py is the other side, and describes the messages.
#include <list>
#include <memory>
#include <unordered_map>

#include "runtime.h"

namespace cosim {
namespace {

constexpr uint64_t kLine = 64, kPageBytes = 16 << 10;
constexpr uint32_t kLongestRun = 1 << 15, kShortestRun = 256, kWorthARun = 64;
constexpr uint32_t kLeastPatience = 6, kMostPatience = 4096;
constexpr uint64_t kStore = 3;  // After the values of `Use`.
constexpr uint64_t kDirty = 1, kChanged = 2;
enum Basis : uint64_t { kConstant, kLoad, kCopy, kLabel };

struct Value {
    uint64_t place;  // Its address, and above that its size.
    uint64_t bits;

    bool operator==(const Value& other) const { return place == other.place && bits == other.bits; }
};

struct Outset {
    uint64_t capacity, first_load, has_labels, repeats, most_repeats, line_count, value_count;
    Value last_loaded;
};

struct Grant {
    uint64_t low, high, shift, tag, source, is_global;
};

struct Miss {
    uint32_t accesses, stores, source, idle_steps, had_effect, unused;
    uint64_t line, victim;
    char data[kLine], victims_data[kLine];
};

struct Stored {
    uint64_t bits, basis;
};

struct Page;
struct Line {
    uint64_t address;
    Page* page;  // Null until the run touches it.
    uint64_t state;
};
using Lines = std::list<Line>;

struct Page {
    char data[kPageBytes], first_data[kPageBytes];
    // Whether each line is in the cache, and where. For UB, whether it has changed.
    bool has[kPageBytes / kLine];
    Lines::iterator lines[kPageBytes / kLine];
    bool is_global;
};

struct Window : Grant {
    Page* page;
};

struct Site {
    Frames frames;
    uint64_t kind;
    std::vector<Window> windows;
    size_t last = 0;
};

// What `PollDetector` keeps of the loads since the core's last effect.
class Loaded {
public:
    static constexpr size_t kMost = 1024;
    std::vector<Value> values;

    bool has(const Value& value) const { return slots_[slot_of(value)].round == round_; }
    void add(const Value& value) {
        if (values.size() >= kMost) {
            clear();
        }
        slots_[slot_of(value)] = {value, round_};
        values.push_back(value);
    }
    void clear() {
        values.clear();
        round_++;
    }

private:
    struct Slot {
        Value value;
        uint64_t round;
    } slots_[4 * kMost] = {};
    uint64_t round_ = 1;

    size_t slot_of(const Value& value) const {
        size_t index = (value.place ^ value.bits << 20) * 0x9E37'79B9'7F4A'7C15 >> 52;
        while (slots_[index].round == round_ && !(slots_[index].value == value)) {
            index = (index + 1) % std::size(slots_);
        }
        return index;
    }
};

// The run that is going on. There is one at most, since it ends before Python hears of anything.
struct Run {
    Outset start;
    uint32_t length, idle_steps;
    bool had_effect;
    uint64_t loads;
    Lines lines;  // The one that was used longest ago comes first.
    Loaded loaded;
    std::vector<uint64_t> places;
    std::vector<Stored> stored;
    std::vector<Miss> misses;
};

Run* run = nullptr;
bool is_running = false;

template <typename T>
Word all_of(const std::vector<T>& items) {
    return bytes(items.data(), items.size() * sizeof(T));
}

template <typename T>
T read_from(const char*& data) {
    T value;
    memcpy(&value, data, sizeof value);
    data += sizeof value;
    return value;
}

}  // namespace

// All that a core needs to redo its last run. Python may come to that after other cores have run.
struct Ahead {
    uint32_t patience = kLeastPatience, length = kLongestRun;
    bool is_redoing = false;
    uint32_t redone_length = 0;
    std::string start;
    std::unordered_map<uint64_t, std::unique_ptr<Page>> pages;
    std::unordered_multimap<uint64_t, Site> sites;
    Checkpoint checkpoint;
};

namespace {

void link_lines(Page& page, uint64_t address) {
    memcpy(page.data, page.first_data, kPageBytes);
    std::fill(std::begin(page.has), std::end(page.has), false);
    for (auto line = run->lines.begin(); page.is_global && line != run->lines.end(); ++line) {
        if (line->address - address < kPageBytes) {
            page.has[(line->address - address) / kLine] = true;
            page.lines[(line->address - address) / kLine] = line;
            line->page = &page;
        }
    }
}

void begin(Ahead& ahead) {
    run = run ? run : new Run;
    const char* data = ahead.start.data();
    run->start = read_from<Outset>(data);
    run->length = ahead.is_redoing ? ahead.redone_length : ahead.length;
    run->idle_steps = run->had_effect = run->loads = 0;
    run->places.clear();
    run->stored.clear();
    run->misses.clear();
    run->lines.clear();
    run->loaded.clear();
    for (uint64_t i = 0; i < run->start.line_count; i++) {
        const auto line = read_from<uint64_t>(data);
        run->lines.push_back({line & -kLine, nullptr, line & kDirty});
    }
    for (uint64_t i = 0; i < run->start.value_count; i++) {
        run->loaded.add(read_from<Value>(data));
    }
    for (auto& [address, page] : ahead.pages) {
        link_lines(*page, address);
    }
    is_running = true;
}

void wait_longer(Ahead& ahead) {
    ahead.patience = std::min(2 * ahead.patience, kMostPatience);
    running->accesses_in_a_row = 0;
}

// It returns a second time if the core goes back.
__attribute__((noinline)) void try_to_start(const void* frame) {
    Ahead& ahead = *running->ahead;
    ahead.start = ask(frame, {}, "ahead.start", nullptr, 0);
    if (ahead.start.empty()) {
        return wait_longer(ahead);
    }
    ahead.pages.clear();
    ahead.sites.clear();
    ahead.is_redoing = false;
    getcontext(&ahead.checkpoint.registers);
    if (!running->ahead->is_redoing) {
        save(running->ahead->checkpoint);
    }
    begin(*running->ahead);
}

Site& site_at(const void* frame, uint64_t kind) {
    const Frames frames = callers(frame);
    uint64_t key = kind;
    for (int i = 0; i < frames.count; i++) {
        key = key * 1'000'003 + frames.addresses[i];
    }
    auto& sites = running->ahead->sites;
    for (auto each = sites.find(key); each != sites.end() && each->first == key; ++each) {
        const Frames& known = each->second.frames;
        if (each->second.kind == kind &&
            std::equal(known.addresses, known.addresses + known.count, frames.addresses,
                       frames.addresses + frames.count)) {
            return each->second;
        }
    }
    return sites.emplace(key, Site{frames, kind, {}})->second;
}

__attribute__((noinline)) const Window* ask_for_window(Site& site, uint64_t address, uint64_t size,
                                                       uint64_t use) {
    const Word words[] = {bytes(site.frames.addresses, site.frames.count * sizeof(uint32_t)),
                          number(address), number(size), number(use)};
    is_running = false;  // Python answers at once, and needs none of the run for that.
    const std::string& reply = ask(nullptr, {}, "ahead.window", words, std::size(words));
    is_running = true;
    if (reply.empty()) {
        return nullptr;
    }
    const char* data = reply.data();
    const auto grant = read_from<Grant>(data);
    const uint64_t page_address = (address + grant.shift) & -kPageBytes;
    std::unique_ptr<Page>& page = running->ahead->pages[page_address];
    if (page == nullptr) {
        page.reset(new Page);
        page->is_global = grant.is_global;
        memcpy(page->first_data, data, kPageBytes);
        link_lines(*page, page_address);
    }
    site.last = site.windows.size();
    return &site.windows.emplace_back(Window{grant, page.get()});
}

// Null if Python has to make this access.
const Window* window_for(const void* frame, uint64_t address, uint64_t size, uint64_t use) {
    Context& core = *running;
    if (is_running && run->places.size() == run->length) {
        end_run();
    }
    if (!is_running) {
        core.ahead = core.ahead ? core.ahead : new Ahead;
        if (++core.accesses_in_a_row <= core.ahead->patience || debugged || is_rehearsing()) {
            return nullptr;
        }
        try_to_start(frame);
        if (!is_running || run->length == 0) {
            return nullptr;
        }
    }
    if (address % kLine + size > kLine) {
        return nullptr;
    }
    Site& site = site_at(frame, size << 8 | use);
    for (size_t tried = 0; tried < site.windows.size(); tried++) {
        const Window& window = site.windows[site.last];
        if (window.low <= address && address <= window.high) {
            return &window;
        }
        site.last = site.last + 1 < site.windows.size() ? site.last + 1 : 0;
    }
    return ask_for_window(site, address, size, use);
}

void have_effect() {
    run->had_effect = true;
    run->idle_steps = run->start.repeats = 0;
    run->loaded.clear();
}

__attribute__((noinline)) void miss(const Window& window, uint64_t address) {
    Page& page = *window.page;
    Miss& miss = run->misses.emplace_back();
    miss.accesses = run->places.size();
    miss.stores = run->stored.size();
    miss.source = window.source;
    miss.idle_steps = run->idle_steps;
    miss.had_effect = run->had_effect;
    miss.line = address;
    memcpy(miss.data, page.data + address % kPageBytes, kLine);
    run->idle_steps = run->had_effect = run->start.repeats = 0;
    Lines& lines = run->lines;
    if (lines.size() < run->start.capacity) {
        lines.emplace_back();
    } else {
        const Line& victim = lines.front();
        miss.victim = victim.address | victim.state;
        if (victim.page != nullptr) {
            memcpy(miss.victims_data, victim.page->data + victim.address % kPageBytes, kLine);
            victim.page->has[victim.address % kPageBytes / kLine] = false;
        }
        if (victim.state & kDirty) {
            run->loaded.clear();
        }
        lines.splice(lines.end(), lines, lines.begin());
    }
    lines.back() = {address, &page, 0};
    page.has[address % kPageBytes / kLine] = true;
    page.lines[address % kPageBytes / kLine] = std::prev(lines.end());
}

void touch(const Window& window, uint64_t address, uint64_t state) {
    Page& page = *window.page;
    const size_t index = address % kPageBytes / kLine;
    if (page.is_global) {
        if (!page.has[index]) {
            miss(window, address & -kLine);
        }
        page.lines[index]->state |= state;
        run->lines.splice(run->lines.end(), run->lines, page.lines[index]);
    }
    run->places.push_back(window.tag + address);
    resumptions = resumptions + 1;
}

}  // namespace

bool load_ahead(const void* frame, const void* from, size_t size, uint64_t use, Scalar& scalar) {
    const Window* window = window_for(frame, reinterpret_cast<uintptr_t>(from), size, use);
    if (window == nullptr) {
        return false;
    }
    const uint64_t address = reinterpret_cast<uintptr_t>(from) + window->shift;
    Value value = {address | size << kTagShift, 0};
    memcpy(&value.bits, window->page->data + address % kPageBytes, size);
    const bool is_hit = !window->is_global || window->page->has[address % kPageBytes / kLine];
    if (is_hit && run->start.repeats + 1 >= run->start.most_repeats && run->loaded.has(value)) {
        return false;  // It may be a poll.
    }
    touch(*window, address, 0);
    if (run->loaded.has(value)) {
        run->start.repeats++;
    } else {
        run->start.repeats = 0;
        run->loaded.add(value);
    }
    run->start.last_loaded = {size, value.bits};
    scalar = {value.bits, 0};
    if (run->start.has_labels) {
        scalar.label = 2 * (run->start.first_load + run->loads++) + 1;
        running->labels.has_any = true;
    }
    return true;
}

bool store_ahead(const void* frame, void* to, size_t size, const Scalar& scalar) {
    const Window* window = window_for(frame, reinterpret_cast<uintptr_t>(to), size, kStore);
    if (window == nullptr) {
        return false;
    }
    const uint64_t address = reinterpret_cast<uintptr_t>(to) + window->shift;
    touch(*window, address, kDirty | kChanged);
    char* target = window->page->data + address % kPageBytes;
    run->idle_steps++;
    if (window->is_global || memcmp(target, &scalar.bits, size) != 0) {
        memcpy(target, &scalar.bits, size);
        window->page->has[address % kPageBytes / kLine] = true;
        have_effect();
    }
    const uint64_t label = scalar.label, load = label / 2;
    const bool is_copy = load + 1 == run->start.first_load + run->loads &&
                         run->start.last_loaded == Value{size, scalar.bits};
    const uint64_t basis = label == 0       ? kConstant
                           : label % 2 == 0 ? 4 * label + kLabel
                                            : 4 * load + (is_copy ? kCopy : kLoad);
    run->stored.push_back({scalar.bits, basis});
    return true;
}

void end_run() {
    if (!is_running) {
        return;
    }
    is_running = false;
    Ahead& ahead = *running->ahead;
    const size_t length = run->places.size();
    if (ahead.is_redoing) {
        ahead.length = std::max<uint32_t>(2 * length, kShortestRun);
    } else if (length == ahead.length) {
        ahead.length = std::min(2 * ahead.length, kLongestRun);
    }
    if (length >= kWorthARun) {
        ahead.patience = kLeastPatience;
    } else {
        wait_longer(ahead);
    }
    if (ahead.is_redoing || length < run->length) {
        running->accesses_in_a_row = 0;
    }

    std::vector<uint64_t> order;
    std::string changed;
    const auto add_changed = [&](uint64_t address, const Page& page) {
        changed.append(reinterpret_cast<const char*>(&address), sizeof address);
        changed.append(page.data + address % kPageBytes, kLine);
    };
    for (const Line& line : run->lines) {
        order.push_back(line.address);
        if (line.state & kChanged) {
            add_changed(line.address, *line.page);
        }
    }
    for (const auto& [address, page] : ahead.pages) {
        for (size_t index = 0; !page->is_global && index < std::size(page->has); index++) {
            if (page->has[index]) {
                add_changed(address + index * kLine, *page);
            }
        }
    }
    announce_pairs();
    const Word words[] = {all_of(run->places),
                          all_of(run->stored),
                          all_of(run->misses),
                          all_of(order),
                          bytes(changed.data(), changed.size()),
                          all_of(run->loaded.values),
                          bytes(&run->start.last_loaded.bits, run->start.last_loaded.place),
                          number(run->loads),
                          number(run->start.repeats),
                          number(run->idle_steps),
                          number(run->had_effect)};
    queue_call({}, "ahead.end", words, std::size(words));
}

void prepare_redo(Context& core, uint32_t length) {
    core.ahead->is_redoing = true;
    core.ahead->redone_length = length;
    prepare_return(core, core.ahead->checkpoint);
}

void forget_runs(Context& core) {
    delete core.ahead;
    core.ahead = nullptr;
    core.accesses_in_a_row = 0;
}

}  // namespace cosim
