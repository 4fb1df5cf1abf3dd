#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/model/timeline.h"
#include "cli/cli.h"
#include "cli/follow/state.h"
#include "layer/variables.h"
#include "oa-metrics/wrap.h"
#include "perfquery/oa/open.h"
#include "perfquery/sysfs.h"

#define CLOCK_PERIOD_NS (100 * NS_PER_MS)

/* How often to look for processes that have died, and how much more past to keep than is needed. */
#define CHECK_PERIOD_NS NS_PER_S
#define MARGIN_NS NS_PER_S

static int
read_clock(struct follow *follow)
{
	struct pq_clock_point point;

	int ret = pq_clock_correlate(follow->options.device, &point);
	follow->clock_read_ns = monotonic_ns();
	if (!ret && !pq_clock_add(&follow->clock, point))
		ret = -ENOMEM;
	return ret;
}

static bool
is_loaded(const struct pq_device *device, const struct pq_metric_set *set)
{
	char file[64];
	uint64_t id;

	snprintf(file, sizeof(file), "metrics/%s/id", set->linked.uuid);
	return pq_sysfs_read_number(device->card_folder, file, &id) == 0;
}

static enum bracket_mode
choose_mode(const struct follow_options *options)
{
	struct pq_device *device = options->device;

	if (!options->set)
		return BRACKET_TIMES;
	if (options->has_stream)
		return BRACKET_MARKERS;
	if (!options->set->linked.uuid[0])
		return BRACKET_REGISTERS;

	/* Opening the stream has already said so if the set cannot be loaded. */
	if (!is_loaded(device, options->set))
		return BRACKET_REGISTERS;
	if (device->gpu.platform.generation->scope != OA_SCOPE_GLOBAL)
		return BRACKET_QUERIES;
	pq_oa_explain_open(device, options->set, -EACCES);
	return BRACKET_REGISTERS;
}

static int
publish_control(struct follow *follow)
{
	const struct follow_options *options = &follow->options;
	struct bracket_control control = { .mode = follow->mode };
	struct flock lock = { .l_type = F_WRLCK };

	memcpy(control.pci_address, options->device->pci_address, sizeof(control.pci_address));
	snprintf(control.set_name, sizeof(control.set_name), "%s",
		 options->set ? options->set->info.name : "");
	if (asprintf(&follow->control_path, "%s/brackets", options->folder) < 0) {
		follow->control_path = NULL;
		return cli_fail("out of memory");
	}
	follow->control_fd =
		open(follow->control_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (follow->control_fd < 0 ||
	    write(follow->control_fd, &control, sizeof(control)) != sizeof(control) ||
	    fcntl(follow->control_fd, F_OFD_SETLK, &lock) ||
	    setenv(BRACKET_VARIABLE, follow->control_path, 1))
		return cli_fail("cannot write %s: %s", follow->control_path, strerror(errno));
	return CLI_DONE;
}

int
follow_create(const struct follow_options *options, struct follow **out)
{
	struct follow *follow = calloc(1, sizeof(*follow));

	if (!follow)
		return cli_fail("out of memory");
	follow->options = *options;
	follow->control_fd = -1;
	follow->mode = choose_mode(options);
	follow->clock.hz = options->device->command_timestamp_hz;
	history_init(&follow->history, &options->device->gpu);

	int ret = read_clock(follow);
	int status = ret ? cli_fail("cannot read the GPU's clock: %s", strerror(-ret)) : CLI_DONE;
	if (!status && options->set && pq_result_create(options->set, &follow->result))
		status = CLI_FAILED;
	if (!status)
		status = publish_control(follow);
	/* Another part of the recording may be passing on the layer's messages already. */
	if (!status && !getenv(LAYER_LOG_VARIABLE)) {
		status = cli_layer_log_open(&follow->log);
		follow->has_log = !status;
	}
	if (status)
		follow_destroy(follow);
	else
		*out = follow;
	return status;
}

static uint64_t
report_ticks_at(const struct follow *follow, uint64_t cpu_ns)
{
	return follow_to_report_ticks(follow, pq_clock_to_ticks(&follow->clock, cpu_ns));
}

void
follow_add_reports(struct follow *follow, const struct pq_kernel_reports *reports)
{
	if (follow->mode == BRACKET_MARKERS &&
	    !history_add(&follow->history, reports, report_ticks_at(follow, monotonic_ns())))
		follow->lacks_memory = true;
}

/* Adds the batch if it is new. NULL if memory ran out. */
static struct pending_batch *
find_batch(struct follow *follow, const struct pq_batch_record *record)
{
	size_t index = follow->pending.count;

	/* The list is in order of submission, which the layer makes unique in a process. */
	for (;
	     index && follow->pending.items[index - 1].record.submitted_ns >= record->submitted_ns;
	     index--) {
		struct pending_batch *known = &follow->pending.items[index - 1];

		if (known->record.submitted_ns == record->submitted_ns &&
		    known->record.process == record->process)
			return known;
	}
	if (!array_reserve(&follow->pending, 1)) {
		follow->lacks_memory = true;
		return NULL;
	}

	struct pending_batch *batch = &follow->pending.items[index];
	memmove(batch + 1, batch, (follow->pending.count++ - index) * sizeof(*batch));
	*batch = (struct pending_batch){ .record = *record };
	return batch;
}

static void
note_finish(struct follow *follow, struct pending_batch *batch, const struct pq_record *record)
{
	struct bracket_finished *finished;

	if (batch->finished || record->size_bytes < offsetof(struct bracket_finished, snapshots))
		return;
	finished = calloc(1, sizeof(*finished));
	if (!finished) {
		follow->lacks_memory = true;
		return;
	}
	batch->finished_bytes = MIN(record->size_bytes, sizeof(*finished));
	memcpy(finished, record->data, batch->finished_bytes);
	finished->ticks[0] =
		oa_extend_near(pq_clock_to_ticks(&follow->clock, finished->batch.submitted_ns),
			       finished->ticks[0], OA_TIMESTAMP_MASK);
	finished->ticks[1] =
		oa_extend_from(finished->ticks[0], finished->ticks[1], OA_TIMESTAMP_MASK);
	batch->finished = finished;
	batch->record = finished->batch;
}

static void
note_batch(struct follow *follow, const struct pq_record *record)
{
	const struct pq_batch_record *message = record->data;

	if (record->size_bytes < sizeof(*message) || message->gap >= PQ_BATCH_GAP_COUNT)
		return;

	struct pending_batch *batch = find_batch(follow, message);
	if (!batch)
		return;
	if (record->type == BRACKET_FINISHED)
		note_finish(follow, batch, record);
	else if (record->type == BRACKET_REFUSED)
		batch->is_handed_over = true;
	else
		batch->is_announced = true;
}

void
follow_add_record(struct follow *follow, const struct pq_record *record)
{
	if (record->type == BRACKET_OTHER_GPU)
		snprintf(follow->other_gpu, sizeof(follow->other_gpu), "%.*s",
			 (int)MIN(record->size_bytes, sizeof(follow->other_gpu) - 1),
			 (const char *)record->data);
	else if (record->type >= BRACKET_SUBMITTING && record->type <= BRACKET_FINISHED)
		note_batch(follow, record);
}

static bool
is_in_flight(const struct pending_batch *batch)
{
	return !batch->finished && !batch->record.gap && !batch->is_handed_over &&
	       !batch->is_abandoned;
}

static bool
is_alive(uint32_t process)
{
	return kill((pid_t)process, 0) == 0 || errno != ESRCH;
}

static const struct pending_batch *
find_next(const struct follow *follow, const struct pending_batch *batch)
{
	const struct pending_batch *end = follow->pending.items + follow->pending.count;

	for (const struct pending_batch *next = batch + 1; next < end; next++) {
		if (next->record.process == batch->record.process &&
		    next->record.context == batch->record.context &&
		    next->record.engine_class == batch->record.engine_class &&
		    !next->is_handed_over)
			return next;
	}
	return NULL;
}

/* A batch waits for the report after it, and for the next batch if that may precede the report. */
static bool
is_complete(const struct follow *follow, const struct pending_batch *batch,
	    const struct pending_batch *next)
{
	if (!batch->finished || batch->record.gap)
		return !is_in_flight(batch);
	if (follow->clock_read_ns < batch->record.retired_ns)
		return false;
	if (!follow_uses_history(follow, batch))
		return true;
	if (history_get_next_ticks(&follow->history,
				   follow_to_report_ticks(follow, batch->finished->ticks[1])) >
	    follow->settled_ticks)
		return false;
	return !next || !is_in_flight(next);
}

static void
hand_over(struct follow *follow, bool is_last)
{
	size_t kept = 0;

	array_for_each(batch, &follow->pending) {
		const struct pending_batch *next =
			batch->finished && !batch->is_handed_over ? find_next(follow, batch) : NULL;
		struct followed_batch followed;

		if (!batch->is_handed_over && (is_last || is_complete(follow, batch, next))) {
			bool next_is_timed = next && next->finished && !next->record.gap;

			follow_charge(follow, batch, next_is_timed ? next : NULL, &followed);
			follow->gap_counts[followed.record.gap]++;
			follow->has_batches = batch->is_handed_over = true;
			follow->options.take(follow->options.user, &followed);
		}
		if (batch->is_handed_over &&
		    (batch->is_announced || batch->is_abandoned || is_last))
			free(batch->finished);
		else
			follow->pending.items[kept++] = *batch;
	}
	follow->pending.count = kept;
}

/* A dead process's last messages may still be in the spool, so it is given up a check later. */
static void
abandon_orphans(struct follow *follow, uint64_t now_ns)
{
	array_for_each(batch, &follow->pending) {
		batch->is_abandoned |= batch->is_orphan;
		batch->is_orphan = batch->is_handed_over || !is_alive(batch->record.process);
	}
	follow->checked_ns = now_ns;
}

void
follow_poll(struct follow *follow)
{
	uint64_t now_ns = monotonic_ns();

	/* If the GPU has gone, the points so far must do. */
	if (now_ns - follow->clock_read_ns > CLOCK_PERIOD_NS)
		read_clock(follow);
	if (now_ns - follow->checked_ns > CHECK_PERIOD_NS)
		abandon_orphans(follow, now_ns);
	hand_over(follow, false);

	/* A batch that is announced next may have been submitted since the previous poll. */
	uint64_t needed_ns = follow->polled_ns;
	if (follow->pending.count)
		needed_ns = MIN(needed_ns, follow->pending.items[0].record.submitted_ns);
	needed_ns -= MIN(needed_ns, MARGIN_NS);
	history_forget(&follow->history, report_ticks_at(follow, needed_ns));
	pq_clock_forget(&follow->clock, needed_ns);
	follow->polled_ns = follow->polling_ns;
	follow->polling_ns = now_ns;
	if (follow->history.points.count)
		follow->settled_ticks =
			follow->history.points.items[follow->history.points.count - 1]
				.values[OA_RAW_TIME];
}

void
follow_stop(struct follow *follow)
{
	struct bracket_control control;

	if (!follow->control_path || follow->control_fd < 0)
		return;
	follow->has_layer =
		pread(follow->control_fd, &control, sizeof(control), 0) == sizeof(control) &&
		control.has_layer;
	unlink(follow->control_path);
	unsetenv(BRACKET_VARIABLE);
	close(follow->control_fd);
	follow->control_fd = -1;
}

bool
follow_is_waiting(const struct follow *follow)
{
	array_for_each(batch, &follow->pending) {
		if (is_in_flight(batch) && is_alive(batch->record.process))
			return true;
	}
	return false;
}

static void
close_log(struct follow *follow)
{
	if (!follow->has_log)
		return;
	cli_layer_log_close(&follow->log, NULL);
	unsetenv(LAYER_LOG_VARIABLE);
	follow->has_log = false;
}

void
follow_finish(struct follow *follow)
{
	follow_stop(follow);
	read_clock(follow);
	hand_over(follow, true);
	close_log(follow);
	for (unsigned int gap = PQ_BATCH_TIMED + 1; gap < PQ_BATCH_GAP_COUNT; gap++) {
		if (follow->gap_counts[gap])
			cli_say("warning: batches not measured: %" PRIu64 "; %s",
				follow->gap_counts[gap], timeline_describe_gap(gap));
	}
	if (follow->other_gpu[0])
		cli_say("warning: the command used the GPU at %s, but %s was measured; choose with "
			"--device",
			follow->other_gpu, follow->options.device->pci_address);
	if (follow->lacks_memory)
		cli_say("warning: memory ran out, so some batches are missing");
}

bool
follow_explain_if_empty(const struct follow *follow, const char *program)
{
	if (follow->has_batches)
		return true;
	if (follow->has_layer)
		cli_say("%s gave the GPU at %s no work that could be seen. It may render in "
			"software "
			"or through a server: see `perfquery-cli doctor`, or count the whole GPU "
			"with -a",
			program, follow->options.device->pci_address);
	else
		cli_layer_explain_absence(program);
	return false;
}

void
follow_destroy(struct follow *follow)
{
	if (!follow)
		return;
	follow_stop(follow);
	close_log(follow);
	array_for_each(batch, &follow->pending)
		free(batch->finished);
	pq_result_destroy(follow->result);
	free(follow->pending.items);
	free(follow->history.points.items);
	free(follow->clock.points.items);
	free(follow->control_path);
	free(follow);
}
