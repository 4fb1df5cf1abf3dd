/* Makes a set ready for one GPU: bases merged, names resolved, fused-off counters left out. */
#pragma once

#include "oa-metrics/catalog.h"
#include "oa-metrics/evaluate.h"

#define OA_SET_MAX_COUNTERS 1024
#define OA_SET_MAX_NODES 16384
#define OA_SET_MAX_NESTING 32 /* of sets that extend sets, and of counters that name counters */
#define OA_NO_NODE UINT32_MAX

struct oa_counter {
	const struct oa_tables *tables;
	const struct oa_counter_def *def;
	uint32_t node;	   /* its value */
	uint32_t max_node; /* the most it can be over the same span, or OA_NO_NODE */
	bool is_percent;
};

/* From Xe2 on there are several media units: one for the security controller, and those of video.
 */
enum oa_media_unit {
	OA_MEDIA_ANY, /* there is only one, or the set does not program exactly one */
	OA_MEDIA_SAG,
	OA_MEDIA_SCMI0,
	OA_MEDIA_SCMI1,
};

struct oa_set {
	ARRAY_OF(struct oa_counter) counters;
	ARRAY_OF(struct oa_node) nodes;
	size_t value_node_count; /* the nodes after these serve only the maxima */
	ARRAY_OF(struct oa_register) registers[OA_REGISTER_KINDS];
	char uuid[37];	    /* "" if the set has no registers, and so needs no OA unit */
	const char *format; /* the XML's oa_format, or "" */
	bool lacks_routing; /* it has mux registers, but none for this GPU */
	bool reads[OA_RAW_COUNT];
	bool reads_registers; /* any that reports do not hold */
	/* The counters GpuBusy and EuActive, under any name, if it has both; else both 0. */
	size_t busy, active;
};

/* Returns 0, -ENOMEM, or -EINVAL with file and line. On success release @set afterwards. */
int
oa_set_link(const struct oa_catalog *catalog, const struct oa_entry *entry, struct oa_set *set,
	    struct oa_error *error);

/* Fills in what follows from the nodes and counters: `is_percent`, and all from `reads` on. */
void
oa_set_summarize(struct oa_set *set);

/* Where a media set must be counted, by the event selectors that it writes. */
enum oa_media_unit
oa_set_get_media_unit(const struct oa_set *set, const struct oa_generation *generation);

void
oa_set_release(struct oa_set *set);
