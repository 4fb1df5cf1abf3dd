#include "oa-metrics/gpu.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "util/util.h"

bool
oa_platform_at(const struct oa_tables *tables, size_t index, struct oa_platform *platform)
{
	const struct oa_list *list = oa_list(tables, tables->platforms);

	if (index >= list->count)
		return false;

	const struct oa_platform_def *def = oa_record(tables, list->items[index]);
	*platform = (struct oa_platform){
		.name = oa_string(tables, def->name),
		.title = oa_string(tables, def->title),
		.def = def,
		.generation = oa_generation_find(oa_string(tables, def->generation)),
	};
	return true;
}

bool
oa_platform_by_name(const struct oa_tables *tables, const char *name, struct oa_platform *platform)
{
	for (size_t i = 0; oa_platform_at(tables, i, platform); i++) {
		if (strcasecmp(platform->name, name) == 0)
			return true;
	}
	return false;
}

bool
oa_platform_by_pci_id(const struct oa_tables *tables, uint32_t pci_id, uint32_t eu_count,
		      struct oa_platform *platform)
{
	for (size_t i = 0; oa_platform_at(tables, i, platform); i++) {
		const struct oa_list *ids = oa_list(tables, platform->def->pci_ids);

		if (platform->def->max_eus && eu_count > platform->def->max_eus)
			continue;
		for (uint32_t j = 0; j < ids->count; j++) {
			if (ids->items[j] == pci_id)
				return true;
		}
	}
	return false;
}

void
oa_gpu_add_subslice(struct oa_gpu *gpu, uint32_t slice, uint32_t subslice, uint32_t eu_count)
{
	uint32_t per_slice = gpu->platform.generation->subslices_per_slice;

	if (per_slice) {
		slice += subslice / per_slice;
		subslice %= per_slice;
	}
	if (slice >= OA_MAX_SLICES || subslice >= 32)
		return;
	gpu->subslice_masks[slice] |= 1u << subslice;
	gpu->eu_count += eu_count;
	if (slice < 4)
		gpu->eu_count_in_first_four_slices += eu_count;
}

static bool
has_bit(const uint8_t *bytes, size_t size_bytes, size_t offset, size_t bit)
{
	offset += sizeof(struct oa_topology) + bit / 8;
	return offset < size_bytes && (bytes[offset] >> bit % 8 & 1);
}

void
oa_gpu_add_topology(struct oa_gpu *gpu, const void *bytes, size_t size_bytes)
{
	/* No GPU comes near these. They bound the work that a damaged file can cause. */
	const size_t most_subslices = 4096, most_eus = 64;
	struct oa_topology info;

	if (size_bytes < sizeof(info))
		return;
	memcpy(&info, bytes, sizeof(info));
	for (size_t i = 0; i < MIN((size_t)info.max_slices * info.max_subslices, most_subslices);
	     i++) {
		size_t slice = i / info.max_subslices, subslice = i % info.max_subslices;
		uint32_t eus = 0;

		if (!has_bit(bytes, size_bytes, 0, slice) ||
		    !has_bit(bytes, size_bytes, info.subslice_offset + slice * info.subslice_stride,
			     subslice))
			continue;
		for (size_t eu = 0; eu < MIN(info.max_eus, most_eus); eu++)
			eus += has_bit(bytes, size_bytes, info.eu_offset + i * info.eu_stride, eu);
		oa_gpu_add_subslice(gpu, slice, subslice, eus);
	}
}

unsigned int
oa_gpu_get_subslice_count(const struct oa_gpu *gpu)
{
	unsigned int count = 0;

	for (unsigned int s = 0; s < OA_MAX_SLICES; s++)
		count += __builtin_popcount(gpu->subslice_masks[s]);
	return count;
}

const struct oa_format *
oa_gpu_get_format(const struct oa_gpu *gpu, const char *set_format)
{
	return strcmp(set_format, "128B_MPEC8_NOA16") == 0
		       ? &oa_format_mpec8
		       : gpu->platform.generation->stream_format;
}

bool
oa_words_include(const char *words, const char *word)
{
	size_t wanted = strlen(word);

	for (words += strspn(words, " "); *words; words += strspn(words, " ")) {
		size_t length = strcspn(words, " ");

		if (length == wanted && strncasecmp(words, word, length) == 0)
			return true;
		words += length;
	}
	return false;
}

/* Consumes @prefix and the number after it. */
static bool
take_numbered(const char **text, const char *prefix, unsigned long *number)
{
	size_t length = strlen(prefix);
	char *end;

	if (strncmp(*text, prefix, length) != 0 || !isdigit((unsigned char)(*text)[length]))
		return false;
	*number = strtoul(*text + length, &end, 10);
	*text = end;
	return true;
}

/* GtSlice<s>, GtSlice<s>XeCore<n> or GtSlice<s>DualSubslice<n>, and GtXeCore<n> across slices. */
static int
get_unit_presence(const struct oa_gpu *gpu, const char *name, uint64_t *value)
{
	const struct oa_generation *generation = gpu->platform.generation;
	unsigned int per_slice = generation ? generation->subslices_per_slice : 0;
	unsigned long slice, core;
	bool names_core = take_numbered(&name, "GtXeCore", &core);

	if (names_core && !per_slice)
		return *name ? -ENOENT : -ENODATA;
	if (names_core) {
		slice = core / per_slice;
		core %= per_slice;
	} else if (take_numbered(&name, "GtSlice", &slice)) {
		names_core = take_numbered(&name, "XeCore", &core) ||
			     take_numbered(&name, "DualSubslice", &core);
	} else {
		return -ENOENT;
	}
	if (*name)
		return -ENOENT;

	uint32_t mask = slice < OA_MAX_SLICES ? gpu->subslice_masks[slice] : 0;
	*value = names_core ? core < 32 && mask >> core & 1 : mask != 0;
	return 0;
}

static uint32_t
count_sqidis(const struct oa_gpu *gpu, const struct oa_generation *generation)
{
	for (size_t i = 0; gpu->pci_id && i < ARRAY_SIZE(generation->two_sqidi_pci_ids); i++) {
		if (generation->two_sqidi_pci_ids[i] == gpu->pci_id)
			return 2;
	}
	return gpu->l3_node_count;
}

/* Every GPU has some of these, so 0 says that their number is not known. */
#define COUNT(number) (number), (number) == 0

int
oa_gpu_get_variable(const struct oa_gpu *gpu, const char *name, uint64_t *value)
{
	static const struct oa_generation none;
	const struct oa_generation *generation =
		gpu->platform.generation ? gpu->platform.generation : &none;
	unsigned int stride = generation->subslice_mask_stride;
	uint64_t slice_mask = 0, subslice_mask = 0;

	int ret = get_unit_presence(gpu, name, value);
	if (ret != -ENOENT)
		return ret;
	for (unsigned int s = 0; s < OA_MAX_SLICES; s++) {
		slice_mask |= (uint64_t)(gpu->subslice_masks[s] != 0) << s;
		if (s * stride < 64)
			subslice_mask |= (uint64_t)gpu->subslice_masks[s] << s * stride;
	}

	uint64_t slices = __builtin_popcountll(slice_mask), cores = oa_gpu_get_subslice_count(gpu);
	const struct {
		const char *names;
		uint64_t value;
		bool is_unknown;
	} variables[] = {
		{ "GpuTimestampFrequency", gpu->timestamp_hz },
		{ "GpuMinFrequency", gpu->min_frequency_hz },
		{ "GpuMaxFrequency", gpu->max_frequency_hz },
		{ "EuCoresTotalCount VectorEngineTotalCount", gpu->eu_count },
		{ "EuThreadsCount VectorEngineThreadsCount", gpu->platform.def->threads_per_eu },
		{ "EuSlicesTotalCount SliceTotalCount", slices },
		{ "EuSubslicesTotalCount EuDualSubslicesTotalCount XeCoreTotalCount", cores },
		{ "VectorEnginePerXeCoreCount",
		  COUNT(cores && gpu->eu_count % cores == 0 ? gpu->eu_count / cores : 0) },
		{ "EuDualSubslicesSlice0123Count", gpu->eu_count_in_first_four_slices },
		{ "SliceMask GtSliceMask", slice_mask },
		{ "SubsliceMask DualSubsliceMask XeCoreMask GtSubsliceMask GtDualSubsliceMask "
		  "GtXeCoreMask",
		  subslice_mask },
		{ "SkuRevisionId", gpu->revision },
		{ "QueryMode", generation->has_perfcnt },
		{ "ComputeEngineTotalCount", gpu->compute_engine_count, !gpu->copy_engine_count },
		{ "CopyEngineTotalCount", COUNT(gpu->copy_engine_count) },
		{ "L3BankTotalCount L3BankMaxCount", COUNT(gpu->l3_bank_count) },
		/* These follow Intel's metrics-discovery, for which the equations were written. */
		{ "L3NodeTotalCount", COUNT(gpu->l3_node_count) },
		{ "SqidiTotalCount", COUNT(count_sqidis(gpu, generation)) },
		{ "ColorPipeTotalCount DepthPipeTotalCount",
		  COUNT(slices * generation->pixel_pipes_per_slice) },
		{ "GeometryPipeTotalCount", COUNT(slices * generation->geometry_pipes_per_slice) },
	};
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (!oa_words_include(variables[i].names, name))
			continue;
		if (variables[i].is_unknown)
			return -ENODATA;
		*value = variables[i].value;
		return 0;
	}
	return -ENOENT;
}
