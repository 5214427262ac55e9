/* The cables: between two PEs, and between a PE and the switch, where each takes half of a hop's
 * latency. Under a seed, those that leave a PE reorder whole packets.
 *
 * A cable stands for a link's physical layer. It holds flits and trades credits with both ends
 * itself, so a long latency needs no deeper buffers in the RTL. It takes flits as fast as the RTL
 * sends them, and puts them on a wire of the link's own rate, which the two planes share. At the
 * far end it gathers each packet, and hands it over at full speed: so the RTL serves many links.
 */
#include <string.h>

#include "runtime.h"

enum { FLIT_LAST = 1 << 1, LONG_DELAY = 256, TIGHT_ODDS = 8, TIGHT_ROOM = 96, MOST_FLITS = 130 };

/* When each wire will have sent all that it has, in parts of a step. A PE has one for each link,
 * and the switch one more to that PE. */
enum { FROM_SWITCH = 8 };
static uint64_t wire_free[MAX_PES][FROM_SWITCH + 1];

/* For each PE: when all its wires, out and in, will be free, and for how long any has been busy. */
static struct { uint64_t free, busy; } any_wire[MAX_PES];

static int far_ends[CHANNELS], far_end_count;

void wires_reset(void) {
    far_end_count = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        if (channel_kind(channel) == FLIT_IN) far_ends[far_end_count++] = channel;
    memset(wire_free, 0, sizeof wire_free);
    memset(any_wire, 0, sizeof any_wire);
}

static void a_wire_is_busy(int pe, uint64_t from, uint64_t until) {
    if (until <= any_wire[pe].free) return;
    any_wire[pe].busy += until - (from > any_wire[pe].free ? from : any_wire[pe].free);
    any_wire[pe].free = until;
}

void link_reset(Channel *cable) {
    cable->link.is_tight = cosim_state.seed && !random_below(&cable->random, TIGHT_ODDS);
}

static bool leaves_the_switch(int far_end) {
    int bank = channel_partner(far_end) / SLOTS;
    return bank >= PE_DOMAINS && bank < DOMAINS;
}

static uint64_t packet_delay(Channel *cable, int far_end) {
    bool leaves_a_pe = !leaves_the_switch(far_end);
    uint64_t delay = cosim_state.link_latency;
    if (!channel_link(far_end)) delay = delay < 2 ? 1 : (delay + leaves_a_pe) / 2;
    if (!cosim_state.seed || !leaves_a_pe) return delay;
    /* Now and then, long enough for a notify to pass the data that was sent before it. */
    uint64_t spread = random_below(&cable->random, 4) ? 2 * delay : 8 * delay + LONG_DELAY * cosim_state.steps;
    return delay + random_below(&cable->random, spread);
}

/* The flit after which a packet that is due then belongs, or NULL for the front. */
static Item *place_for(const Channel *cable, uint64_t due) {
    if (!cosim_state.seed) return cable->tail;
    Item *after = NULL;
    for (Item *flit = cable->head; flit && !(flit->tag && flit->due > due); flit = flit->next) after = flit;
    return after;
}

/* Returns the step in which the flit has left the sender's end. */
static uint64_t put_on_the_wire(int pe, int far_end) {
    int link = channel_link(far_end);
    uint64_t *free = &wire_free[pe ^ link][leaves_the_switch(far_end) ? FROM_SWITCH : link];
    uint64_t time = link ? cosim_state.direct_flit_time : cosim_state.switch_flit_time;
    if (*free < cosim_state.now * STEP_PARTS) *free = cosim_state.now * STEP_PARTS;
    a_wire_is_busy(pe, *free, *free + time);
    a_wire_is_busy(pe ^ link, *free, *free + time);
    *free += time;
    channel_at(pe, far_end)->link.wire_time += time;
    return (*free - 1) / STEP_PARTS;
}

static void carry(int pe, int far_end, Item *flit) {
    Channel *cable = channel_at(pe, far_end);
    int before = cable->link.flits;
    uint64_t sent = put_on_the_wire(pe, far_end);
    if (!before) cable->link.delay = packet_delay(cable, far_end);
    flit->due = sent + cable->link.delay;
    flit->tag = !before;
    channel_insert(pe, far_end, before ? cable->link.newest : place_for(cable, flit->due), flit);
    cable->link.newest = flit;
    if (!before) {
        cable->link.first = flit;
        cable->link.first_due = flit->due;
    } else {
        /* The packet starts so late that its flits can follow each other without a gap. */
        if (cable->link.first_due > cosim_state.now && flit->due - before > cable->link.first_due)
            cable->link.first->due = cable->link.first_due = flit->due - before;
        if (!cable->link.payload_flits++) cable->link.first_payload = sent;
        cable->link.last_payload = sent;
    }
    cable->link.flits = flit->words[channel_beat_bytes(far_end) / 4] & FLIT_LAST ? 0 : before + 1;
    cable->link.stored++;
    cable->link.credits_owed++;
}

static void return_a_credit(int pe, int near_end) { channel_append(pe, near_end + 1, item_new(this_step() + 1, 0)); }

void link_receive(int pe, int near_end, const uint32_t *words) {
    if (own_step) { /* The horizon is such that the cable has room. */
        memcpy(ahead_note(near_end, false), words, sizeof(uint32_t[PAYLOAD_WORDS]));
        return_a_credit(pe, near_end);
        return;
    }
    Item *flit = item_new(NEVER, 0);
    memcpy(flit->words, words, sizeof flit->words);
    link_enter(pe, near_end, flit, false);
}

void link_enter(int pe, int near_end, Item *flit, bool has_its_credit) {
    int far_pe = pe ^ channel_link(near_end), far_end = channel_partner(near_end);
    Channel *cable = channel_at(far_pe, far_end);
    cable->link.entering = flit;
    cable->link.credits_owed -= has_its_credit;
    channel_unsettle(far_pe, far_end);
}

bool link_can_send(const Channel *cable) {
    bool awaits_rest_of_packet = cable->link.flits && !cable->link.newest;
    return !awaits_rest_of_packet && cable->link.credits_held < (int)cosim_state.link_credits;
}

void link_sent(int pe, int far_end) {
    Channel *cable = channel_at(pe, far_end);
    if (cable->link.newest == cable->head) cable->link.newest = NULL;
    cable->link.stored--;
    cable->link.credits_held++;
    if (cable->link.credits_owed) channel_unsettle(pe, far_end);
}

/* The flits that it can hold, on its wire and at its ends. */
static int room_of(const Channel *cable) {
    int room = cosim_state.link_room;
    if (cable->link.is_tight && room > TIGHT_ROOM) room = TIGHT_ROOM; /* So that senders meet back-pressure. */
    return room + cosim_state.link_latency;
}

void link_settle(int pe, int far_end) {
    Channel *cable = channel_at(pe, far_end);
    if (cable->link.entering) carry(pe, far_end, cable->link.entering);
    cable->link.entering = NULL;
    while (cable->link.credits_owed && cable->link.stored - cable->link.credits_owed < room_of(cable)) {
        cable->link.credits_owed--;
        return_a_credit(pe ^ channel_link(far_end), channel_partner(far_end));
    }
}

/* The last step up to which no end of a cable depends on what the other does after `start`. */
uint64_t links_horizon(uint64_t start, bool switch_is_busy) {
    uint64_t horizon = start + cosim_state.link_latency;
    for (int index = 0; index < far_end_count; index++)
        for (unsigned pe = 0; pe < cosim_state.pes; pe++) {
            const Channel *cable = channel_at(pe, far_ends[index]);
            int spare = room_of(cable) - cable->link.stored;
            horizon = least(horizon, spare > 0 ? start + spare : 0);
            /* The start of a packet may yet be put off, until its last flit has been sent. */
            if (cable->link.flits && cable->link.first_due > start) horizon = least(horizon, cable->link.first_due - 1);
            switch_is_busy |= cable->link.stored && PLANE_BANKS >> far_ends[index] / SLOTS & 1;
        }
    return switch_is_busy ? least(horizon, start + cosim_state.link_latency / 2) : horizon;
}

/* How long the wires can take over a packet on each of its two hops, while nothing else moves. */
uint64_t link_longest_silence(void) {
    return 2 * MOST_FLITS * ((uint64_t)cosim_state.direct_flit_time + cosim_state.switch_flit_time) / STEP_PARTS;
}

/* Called by Python: how many payload flits a cable has sent, over how many steps, and for how many
 * steps it has had the wire. */
void cosim_link_use(int pe, int far_end, uint64_t *figures) {
    const Channel *cable = channel_at(pe, far_end);
    uint64_t time = channel_link(far_end) ? cosim_state.direct_flit_time : cosim_state.switch_flit_time;
    figures[0] = cable->link.payload_flits;
    figures[1] = cable->link.last_payload - cable->link.first_payload + (time + STEP_PARTS - 1) / STEP_PARTS;
    figures[2] = cable->link.wire_time / STEP_PARTS;
}

/* Called by Python: the steps in which at least one wire from or to this PE was busy. */
uint64_t cosim_any_link_use(int pe) { return any_wire[pe].busy / STEP_PARTS; }
