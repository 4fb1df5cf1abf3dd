/* Sources: i915_perf.c (i915_perf_init_info, oa_get_render_ctx_id), i915_perf_oa_regs.h. */
#include "oa-metrics/generation.h"

#include "util/util.h"

#define OAG_B_AND_C                                                                                \
	{                                                                                          \
		OA_RAW_B, 16, 4, 0xda94                                                            \
	}
#define OAG_A36_AND_A37                                                                            \
	{                                                                                          \
		OA_RAW_A + 36, 2, 8, 0xdb20                                                        \
	}

/* Execlists put the id in bits 15:5 from Gen11 on, and the GuC in bits 22:7. */
#define GEN11_CONTEXT_MASK 0x7fffe0

/* clang-format off */
#define FROM_XE2 \
	.stream_format = &oa_format_pec64, \
	.query_format = &oa_format_pec64, \
	.has_late_snapshots = true, \
	.has_compute_unit = true, \
	.coherent_pat_indexes = { 2, 2 }, \
	.scope = OA_SCOPE_CONTEXT, \
	.context_valid_bit = 1u << 16, \
	.context_mask = 0x7fff80, \
	.context_only_in_switches = true, \
	.has_clock_ratio = true, \
	.address_dwords = 2, \
	.subslice_mask_stride = 8, \
	.pixel_pipes_per_slice = 2, \
	.geometry_pipes_per_slice = 1, \
	.l3_banks_per_node = 4
/* clang-format on */

static const struct oa_generation generations[] = {
	{
		.name = "gen75",
		.stream_format = &oa_format_a45,
		.query_format = &oa_format_a45,
		.scope = OA_SCOPE_GATED,
		.address_dwords = 1,
		.subslice_mask_stride = 3,
	},
	{
		.name = "gen8",
		.stream_format = &oa_format_a32u40,
		.query_format = &oa_format_a32u40,
		.scope = OA_SCOPE_GLOBAL,
		.context_valid_bit = 1u << 25,
		.context_mask = 0x1fffff,
		.has_perfcnt = true,
		.address_dwords = 2,
		.subslice_mask_stride = 3,
	},
	{
		.name = "gen9",
		.stream_format = &oa_format_a32u40,
		.query_format = &oa_format_a32u40,
		.scope = OA_SCOPE_GLOBAL,
		.context_valid_bit = 1u << 16,
		.context_mask = 0x1fffff,
		.has_perfcnt = true,
		.has_clock_ratio = true,
		.address_dwords = 2,
		.subslice_mask_stride = 3,
	},
	{
		.name = "gen11",
		.stream_format = &oa_format_a32u40,
		.query_format = &oa_format_a32u40,
		.scope = OA_SCOPE_GLOBAL,
		.context_valid_bit = 1u << 16,
		.context_mask = GEN11_CONTEXT_MASK,
		.has_perfcnt = true,
		.has_clock_ratio = true,
		.halves_subslices = true,
		.address_dwords = 2,
		.subslice_mask_stride = 8,
	},
	{
		.name = "gen12",
		.stream_format = &oa_format_a32u40,
		.query_format = &oa_format_a32u40,
		.scope = OA_SCOPE_CONTEXT,
		.global_registers = { OAG_B_AND_C },
		.context_valid_bit = 1u << 16,
		.context_mask = GEN11_CONTEXT_MASK,
		.has_clock_ratio = true,
		.address_dwords = 2,
		.subslice_mask_stride = 8,
	},
	{
		.name = "gen125",
		.stream_format = &oa_format_a24u40,
		.query_format = &oa_format_oar,
		.scope = OA_SCOPE_CONTEXT,
		.global_registers = { OAG_B_AND_C, OAG_A36_AND_A37 },
		.coherent_pat_indexes = { 3, 0 },
		.context_valid_bit = 1u << 16,
		.context_mask = 0x7fff80,
		.context_only_in_switches = true,
		.has_clock_ratio = true,
		.address_dwords = 2,
		.subslice_mask_stride = 8,
		.subslices_per_slice = 4,
	},
	{
		.name = "xe2",
		FROM_XE2,
		.subslices_per_slice = 4,
	},
	{
		.name = "xe3",
		FROM_XE2,
		.subslices_per_slice = 6,
		.two_sqidi_pci_ids = { 0xb090, 0xb0a0, 0xfd80, 0xfd81 },
	},
};

const struct oa_generation *
oa_generation_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		if (strcmp(generations[i].name, name) == 0)
			return &generations[i];
	}
	return NULL;
}
