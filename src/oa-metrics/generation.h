/* What differs between generations of the OA unit. xml/platforms.xml names one for each GPU. */
#pragma once

#include "oa-metrics/report.h"

/* Whose work a MI_REPORT_PERF_COUNT snapshot counts. */
enum oa_scope {
	OA_SCOPE_GATED,	  /* the stream's context: the hardware stops the counters for others */
	OA_SCOPE_GLOBAL,  /* everyone's: context-switch reports tell them apart */
	OA_SCOPE_CONTEXT, /* the stream's context, from a unit of its own beside the global one */
};

/* Raw counters that a snapshot reads with register stores, because its report lacks them. */
struct oa_register_run {
	uint8_t raw;
	uint8_t count;
	uint8_t stride_bytes;
	uint32_t address;
};

struct oa_generation {
	const char *name;
	const struct oa_format *stream_format;
	const struct oa_format *query_format;
	enum oa_scope scope;
	struct oa_register_run global_registers[3]; /* ends with a count of 0 */
	uint32_t context_valid_bit;		    /* in a stream report's header */
	uint32_t context_mask;			    /* the bits of a context id that matter */
	bool context_only_in_switches;		    /* other reports leave the valid bit clear */
	bool has_late_snapshots;	 /* a later store can reach memory before their reports */
	bool has_compute_unit;		 /* it counts a compute engine's context in query_format */
	bool has_perfcnt;		 /* a batch may store PERFCNT */
	bool has_clock_ratio;		 /* stream reports carry the frequency */
	bool halves_subslices;		 /* an open stream does, unless told otherwise */
	uint8_t coherent_pat_indexes[2]; /* xe's, for cached memory: integrated, discrete */
	uint8_t address_dwords;		 /* in commands */
	uint8_t subslice_mask_stride;	 /* bits for each slice in $SubsliceMask */
	uint8_t subslices_per_slice;	 /* if the kernel reports one flat slice, else 0 */
	/* These three are 0 where they are not known. */
	uint8_t pixel_pipes_per_slice, geometry_pipes_per_slice;
	uint8_t l3_banks_per_node;     /* bits in the kernel's mask */
	uint16_t two_sqidi_pci_ids[4]; /* the others have one for each L3 node */
};

/* NULL if there is no such generation. */
const struct oa_generation *
oa_generation_find(const char *name);

/* The GPU is idle or, in a stream filtered by context, runs someone else. */
#define OA_NO_CONTEXT UINT32_MAX

/* No report has said who runs. */
#define OA_UNKNOWN_CONTEXT (OA_NO_CONTEXT - 1)
