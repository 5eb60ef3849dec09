/* One watched decision. Freestanding, so the host and the simulated processors share it. */
#ifndef MDR_TRIAL_H
#define MDR_TRIAL_H

#include <stdint.h>

/* The words that a trial writes. The answer takes one word for each of the agent's columns.
 * After it, a step writes its sleep. */
enum { MDR_TRIAL_FAULT, MDR_TRIAL_STATUS, MDR_TRIAL_MISSING, MDR_TRIAL_ANSWER };

/* Breaches of the calling rules, in the order of FAULTS in mdrgen/check/verify/runner.py. */
enum {
    MDR_TRIAL_SOUND,
    MDR_TRIAL_NO_SUCH_SENSOR,
    MDR_TRIAL_READ_TWICE,
    MDR_TRIAL_FORMS_DIFFER,
    MDR_TRIAL_CONTRACT_BROKEN
};

typedef int (*mdr_trial_read_fn)(unsigned sensor, void *user);

/* Decides, and writes or compares the words from MDR_TRIAL_STATUS on. See mdr_trial_put. */
typedef void (*mdr_trial_form)(mdr_trial_read_fn read, void *user, uint32_t *words);

typedef struct {
    mdr_trial_form blocking;
    mdr_trial_form resumable;
    int (*state)(unsigned sensor, int32_t raw);
    unsigned sensors;
    unsigned columns;
} mdr_trial_agent;

/* Generated: the agents under trial. */
extern const mdr_trial_agent *const mdr_trial_agents[];

/* Decide on `readings` in both forms. `read` gets a flag for each sensor that was read. */
void mdr_trial(const mdr_trial_agent *agent, const int16_t *readings, uint8_t *read,
               uint32_t *words);

typedef int32_t (*mdr_trial_raw_fn)(unsigned input, void *user);

/* Steps from the memory `before`. Like the words, `after` is written or compared. */
typedef void (*mdr_trial_step_form)(const uint8_t *before, uint8_t *after, mdr_trial_raw_fn read,
                                    void *user, uint32_t *words);

typedef struct {
    mdr_trial_step_form blocking;
    mdr_trial_step_form resumable; /* or null */
    int (*intact)(void);
    unsigned inputs;
    unsigned columns;
    unsigned memory_bytes;
} mdr_trial_stepper;

/* Generated: NAME_step of the same agents. */
extern const mdr_trial_stepper *const mdr_trial_steppers[];

/* Step on `raw`. `read` gets a flag for each input that was read. */
void mdr_step_trial(const mdr_trial_stepper *agent, const int32_t *raw, const uint8_t *before,
                    uint8_t *after, uint8_t *read, uint32_t *words, int both_forms);

void mdr_trial_copy(void *to, const void *from, unsigned size);
int mdr_trial_same(const void *one, const void *other, unsigned size);

/* Which sensors or inputs one form has read, and in what order. */
typedef struct {
    uint8_t *read;
    uint32_t *fault;
    unsigned count;
    uint8_t mark;   /* the bit of `read` that stands for the running form */
    unsigned order; /* a hash */
} mdr_trial_watch;

void mdr_trial_begin(mdr_trial_watch *watch, uint8_t *read, unsigned count, uint32_t *words);

/* Notes a read, and returns 0 if it is not allowed. */
int mdr_trial_note(mdr_trial_watch *watch, unsigned index);

/* Turns to the resumable form, and returns the order that mdr_trial_end must find again. */
unsigned mdr_trial_again(mdr_trial_watch *watch);
void mdr_trial_end(mdr_trial_watch *watch, unsigned order);

/* Record one word of the blocking form, or compare the resumable form's word with it. */
void mdr_trial_put(uint32_t *words, unsigned index, uint32_t value, int resumable);

/* Note whether something that the agent's header promises has held. */
void mdr_trial_expect(uint32_t *words, int held);

/* Fill with junk that differs between the forms, so that a field left unset shows. */
#define MDR_TRIAL_JUNK(resumable) ((resumable) ? 0x00u : 0xA5u)
void mdr_trial_spoil(void *memory, unsigned size, int resumable);

#endif
