/* Takes one mote through rounds in which it uses all of its links. Its neighbours' packets, and
 * the room for its own, are in memory shared with mdrgen/check/verify/links.py. */
#include <stdlib.h>
#include <string.h>

#include "mdr_fleet.h"
#include "mdr_mote.h"

/* After this come, for all rounds in turn: words, sensors, packets to it, and packets from it.
 * For a controller, a round's first word arrives as the state of its memory. */
typedef struct {
    uint32_t fleet, place, unused;
    volatile uint32_t round;
    uint32_t rounds, first_round, sensors, slots, columns, kind, node;
} batch;

typedef struct {
    int16_t driver; /* what `read` gives */
    int16_t known;  /* what the radio has in the end */
    int16_t port;
} sensor;

typedef struct {
    uint16_t to, length;
    uint8_t bytes[MDR_RADIO_MTU];
} packet;

typedef struct {
    const mdr_program *program;
    mdr_radio *radio;
    packet *inbox, *outbox;
    unsigned slots, sent;
} post;

static int read_sensor(unsigned index, void *sensors)
{
    return ((const sensor *)sensors)[index].driver;
}

/* Sends all that is due, and offers all that has not been accepted, whose length then becomes 0. */
static void exchange(post *office)
{
    const unsigned mtu = office->program->mtu;
    for (; office->sent < office->slots; office->sent++) {
        packet *out = &office->outbox[office->sent];
        const int length = mdr_radio_send(office->radio, out->bytes, mtu, &out->to);
        if (length <= 0) {
            break;
        }
        out->length = (uint16_t)length;
    }
    for (packet *in = office->inbox; in < office->inbox + office->slots; in++) {
        if (in->length && in->length <= mtu &&
            mdr_radio_receive(office->radio, in->bytes, in->length) == MDR_PACKET_ACCEPTED) {
            in->length = 0;
        }
    }
}

/* Writes the status, `missing` and the answer. */
static void decide(const batch *job, post *office, void *state, uint32_t *words)
{
    mdr_status status = office->program->advance ? MDR_WAITING : MDR_SERVING;
    for (unsigned turn = 0; status == MDR_WAITING && turn <= job->slots; turn++) {
        exchange(office);
        status = office->program->advance(state, words + 1, job->columns, job->kind);
    }
    words[0] = (uint32_t)status;
}

/* Also asks the peers that this decision did not need. */
static void hear_all(const batch *job, post *office, sensor *sensors)
{
    exchange(office);
    for (unsigned index = 0; index < job->sensors; index++) {
        if (mdr_radio_reading(office->radio, index) == MDR_RADIO_PENDING) {
            exchange(office);
        }
        sensors[index].known = (int16_t)mdr_radio_reading(office->radio, index);
        sensors[index].port = (int16_t)mdr_fleet_port((uint16_t)job->node, index);
    }
    exchange(office);
}

void mdr_batch(void *memory)
{
    batch *job = memory;
    const mdr_program *program = mdr_programs[job->fleet ? mdr_program_count - 1 : job->place];
    const size_t rounds = job->rounds, width = 2 + job->columns;
    uint32_t *words = (uint32_t *)(job + 1);
    sensor *sensors = (sensor *)(words + rounds * width);
    packet *packets = (packet *)(sensors + rounds * job->sensors);
    void *state = memset(malloc(program->bytes), 0xA5, program->bytes);

    for (uint32_t round = 0; round < rounds; round++) {
        post office = {program, NULL, packets, packets + rounds * job->slots, job->slots, 0};
        job->round = round;
        if (job->kind == MDR_GIVES_ACTION) {
            program->remember(state, (uint16_t)job->node, words[0]);
        }
        office.radio = program->start(state, (uint16_t)job->node, job->first_round + round,
                                      read_sensor, sensors);
        decide(job, &office, state, words);
        hear_all(job, &office, sensors);
        words += width;
        sensors += job->sensors;
        packets += job->slots;
    }
    free(state);
}
