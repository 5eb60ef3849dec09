/* The walker: turns one table into NAME_decide and its resumable calls. With MDR_STEP_ONLY it
 * leaves those out, and only serves NAME_step.
 *
 * An agent's source defines its table and the MDR_ constants that describe it, then includes this
 * file. Every test of a constant is settled by the compiler, so a program holds only the code that
 * its table needs. The constants are undefined at the end, for the next table in the same file.
 * Without MDR_NAME it defines nothing, so a build may include every header in the folder. */

#include "mdr.h"
#include "mdr_table.h"

#ifdef MDR_NAME

/* Of each run of outputs, how many the table holds. */
#if MDR_WHOLE != 0
#define MDR_KEPT (MDR_WHOLE - 1u)
#else
#define MDR_KEPT 1u
#endif

/* The highest state of a node's sensor. */
MDR_HELPER unsigned MDR_NAME(top)(MDR_NUMBER tag)
{
#if !MDR_TAG_HAS_STATES
    (void)tag;
    return MDR_TOP_STATE;
#elif MDR_TAG_HAS_SENSOR
    return ((unsigned)tag & ((1u << MDR_SENSOR_SHIFT) - 1u)) >> MDR_TAG_HAS_SILENCE;
#else
    return (unsigned)(tag >> MDR_TAG_HAS_SILENCE);
#endif
}

/* 1 if a node has a branch for silence, and otherwise 0. */
MDR_HELPER unsigned MDR_NAME(silent)(MDR_NUMBER tag)
{
    return (MDR_TAG_HAS_SILENCE != 0u) ? (unsigned)(tag & 1u) : MDR_ALL_SILENT;
}

/* Finds the index of the branch for a reading, if the node has one. */
MDR_HELPER mdr_status MDR_NAME(branch)(unsigned *index, uint_fast8_t *missing, MDR_NUMBER tag,
                                       int reading)
{
    *index = (unsigned)reading;
    if (*index > MDR_NAME(top)(tag)) {
        if ((reading >= 0) || (MDR_NAME(silent)(tag) == 0u)) {
            return MDR_REFUSAL(reading);
        }
        *index = MDR_NAME(top)(tag) + 1u;
#ifdef MDR_MOST_SILENT
        if (*missing == MDR_MOST_SILENT) {
            return MDR_NO_READING;
        }
        *missing += 1u;
#else
        *missing = 1u;
#endif
    }
    return MDR_OK;
}

/* Follows a branch. Returns 0 if it has come to a leaf. */
MDR_HELPER int MDR_NAME(follow)(MDR_POINTER *at, unsigned *score, MDR_NUMBER tag, unsigned index)
{
#ifdef MDR_SCORE
    /* Add the branch's weight, and stop if the score is within the node's margin of either end. */
    const unsigned margin = MDR_NAME(byte)((MDR_OFFSET)*at, 0u, 1u);

    *score = (*score + MDR_NAME(byte)((MDR_OFFSET)*at, index, 2u)) - 128u;
    unsigned bin = *score >> MDR_BIN_SHIFT;

    *at = (MDR_POINTER)(*at + 3u + MDR_NAME(top)(tag) + MDR_NAME(silent)(tag));
    if ((bin >= margin) && ((bin + margin) < 256u)) {
        return 1;
    }
    bin = (bin > MDR_FIRST_BIN) ? bin : MDR_FIRST_BIN;
    bin = (bin < (MDR_FIRST_BIN + MDR_ANSWERS)) ? bin : ((MDR_FIRST_BIN + MDR_ANSWERS) - 1u);
    *at = (MDR_POINTER)((bin - MDR_FIRST_BIN) + MDR_FIRST_ANSWER);
    return 0;
#else
    (void)score;
    (void)tag;
    *at = (MDR_POINTER)MDR_NAME(cell)(*at, index);
    return MDR_NAME(is_node)(*at);
#endif
}

/* In the pool, a controller's answer is its decision, then its sleep, then its next state. */
#define MDR_SECOND_VALUE (MDR_POOL_AT + ((MDR_OFFSET)MDR_ANSWERS * MDR_VALUE_BYTES))
#define MDR_THIRD_VALUE (MDR_SECOND_VALUE + ((MDR_OFFSET)MDR_ANSWERS * MDR_VALUE_BYTES))

/* Writes the answer that a walk ended at. */
MDR_HELPER mdr_status MDR_NAME(answer)(MDR_POINTER at, uint_fast8_t missing,
                                       MDR_NAME(result) *result)
{
#if MDR_FIRST_ANSWER > MDR_FIRST_LEAF
    if (at == MDR_FIRST_LEAF) {
        return MDR_IMPOSSIBLE;
    }
#endif
#if MDR_OUTPUTS == 0
    result->decision = (MDR_ANSWER_TYPE)MDR_NAME(value)(at, MDR_POOL_AT);
#else
    MDR_OFFSET planes = MDR_POOL_AT;
#if MDR_ANSWERS == 1
    /* A single answer's planes are adjacent, and a plain copy would become a call of memcpy. */
    volatile MDR_ANSWER_TYPE *code = result->p;
#else
    MDR_ANSWER_TYPE *code = result->p;
#endif

    do {
        /* The scale is all ones in the answer's type, and the last state gets what is left. */
        MDR_NUMBER rest = ~(MDR_NUMBER)0u;

        for (unsigned kept = MDR_KEPT; kept != 0u; kept--) {
            const MDR_NUMBER value = MDR_NAME(value)(at, planes);

            *code = (MDR_ANSWER_TYPE)value;
            code++;
            rest -= value;
            planes += (MDR_OFFSET)MDR_ANSWERS * MDR_VALUE_BYTES;
        }
        if (MDR_WHOLE != 0u) {
            *code = (MDR_ANSWER_TYPE)rest;
            code++;
        }
    } while ((MDR_OUTPUTS > 1u) && (MDR_OUTPUTS > MDR_WHOLE) && (code != &result->p[MDR_OUTPUTS]));
#endif
#if MDR_REMEMBERS
    result->sleep = (MDR_SLEEP_TYPE)MDR_NAME(value)(at, MDR_SECOND_VALUE);
#elif defined(MDR_SLEEP_TYPE)
    result->sleep = 1u;
#endif
#ifdef MDR_MOST_SILENT
    result->missing = (missing != 0u) ? 1u : 0u;
#else
    result->missing = (uint8_t)missing;
#endif
    return MDR_OK;
}

#if MDR_DIRECTORY_IN_CODE && defined(MDR_DIRECTORY)
/* MDR_DIRECTORY is a binary search, made of these, that sets the group of `at` and gives its tag. */
#define MDR_SPLIT(start, lower, upper) ((at < (start)) ? (lower) : (upper))
#define MDR_ENTRY(number, its_tag) MDR_NAME(entry)(&group, (number), (its_tag))

MDR_HELPER MDR_NUMBER MDR_NAME(entry)(MDR_GROUP *group, MDR_GROUP number, MDR_NUMBER tag)
{
    *group = number;
    return tag;
}
#endif

/* Walks from the root to an answer. A controller also writes its next state. */
MDR_HELPER mdr_status MDR_NAME(run)(mdr_read_fn read, void *user, MDR_NAME(result) *result,
                                    unsigned *state)
{
    MDR_POINTER at = MDR_ROOT;
    uint_fast8_t missing = 0u;

#if MDR_FIRST_LEAF > 0
    unsigned score = MDR_FIRST_SCORE;
    unsigned left = MDR_LONGEST_PATH;
    int going;

    do {
        MDR_GROUP group;
        MDR_NUMBER tag;
        unsigned index;
        mdr_status status;

        if (left == 0u) {
            return MDR_DAMAGED;
        }
        left--;
#ifdef MDR_SPLIT
        tag = MDR_DIRECTORY;
#else
        group = MDR_NAME(group)(at);
        tag = MDR_NAME(tag)(at, group);
#endif
        status = MDR_NAME(branch)(&index, &missing, tag, read(MDR_NAME(sensor)(tag, group), user));
        if (status != MDR_OK) {
            return status;
        }
        going = MDR_NAME(follow)(&at, &score, tag, index);
    } while (going != 0);
#else
    (void)read;
    (void)user;
#endif
#if MDR_REMEMBERS
    if (at >= MDR_FIRST_ANSWER) {
        *state = (unsigned)MDR_NAME(value)(at, MDR_THIRD_VALUE);
    }
#else
    (void)state;
#endif
    return MDR_NAME(answer)(at, missing, result);
}

#ifndef MDR_STEP_ONLY
mdr_status MDR_NAME(decide)(mdr_read_fn read, void *user, MDR_NAME(result) *result)
{
    return MDR_NAME(run)(read, user, result, NULL);
}

void MDR_NAME(begin)(MDR_NAME(walk) *walk)
{
    walk->at = MDR_SAVE(MDR_ROOT, MDR_FIRST_SCORE);
    walk->missing = 0u;
    walk->status = (uint8_t)MDR_OK;
    walk->left = MDR_LONGEST_PATH + 1u; /* so that only a zeroed walk has 0 */
}

/* A walk wants nothing at a leaf, after a failure, or while it is still zeroed. */
MDR_HELPER int MDR_NAME(waits)(const MDR_NAME(walk) *walk)
{
    return (walk->left != 0u) && (walk->status == (uint8_t)MDR_OK) &&
           (MDR_NAME(is_node)(MDR_SAVED_AT(walk)) != 0);
}

int MDR_NAME(wanted)(const MDR_NAME(walk) *walk)
{
    int sensor = MDR_DONE;

    if (MDR_NAME(waits)(walk) != 0) {
        const MDR_POINTER at = MDR_SAVED_AT(walk);
        const MDR_GROUP group = MDR_NAME(group)(at);

        sensor = (int)MDR_NAME(sensor)(MDR_NAME(tag)(at, group), group);
    }
    return sensor;
}

mdr_status MDR_NAME(feed)(MDR_NAME(walk) *walk, int reading)
{
    mdr_status status = MDR_BAD_READING;

    if (MDR_NAME(waits)(walk) != 0) {
        MDR_POINTER at = MDR_SAVED_AT(walk);
        unsigned score = MDR_SAVED_SCORE(walk);
        uint_fast8_t missing = walk->missing;
        const MDR_GROUP group = MDR_NAME(group)(at);
        const MDR_NUMBER tag = MDR_NAME(tag)(at, group);
        unsigned index;

        status = MDR_NAME(branch)(&index, &missing, tag, reading);
        if (status == MDR_OK) {
            (void)MDR_NAME(follow)(&at, &score, tag, index);
        }
        walk->left--;
        if ((status == MDR_OK) && (walk->left <= 1u) && (MDR_NAME(is_node)(at) != 0)) {
            status = MDR_DAMAGED;
        }
        walk->at = MDR_SAVE(at, score);
        walk->missing = (uint8_t)missing;
        walk->status = (uint8_t)status;
    }
    return status;
}

mdr_status MDR_NAME(finish)(const MDR_NAME(walk) *walk, MDR_NAME(result) *result)
{
    mdr_status status = (mdr_status)walk->status;

    if ((walk->left == 0u) || (MDR_NAME(waits)(walk) != 0)) {
        status = MDR_NO_READING;
    }
    if (status == MDR_OK) {
        status = MDR_NAME(answer)(MDR_SAVED_AT(walk), walk->missing, result);
    }
    return status;
}
#endif

#undef MDR_STEP_ONLY
#undef MDR_REMEMBERS
#undef MDR_MOST_SILENT
#undef MDR_SLEEP_TYPE
#undef MDR_SECOND_VALUE
#undef MDR_THIRD_VALUE
#undef MDR_FAR
#undef MDR_BYTE
#undef MDR_POINTER
#undef MDR_SAVED_POINTER
#undef MDR_GROUP
#undef MDR_CELL_SIZE
#undef MDR_OFFSET_SHIFT
#undef MDR_OFFSET
#undef MDR_BY_ADDING
#undef MDR_NUMBER
#undef MDR_NAME
#undef MDR_FORMAT
#undef MDR_TABLE_BYTES
#undef MDR_ROOT
#undef MDR_LONGEST_PATH
#undef MDR_FIRST_LEAF
#undef MDR_FIRST_ANSWER
#undef MDR_ENTRY_BYTES
#undef MDR_SUMMED
#undef MDR_BIAS
#undef MDR_KEPT
#undef MDR_POINTER_BYTES
#undef MDR_GROUPS
#undef MDR_DIRECTORY
#undef MDR_SPLIT
#undef MDR_ENTRY
#undef MDR_TAGS_AT
#undef MDR_TAG_BYTES
#undef MDR_TAG_HAS_SILENCE
#undef MDR_TAG_HAS_STATES
#undef MDR_TAG_HAS_SENSOR
#undef MDR_SENSOR_SHIFT
#undef MDR_TOP_STATE
#undef MDR_ALL_SILENT
#undef MDR_POOL_AT
#undef MDR_ANSWERS
#undef MDR_VALUES
#undef MDR_VALUE_BYTES
#undef MDR_WHOLE
#undef MDR_OUTPUTS
#undef MDR_ANSWER_TYPE
#undef MDR_CELLS_AT
#undef MDR_EDGE_BITS
#undef MDR_WINDOW_BYTES
#undef MDR_SHIFT
#undef MDR_SCORE
#undef MDR_BIN_SHIFT
#undef MDR_FIRST_BIN
#undef MDR_FIRST_SCORE
#undef MDR_SAVE
#undef MDR_SAVED_AT
#undef MDR_SAVED_SCORE
#endif
