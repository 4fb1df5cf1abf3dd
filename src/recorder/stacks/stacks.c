/* Takes the stacks that the program's calls send, has its threads sampled, and names both. */
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/stack-records.h"
#include "recorder/ranges.h"
#include "recorder/stacks/libdw.h"
#include "recorder/stacks/sampler.h"

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

struct libdw_functions libdw;

struct stack_source {
	struct recorder *recorder;
	struct stack_table *table;
	struct sampler *sampler;
	struct id_map maps; /* by process and thread */
};

static int
create(struct recorder *recorder, void **state)
{
	if (!recorder->options.wants_stacks || (recorder->settings.flags & CAPTURE_REPLAY))
		return 0;

	const char *error = ON_DEMAND_LOAD("libdw.so.1", LIBDW_FUNCTIONS, libdw);
	if (error) {
		recorder_warn(recorder, "recording no stacks; install libdw1 (%s)", error);
		return 0;
	}

	struct stack_source *source = *state = calloc(1, sizeof(*source));
	if (!source || !(source->table = stack_table_create()) ||
	    !(source->sampler = sampler_create(source->table, &recorder->children.reaping)))
		return pq_fail_memory(recorder->context);
	source->recorder = recorder;
	recorder->settings.flags |= CAPTURE_STACKS;
	return 0;
}

static struct maps *
obtain_maps(struct stack_source *source, const struct pq_record *record)
{
	struct maps *maps = id_map_obtain(&source->maps, (uint64_t)record->pid << 32 | record->tid,
					  sizeof(*maps));

	if (maps)
		*maps = (struct maps){ (pid_t)record->pid, (pid_t)record->tid, maps->list };
	return maps;
}

static void
take_maps(struct stack_source *source, const struct pq_record *record)
{
	struct maps *maps = obtain_maps(source, record);

	if (maps)
		maps_parse(maps, record->data, record->size_bytes);

	/* A sandbox may keep the program from reading them. */
	if (maps && !maps->list.count)
		maps_read(maps);
	sampler_forget_maps(source->sampler);
}

static void
take_stack(struct stack_source *source, const struct pq_record *record)
{
	const struct capture_stack_message *message = record->data;
	struct maps *maps = obtain_maps(source, record);
	uint64_t addresses[CAPTURE_MAX_STACK_DEPTH];
	size_t count = MIN((record->size_bytes - sizeof(*message)) / sizeof(*addresses),
			   ARRAY_SIZE(addresses));

	for (size_t i = 0; i < count; i++)
		addresses[i] = message->addresses[i] - 1;
	if (maps && count)
		stack_table_add(source->table, maps, addresses, count,
				PQ_STACK_OF_CALL | (message->is_whole ? 0 : PQ_STACK_TRUNCATED),
				message->id);
}

/* Until some thread ends a frame, the first one to make a call is the likeliest to. */
static bool
is_of_frames_thread(const struct pq_record *record)
{
	const struct pq_call_thread_record *thread = record->data;

	return record->type == PQ_RECORD_FRAME ||
	       (record->type == PQ_RECORD_CALL_THREAD && record->size_bytes >= sizeof(*thread) &&
		(thread->flags & PQ_THREAD_FIRST));
}

static void
observe(void *state, const struct pq_record *record)
{
	struct stack_source *source = state;

	if (record->type == CAPTURE_MESSAGE_MAPS)
		take_maps(source, record);
	else if (record->type == CAPTURE_MESSAGE_STACK &&
		 record->size_bytes >= sizeof(struct capture_stack_message))
		take_stack(source, record);
	else if (is_of_frames_thread(record))
		sampler_watch(source->sampler, (pid_t)record->pid, (pid_t)record->tid);
}

static int
collect(void *state, bool is_due)
{
	struct stack_source *source = state;
	struct recorder *recorder = source->recorder;

	sampler_set_paused(source->sampler,
			   recorder->ranges && !ranges_are_active(recorder->ranges));
	sampler_collect(source->sampler, recorder->writer);
	return 0;
}

static int
write_to_writer(void *writer, uint32_t type, const void *payload, size_t size_bytes)
{
	return pq_writer_add(writer, type | PQ_RECORD_KEEP, payload, size_bytes);
}

/* Some distributions set the variable for everyone, and elfutils would then download at once. */
static int
write_stacks(struct stack_source *source, stack_record_sink sink, void *user)
{
	struct recorder *recorder = source->recorder;
	const char *servers = recorder->options.may_download ? NULL : getenv(SERVERS_VARIABLE);
	char *saved = servers ? strdup(servers) : NULL;

	if (servers && (!saved || setenv(SERVERS_VARIABLE, "", true))) {
		free(saved);
		return pq_fail_memory(recorder->context);
	}

	int ret = stack_table_write(source->table, sink ? sink : write_to_writer,
				    sink ? user : recorder->writer);
	if (saved)
		setenv(SERVERS_VARIABLE, saved, true);
	free(saved);
	return ret == -ENOMEM ? pq_fail_memory(recorder->context) : ret;
}

int
recorder_write_stacks(struct recorder *recorder, stack_record_sink sink, void *user)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		if (recorder_sources[i] == &source_of_stacks && recorder->states[i])
			return write_stacks(recorder->states[i], sink, user);
	}
	return 0;
}

static const char *
describe_sampling(struct recorder *recorder, struct sampler_outcome outcome)
{
	bool lacks_running = !outcome.has_used_perf && !outcome.has_used_ptrace &&
			     (outcome.running_error || outcome.blocked_error);

	if (outcome.blocked_error)
		recorder_warn(recorder,
			      "%s could not be sampled (%s); that needs kernel.yama.ptrace_scope "
			      "below 2, and a program that stays dumpable",
			      lacks_running ? "the program's stacks" : "what the program waited in",
			      strerror(outcome.blocked_error));
	else if (lacks_running)
		recorder_warn(recorder,
			      "the program was sampled only while it waited, since it %s; set "
			      "kernel.perf_event_paranoid=2 to sample it while it runs",
			      outcome.running_error == ENOEXEC
				      ? "has 32 bits"
				      : "may not be traced, or is being debugged");
	if (lacks_running)
		return outcome.blocked_error ? "none" : "waits";
	return outcome.has_used_perf ? "perf" : outcome.has_used_ptrace ? "ptrace" : "waits";
}

static int
finish(void *state)
{
	struct stack_source *source = state;
	struct recorder *recorder = source->recorder;

	sampler_stop(source->sampler);
	sampler_collect(source->sampler, recorder->writer);
	pq_writer_add_fact(recorder->writer, PQ_FACT_STACK_SAMPLING,
			   describe_sampling(recorder, sampler_get_outcome(source->sampler)));
	return write_stacks(source, NULL, NULL);
}

static void
destroy_maps(void *maps)
{
	maps_clear(maps);
	free(maps);
}

static void
destroy(void *state)
{
	struct stack_source *source = state;

	sampler_destroy(source->sampler);
	stack_table_destroy(source->table);
	id_map_destroy_all(&source->maps, destroy_maps);
	free(source);
}

const struct source source_of_stacks = {
	.create = create,
	.observe = observe,
	.poll = collect,
	.finish = finish,
	.destroy = destroy,
};
