/* The OA unit. A kernel driver sets it up; it counts, and writes reports into a ring. */
#pragma once

#include "sim/gpu/format.h"

#define SIM_RING_BYTES (16u << 20)

/* The unit writes no report less than this after another, unless both are of the same moment. */
#define SIM_REPORT_NS 64

/* The B counters' comparisons repeat after this many cycles. */
#define SIM_EVENT_PERIOD 3072

#define SIM_OAG_TRIGGER 0xdb1c
#define SIM_OAM_TRIGGER 0x1d0 /* from the base of a media unit */

#define SIM_REASON_TIMER (1u << 19)
#define SIM_REASON_SWITCH (1u << 22)
#define SIM_REASON_MMIO (1u << 25)

struct sim_oa_setup {
	struct sim_context *context; /* or NULL; a reference is kept */
	const struct sim_format *format;
	bool is_sampling; /* the global unit writes reports */
	bool is_periodic;
	bool allows_trigger; /* only xe lets batches ask for a report */
	bool is_media;	     /* the video engines' unit stands in for the global one */
	uint32_t exponent;
	uint32_t unit;	     /* xe's id for it */
	uint32_t ring_bytes; /* 0 selects SIM_RING_BYTES */
};

/* What the loaded registers make of a B or C counter. */
struct sim_event {
	bool is_programmed; /* else it counts one of the work's signals */
	uint16_t fired_before[SIM_EVENT_PERIOD + 1];
};

struct sim_oa {
	struct sim_oa_setup setup;
	bool is_enabled;
	uint64_t next_timer_ns;
	uint64_t timer_written_ns, other_written_ns; /* the last report of each kind */
	struct sim_event events[16];
	struct sim_counts shown; /* by the global unit, which does not always count */

	struct sim_buffer *ring;
	uint64_t next_overflow_tail;
	/* From Xe2 on: a bit for each PEC counter that counts the test event, and of how many
	 * cores. */
	uint32_t has_test_event;
	uint8_t test_event_cores[32];
	uint64_t head, tail; /* in reports, and never wrapping */
	bool has_overflowed, has_lost_report;
	unsigned int reports_to_lose;
};

size_t
sim_oa_report_bytes(const struct sim_gpu *gpu);

/* NULL switches the unit off. */
void
sim_oa_set_up(struct sim_gpu *gpu, const struct sim_oa_setup *setup);

void
sim_oa_load_registers(struct sim_gpu *gpu, const struct sim_register *registers, size_t count);

/* Enabling empties the ring. */
void
sim_oa_enable(struct sim_gpu *gpu, bool is_enabled);

/* Where in the ring the next report goes, in bytes. */
uint32_t
sim_oa_get_tail_offset(const struct sim_gpu *gpu);

/* The oldest unread report. */
uint8_t *
sim_oa_peek(const struct sim_gpu *gpu);

/* The id that the hardware puts in a context's reports, and the header bit that vouches for it. */
uint32_t
sim_oa_context_tag(const struct sim_gpu *gpu, const struct sim_context *context);
uint32_t
sim_oa_context_valid_bit(const struct sim_gpu *gpu);

/* Completes a step of time with the programmed events. */
void
sim_oa_fill_events(const struct sim_gpu *gpu, struct sim_counts *step);

void
sim_oa_count(struct sim_gpu *gpu, const struct sim_counts *step);

/* A counter of the global unit, before it is cut to its width. */
uint64_t
sim_oa_read_counter(const struct sim_gpu *gpu, enum sim_counter counter);

/* MI_REPORT_PERF_COUNT. Returns the size written, or 0 if the unit is off. */
size_t
sim_oa_snapshot(const struct sim_gpu *gpu, const struct sim_context *context, uint32_t id,
		uint8_t *report);

/* The engine has loaded another context, or none. */
void
sim_oa_note_switch(struct sim_gpu *gpu, enum sim_engine_class engine);

/* Where the registers of the open media unit start. */
uint32_t
sim_oa_get_media_base(const struct sim_gpu *gpu);

/* A write to a unit's trigger. Returns false if the kernel has not opened that register. */
bool
sim_oa_trigger(struct sim_gpu *gpu, enum sim_engine_class engine, uint32_t address,
	       uint32_t marker);

uint64_t
sim_oa_next_timer_ns(const struct sim_gpu *gpu);

void
sim_oa_fire_timer(struct sim_gpu *gpu);
