/* Reads the records of run-records.h, and puts them into words and JSON. */
#include "analysis/model/ending.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>

#include "analysis/format/json.h"

#define MOST_NAMED_RANGES 6

PRINTF_LIKE(2) static void append(char text[ENDING_SENTENCE_BYTES], const char *format, ...)
{
	size_t length = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + length, ENDING_SENTENCE_BYTES - length, format, args);
	va_end(args);
}

static double
seconds(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_S;
}

static const char *
name_signal(uint32_t number, char name[24])
{
	const char *known = number < NSIG ? sigabbrev_np((int)number) : NULL;

	if (known)
		snprintf(name, 24, "SIG%s", known);
	else
		snprintf(name, 24, "signal %u", number);
	return name;
}

static const char *
get_last_call(const struct pq_ending_record *record)
{
	const char *space = strrchr(record->calls, ' ');

	return space ? space + 1 : record->calls;
}

/* "a a b" becomes "a (2 times), b". */
static void
append_names(char *text, const char *names)
{
	for (const char *at = names, *next; *at; at = next) {
		size_t length = strcspn(at, " "), count = 0;

		for (next = at;
		     strncmp(next, at, length) == 0 && strcspn(next, " ") == length && *next;
		     next += length + (next[length] == ' '))
			count++;
		append(text, "%s%.*s", at == names ? "" : ", ", (int)length, at);
		if (count > 1)
			append(text, " (%zu times)", count);
	}
}

static void
append_how(char *text, const struct pq_ending_record *record)
{
	char name[24];

	if (record->kind == PQ_ENDING_RUNNING)
		append(text, "When the recording ended, the program was still");
	else if (record->kind == PQ_ENDING_SIGNAL)
		append(text, "The program %s %s",
		       record->code == record->stop_signal ? "was stopped by" : "died of",
		       name_signal(record->code, name));
	else
		append(text, "The program exited with status %u", record->code);
	if (record->kind == PQ_ENDING_EXIT && record->stop_signal)
		append(text, " after %s", name_signal(record->stop_signal, name));
	else if (record->kind == PQ_ENDING_EXIT && record->code > 128 &&
		 record->code <= 128 + SIGSYS)
		append(text, " (a shell's way to say %s)", name_signal(record->code - 128, name));
}

static void
append_where(char *text, const struct pq_ending_record *record)
{
	bool is_in_call = record->flags & PQ_ENDING_IN_CALL;
	bool is_filtered = record->flags & PQ_ENDING_FILTERED;
	bool hangs = record->since_call_ns >= PQ_ENDING_HANG_NS;
	const char *api = strncmp(get_last_call(record), "vk", 2) == 0 ? "Vulkan" : "GL";

	append(text, " in frame %u", record->frame);
	if (record->frame_ns >= PQ_ENDING_HANG_NS)
		append(text, ", %.1f s into it", seconds(record->frame_ns));
	if (is_in_call && hangs)
		append(text, ". It had been inside %s for %.1f s", get_last_call(record),
		       seconds(record->since_call_ns));
	else if (is_in_call)
		append(text, ", inside %s", get_last_call(record));
	else if (hangs && !is_filtered)
		append(text, ". It had made no %s call for %.1f s", api,
		       seconds(record->since_call_ns));
	else if (!is_filtered)
		append(text, ", between %s calls", api);
	append(text, ". Its last %scalls: ", is_filtered ? "recorded " : "");
	append_names(text, record->calls);
	if (record->other_calls[0]) {
		append(text, ". Other threads were inside ");
		append_names(text, record->other_calls);
	}
}

const char *
ending_describe(const struct pq_ending_record *record, char text[ENDING_SENTENCE_BYTES])
{
	bool is_plain =
		record->kind == PQ_ENDING_RUNNING
			? !pq_ending_is_stuck(record)
			: record->kind == PQ_ENDING_EXIT && !record->code && !record->stop_signal;

	if (is_plain)
		return NULL;
	*text = '\0';
	append_how(text, record);
	if (record->flags & PQ_ENDING_HAS_FRAME)
		append_where(text, record);
	append(text, ".");
	return text;
}

const char *
ending_describe_ranges(const struct ending *ending, uint64_t start_ns,
		       char text[ENDING_SENTENCE_BYTES])
{
	size_t count = ending->ranges.count, named = MIN(count, MOST_NAMED_RANGES);
	uint64_t slow_count = 0;

	if (!count)
		return NULL;
	*text = '\0';
	append(text, "Only ");
	for (size_t i = 0; i < named; i++) {
		const struct pq_range_record *range = &ending->ranges.items[i];

		append(text, "%s%.1f to %.1f s",
		       !i	       ? ""
		       : i + 1 < count ? ", "
				       : " and ",
		       seconds(range->start_ns - MIN(start_ns, range->start_ns)),
		       seconds(range->end_ns - MIN(start_ns, range->end_ns)));
	}
	if (count > named)
		append(text, " and %zu later ranges", count - named);
	append(text, " of the run %s kept", count > 1 ? "were" : "was");
	array_for_each(range, &ending->ranges)
		slow_count += range->slow_count;
	if (slow_count)
		append(text, ", around %ju frame%s slower than %g ms", (uintmax_t)slow_count,
		       slow_count > 1 ? "s" : "",
		       (double)ending->ranges.items->limit_ns / NS_PER_MS);
	append(text, ".");
	return text;
}

size_t
ending_find_range(const struct ending *ending, uint64_t time_ns)
{
	const struct pq_range_record *ranges = ending->ranges.items;
	size_t at = 0;

	while (at + 1 < ending->ranges.count &&
	       time_ns > ranges[at].end_ns / 2 + ranges[at + 1].start_ns / 2)
		at++;
	return at;
}

static void
write_names(struct json *json, const char *key, const char *names)
{
	char copy[sizeof(((struct pq_ending_record *)NULL)->calls)];

	snprintf(copy, sizeof(copy), "%s", names);
	json_begin(json, key, '[');
	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		if (*name)
			json_text(json, NULL, name);
	}
	json_end(json, ']');
}

static void
write_ending(struct json *json, const struct ending *ending, uint64_t start_ns)
{
	static const char *const kinds[] = { "running", "exit", "signal" };
	const struct pq_ending_record *record = &ending->record;
	char name[24];

	json_begin(json, NULL, '{');
	json_text(json, "how", kinds[record->kind]);
	if (record->kind == PQ_ENDING_EXIT)
		json_uint(json, "status", record->code);
	if (record->kind == PQ_ENDING_SIGNAL)
		json_text(json, "signal", name_signal(record->code, name));
	if (record->stop_signal)
		json_text(json, "stopped_by", name_signal(record->stop_signal, name));
	json_uint(json, "time_ns", record->time_ns - MIN(start_ns, record->time_ns));
	if (record->flags & PQ_ENDING_HAS_FRAME) {
		json_uint(json, "process", record->process);
		json_uint(json, "thread", record->thread);
		json_uint(json, "frame", record->frame);
		json_uint(json, "frame_ns", record->frame_ns);
		write_names(json, "last_calls", record->calls);
		json_text(json, "in_call",
			  record->flags & PQ_ENDING_IN_CALL ? get_last_call(record) : NULL);
		json_uint(json, "since_call_ns", record->since_call_ns);
		write_names(json, "other_threads_in", record->other_calls);
	}
	json_end(json, '}');
}

static void
write_ranges(struct json *json, const struct ending *ending, uint64_t start_ns)
{
	json_begin(json, NULL, '[');
	array_for_each(range, &ending->ranges) {
		json_begin(json, NULL, '{');
		json_uint(json, "start_ns", range->start_ns - MIN(start_ns, range->start_ns));
		json_uint(json, "end_ns", range->end_ns - MIN(start_ns, range->end_ns));
		if (range->limit_ns)
			json_uint(json, "slow_frames", range->slow_count);
		json_end(json, '}');
	}
	json_end(json, ']');
}

static int
note_json(const struct ending *ending, uint64_t start_ns, struct row_sink *sink, const char *name,
	  void (*write)(struct json *, const struct ending *, uint64_t))
{
	char *text = NULL;
	size_t size_bytes;
	struct pen pen;
	FILE *file = open_memstream(&text, &size_bytes);

	if (!file)
		return -ENOMEM;
	pen_init(&pen, file);
	write(&(struct json){ &pen, .is_spaced = true }, ending, start_ns);

	int ret = pen_flush(&pen);
	ret = fclose(file) || ret ? -ENOMEM : sink->note(sink, name, cell_json(text));
	free(text);
	return ret;
}

int
ending_note(const struct ending *ending, uint64_t start_ns, struct row_sink *sink)
{
	char text[ENDING_SENTENCE_BYTES];
	int ret = 0;

	if (ending_describe_ranges(ending, start_ns, text)) {
		ret = sink->note(sink, "kept", cell_text(text));
		ret = ret ? ret : note_json(ending, start_ns, sink, "ranges", write_ranges);
	}
	if (!ret && ending->has_record && ending_describe(&ending->record, text))
		ret = sink->note(sink, "ended", cell_text(text));
	if (!ret && ending->has_record)
		ret = note_json(ending, start_ns, sink, "ending", write_ending);
	if (!ret && ending->advice[0])
		ret = sink->note(sink, "advice", cell_text(ending->advice));
	return ret;
}

static void
take_ending(struct ending *ending, const struct pq_ending_record *given)
{
	struct pq_ending_record *record = &ending->record;

	if (given->kind > PQ_ENDING_SIGNAL)
		return;
	ending->has_record = true;
	*record = *given;
	record->calls[sizeof(record->calls) - 1] = '\0';
	record->other_calls[sizeof(record->other_calls) - 1] = '\0';
	snprintf(ending->last_call, sizeof(ending->last_call), "%.63s", get_last_call(record));
}

int
ending_add_record(struct ending *ending, const struct pq_record *record)
{
	if (record->type == PQ_RECORD_RANGE && record->size_bytes >= sizeof(struct pq_range_record))
		return array_append(&ending->ranges, record->data, 1) ? 0 : -ENOMEM;
	if (record->type == PQ_RECORD_ENDING && record->size_bytes >= sizeof(ending->record))
		take_ending(ending, record->data);
	if (record->type == PQ_RECORD_ADVICE)
		snprintf(ending->advice, sizeof(ending->advice), "%.*s",
			 (int)MIN(record->size_bytes, sizeof(ending->advice) - 1),
			 (const char *)record->data);
	return 0;
}

int
ending_extend_frame(const struct ending *ending, struct frames *frames)
{
	const struct pq_ending_record *record = &ending->record;
	uint64_t inside_ns = MIN(record->since_call_ns, record->frame_ns);
	const struct gl_call call = {
		.function = ending->last_call,
		.scope = "",
		.kind = record->call_kind < PQ_CALL_KIND_COUNT ? record->call_kind : PQ_CALL_OTHER,
		.count = 1,
		.process = record->process,
		.thread = record->thread,
		.frame = record->frame,
		.size_bytes = PQ_CALL_UNKNOWN,
		.start_ns = record->frame_start_ns + record->frame_ns - inside_ns,
		.cpu_ns = inside_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
	};
	const struct pq_frame_record frame = {
		.process = record->process,
		.thread = record->thread,
		.frame = record->frame,
		.flags = PQ_FRAME_UNFINISHED,
		.start_ns = record->frame_start_ns,
		.duration_ns = record->frame_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = PQ_CALL_UNKNOWN,
		.driver_cpu_ns = PQ_CALL_UNKNOWN,
		.display_cpu_ns = PQ_CALL_UNKNOWN,
	};

	if (!pq_ending_is_stuck(record) || !(record->flags & PQ_ENDING_FRAME_KEPT))
		return 0;

	int ret = (record->flags & PQ_ENDING_IN_CALL) && inside_ns >= PQ_ENDING_HANG_NS
			  ? frames_add_call(frames, &call)
			  : 0;
	return ret ? ret : frames_add_record(frames, &frame);
}

void
ending_release(struct ending *ending)
{
	free(ending->ranges.items);
}
