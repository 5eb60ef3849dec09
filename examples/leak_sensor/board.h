/* What main.c needs of a board. pretend_board.c has a version that runs on a PC. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

/* Each of these two returns false if the sensor gave no reading. */
bool board_read_strip(int32_t *counts);
bool board_read_hiss(int32_t *decibels);

void board_send_leak(bool leak);

/* A sensor needs repair. With MDR_OK the mote still decides from the other one. With any other
 * status it has no answer, which does not mean that there is no leak. */
void board_send_fault(int status);

/* Turns off all but a timer and the RAM, and returns when the time is up. */
void board_sleep(uint32_t milliseconds);

#endif
