/* Queues behind the wrapper's streams, and the events that go to Python. */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

#define EACH_BIT(index, mask) \
    for (uint64_t rest_ = (mask), index; rest_ && (index = __builtin_ctzll(rest_), 1); rest_ &= rest_ - 1)

enum { EVENT_BATCH = 4096 };

static struct { Kind kind; int partner, beat_bytes, link; } declared[CHANNELS];
static uint32_t stallable[BANKS], always_open[BANKS];
static const int bank_domains[BANKS] = BANK_DOMAINS;

static Channel channels[MAX_PES][CHANNELS];
/* Some of all the channels. Most are idle, so each level says where the next has any. */
typedef struct {
    uint64_t pes;
    uint32_t banks[MAX_PES], slots[MAX_PES][BANKS];
} ChannelSet;
static_assert(BANKS <= 32, "a set of banks is the bits of one word");

static ChannelSet loaded;    /* Their queues have an item. */
static ChannelSet unsettled; /* This edge has left work for them. */
static uint32_t due[MAX_PES][BANKS];          /* The slots that have an item to offer at this edge. */
static uint64_t quiet_until[MAX_PES][BANKS];  /* No item of the bank is due before this step. */
static uint64_t stall_random[MAX_PES][BANKS];
static Item *spare_items;

static Event *events;
static uint32_t event_capacity, events_settled;
static bool urgent_event;

static void *checked(void *allocation) {
    if (!allocation) abort();
    return allocation;
}

/* SplitMix64. Each user has its own state, so the order of users within an edge is immaterial. */
static uint64_t random_word(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

uint64_t random_below(uint64_t *state, uint64_t bound) { return random_word(state) % bound; }

/* A cycle of the cores ends with its last step. */
uint64_t cycle_of(uint64_t step) { return (step + cosim_state.steps - 1) / cosim_state.steps; }

Channel *channel_at(int pe, int channel) { return &channels[pe][channel]; }
Kind channel_kind(int channel) { return declared[channel].kind; }
int channel_partner(int channel) { return declared[channel].partner; }
int channel_beat_bytes(int channel) { return declared[channel].beat_bytes; }
int channel_link(int channel) { return declared[channel].link; }

static void set_add(ChannelSet *set, int pe, unsigned channel) {
    set->slots[pe][channel / SLOTS] |= 1u << channel % SLOTS;
    set->banks[pe] |= 1u << channel / SLOTS;
    set->pes |= 1ull << pe;
}

static void set_remove(ChannelSet *set, int pe, unsigned channel) {
    if (set->slots[pe][channel / SLOTS] &= ~(1u << channel % SLOTS)) return;
    if (!(set->banks[pe] &= ~(1u << channel / SLOTS))) set->pes &= ~(1ull << pe);
}

void channel_unsettle(int pe, int channel) { set_add(&unsettled, pe, channel); }

Item *item_new(uint64_t due, uint64_t tag) {
    Item *item = spare_items ? spare_items : checked(calloc(1, sizeof *item));
    spare_items = item->next;
    item->due = due;
    item->tag = tag;
    return item;
}

void item_free(Item *item) {
    item->next = spare_items;
    spare_items = item;
}

void channel_insert(int pe, int channel, Item *after, Item *item) {
    Channel *queue = &channels[pe][channel];
    Item **place = after ? &after->next : &queue->head;
    item->next = *place;
    *place = item;
    if (!item->next) queue->tail = item;
    if (item->due != NEVER && pe < (int)cosim_state.pes) {
        set_add(&loaded, pe, channel);
        if (item->due < quiet_until[pe][channel / SLOTS]) quiet_until[pe][channel / SLOTS] = item->due;
    }
}

void channel_append(int pe, int channel, Item *item) {
    channel_insert(pe, channel, channels[pe][channel].tail, item);
}

void channel_drop(int pe, int channel) {
    Channel *queue = &channels[pe][channel];
    Item *item = queue->head;
    queue->head = item->next;
    item_free(item);
    due[pe][channel / SLOTS] &= ~(1u << channel % SLOTS);
    if (!queue->head) {
        queue->tail = NULL;
        set_remove(&loaded, pe, channel);
    }
}

static uint64_t due_cycle(int pe, int channel) {
    const Channel *queue = &channels[pe][channel];
    if (declared[channel].kind == FLIT_IN && !link_can_send(queue)) return NEVER;
    return queue->head->due;
}

static uint32_t due_slots(int pe, int bank) {
    if (cosim_state.now < quiet_until[pe][bank]) return 0;
    uint32_t slots = 0;
    uint64_t soonest = NEVER;
    EACH_BIT(slot, loaded.slots[pe][bank]) {
        int channel = bank * SLOTS + slot;
        if (channels[pe][channel].head->due < soonest) soonest = channels[pe][channel].head->due;
        slots |= (uint32_t)(due_cycle(pe, channel) <= cosim_state.now) << slot;
    }
    quiet_until[pe][bank] = soonest;
    return slots;
}

uint64_t channels_next_due(void) {
    uint64_t next = NEVER;
    EACH_BIT(pe, loaded.pes)
        EACH_BIT(bank, loaded.banks[pe])
            EACH_BIT(slot, loaded.slots[pe][bank]) {
                uint64_t step = due_cycle(pe, bank * SLOTS + slot);
                if (step < next) next = step;
            }
    return next;
}

/* Before each edge. */
void channels_due_clocks(Clocks *by_island) {
    EACH_BIT(pe, loaded.pes)
        EACH_BIT(bank, loaded.banks[pe]) {
            if (!(due[pe][bank] = due_slots(pe, bank))) continue;
            int domain = bank_domains[bank];
            if (domain < PE_DOMAINS) by_island[pe] |= 1 << domain;
            else by_island[MAX_PES + domain - PE_DOMAINS] |= 1;
        }
}

uint32_t *event_new(int pe, int channel, bool urgent) {
    if (cosim_state.event_count == event_capacity) {
        event_capacity = 2 * event_capacity + EVENT_BATCH;
        cosim_state.events = events = checked(realloc(events, event_capacity * sizeof(Event)));
    }
    Event *event = &events[cosim_state.event_count++];
    event->cycle = cycle_of(cosim_state.now);
    event->pe = pe;
    event->channel = channel;
    urgent_event |= urgent;
    return event->words;
}

static int by_origin(const void *left, const void *right) {
    const Event *a = left, *b = right;
    if (a->pe != b->pe) return a->pe < b->pe ? -1 : 1;
    if (a->channel != b->channel) return a->channel < b->channel ? -1 : 1;
    return memcmp(a->words, b->words, sizeof(uint64_t)); /* Two tickets. */
}

/* Ends an edge. Returns whether Python has to see the events now. */
bool channels_settle(void) {
    if (cosim_state.event_count > events_settled + 1)
        qsort(events + events_settled, cosim_state.event_count - events_settled,
              sizeof(Event), by_origin);
    EACH_BIT(pe, unsettled.pes)
        EACH_BIT(bank, unsettled.banks[pe])
            EACH_BIT(slot, unsettled.slots[pe][bank]) {
                int channel = bank * SLOTS + slot;
                (declared[channel].kind == AXI_AW ? axi_settle_writes : link_settle)(pe, channel);
                set_remove(&unsettled, pe, channel);
            }
    events_settled = cosim_state.event_count;
    return urgent_event || cosim_state.event_count >= EVENT_BATCH;
}

void channels_reset(void) {
    uint64_t seeds = cosim_state.seed;
    wires_reset();
    for (int pe = 0; pe < MAX_PES; pe++) {
        for (int channel = 0; channel < CHANNELS; channel++) {
            while (channels[pe][channel].head) channel_drop(pe, channel);
            if (declared[channel].kind == AXI_AW) axi_reset(&channels[pe][channel]);
            memset(&channels[pe][channel], 0, sizeof(Channel));
            channels[pe][channel].random = random_word(&seeds);
            if (declared[channel].kind == FLIT_IN) link_reset(&channels[pe][channel]);
        }
        for (int bank = 0; bank < BANKS; bank++) stall_random[pe][bank] = random_word(&seeds);
    }
    cosim_state.unknown_channel = 0;
    cosim_clear_events();
}

/* ---- Called by Python ---- */

void cosim_declare(int channel, Kind kind, int partner, int beat_bytes, int link) {
    declared[channel].link = link;
    declared[channel].kind = kind;
    declared[channel].partner = partner;
    declared[channel].beat_bytes = beat_bytes;
    int bank = channel / SLOTS;
    uint32_t slot = 1u << channel % SLOTS;
    always_open[bank] &= ~slot;
    bool to_memory = kind == AXI_AR || kind == AXI_AW || kind == AXI_W;
    if (to_memory) always_open[bank] |= slot;
    if (to_memory || kind == AXI_R || kind == AXI_B || kind == FLIT_IN) stallable[bank] |= slot;
}

void cosim_subscribe(int channel) { always_open[channel / SLOTS] |= 1u << channel % SLOTS; }

void cosim_send(int pe, int channel, const void *payload, uint64_t ticket) {
    Item *item = item_new(cosim_state.now + 1, ticket);
    memcpy(item->words, payload, sizeof item->words);
    channel_append(pe, channel, item);
}

void cosim_clear_events(void) {
    cosim_state.event_count = events_settled = 0;
    urgent_event = false;
}

/* ---- Called by the wrapper, at a rising edge ---- */

/* A bit per slot: a source has a payload to offer, a sink is ready, or a trace is wanted. */
int cosim_open(int pe, int bank) {
    uint32_t open = always_open[bank] | due[pe][bank];
    if (cosim_state.seed && cosim_state.now && (open & stallable[bank])) {
        uint64_t a = random_word(&stall_random[pe][bank]), b = random_word(&stall_random[pe][bank]);
        open &= ~(stallable[bank] & a & a >> 32 & b); /* One cycle in eight. */
    }
    return open;
}

void cosim_put(int pe, int channel, const uint32_t *words) {
    if (channel >= CHANNELS) {
        memcpy(event_new(pe, channel, false), words, sizeof(uint32_t[PAYLOAD_WORDS]));
        return;
    }
    Kind kind = declared[channel].kind;
    if (kind >= AXI_AR) rules_note_traffic();
    if (kind == REPLY || kind == TRACE) {
        memcpy(event_new(pe, channel, kind == REPLY), words, sizeof(uint32_t[PAYLOAD_WORDS]));
    } else if (kind == FLIT_OUT) {
        link_receive(pe, channel, words);
    } else if (kind == CREDIT_OUT) {
        channels[pe][channel - 1].link.credits_held--;
    } else {
        axi_request(pe, channel, words);
    }
}

void cosim_get(int pe, int channel, uint32_t *words) {
    Channel *queue = &channels[pe][channel];
    Kind kind = declared[channel].kind;
    if (kind == COMMAND) queue->offered_ticket = queue->head->tag;
    else rules_note_traffic();
    if (kind == AXI_B) axi_answer_write(pe, channel - 2);
    if (kind == AXI_R) axi_fill_read_beat(pe, channel, queue->head);
    if (kind == FLIT_IN) link_sent(pe, channel);
    memcpy(words, queue->head->words, sizeof queue->head->words);
    channel_drop(pe, channel);
}

void cosim_taken(int pe, int channel) {
    uint64_t ticket = channels[pe][channel].offered_ticket;
    if (ticket) memcpy(event_new(pe, EVENT_ACCEPTED, true), &ticket, sizeof ticket);
}
