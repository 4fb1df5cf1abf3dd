/* usage: blocks RECORDING PEER.so. Prints nanoseconds a report for each way of working, as JSON. */
#include <dlfcn.h>
#include <err.h>
#include <math.h>

#include "oa-metrics/block/avx2.h"
#include "oa-metrics/block/columns.h"
#include "pattern.h"
#include "peer.h"

#define CACHED_REPORTS 512 /* as many as the reader's buffer holds */
#define DRAM_REPORTS 2000000
#define CACHED_ROUNDS 400
#define DRAM_ROUNDS 7

static struct pattern pattern;
static const struct peer *mesa;
static struct oa_accumulator accumulators[2];
static struct oa_columns *columns[2];
static volatile uint64_t sink;

static uint64_t
sum_with(enum oa_isa isa, const struct oa_block *block)
{
	uint64_t totals[OA_REPORT_RAW_COUNT] = { 0 };

	oa_accumulate(&accumulators[isa], block, totals);
	return totals[OA_RAW_A];
}

static uint64_t
evaluate_with(enum oa_isa isa, const struct oa_block *block)
{
	for (size_t i = 0; i < block->count; i += OA_COLUMN_ROWS) {
		const uint8_t *previous = block->previous + i * block->stride_bytes;
		const struct oa_block part = { previous, previous + block->stride_bytes,
					       OA_COLUMN_ROWS, block->stride_bytes };

		if (oa_columns_evaluate(columns[isa], &part))
			errx(1, "some rows were left to the scalar evaluator");
	}
	return 0;
}

static uint64_t
sum_mesa(enum oa_isa isa, const struct oa_block *block)
{
	return mesa->sum(block->previous, block->stride_bytes, block->count);
}

static uint64_t
evaluate_mesa(enum oa_isa isa, const struct oa_block *block)
{
	double values[OA_SET_MAX_COUNTERS];

	mesa->evaluate(block->previous, block->stride_bytes, block->count, values);
	return 0;
}

/* The least that any reader must do: one load from each cache line, asked for well ahead. */
static uint64_t
only_read(enum oa_isa isa, const struct oa_block *block)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < block->count * block->stride_bytes; at += 64) {
		__builtin_prefetch(block->first + at + 2048);
		sum += block->first[at];
	}
	return sum;
}

static struct work {
	const char *name;
	uint64_t (*run)(enum oa_isa isa, const struct oa_block *block);
	enum oa_isa isa;
	bool is_from_dram, is_mesa;
	double best_ns;
} works[] = {
	{ "sum", sum_with, OA_ISA_AVX2 },
	{ "sum_portable", sum_with, OA_ISA_PORTABLE },
	{ "sum_mesa", sum_mesa, .is_mesa = true },
	{ "evaluate", evaluate_with, OA_ISA_AVX2 },
	{ "evaluate_portable", evaluate_with, OA_ISA_PORTABLE },
	{ "evaluate_mesa", evaluate_mesa, .is_mesa = true },
	{ "dram_sum", sum_with, OA_ISA_AVX2, true },
	{ "dram_read", only_read, .is_from_dram = true },
};

/* The ways take turns, and each keeps its best round. */
static void
measure(struct oa_block block, bool is_from_dram)
{
	size_t repeats = is_from_dram ? 1 : 32;

	block.count = is_from_dram ? DRAM_REPORTS : CACHED_REPORTS;
	for (int round = 0; round < (is_from_dram ? DRAM_ROUNDS : CACHED_ROUNDS); round++) {
		for (struct work *work = works; work < works + ARRAY_SIZE(works); work++) {
			if (work->is_from_dram != is_from_dram || (work->is_mesa && !mesa))
				continue;

			uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
			for (size_t i = 0; i < repeats; i++)
				sink = work->run(work->isa, &block);

			double ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) /
				    (double)(repeats * block.count);
			work->best_ns = round ? MIN(work->best_ns, ns) : ns;
		}
	}
}

static void
open_mesa(const char *path)
{
	const struct oa_gpu *gpu = pattern.gpu;
	struct peer_gpu facts = { gpu->platform.name, pattern.reader->set->info.name,
				  gpu->timestamp_hz, gpu->eu_count };
	void *module = dlopen(path, RTLD_NOW);

	mesa = module ? dlsym(module, "peer") : NULL;
	if (!mesa)
		errx(1, "%s", dlerror());
	oa_gpu_get_variable(gpu, "EuSubslicesTotalCount", &facts.subslice_count);
	oa_gpu_get_variable(gpu, "SubsliceMask", &facts.subslice_mask);
	if (!mesa->open(&facts))
		mesa = NULL;
}

int
main(int argc, char **argv)
{
	struct oa_raw raw;

	if (argc != 3 || oa_isa_detect() != OA_ISA_AVX2)
		errx(2, "usage: blocks RECORDING PEER.so, on a CPU with AVX2");
	pattern_load(&pattern, argv[1], NS_PER_MS);
	open_mesa(argv[2]);
	pq_reader_clear_raw(pattern.reader, &raw);
	for (enum oa_isa isa = OA_ISA_PORTABLE; isa <= OA_ISA_AVX2; isa++) {
		oa_accumulator_init(&accumulators[isa], pattern.layout.format, isa);
		columns[isa] = oa_columns_create(&pattern.reader->set->linked,
						 pattern.layout.format, raw.reasons, isa);
	}

	size_t stride = sizeof(struct pq_record_header) + pattern.layout.format->size_bytes;
	uint8_t *records = malloc((DRAM_REPORTS + 1) * stride);
	if (!records || !columns[0] || !columns[1])
		errx(1, "out of memory");
	for (size_t i = 0; i <= DRAM_REPORTS; i++)
		pattern_next(&pattern, records + i * stride);

	const uint8_t *previous = records + sizeof(struct pq_record_header);
	const struct oa_block block = { previous, previous + stride, DRAM_REPORTS, stride };
	if (mesa && sum_mesa(0, &block) != sum_with(OA_ISA_AVX2, &block))
		errx(1, "Mesa's total differs from ours");
	measure(block, false);
	measure(block, true);
	for (size_t i = 0; i < ARRAY_SIZE(works); i++)
		printf("%s\"%s\": %.3f", i ? ", " : "{", works[i].name, works[i].best_ns);
	puts("}");
	free(records);
	return 0;
}
