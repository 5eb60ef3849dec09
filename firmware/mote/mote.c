/* An application for every mote of any deployment with several agents. Build it with mdr_fleet.c
 * and mdr_radio.c from the output folder, and with your board's side of board.h. */
#include "board.h"

#include <limits.h>

#ifdef MDR_FLEET_SIGNALS
#error "the fleet's image does not work out derived signals: call each agent's own NAME_step"
#endif

/* The times come from [radio] in the deployment, and the battery life in the manifest counts on
 * them. To try others, define these when you build, with the same values for all motes. */

/* Nothing is sent for this long, so that a neighbour whose clock is behind has begun the round. */
#ifndef MOTE_GUARD_MS
#define MOTE_GUARD_MS MDR_FLEET_GUARD_MS
#endif

/* How long a peer has to answer, its slowest sensors included. */
#ifndef MOTE_PATIENCE_MS
#define MOTE_PATIENCE_MS MDR_FLEET_PATIENCE_MS
#endif

/* A mote that others ask keeps its radio on until they have all had the time to decide. */
#ifndef MOTE_AWAKE_MS
#define MOTE_AWAKE_MS(turns) ((2u * MOTE_GUARD_MS) + ((turns) * MOTE_PATIENCE_MS))
#endif

#if MOTE_AWAKE_MS(MDR_FLEET_MOST_TURNS) > UINT_MAX
#error "a round takes more milliseconds than board_ms can count: shorten the patience"
#endif

static int read_sensor(unsigned sensor, void *user)
{
    const uint16_t node = *(const uint16_t *)user;
    int32_t raw;

    if (board_sample(mdr_fleet_port(node, sensor), &raw) == 0) {
        return -1;
    }
    return mdr_fleet_state(node, sensor, raw);
}

static void listen_until(mdr_radio *radio, unsigned until_ms)
{
    uint8_t packet[MDR_FLEET_MTU];
    const unsigned length = board_receive(packet, sizeof packet, until_ms);

    if (length != 0u) {
        /* A packet that is not accepted does no harm. Many foreign ones mean mixed firmware. */
        (void)mdr_radio_receive(radio, packet, length);
    }
}

static void send_all(mdr_radio *radio)
{
    uint8_t packet[MDR_FLEET_MTU];
    uint16_t to;
    int length;

    while ((length = mdr_radio_send(radio, packet, sizeof packet, &to)) > 0) {
        board_transmit(to, packet, (unsigned)length);
    }
}

/* Serves the neighbours while it waits. Each wait gets its own time, which no packet extends.
 * Returns the number of rounds until the next decision, or 0 if it got no answer. */
static unsigned long decide(mdr_fleet_mote *mote)
{
    mdr_fleet_result result;
    mdr_status status;
    unsigned wait = 0u;
    unsigned deadline_ms = 0u;

    while ((status = mdr_fleet_advance(mote, &result)) == MDR_WAITING) {
        send_all(&mote->radio);
        if (mdr_radio_wait(&mote->radio) != wait) {
            wait = mdr_radio_wait(&mote->radio);
            deadline_ms = board_ms() + MOTE_PATIENCE_MS;
        }
        if (board_ms() < deadline_ms) {
            listen_until(&mote->radio, deadline_ms);
        } else {
            mdr_radio_timeout(&mote->radio);
        }
    }
    if (status != MDR_SERVING) {
        board_decided(status, &result);
    }
#ifdef MDR_FLEET_REMEMBERS
    if (status == MDR_OK) {
        return result.sleep;
    }
#endif
    return ((status == MDR_OK) || (status == MDR_SERVING)) ? 1u : 0u;
}

void mote_run(void)
{
    uint16_t node = board_node();
    const long turns = mdr_fleet_turns(node);
    const unsigned awake_ms = (turns > 0) ? MOTE_AWAKE_MS((unsigned)turns) : 0u;
    mdr_fleet_mote mote;

#ifdef MDR_FLEET_REMEMBERS
    unsigned failures = 0u; /* decisions in a row with no answer */

    mote.memory.state = 0u;
    mote.memory.check = 0u;
#endif
    while (mdr_fleet_start(&mote, node, board_next_round(), read_sensor, &node) == MDR_OK) {
        while ((turns >= 0) && (board_ms() < MOTE_GUARD_MS)) {
            listen_until(&mote.radio, MOTE_GUARD_MS);
        }
        send_all(&mote.radio);

#ifdef MDR_FLEET_REMEMBERS
        unsigned long sleep = decide(&mote);

        /* A passing silence is retried at once. If it lasts, a mote that nobody asks waits ever
         * longer, up to 32 rounds, so that dead sensors do not drain its battery. */
        if (sleep != 0u) {
            failures = 0u;
        } else if (turns <= 0) {
            failures += (failures < 9u) ? 1u : 0u;
            sleep = (1ul << failures) / 16u;
        }
        if (sleep > 1u) {
            board_skip_rounds(sleep - 1u);
            continue;
        }
#else
        (void)decide(&mote);
#endif
        send_all(&mote.radio);
        while (board_ms() < awake_ms) {
            listen_until(&mote.radio, awake_ms);
            send_all(&mote.radio);
        }
    }
}
