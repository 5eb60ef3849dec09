/* Runs many rows in one call, in memory shared with mdrgen/check/verify/host.py. */
#include <stddef.h>
#include <string.h>

#include "mdr_trial.h"

enum { DECIDE, CONVERT, STEP, RUN, INTACT };

typedef struct {
    uint32_t command;
    uint32_t agent; /* its index, and above the lowest 16 bits its node id */
    uint32_t rows;
    volatile uint32_t row; /* where the work stands: all that a crash leaves behind */
} batch;

/* After the batch come all words, then all readings, then all flags. Words and flags start at 0. */
static void decide(batch *job, const mdr_trial_agent *agent)
{
    const size_t width = MDR_TRIAL_ANSWER + agent->columns, sensors = agent->sensors;
    uint32_t *words = (uint32_t *)(job + 1);
    int16_t *readings = (int16_t *)(words + job->rows * width);
    uint8_t *read = (uint8_t *)(readings + job->rows * sensors);
    for (size_t row = 0; row < job->rows; row++) {
        job->row = (uint32_t)row;
        mdr_trial(agent, readings + row * sensors, read + row * sensors, words + row * width);
    }
}

/* After the batch come (sensor, raw, state) triples. */
static void convert(batch *job, const mdr_trial_agent *agent)
{
    int32_t *triple = (int32_t *)(job + 1);
    for (uint32_t row = 0; row < job->rows; row++, triple += 3) {
        job->row = row;
        triple[2] = agent->state((unsigned)triple[0], triple[1]);
    }
}

/* After the batch come all words, raw values, memories, flags and, for RUN, a `fresh` for each row.
 * STEP takes each row from its own memory. RUN takes the rows as consecutive rounds; its first row
 * is the last of the batch before, and a row that is slept through repeats the one before it. */
static void step(batch *job, const mdr_trial_stepper *agent)
{
    const size_t rows = job->rows, sleep = MDR_TRIAL_ANSWER + agent->columns, width = sleep + 1;
    const size_t inputs = agent->inputs, size = agent->memory_bytes;
    const int carried = job->command == RUN;
    uint32_t *words = (uint32_t *)(job + 1);
    const int32_t *raw = (const int32_t *)(words + rows * width);
    uint8_t *memory = (uint8_t *)(raw + rows * inputs), *read = memory + rows * size;
    const uint8_t *fresh = read + rows * inputs;
    uint8_t before[size];

    for (size_t row = (size_t)carried; row < rows; row++) {
        uint32_t *own = words + row * width;
        uint8_t *after = memory + row * size;
        job->row = (uint32_t)row;
        if (carried && !fresh[row]) {
            const uint32_t *last = own - width;
            memcpy(after, after - size, size);
            if (last[sleep] > 1) {
                memcpy(own, last, width * sizeof *own);
                own[sleep]--;
                continue;
            }
        }
        memcpy(before, after, size);
        mdr_step_trial(agent, raw + row * inputs, before, after, read + row * inputs, own, !carried);
    }
}

/* For mdr_node.h. */
uint16_t mdr_batch_node;

void mdr_batch(void *memory)
{
    batch *job = memory;
    const uint16_t agent = (uint16_t)job->agent;
    mdr_batch_node = (uint16_t)(job->agent >> 16);
    if (job->command == INTACT) {
        *(int32_t *)(job + 1) = mdr_trial_steppers[agent]->intact();
    } else if (job->command >= STEP) {
        step(job, mdr_trial_steppers[agent]);
    } else {
        (job->command == CONVERT ? convert : decide)(job, mdr_trial_agents[agent]);
    }
}
