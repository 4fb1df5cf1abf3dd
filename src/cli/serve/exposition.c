/* The text that a scrape gets. A value that is not known is left out. */
#include <math.h>

#include "cli/serve/serve.h"

/* The flags that say a total or a value may be wrong. */
#define DOUBTS                                                                                     \
	(PQ_RESULT_REPORTS_LOST | PQ_RESULT_TRUNCATED | PQ_RESULT_IMPLAUSIBLE |                    \
	 PQ_RESULT_INCOMPLETE)

/* Where the samples of one family and one GPU go. */
struct page {
	FILE *file;
	const struct family *family;
	const struct pq_monitor_gpu *gpu;
	const struct serve_gpu *totals;
};

struct family {
	const char *name;
	bool is_counter;
	const char *help;
	void (*write)(const struct page *page);
};

static void
write_label(FILE *file, const char *before, const char *name, const char *value)
{
	fprintf(file, "%s%s=\"", before, name);
	for (; *value; value++) {
		if (strchr("\"\\\n", *value))
			fputc('\\', file);
		fputc(*value == '\n' ? 'n' : *value, file);
	}
	fputc('"', file);
}

/* @labels are names and values by turns, then NULL. */
static void
write_sample(const struct page *page, double value, const char *const *labels)
{
	if (!isfinite(value))
		return;
	fprintf(page->file, "perfquery_%s%s", page->family->name,
		page->family->is_counter ? "_total" : "");
	write_label(page->file, "{", "device", page->gpu->pci_address);
	for (; *labels; labels += 2)
		write_label(page->file, ",", labels[0], labels[1]);
	fprintf(page->file, "} %.15g\n", value);
}

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_LABELS LABELS(NULL)

static void
write_info(const struct page *page)
{
	const struct pq_monitor_gpu *gpu = page->gpu;

	write_sample(page, 1,
		     LABELS("platform", gpu->platform, "driver", gpu->driver, "simulated",
			    gpu->is_simulated ? "true" : "false"));
}

static void
write_asleep(const struct page *page)
{
	write_sample(page, page->gpu->is_asleep, NO_LABELS);
}

static void
write_requested(const struct page *page)
{
	write_sample(page, page->gpu->requested_hz, NO_LABELS);
}

static void
write_actual(const struct page *page)
{
	write_sample(page, page->gpu->actual_hz, NO_LABELS);
}

static void
write_average(const struct page *page)
{
	write_sample(page, page->gpu->average_hz, NO_LABELS);
}

static void
write_engines(const struct page *page)
{
	for (size_t i = 0; i < page->gpu->engine_count; i++) {
		const struct pq_monitor_engine *engine = &page->gpu->engines[i];

		write_sample(page,
			     page->family->is_counter ? engine->busy_seconds
						      : (double)engine->capacity,
			     LABELS("engine", engine->name));
	}
}

static void
write_processes(const struct page *page)
{
	for (size_t i = 0; i <= SERVE_MAX_NAMES; i++) {
		const struct serve_name *name = &page->totals->names[i];

		if (name->name[0] && !page->family->is_counter)
			write_sample(page, name->resident_bytes, LABELS("process", name->name));
		for (size_t j = 0;
		     name->name[0] && page->family->is_counter && j < page->gpu->engine_count; j++)
			write_sample(page, name->busy_seconds[j],
				     LABELS("process", name->name, "engine",
					    page->gpu->engines[j].name));
	}
}

static void
write_oa_up(const struct page *page)
{
	const struct pq_monitor_counters *counters = &page->gpu->counters;

	if (counters->wanted)
		write_sample(page, counters->is_measured,
			     LABELS("set", counters->wanted->info.name));
}

static void
write_oa_counters(const struct page *page)
{
	/* A total that stood still would read as a rate of 0. */
	if (page->gpu->counters.has_gap)
		return;
	array_for_each(counter, &page->totals->counters) {
		if (counter->is_sum == page->family->is_counter)
			write_sample(page, counter->value,
				     LABELS("set", page->gpu->counters.wanted->info.name, "counter",
					    counter->counter->name, "unit",
					    counter->counter->unit));
	}
}

static void
write_flags(const struct page *page)
{
	for (uint32_t i = 0; i < SERVE_FLAGS; i++) {
		if (DOUBTS & 1u << i)
			write_sample(page, (double)page->totals->flagged_intervals[i],
				     LABELS("flag", pq_result_flag_get_name(1u << i)));
	}
}

static const struct family families[] = {
	{ "gpu_info", false, "What each GPU is, and whether its values are simulated.",
	  write_info },
	{ "gpu_asleep", false, "1 while the GPU is suspended.", write_asleep },
	{ "gpu_requested_frequency_hertz", false, "The frequency that the kernel asked for.",
	  write_requested },
	{ "gpu_actual_frequency_hertz", false, "The frequency at the moment of the sample.",
	  write_actual },
	{ "gpu_average_frequency_hertz", false,
	  "The frequency over the last interval, by the OA unit.", write_average },
	{ "engine_busy_seconds", true, "Busy time of a class of engines, divided by their number.",
	  write_engines },
	{ "engine_capacity", false, "The number of engines in the class.", write_engines },
	{ "process_busy_seconds", true,
	  "The part of the engines' busy time due to processes of this name.", write_processes },
	{ "process_resident_bytes", false, "GPU memory of the processes of this name.",
	  write_processes },
	{ "oa_up", false, "1 if the OA counters covered the last interval.", write_oa_up },
	{ "oa_events", true, "OA counters that add up over time.", write_oa_counters },
	{ "oa_value", false, "The other OA counters, over the last interval.", write_oa_counters },
	{ "flagged_intervals", true, "Intervals whose values are in doubt, by the reason.",
	  write_flags },
};

/* OpenMetrics names a family without its samples' suffix, and has units and a type for info. */
static void
write_metadata(const struct family *family, bool is_open_metrics, FILE *file)
{
	const char *last_word = strrchr(family->name, '_') + 1;
	bool is_info = is_open_metrics && strcmp(last_word, "info") == 0;
	char name[64];

	snprintf(name, sizeof(name), "perfquery_%s%s", family->name,
		 family->is_counter && !is_open_metrics ? "_total" : "");
	if (is_info)
		*strrchr(name, '_') = '\0';
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, family->help, name,
		is_info		     ? "info"
		: family->is_counter ? "counter"
				     : "gauge");
	if (is_open_metrics && oa_words_include("bytes hertz seconds", last_word))
		fprintf(file, "# UNIT %s %s\n", name, last_word);
}

void
serve_write_metrics(const struct serve *serve, bool is_open_metrics, FILE *file)
{
	const struct pq_monitor *monitor = &serve->monitor;

	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		write_metadata(family, is_open_metrics, file);
		for (size_t i = 0; i < monitor->gpus.count; i++)
			family->write(&(struct page){ file, family, &monitor->gpus.items[i],
						      &serve->gpus[i] });
	}
	fprintf(file,
		"# HELP perfquery_hidden_processes Processes whose use of the GPU may not be "
		"seen.\n"
		"# TYPE perfquery_hidden_processes gauge\n"
		"perfquery_hidden_processes %zu\n%s",
		monitor->hidden_processes, is_open_metrics ? "# EOF\n" : "");
}
