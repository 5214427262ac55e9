/* Each PE's sparse address space: a sorted table of regions whose bytes belong to numpy. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime.h"

typedef struct {
    uint64_t base, size;
    uint8_t *bytes;
    uint8_t *watched; /* One per line. */
    bool in_core;
} Region;

/* A line that a PE has written while it ran ahead, with the bytes that memory does not have now. */
typedef struct {
    uint64_t step, address;
    uint8_t *line, other[LINE_BYTES];
} Change;

static struct {
    _Alignas(CACHE_LINE) Region *regions;
    Change *history;
    int count, changes, room_for_changes;
    uint64_t traffic, digest;
} spaces[MAX_PES];

static uint64_t hidden_after = NEVER;

/* The number of regions that start at or below the address. */
static int rank_of(int pe, uint64_t address) {
    int low = 0, high = spaces[pe].count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (spaces[pe].regions[middle].base <= address) low = middle + 1;
        else high = middle;
    }
    return low;
}

static Region *region_at(int pe, uint64_t address) {
    int rank = rank_of(pe, address);
    if (!rank) return NULL;
    Region *region = &spaces[pe].regions[rank - 1];
    return address - region->base < region->size ? region : NULL;
}

bool memory_has(int pe, uint64_t address) { return region_at(pe, address); }

bool memory_read(int pe, uint64_t address, uint32_t *beat, int bytes) {
    Region *region = region_at(pe, address);
    if (region) memcpy(beat, region->bytes + (address - region->base), bytes);
    else memset(beat, 0, bytes);
    if (region && !region->in_core) spaces[pe].traffic += bytes;
    return region;
}

static uint64_t stirred(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 32;
}

static uint64_t line_hash(int pe, uint64_t address, const uint8_t *line) {
    uint64_t words[LINE_BYTES / 8], hash = stirred(stirred(1, pe), address);
    memcpy(words, line, LINE_BYTES);
    for (int word = 0; word < LINE_BYTES / 8; word++) hash = stirred(hash, words[word]);
    return hash;
}

static void remember(int pe, uint64_t address, uint8_t *line) {
    typeof(*spaces) *space = &spaces[pe];
    if (space->changes == space->room_for_changes) {
        space->room_for_changes = 2 * space->changes + 1;
        if (!(space->history = realloc(space->history, space->room_for_changes * sizeof(Change)))) abort();
    }
    Change *change = &space->history[space->changes++];
    change->step = own_step;
    change->address = address;
    memcpy(change->other, change->line = line, LINE_BYTES);
}

static void tell_watcher(int pe, Region *region, uint64_t line) {
    uint8_t *watched = &region->watched[(line - region->base) / LINE_BYTES];
    if (!*watched) return;
    *watched = 0;
    memcpy(event_new(pe, EVENT_WRITTEN, true), &line, sizeof line);
}

bool memory_write(int pe, uint64_t address, const uint32_t *beat, int bytes, uint64_t strobes) {
    Region *region = region_at(pe, address);
    if (!region || !strobes) return region;
    if (!region->in_core) spaces[pe].traffic += bytes;
    uint8_t *place = region->bytes + (address - region->base), *line = place - address % LINE_BYTES;
    address -= address % LINE_BYTES;
    if (own_step) {
        __atomic_fetch_or(line, 0, __ATOMIC_RELAXED); /* Or a new page would fault twice: to be read, and written. */
        remember(pe, address, line);
    }
    if (strobes == UINT64_MAX) {
        memcpy(place, beat, LINE_BYTES);
    } else {
        for (int byte = 0; byte < bytes; byte++)
            if (strobes >> byte & 1) place[byte] = ((const uint8_t *)beat)[byte];
    }
    spaces[pe].digest += line_hash(pe, address, line);
    tell_watcher(pe, region, address);
    return true;
}

void memory_forget_history(int pe) { spaces[pe].changes = 0; }

/* Python has to see memory as it is at the clock's step, also that of a PE which is ahead. */
void memory_hide_the_future(bool hidden) {
    uint64_t after = hidden ? cosim_state.now : hidden_after;
    hidden_after = hidden ? after : NEVER;
    EACH_BIT(pe, ahead_pes())
        for (int count = spaces[pe].changes, index = 0; index < count; index++) {
            Change *change = &spaces[pe].history[hidden ? count - 1 - index : index];
            if (change->step <= after) continue;
            uint8_t was[LINE_BYTES];
            memcpy(was, change->line, LINE_BYTES);
            memcpy(change->line, change->other, LINE_BYTES);
            memcpy(change->other, was, LINE_BYTES);
        }
}

/* For a PE that made this step's writes before anybody watched them. */
void memory_tell_watchers(int pe) {
    for (const Change *change = spaces[pe].history; change < spaces[pe].history + spaces[pe].changes; change++)
        if (change->step == cosim_state.now) tell_watcher(pe, region_at(pe, change->address), change->address);
}

/* ---- Called by Python ---- */

/* Fails if the range overlaps a region, or there is no room. */
bool cosim_map(int pe, uint64_t base, uint64_t size, uint8_t *bytes, bool in_core) {
    int rank = rank_of(pe, base), count = spaces[pe].count;
    if (region_at(pe, base) || rank != rank_of(pe, base + size - 1)) return false;
    Region *regions = realloc(spaces[pe].regions, (count + 1) * sizeof(Region));
    if (!regions) return false;
    spaces[pe].regions = regions;
    /* calloc may clear megabytes, where fresh pages cost nothing until they are touched. */
    uint8_t *watched = mmap(NULL, size / LINE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (watched == MAP_FAILED) return false;
    memmove(regions + rank + 1, regions + rank, (count - rank) * sizeof(Region));
    regions[rank] = (Region){base, size, bytes, watched, in_core};
    spaces[pe].count++;
    return true;
}

void cosim_unmap(int pe, uint64_t base) {
    Region *region = region_at(pe, base);
    munmap(region->watched, region->size / LINE_BYTES);
    int kept = 0;
    for (const Change *change = spaces[pe].history; change < spaces[pe].history + spaces[pe].changes; change++)
        if (change->address - base >= region->size) spaces[pe].history[kept++] = *change;
    spaces[pe].changes = kept;
    Region *end = spaces[pe].regions + spaces[pe].count--;
    memmove(region, region + 1, (end - region - 1) * sizeof(Region));
}

uint64_t cosim_memory_traffic(int pe) { return spaces[pe].traffic; }

/* A hash of every line that the RTL has written, in any order. */
uint64_t cosim_data_digest(void) {
    uint64_t sum = 0;
    for (int pe = 0; pe < MAX_PES; pe++) sum += spaces[pe].digest;
    return sum;
}

void cosim_watch(int pe, uint64_t address, uint64_t size) {
    ahead_note_watch(pe);
    for (uint64_t line = address & -(uint64_t)LINE_BYTES; line < address + size; line += LINE_BYTES) {
        Region *region = region_at(pe, line);
        if (region) region->watched[(line - region->base) / LINE_BYTES] = 1;
    }
}

void memory_reset(void) {
    ahead_reset();
    for (int pe = 0; pe < MAX_PES; pe++) {
        spaces[pe].traffic = spaces[pe].digest = 0;
        while (spaces[pe].count) cosim_unmap(pe, spaces[pe].regions[spaces[pe].count - 1].base);
    }
}
