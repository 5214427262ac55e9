/* The world outside the RTL: memory, links, and the queues to and from Python.
 *
 * The RTL is a set of islands, the PEs and the two planes of the switch, and each stream that
 * leaves or enters one is a channel. The SystemVerilog wrapper only moves payloads between pins and
 * channels. The simulators run its blocks in different orders, so nothing that one channel does at
 * an edge shows on another until `channels_settle` has run, in a fixed order.
 */
#ifndef COSIM_RUNTIME_H
#define COSIM_RUNTIME_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#include "system.h" /* The sizes, `Clocks`, `Kind` and `State`, which header.py writes. */

enum { CHANNELS = BANKS * SLOTS, MOST_THREADS = 8, CACHE_LINE = 64 };
#define NEVER UINT64_MAX
#define EACH_BIT(index, mask) \
    for (uint64_t rest_ = (mask), index; rest_ && (index = __builtin_ctzll(rest_), 1); rest_ &= rest_ - 1)

static inline uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t most(uint64_t a, uint64_t b) { return a > b ? a : b; }

static_assert(MAX_PES <= 64 && SLOTS <= 32, "sets of PEs and of slots are the bits of one word");

/* Events that belong to no port. The channels after them carry what is compared with a reference. */
enum { EVENT_ACCEPTED = CHANNELS, EVENT_WRITTEN };

typedef struct Item {
    struct Item *next;
    uint64_t due;
    uint64_t tag; /* A command's ticket, a beat's address, or whether a flit starts a packet. */
    uint32_t words[PAYLOAD_WORDS];
} Item;

typedef struct {
    Item *head, *tail;
    uint64_t random;
    union {
        uint64_t offered_ticket;    /* COMMAND */
        struct {                    /* AXI_AW */
            Item *oldest, *newest;  /* Beats that memory has taken, and does not show yet. */
            int answered;           /* Bursts among them whose response has just gone out. */
            bool failed;            /* The burst that is arriving. */
        } writes;
        struct {                    /* FLIT_IN */
            Item *entering;         /* The flit that the sender has put on it at this edge. */
            Item *first, *newest;   /* Of the arriving packet. The newest is NULL once it has left. */
            uint64_t delay, first_due; /* Of the arriving packet. */
            int flits;              /* Of it so far, or 0 between packets. */
            uint64_t payload_flits, first_payload, last_payload, wire_time;
            int stored, credits_owed, credits_held;
            bool is_tight;
        } link;
    };
} Channel;

typedef struct {
    uint64_t cycle;
    uint32_t pe, channel;
    uint32_t words[PAYLOAD_WORDS];
} Event;
static_assert(sizeof(Event) == EVENT_HEAD_BYTES + 4 * PAYLOAD_WORDS, "Python unpacks these");

/* Python reads and writes this directly. */
extern State cosim_state;

/* Several threads may run PEs ahead at once. All else happens on thread 0. */
extern __thread int thread_number;
extern int most_threads_so_far;

/* The step of the PE that this thread runs ahead, or else 0. */
extern __thread uint64_t own_step;
static inline uint64_t this_step(void) { return own_step ? own_step : cosim_state.now; }

/* Leaves out the PEs that the run does not use. */
static inline int next_island(int island) { return island + 1 == (int)cosim_state.pes ? MAX_PES : island + 1; }

/* In a set of domains, the planes' follow those of a PE. */
enum { PE_CLOCKS = (1 << PE_DOMAINS) - 1 };

/* The planes' banks follow a PE's too. Those of its links come last. */
enum { PLANE_BANKS = (1 << DOMAINS) - 1 - PE_CLOCKS, ALL_BANKS = (1 << BANKS) - 1, PE_BANKS = ALL_BANKS - PLANE_BANKS };

/* ahead.c */
void ahead_reset(void);
uint64_t ahead_pes(void);
void ahead_run(int pe, uint64_t horizon, Clocks *busy, Clocks (*edge)(int pe, Clocks clocks));
void ahead_have_run(void);
uint32_t *ahead_note(uint32_t channel, bool urgent);
void ahead_note_failure(const char *what);
void ahead_note_watch(int pe);
uint64_t ahead_next_due(void);
void ahead_catch_up(void);

/* channels.c */
uint64_t cycle_of(uint64_t step);
Channel *channel_at(int pe, int channel);
Kind channel_kind(int channel);
int channel_partner(int channel);
int channel_beat_bytes(int channel);
int channel_link(int channel);
void channel_unsettle(int pe, int channel);
void channel_insert(int pe, int channel, Item *after, Item *item);
void channel_append(int pe, int channel, Item *item);
void channel_drop(int pe, int channel);
uint64_t random_below(uint64_t *state, uint64_t bound);
void channels_reset(void);
bool channels_settle(void);
uint64_t channels_next_due(int pe);
uint32_t channels_due_domains(int pe, uint32_t banks);
void channels_settle_writes(void);

/* items.c */
Item *item_new(uint64_t due, uint64_t tag);
void item_free(Item *item);

/* events.c */
uint32_t *event_new(int pe, int channel, bool urgent);
bool events_settle(void);
void cosim_clear_events(void);

/* clock.c */
uint64_t clock_horizon(void);

/* memory.c */
void memory_reset(void);
bool memory_has(int pe, uint64_t address);
bool memory_read(int pe, uint64_t address, uint32_t *beat, int bytes);
bool memory_write(int pe, uint64_t address, const uint32_t *beat, int bytes, uint64_t strobes);
void memory_forget_history(int pe);
void memory_hide_the_future(bool hidden);
void memory_tell_watchers(int pe);

/* axi.c */
void axi_reset(Channel *bursts);
void axi_request(int pe, int channel, const uint32_t *words);
void axi_fill_read_beat(int pe, int channel, Item *beat);
void axi_answer_write(int pe, int aw);
void axi_settle_writes(int pe, int aw);

/* link.c */
void wires_reset(void);
void link_reset(Channel *cable);
void link_receive(int pe, int near_end, const uint32_t *words);
void link_enter(int pe, int near_end, Item *flit, bool has_its_credit);
bool link_can_send(const Channel *cable);
void link_sent(int pe, int far_end);
void link_settle(int pe, int far_end);
uint64_t link_longest_silence(void);
uint64_t links_horizon(uint64_t start, bool switch_is_busy);

/* rules.c */
void rules_reset(void);
void rules_note_traffic(void);
bool rules_wait_for_a_test(void);
uint64_t rules_horizon(void);
bool rules_broken(bool at_rest);

/* notes.c */
const Item *notes_first(void); /* Its tag is the PE. */
void notes_drop(void);

/* What the wrapper calls, through DPI or vpi.c. Busy and clock bits come as a word per island. */
int cosim_pause(const Clocks *busy);
void cosim_next_edge(long long time, long long *low, long long *high);
int cosim_is_cycle(long long *cycle);
void cosim_take_busy(const Clocks *busy);
void cosim_clocks(Clocks *by_island);
int cosim_in_reset(void);
int cosim_open(int pe, int bank);
void cosim_put(int pe, int channel, const uint32_t *words);
void cosim_get(int pe, int channel, uint32_t *words);
void cosim_note(uint32_t *words);
void cosim_taken(int pe, int channel);
void cosim_broken(const char *what);
int cosim_promise(const char *what);
void cosim_waiting(int promise, uint8_t waiting);

#endif
