#pragma once

#include <perfquery/recording.h>

#include "cli/cli.h"
#include "perfquery/device-private.h"
#include "perfquery/result-private.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LOCKED, /* it needs privilege */
	VERDICT_ABSENT, /* this GPU, kernel or build does not have it */
	VERDICT_ASLEEP,
	VERDICT_FAILED,
	VERDICTS,
};

/* One examination. */
struct doctor {
	struct pq_context *context;
	struct oa_error error;	  /* the library's last */
	struct row_sink *sink;	  /* NULL for the table */
	struct pq_writer *writer; /* during a self-test */
	size_t counts[VERDICTS];

	const char *gpu_name; /* its PCI address; NULL while the findings are about the machine */
	struct pq_device *device;
};

/* Reports a finding. Where something does not work, the text has the fix. */
PRINTF_LIKE(4)
void
doctor_say(struct doctor *doctor, const char *check, enum verdict verdict, const char *format, ...);

/* Reports the library's last error, @error, under the verdict that fits it. */
void
doctor_say_error(struct doctor *doctor, const char *check, int error);

#define doctor_judge(doctor, check, holds, ...)                                                    \
	doctor_say(doctor, check, (holds) ? VERDICT_OK : VERDICT_FAILED, __VA_ARGS__)

/* Opens a GPU as doctor->device and reports on that. */
bool
doctor_open(struct doctor *doctor, const char *name);
void
doctor_close(struct doctor *doctor);

/* What works on the named GPU, or on all. Returns whether there is one to use. */
bool
doctor_survey(struct doctor *doctor, const char *name);

/* The self-test's own sets: one that needs no OA unit, and one of custom or of Xe2's events. */
#define TIMER_SET "SelftestTimer"
#define EVENTS_SET "SelftestEvents"
#define CORES_SET "SelftestCores"

void
doctor_write_cores_set(FILE *xml);

void
doctor_test_cores(struct doctor *doctor);

void
doctor_test_queries(struct doctor *doctor);

void
doctor_test_contexts(struct doctor *doctor);

/* The reports of @recorded go to doctor->writer. */
void
doctor_test_stream(struct doctor *doctor, const struct pq_metric_set *recorded);

/* NULL, not logged, if the GPU has no such set. */
const struct pq_metric_set *
doctor_find_set(struct doctor *doctor, const char *name);

/* NaN, which fails every comparison, if the set lacks the counter or its value is unknown. */
double
doctor_get_value(struct pq_result *result, const char *counter);

/* On a desktop, others may always get in between. Any other flag fails a check. */
#define USUAL_FLAGS (PQ_RESULT_SIMULATED | PQ_RESULT_FREQUENCY_CHANGED | PQ_RESULT_PREEMPTED)

struct flag_names {
	char text[200];
};

/* Says which flags were not expected, or that there is none. */
struct flag_names
doctor_name_flags(uint32_t unexpected);

/* Checks the B counters of TestOa or EVENTS_SET against their shares of the clock. */
void
doctor_judge_ratios(struct doctor *doctor, const char *check, struct pq_result *result);

#define MEASURE_MAX_SETS 3

/* What the known batch adds to IaVertices. It needs more than 32 bits. */
#define KNOWN_VERTICES UINT64_C(0x123456789)

/*
 * Runs the known batch inside a query of each set, the first outermost. It only stalls, and writes
 * a statistics register of its own context, so it is safe on any GPU. The caller destroys the
 * results, which are NULL on failure.
 */
int
doctor_measure(struct doctor *doctor, const struct pq_metric_set *const *sets, size_t count,
	       struct pq_result **results);
