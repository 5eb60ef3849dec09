/* NAME_resume and NAME_supply. Each resume runs NAME_step from the start on the values so far, with
 * a copy of the memory, so it reads and answers exactly as NAME_step does.
 * What includes this has defined MDR_NAME(word), which is undefined at the end. Without that
 * macro this file defines nothing, so a build may include every header in the folder. */

#include "mdr.h"

#ifdef MDR_NAME

typedef struct {
    const int32_t *raw;
    unsigned count;
    unsigned taken;
    unsigned wanted; /* the first input that was asked for after the values ran out */
} MDR_NAME(supplied);

static int32_t MDR_NAME(recall)(unsigned input, void *user)
{
    MDR_NAME(supplied) *supplied = (MDR_NAME(supplied) *)user;
    const unsigned index = supplied->taken;

    supplied->taken++;
    if (index == supplied->count) {
        supplied->wanted = input;
    }
    return (index < supplied->count) ? supplied->raw[index] : MDR_NO_VALUE;
}

mdr_status MDR_NAME(resume)(MDR_NAME(memory) *memory, MDR_NAME(pending) *pending,
                            MDR_NAME(result) *result)
{
    MDR_NAME(memory) copy;
    MDR_NAME(result) unused;
    MDR_NAME(supplied) supplied;
    volatile uint8_t *bytes = (volatile uint8_t *)&copy; /* a plain copy could call memcpy */

    for (unsigned i = 0u; i < sizeof copy; i++) {
        bytes[i] = ((const uint8_t *)memory)[i];
    }
    supplied.raw = pending->raw;
    supplied.count = pending->count;
    supplied.taken = 0u;
    supplied.wanted = 0u;
    (void)MDR_NAME(step)(&copy, MDR_NAME(recall), &supplied, &unused);
    if (supplied.taken > supplied.count) {
        pending->input = (uint16_t)supplied.wanted;
        pending->waiting = 1u;
        return MDR_WAITING;
    }
    supplied.taken = 0u;
    pending->count = 0u;
    pending->waiting = 0u;

    const mdr_status status = MDR_NAME(step)(memory, MDR_NAME(recall), &supplied, result);

    /* A damaged row can give any status, and this one would keep the caller's loop going. */
    return (status == MDR_WAITING) ? (mdr_status)MDR_DAMAGED : status;
}

mdr_status MDR_NAME(supply)(MDR_NAME(pending) *pending, int32_t raw)
{
    if ((pending->waiting == 0u) || (pending->count >= (sizeof pending->raw / sizeof raw))) {
        return MDR_BAD_READING;
    }
    pending->raw[pending->count] = raw;
    pending->count++;
    pending->waiting = 0u;
    return MDR_OK;
}

#undef MDR_NAME
#endif
