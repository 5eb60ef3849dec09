/* Runs an image built around mdr_loop.c in simavr, for mdrgen/check/verify/simulators.py.

   Standard input holds the flash, then each job's mdr_in. Standard output gets each job's mdr_out
   and its cycles as a uint32_t, and at the end the free RAM. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <simavr/sim_avr.h>

/* The arguments after the chip's name. */
enum { FLASH_SIZE, REST, IN, IN_SIZE, OUT, OUT_SIZE, FREE, FREE_SIZE, PAINT, MOST_CYCLES, NUMBERS };

static uint32_t run_to_rest(avr_t *avr, const unsigned long *number)
{
    const avr_cycle_count_t start = avr->cycle;
    do {
        if (avr_run(avr) != cpu_Running || avr->cycle - start > number[MOST_CYCLES]) {
            exit(EXIT_FAILURE);
        }
    } while (avr->pc != number[REST]);
    return (uint32_t)(avr->cycle - start);
}

int main(int argc, char **argv)
{
    unsigned long number[NUMBERS];
    FILE *results = fdopen(dup(STDOUT_FILENO), "wb");
    avr_t *avr;

    dup2(STDERR_FILENO, STDOUT_FILENO); /* simavr logs to standard output */
    if (argc != 2 + NUMBERS || !(avr = avr_make_mcu_by_name(argv[1]))) {
        return EXIT_FAILURE;
    }
    for (int i = 0; i < NUMBERS; i++) {
        number[i] = strtoul(argv[2 + i], NULL, 10);
    }
    avr_init(avr);
    if (fread(avr->flash, number[FLASH_SIZE], 1, stdin) != 1) {
        return EXIT_FAILURE;
    }
    memset(avr->data + number[FREE], (int)number[PAINT], number[FREE_SIZE]);
    run_to_rest(avr, number);
    while (fread(avr->data + number[IN], number[IN_SIZE], 1, stdin) == 1) {
        const uint32_t cycles = run_to_rest(avr, number);
        fwrite(avr->data + number[OUT], number[OUT_SIZE], 1, results);
        fwrite(&cycles, sizeof cycles, 1, results);
        fflush(results); /* so that the job in which simavr itself dies is known */
    }
    fwrite(avr->data + number[FREE], number[FREE_SIZE], 1, results);
    return EXIT_SUCCESS;
}
