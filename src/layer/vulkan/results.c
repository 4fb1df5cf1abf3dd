/* Turns a submission's timestamps and statistics into records, on the recording's clock. */
#include "layer/drm/history.h"
#include "layer/layer.h"
#include "layer/vulkan/queue.h"
#include "perfquery/result-private.h"

#define CORRELATION_INTERVAL_NS (100 * NS_PER_MS)

/* Any time after which a result may be read. */
#define UNRELATED_BASE_NS (UINT64_C(1) << 50)

static uint32_t
get_unused_bits(const struct vulkan_queue *queue)
{
	return (64 - queue->device->families.items[queue->family].timestampValidBits) % 64;
}

static int64_t
get_distance_ns(const struct vulkan_queue *queue, uint64_t from, uint64_t to)
{
	uint32_t unused = get_unused_bits(queue);

	return (int64_t)((double)((int64_t)((to - from) << unused) >> unused) *
			 queue->device->tick_ns);
}

/* False if the driver cannot read both clocks at once. Then only lengths are known. */
static bool
correlate(struct vulkan_queue *queue, uint64_t now_ns)
{
	const struct vulkan_device *device = queue->device;
	const VkCalibratedTimestampInfoEXT clocks[] = {
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_DEVICE_EXT },
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT },
	};
	uint64_t times[2], deviation_ns;

	if (!device->has_clock || now_ns - queue->base_ns < CORRELATION_INTERVAL_NS)
		return device->has_clock;

	/* A reading that was interrupted is taken again. */
	for (int tries = 0; tries < 3; tries++) {
		if (VULKAN_NEXT(device, vkGetCalibratedTimestampsEXT)(device->handle, 2, clocks,
								      times, &deviation_ns))
			return false;
		if (deviation_ns < CAPTURE_SLOW_NS)
			break;
	}
	queue->base_ticks = times[0];
	queue->base_ns = times[1];
	return true;
}

static int
compare_numbers(const void *left, const void *right)
{
	return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

static void
record_timer(struct vulkan_queue *queue, const uint64_t *ticks)
{
	int64_t costs_ns[VULKAN_CALIBRATION_TIMESTAMPS - 1];

	for (size_t i = 0; i < ARRAY_SIZE(costs_ns); i++)
		costs_ns[i] = MAX(get_distance_ns(queue, ticks[i], ticks[i + 1]), 0);
	qsort(costs_ns, ARRAY_SIZE(costs_ns), sizeof(*costs_ns), compare_numbers);
	queue->timer.stamp_ns = (uint64_t)costs_ns[1];
	if (queue->runs)
		queue->runs->stamp_ns = queue->timer.stamp_ns;

	const struct pq_gpu_timer_record record = { capture_get_process_id(), queue->id, 0,
						    queue->timer.stamp_ns };
	pq_spool_add(PQ_RECORD_GPU_TIMER | PQ_RECORD_KEEP, &record, sizeof(record), NULL, 0);
}

struct reading {
	struct vulkan_queue *queue;
	const struct vulkan_submission *submission;
	uint64_t now_ns;
	bool has_clock;
};

static struct pq_call_rough_gpu_record
measure(const struct reading *reading, uint32_t start, uint32_t end, struct capture_span *span)
{
	const struct vulkan_queue *queue = reading->queue;
	enum pq_call_gap gap = reading->submission->gap;

	span->begun_ns = span->ended_ns = span->flushed_ns =
		reading->submission->record.submitted_ns;
	span->pixels = PQ_CALL_UNKNOWN;

	uint64_t first = gap ? 0 : queue->results[start], last = gap ? 0 : queue->results[end];
	int64_t length_ns = get_distance_ns(queue, first, last);
	if (first && last && length_ns >= 0) {
		span->gpu_start_ns =
			reading->has_clock
				? queue->base_ns +
					  (uint64_t)get_distance_ns(queue, queue->base_ticks, first)
				: UNRELATED_BASE_NS + reading->now_ns;
		span->gpu_end_ns = span->gpu_start_ns + (uint64_t)length_ns;
	}
	if (!gap && queue->history)
		span->submission = history_find(
			queue->history, &(struct history_work){ { (uint32_t)first, (uint32_t)last },
								span->begun_ns });
	else if (capture_options.wants_batches && !gap)
		span->submission.gap = PQ_CALL_BATCH_NO_QUEUE;

	struct pq_call_rough_gpu_record time =
		capture_span_measure(&queue->timer, span, reading->now_ns);
	time.gpu.gap = gap ? gap : time.gpu.gap;
	return time;
}

static struct pq_result *
obtain_result(struct vulkan_queue *queue)
{
	struct oa_gpu gpu = { .timestamp_hz = NS_PER_S };
	const struct pq_metric_set *set;

	oa_platform_by_name(&oa_builtin_tables, "portable", &gpu.platform);
	if (!queue->portable && layer_context() &&
	    !pq_catalog_create(layer_context(), &gpu, &queue->portable) &&
	    !pq_catalog_find_set(queue->portable, "Portable", &set))
		pq_result_create(set, &queue->statistics);
	return queue->statistics;
}

static void
record_statistics(const struct reading *reading, const struct vulkan_span *span, uint64_t gpu_ns)
{
	/* In the order of Vulkan's flags. */
	static const enum oa_statistic order[] = {
		OA_STAT_IA_VERTICES,	OA_STAT_IA_PRIMITIVES,	OA_STAT_VS_INVOCATIONS,
		OA_STAT_GS_INVOCATIONS, OA_STAT_GS_PRIMITIVES,	OA_STAT_CL_INVOCATIONS,
		OA_STAT_CL_PRIMITIVES,	OA_STAT_PS_INVOCATIONS, OA_STAT_HS_INVOCATIONS,
		OA_STAT_DS_INVOCATIONS, OA_STAT_CS_INVOCATIONS,
	};
	struct vulkan_queue *queue = reading->queue;
	struct pq_result *result = reading->submission->gap ? NULL : obtain_result(queue);
	size_t first = ARRAY_SIZE(order) - vulkan_query_get_length(span->statistics_kind);
	struct oa_raw raw = { 0 };

	oa_raw_mark(&raw, 0, OA_RAW_COUNT, OA_NOT_MEASURED);
	if (gpu_ns != PQ_CALL_UNKNOWN) {
		raw.values[OA_RAW_TIME] = gpu_ns;
		raw.reasons[OA_RAW_TIME] = OA_KNOWN;
	}
	for (size_t i = 0; result && span->statistics != VULKAN_NO_RESULT && i < ARRAY_SIZE(order);
	     i++) {
		raw.values[OA_RAW_STAT + order[i]] =
			i < first ? 0 : queue->results[span->statistics + i - first];
		raw.reasons[OA_RAW_STAT + order[i]] = OA_KNOWN;
	}
	if (result)
		pq_result_set_raw(result, &raw, queue->device->result_flags);
	capture_span_record_counters(span->number, result);
}

static void
record_span(const struct reading *reading, const struct vulkan_span *span)
{
	struct capture_runs *runs = reading->queue->runs;
	struct capture_span measured = { .is_run = span->part_count };
	struct pq_call_rough_gpu_record time = { .gpu.gpu_ns = PQ_CALL_UNKNOWN };

	if (span->is_timed)
		time = measure(reading, span->start, span->end, &measured);
	if (span->part_count)
		capture_runs_record(runs, span->part_count, &measured, time);
	else if (span->is_timed)
		capture_span_record(&measured, time, span->number);
	if (span->is_timed && span->key)
		capture_runs_learn(runs, span->key, &time);
	if (span->is_counted)
		record_statistics(reading, span, time.gpu.gpu_ns);
}

static void
record_whole(const struct reading *reading)
{
	const struct vulkan_submission *submission = reading->submission;
	struct pq_submission_record record = submission->record;
	struct capture_span span = { .is_run = true };

	record.gpu_start_ns = record.gpu_ns = PQ_CALL_UNKNOWN;
	if (!record.gap && submission->first_timestamp != VULKAN_NO_RESULT &&
	    submission->last_timestamp != VULKAN_NO_RESULT) {
		const struct pq_call_gpu_record time = measure(reading, submission->first_timestamp,
							       submission->last_timestamp, &span)
							       .gpu;

		record.gap = time.gap;
		record.gpu_start_ns = time.start_ns;
		record.gpu_ns = time.gpu_ns;
	} else if (!record.gap && submission->flights.count) {
		record.gap = PQ_GAP_POOL_FULL;
	}
	pq_spool_add(PQ_RECORD_SUBMISSION, &record, sizeof(record), NULL, 0);
}

void
vulkan_record_results(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	struct reading reading = { queue, submission, monotonic_ns() };

	if (!submission->is_recorded || !submission->record.process)
		return;
	queue->timer.process = submission->record.process;
	queue->timer.half_wrap_ns = UNRELATED_BASE_NS;
	reading.has_clock =
		!submission->gap && submission->flights.count && correlate(queue, reading.now_ns);
	if (submission->calibration != VULKAN_NO_RESULT && !submission->gap)
		record_timer(queue, queue->results + submission->calibration);
	array_for_each(span, &submission->spans)
		record_span(&reading, span);
	record_whole(&reading);
}
