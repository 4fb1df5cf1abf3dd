/* The choice of a set, and the OA stream's way into the recording. */
#include "perfquery/stream/stream.h"

#include "perfquery/oa/claim.h"
#include "perfquery/plan/plan.h"
#include "perfquery/stream/clock.h"
#include "recorder/session.h"

/* Clocks that drift by 100 ppm part by 10 us in this time. */
#define CORRELATION_PERIOD_NS (100 * NS_PER_MS)

struct pq_device *
recorder_get_device(struct recorder *recorder)
{
	if (recorder->device ||
	    !pq_device_open(recorder->context, recorder->options.device_name, &recorder->device))
		pq_oa_claim(recorder->device);
	return recorder->device;
}

static int
choose_set(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct pq_catalog *catalog = recorder->device->catalog;

	if (recorder->set)
		return 0;
	if (options->counters)
		return pq_plan_find_only_set(
			catalog, options->counters,
			options->is_system_wide ? PQ_PLAN_STREAM : PQ_PLAN_QUERIES, &recorder->set);
	return options->set_name ? pq_catalog_find_set(catalog, options->set_name, &recorder->set)
				 : pq_catalog_get_default_set(catalog, &recorder->set);
}

bool
recorder_counts_draws(const struct recorder_options *options)
{
	return options->calls && !options->is_system_wide &&
	       (options->set_name || options->counters);
}

int
recorder_open_stream(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	bool wants_counters = options->is_system_wide || options->set_name || options->counters ||
			      !recorder_get_view(options);

	if (!wants_counters || recorder_counts_draws(options))
		return 0;
	if (!recorder_get_device(recorder) || choose_set(recorder))
		return -ENODEV;
	if (!options->is_system_wide && !recorder->set->linked.uuid[0])
		return 0;

	/* Without privilege, a command can still count its own contexts. */
	const struct pq_stream_options wanted = { sizeof(wanted), recorder->set,
						  options->period_ns };
	int ret = (options->is_system_wide ? pq_stream_open : pq_stream_try_open)(
		recorder->device, &wanted, &recorder->stream);
	recorder->outcome->progress.has_stream = !ret;
	return !options->is_system_wide && (ret == -EPERM || ret == -EACCES) ? 0 : ret;
}

/* A kernel that cannot tell costs only the CPU times. */
static void
correlate(struct recorder *recorder)
{
	struct pq_clock_point point;

	recorder->correlated_ns = monotonic_ns();
	if (!pq_clock_correlate(recorder->device, &point))
		pq_writer_add_correlation(recorder->writer, point.cpu_ns, point.command_ticks);
}

/* The kernel does not say where in a read the gap is, so the file doubts both of its ends. */
int
recorder_write_reports(struct recorder *recorder, const struct pq_kernel_reports *reports)
{
	bool follows_loss = reports->lost || recorder->follows_loss;

	recorder->outcome->progress.report_count += reports->count;
	recorder->outcome->progress.loss_count += reports->lost;
	recorder->follows_loss = reports->lost && reports->count;
	return pq_writer_add_reports(recorder->writer, reports->first, reports->count,
				     reports->stride_bytes, follows_loss);
}

int
recorder_tap_stream(struct recorder *recorder,
		    int (*observe)(void *recorder, const struct pq_kernel_reports *reports))
{
	if (!recorder->stream)
		return 0;
	correlate(recorder);
	return pq_stream_set_tap(recorder->stream, observe, recorder);
}

void
recorder_drain_stream(struct recorder *recorder, bool is_due)
{
	if (!recorder->stream || recorder->has_stream_failed)
		return;
	if (monotonic_ns() - recorder->correlated_ns >= CORRELATION_PERIOD_NS)
		correlate(recorder);
	recorder->has_stream_failed = (is_due ? pq_stream_sync : pq_stream_drain)(recorder->stream);
	if (recorder->has_stream_failed)
		pq_writer_add_flags(recorder->writer, PQ_RESULT_TRUNCATED);
	else if (is_due)
		correlate(recorder);
	if (recorder->is_clock_wrong ||
	    !(pq_stream_get_flags(recorder->stream) & PQ_RESULT_IMPLAUSIBLE))
		return;
	recorder->is_clock_wrong = true;
	pq_writer_add_flags(recorder->writer, PQ_RESULT_IMPLAUSIBLE);
	recorder_warn(recorder,
		      "the time in the GPU's reports disagrees with its other clock, so times and "
		      "rates are implausible; please run `sudo perfquery-cli doctor --selftest`");
}
