/* Runs all motes together over a faulty radio, in memory shared with mdrgen/check/simulate/engine.py.
 *
 * Each round first draws the fate of every exchange, whether or not it will take place. So what a
 * mote ought to have heard is known without asking the code under test. */
#include <setjmp.h>

#include "mdr_mote.h"
#include "mdr_simulate.h"

/* The first leg is the request. For a push both mean the push, and if that fails, then so does the
 * request that follows it. */
enum { FINE, LOST_FIRST, LOST_SECOND, LATE_FIRST, LATE_SECOND, AFTER_TIMEOUT };

#define IS_REQUEST(bytes) (((bytes)[0] & 0x0Fu) == 2u)
#define MOST_DELAY 3u          /* rounds */
#define FIRST_ROUND 0xFFFFFFC0u /* so that every run has round numbers wrap */

typedef struct {
    uint8_t fate, pushed, sent[2];
} exchange;

typedef struct {
    const description *about;
    const mdr_program *agent;
    void *state;
    mdr_radio *radio;
    exchange *exchanges, *asked;
    uint32_t requests;
    uint32_t memory, sleep; /* a controller's state, and the rounds until it wakes */
    int awake;
} mote;

typedef struct {
    uint16_t to, length; /* `to` is a place among the motes */
    uint8_t good, bytes[MDR_RADIO_MTU];
} packet;

typedef struct {
    packet *packets;
    size_t size, room;
} queue;

static settings given;
static totals sums;
static census seen;
static mote *motes;
static uint32_t *waiting, *record, *trace, *sampled, round_number, first_place;
static uint16_t places[65536]; /* by node id: a mote's place plus 1 */
static const int16_t *world;
static uint64_t random_state;
static queue air, overdue;
static queue held[MOST_DELAY + 1][2]; /* by round; to come before the pushes, or the first replies */
static batch *job;
static jmp_buf escape;

static void fail(unsigned fault, const mote *who)
{
    sums.fault = fault;
    sums.fault_round = round_number;
    sums.fault_mote = who ? (uint64_t)(who - motes) : 0;
    longjmp(escape, 1);
}

static void *checked(void *memory)
{
    if (!memory) {
        fail(NO_MEMORY, NULL);
    }
    return memory;
}

/* SplitMix64. */
static uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static int happens(uint32_t chance)
{
    return chance && random_bits() >> 33 < chance;
}

static mote *enter(uint32_t node)
{
    job->place = first_place + node;
    return &motes[node];
}

static const route *routes(const mote *asker)
{
    return (const route *)(asker->about->lists + 2 * asker->about->sensors);
}

static exchange *exchange_of(const mote *asker, uint32_t owner, const uint8_t *bytes)
{
    const uint32_t hash = bytes[9] | bytes[10] << 8 | bytes[11] << 16 | (uint32_t)bytes[12] << 24;
    for (uint32_t peer = 0; peer < asker->about->peers; peer++) {
        if (routes(asker)[peer].owner == owner && routes(asker)[peer].hash == hash) {
            return &asker->exchanges[peer];
        }
    }
    return NULL;
}

static int read_sensor(unsigned sensor, void *user)
{
    const mote *reader = user;
    const description *about = reader->about;
    if (sensor >= about->sensors || about->lists[about->sensors + sensor]) {
        fail(NOT_ITS_SENSOR, reader);
    }
    const uint32_t column = about->lists[sensor];
    if (sampled[column] == round_number + 1) {
        fail(SAMPLES_TWICE, reader);
    }
    sampled[column] = round_number + 1;
    sums.samples++;
    return world[column];
}

static void post(queue *line, const packet *sent, int good)
{
    if (line->size == line->room) {
        line->room = 2 * line->room + 16;
        line->packets = checked(realloc(line->packets, line->room * sizeof *sent));
    }
    line->packets[line->size] = *sent;
    line->packets[line->size++].good = (uint8_t)good;
}

static void hold(const packet *sent)
{
    const uint64_t bits = random_bits();
    const uint32_t due = round_number + 1 + (uint32_t)(bits >> 32) % MOST_DELAY;
    post(&held[due % (MOST_DELAY + 1)][bits & 1], sent, 0);
}

static void transmit(const packet *sent, unsigned fate, int request)
{
    if (fate == FINE || (request && fate != LOST_FIRST && fate != LATE_FIRST)) {
        post(&air, sent, 1);
        if (happens(given.duplicate)) {
            if (random_bits() & 1) {
                post(&air, sent, 0);
            } else {
                hold(sent);
            }
        }
    } else if (fate == AFTER_TIMEOUT) {
        post(&overdue, sent, 0);
    } else if (fate >= LATE_FIRST) {
        hold(sent);
    }
}

/* Takes all that a mote has to send. */
static void flush(mote *sender)
{
    packet sent;
    int length;
    while ((length = mdr_radio_send(sender->radio, sent.bytes, sizeof sent.bytes, &sent.to))) {
        if (length < 0 || length > (int)sizeof sent.bytes || !places[sent.to]) {
            fail(STRAY, sender);
        }
        sent.to = (uint16_t)(places[sent.to] - 1);
        const int request = IS_REQUEST(sent.bytes);
        const uint32_t from = (uint32_t)(sender - motes);
        exchange *link = request ? exchange_of(sender, sent.to, sent.bytes)
                                 : exchange_of(&motes[sent.to], from, sent.bytes);
        if (!link || link->sent[request]++ || (request && link->pushed && link->fate == FINE)) {
            fail(STRAY, sender);
        }
        sent.length = (uint16_t)length;
        sender->requests += (uint32_t)(request && !link->pushed);
        sender->asked = request ? link : sender->asked;
        sums.packets++;
        sums.bytes += sent.length;
        transmit(&sent, request && link->pushed ? LOST_FIRST : link->fate, request);
    }
}

/* Replies join `air`, which may be the queue that is being delivered. */
static void deliver(queue *line)
{
    for (size_t next = 0; next < line->size; next++) {
        const packet *came = &line->packets[next];
        mote *receiver = enter(came->to);
        if (!receiver->awake) {
            continue;
        }
        const mdr_verdict verdict = mdr_radio_receive(receiver->radio, came->bytes, came->length);
        if ((verdict == MDR_PACKET_ACCEPTED) != came->good) {
            fail(came->good ? REJECTS : ACCEPTS, receiver);
        }
        sums.verdicts[verdict & 7]++;
        if (came->good && IS_REQUEST(came->bytes)) {
            flush(receiver);
        }
    }
    line->size = 0;
}

static void draw_fates(const mote *asker)
{
    for (uint32_t peer = 0; peer < asker->about->peers; peer++) {
        exchange drawn = {FINE, (uint8_t)routes(asker)[peer].pushed, {0, 0}};
        if (asker->about->dead || motes[routes(asker)[peer].owner].about->dead) {
            drawn.fate = LOST_FIRST;
        } else if (happens(given.loss)) {
            drawn.fate = (uint8_t)(LOST_FIRST + (random_bits() & 1));
        } else if (happens(given.delay)) {
            drawn.fate = (uint8_t)(LATE_FIRST + random_bits() % 3);
        }
        asker->exchanges[peer] = drawn;
    }
}

/* Returns 0 while the mote waits. Else records its decision, and the readings that were due. */
static int decide(mote *asker)
{
    const description *about = asker->about;
    uint32_t *readings = record + ANSWER + about->answers;
    memset(record + MISSING, 0, (1 + about->answers) * sizeof *record);
    const mdr_status status =
        asker->agent->advance(asker->state, record + MISSING, about->answers, about->kind);
    if (status == MDR_WAITING) {
        return 0;
    }
    record[CENSUS_ROUND] = round_number;
    record[CENSUS_MOTE] = (uint32_t)(asker - motes);
    record[GROUP] = about->group;
    record[STATUS] = (uint32_t)status;
    record[REQUESTS] = asker->requests;
    for (uint32_t sensor = 0; sensor < about->used; sensor++) {
        const uint32_t peer = about->lists[about->sensors + sensor];
        const int heard = !peer || asker->exchanges[peer - 1].fate == FINE;
        readings[sensor] = (uint32_t)(heard ? world[about->lists[sensor]] : -1);
    }
    size_t length = ANSWER + about->answers + about->used;
    if (about->kind == MDR_GIVES_ACTION) {
        record[length++] = asker->memory;
        if (status == MDR_OK) {
            asker->sleep = record[ANSWER + 1];
            asker->memory = record[ANSWER + 2];
        }
    }
    const uint32_t number = census_add(&seen, record, length);
    if (given.traced) {
        trace[first_place + record[CENSUS_MOTE]] = number;
    }
    return 1;
}

/* The round's first step. Returns how many motes have a decision to make. */
static size_t push(void)
{
    size_t count = 0;
    for (uint32_t node = 0; node < given.motes; node++) {
        mote *one = &motes[node];
        one->sleep -= one->sleep > 0;
        one->awake = !one->about->dead && !one->sleep;
        if (!one->sleep) {
            draw_fates(one);
        }
    }
    for (uint32_t node = 0; node < given.motes; node++) {
        mote *one = enter(node);
        if (one->awake) {
            one->radio = one->agent->start(one->state, (uint16_t)one->about->id,
                                           FIRST_ROUND + round_number, read_sensor, one);
            one->requests = 0;
            one->asked = NULL;
            flush(one);
            if (one->about->answers) {
                waiting[count++] = node;
            }
        }
    }
    deliver(&held[round_number % (MOST_DELAY + 1)][0]);
    deliver(&air);
    for (size_t i = 0; i < count; i++) {
        mdr_radio_timeout(enter(waiting[i])->radio);
    }
    deliver(&overdue);
    return count;
}

/* Two steps, for every mote that still waits: a request, and its reply or a timeout. */
static size_t ask(size_t count, uint32_t turn)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        mote *asker = enter(waiting[i]);
        if (!decide(asker)) {
            if (turn >= asker->about->peers) {
                fail(ENDLESS, asker);
            }
            flush(asker);
            waiting[kept++] = waiting[i];
        }
    }
    deliver(&held[round_number % (MOST_DELAY + 1)][1]);
    deliver(&air);
    for (size_t i = 0; i < kept; i++) {
        const mote *asker = enter(waiting[i]);
        if (mdr_radio_awaited(asker->radio) != MDR_NOBODY) {
            if (!asker->asked || asker->asked->fate == FINE) {
                fail(UNANSWERED, asker);
            }
            mdr_radio_timeout(asker->radio);
        }
    }
    deliver(&overdue);
    return kept;
}

static void set_up(const uint32_t *words, size_t count)
{
    words = memcpy(checked(calloc(count, sizeof *words)), words, count * sizeof *words);
    memcpy(&given, words, sizeof given);
    words += sizeof given / sizeof *words;
    random_state = (uint64_t)given.seed_high << 32 | given.seed_low;
    motes = checked(calloc(given.motes, sizeof *motes));
    waiting = checked(calloc(given.motes, sizeof *waiting));
    record = checked(calloc(given.width, sizeof *record));
    sampled = checked(calloc(given.columns + 1, sizeof *sampled));
    if (!census_open(&seen, given.width, given.capacity)) {
        fail(NO_MEMORY, NULL);
    }
    for (uint32_t node = 0; node < given.motes; node++) {
        mote *one = &motes[node];
        one->about = (const description *)words;
        words = (const uint32_t *)(routes(one) + one->about->peers);
        places[one->about->id] = (uint16_t)(node + 1);
        one->agent = mdr_programs[node % mdr_program_count]; /* a fleet's image is one for all */
        /* Junk, for start must not count on what the memory held. */
        one->state = memset(checked(malloc(one->agent->bytes)), 0xA5, one->agent->bytes);
        if (one->about->kind == MDR_GIVES_ACTION) {
            one->agent->remember(one->state, (uint16_t)one->about->id, 0);
        }
        one->exchanges = checked(calloc(one->about->peers + 1, sizeof *one->exchanges));
    }
}

static void run(const int16_t *worlds)
{
    for (uint32_t index = 0; index < job->rows; index++, round_number++) {
        uint32_t turn = 0;
        world = worlds + (size_t)index * given.columns;
        first_place = index * given.motes;
        size_t count = push();
        do {
            count = ask(count, turn++);
        } while (count);
    }
}

/* After the batch come the rows of its command (pairs of words, worlds or records), then totals.
 * Before the worlds is the trace: for each round and mote its record's number plus 1, or else 0. */
void mdr_batch(void *memory)
{
    uint8_t *array = (uint8_t *)memory + sizeof *job;
    job = memory;
    if (!setjmp(escape)) {
        if (job->command == SET_UP) {
            set_up((const uint32_t *)array, 2 * (size_t)job->rows);
        } else if (job->command == RUN) {
            trace = (uint32_t *)array;
            run((const int16_t *)(trace + (size_t)job->rows * given.traced));
        } else {
            census_empty(&seen, (uint32_t *)array);
        }
    }
    const size_t row_bytes[] = {8, 4 * (size_t)given.traced + 2 * (size_t)given.columns,
                                4 * (size_t)given.width};
    sums.records = seen.size;
    memcpy(array + job->rows * row_bytes[job->command], &sums, sizeof sums);
}
