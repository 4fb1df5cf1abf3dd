/* The OA stream's way into the recording. */
#include "perfquery/stream/stream.h"

#include "cli/options.h"
#include "cli/record/recorder.h"
#include "perfquery/oa/claim.h"
#include "perfquery/stream/clock.h"

/* Clocks that drift by 100 ppm part by 10 us in this time. */
#define CORRELATION_PERIOD_NS (100 * NS_PER_MS)

struct pq_device *
record_get_device(struct record_session *session)
{
	struct recorder *recorder = (struct recorder *)session;

	if (!recorder->device &&
	    !pq_device_open(cli_context(), session->device_name, &recorder->device))
		pq_oa_claim(recorder->device);
	return recorder->device;
}

static int
find_set_of_counters(struct pq_catalog *catalog, const char *list, const struct pq_metric_set **out)
{
	struct pq_plan *plan;
	int status = cli_plan_counters(catalog, list, &plan);

	if (status)
		return status;
	*out = pq_plan_get_pass(plan, 0);
	if (pq_plan_get_pass(plan, 1))
		status = cli_fail("no one set has all of %s, and a recording has one set: record "
				  "%s, %s%s in turn, or use `stat -e`",
				  list, (*out)->info.name, pq_plan_get_pass(plan, 1)->info.name,
				  pq_plan_get_pass(plan, 2) ? " and more" : "");
	pq_plan_destroy(plan);
	return status;
}

static int
choose_set(struct record_session *session, struct pq_catalog *catalog)
{
	if (session->counters)
		return find_set_of_counters(catalog, session->counters, &session->set);

	int ret = session->set_name ? pq_catalog_find_set(catalog, session->set_name, &session->set)
				    : pq_catalog_get_default_set(catalog, &session->set);
	return ret ? CLI_FAILED : CLI_DONE;
}

static bool
wants_counters(const struct record_session *session)
{
	if (session->is_system_wide || session->needs_stream)
		return true;
	return !session->takes_counters &&
	       (session->set_name || session->counters || !session->default_view);
}

int
record_open_stream(struct recorder *recorder)
{
	struct record_session *session = &recorder->session;

	if (!wants_counters(session))
		return CLI_DONE;
	if (!record_get_device(session) ||
	    choose_set(session, pq_device_get_catalog(recorder->device)))
		return CLI_FAILED;

	/* Without privilege, a command can still count its own contexts. */
	const struct pq_stream_options options = { sizeof(options), session->set,
						   recorder->period_ns };
	bool is_optional = !session->is_system_wide && !session->needs_stream;
	int ret = (is_optional ? pq_stream_try_open : pq_stream_open)(recorder->device, &options,
								      &recorder->stream);

	session->has_stream = !ret;
	return !ret || (is_optional && (ret == -EPERM || ret == -EACCES)) ? CLI_DONE : CLI_FAILED;
}

/* A kernel that cannot tell costs only the CPU times. */
static int
correlate(struct recorder *recorder)
{
	struct pq_clock_point point;

	recorder->correlated_ns = monotonic_ns();
	if (pq_clock_correlate(recorder->device, &point))
		return 0;
	return pq_writer_add_correlation(recorder->session.writer, point.cpu_ns,
					 point.command_ticks);
}

static int
take_reports(void *user, const struct pq_kernel_reports *reports)
{
	struct recorder *recorder = user;

	recorder->report_count += reports->count;
	recorder->loss_count += reports->lost;
	for (size_t i = 0; i < recorder->prepared_count; i++) {
		if (recorder->sources[i]->observe_reports)
			recorder->sources[i]->observe_reports(&recorder->session, reports);
	}
	return pq_writer_add_reports(recorder->session.writer, reports->first, reports->count,
				     reports->stride_bytes, reports->lost);
}

int
record_tap_stream(struct recorder *recorder)
{
	if (recorder->stream &&
	    (correlate(recorder) || pq_stream_set_tap(recorder->stream, take_reports, recorder)))
		return CLI_FAILED;
	return CLI_DONE;
}

int
record_drain_stream(struct recorder *recorder, bool is_last)
{
	if (!recorder->stream)
		return CLI_DONE;

	int ret = monotonic_ns() - recorder->correlated_ns >= CORRELATION_PERIOD_NS
			  ? correlate(recorder)
			  : 0;
	if (!ret)
		ret = is_last ? pq_stream_sync(recorder->stream)
			      : pq_stream_drain(recorder->stream);
	if (!ret && is_last)
		ret = correlate(recorder);
	return ret ? CLI_FAILED : CLI_DONE;
}
