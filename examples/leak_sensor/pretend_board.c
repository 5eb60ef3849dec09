/* A made-up day on a PC: a splash at 07:00, and a leak from 13:00 to 19:00.
 * Build it with -DSTRIP_WORKS=false to see the same day with a dead strip. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

#ifndef STRIP_WORKS
#define STRIP_WORKS true
#endif

#define MINUTE 60000u
#define HOUR (60u * MINUTE)

static uint32_t now;
static unsigned wakes, strip_reads, hiss_reads;

static bool leaking(void)
{
    return now >= 13u * HOUR && now < 19u * HOUR;
}

bool board_read_strip(int32_t *counts)
{
    const bool splashed = now >= 7u * HOUR && now < 7u * HOUR + 20u * MINUTE;

    strip_reads++;
    *counts = (leaking() || splashed) ? 700 : 90;
    return STRIP_WORKS;
}

bool board_read_hiss(int32_t *decibels)
{
    hiss_reads++;
    *decibels = leaking() ? 62 : 40;
    return true;
}

void board_send_leak(bool leak)
{
    printf("%02u:%02u %s\n", (unsigned)(now / HOUR), (unsigned)(now % HOUR / MINUTE),
           leak ? "Leak!" : "The leak has stopped.");
}

void board_send_fault(int status)
{
    printf("A sensor gives no reading: status %d\n", status);
}

void board_sleep(uint32_t milliseconds)
{
    wakes++;
    now += milliseconds;
    if (now >= 24u * HOUR) {
        printf("In 2880 rounds: %u wakes, %u reads of the strip and %u of the microphone.\n", wakes,
               strip_reads, hiss_reads);
        exit(0);
    }
}
