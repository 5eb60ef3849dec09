// Shows whether a room is in use, and sleeps between decisions. For an ATmega328P, as in an Uno.
// docs/from-a-log.md has the commands that make src/room.h and src/room.c.
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "src/room.h"

const uint8_t MOTION_PIN = 2, OCCUPIED_PIN = 3, FAULT_PIN = 4;

// Each value must be in the log's unit, times its scale. Replace these two with your own drivers.
static int32_t lux() { return analogRead(A0); }
static int32_t tenths_of_a_decibel() { return analogRead(A1); }

static int32_t read_input(unsigned input, void *) {
  switch (input) {
    case room_INPUT_LIGHT: return lux() * room_SCALE_LIGHT;
    case room_INPUT_SOUND: return tenths_of_a_decibel() * room_SCALE_SOUND / 10;
    case room_INPUT_MOTION: return digitalRead(MOTION_PIN);
    default: return MDR_NO_VALUE;
  }
}

EMPTY_INTERRUPT(WDT_vect);

// The watchdog wakes the chip after each nap. Its clock is good to only about 10%.
static void power_down(uint32_t milliseconds) {
  ADCSRA &= ~_BV(ADEN);  // The converter would draw more than all the rest.
  set_sleep_mode(SLEEP_MODE_PWR_DOWN);
  for (int8_t nap = WDTO_8S; nap >= WDTO_15MS; nap--) {
    const uint16_t length = 16u << nap;

    for (; milliseconds >= length; milliseconds -= length) {
      wdt_enable(nap);
      WDTCSR |= _BV(WDIE);  // The first time-out is then an interrupt, and not a reset.
      cli();
      sleep_enable();
      // Brown-out detection draws several times as much as the rest of the sleeping chip. It stays
      // off only if the sleep begins within three cycles, so nothing else may come in between.
      sleep_bod_disable();
      sei();
      sleep_cpu();
      sleep_disable();
    }
  }
  wdt_disable();
  ADCSRA |= _BV(ADEN);
}

void setup() {
  MCUSR = 0;  // After a watchdog reset, the watchdog stays on until this is cleared.
  wdt_disable();
  pinMode(OCCUPIED_PIN, OUTPUT);
  pinMode(FAULT_PIN, OUTPUT);
}

void loop() {
  static room_memory memory;
  room_result result;
  uint32_t rounds = 10;  // After no answer, so that dead sensors do not drain the battery.

  if (room_step(&memory, read_input, nullptr, &result) == MDR_OK) {
    digitalWrite(OCCUPIED_PIN, result.decision != room_OUTPUT_ROOM_EMPTY);
    digitalWrite(FAULT_PIN, result.missing);
    rounds = result.sleep;
  } else {
    digitalWrite(FAULT_PIN, HIGH);  // No answer does not mean an empty room.
  }
  power_down(rounds * room_MILLISECONDS);
}
