/* The facts about one GPU that equations and availability expressions depend on. */
#pragma once

#include "oa-metrics/generation.h"
#include "oa-metrics/tables.h"

#define OA_MAX_SLICES 16

/* One of the GPUs that xml/platforms.xml lists. Strings are static. */
struct oa_platform {
	const char *name;
	const char *title;
	const struct oa_platform_def *def;
	const struct oa_generation *generation; /* NULL for "portable", which has no OA unit */
};

struct oa_gpu {
	struct oa_platform platform;
	bool is_generic; /* stands for every GPU of the platform: nothing is fused off */
	uint32_t pci_id;
	uint32_t revision;
	uint32_t subslice_masks[OA_MAX_SLICES];
	uint32_t eu_count;
	uint32_t eu_count_in_first_four_slices;
	uint32_t compute_engine_count;
	uint32_t copy_engine_count; /* 0 if the engines are not known */
	uint32_t l3_bank_count;	    /* 0 if not known */
	uint32_t l3_node_count;	    /* likewise */
	uint64_t timestamp_hz;	    /* of the timestamps in reports */
	uint64_t min_frequency_hz;
	uint64_t max_frequency_hz;
};

/* These return false past the last platform, or if there is none such. */
bool
oa_platform_at(const struct oa_tables *tables, size_t index, struct oa_platform *platform);
bool
oa_platform_by_name(const struct oa_tables *tables, const char *name, struct oa_platform *platform);
bool
oa_platform_by_pci_id(const struct oa_tables *tables, uint32_t pci_id, uint32_t eu_count,
		      struct oa_platform *platform);

/* Records a subslice as the kernel numbers it. Needs gpu->platform. */
void
oa_gpu_add_subslice(struct oa_gpu *gpu, uint32_t slice, uint32_t subslice, uint32_t eu_count);

/*
 * The topology as i915 tells it, and as recordings store it. Masks follow: of slices, and at these
 * offsets of subslices and EUs.
 */
struct oa_topology {
	uint16_t flags;
	uint16_t max_slices, max_subslices, max_eus;
	uint16_t subslice_offset, subslice_stride;
	uint16_t eu_offset, eu_stride;
};

/* Records each subslice of a struct oa_topology with its masks, which may be cut or damaged. */
void
oa_gpu_add_topology(struct oa_gpu *gpu, const void *bytes, size_t size_bytes);

unsigned int
oa_gpu_get_subslice_count(const struct oa_gpu *gpu);

/* The format in which the stream of a set comes, given the oa_format of its XML or "". */
const struct oa_format *
oa_gpu_get_format(const struct oa_gpu *gpu, const char *set_format);

/*
 * The value of a variable, named without its $. Returns 0; -ENOENT if there is no such variable; or
 * -ENODATA if its value is not known for this GPU.
 */
int
oa_gpu_get_variable(const struct oa_gpu *gpu, const char *name, uint64_t *value);

/* Whether the space-separated @words include @word, in any letter case. */
bool
oa_words_include(const char *words, const char *word);
