#include "analysis/rules/survey.h"

#include <math.h>

#include "analysis/loop/loop.h"
#include "perfquery/recording/reader.h"

/* FramePacing looks this many frames to each side, and allows this much jitter. */
#define PACING_REACH 15
#define PACING_TOLERANCE 0.05

unsigned int
survey_get_cost_class(const struct gl_call *call)
{
	uint64_t cpu_ns = call->cpu_ns == PQ_CALL_UNKNOWN ? 0 : call->cpu_ns;
	uint64_t gpu_ns = call->gpu_ns == PQ_CALL_UNKNOWN ? 0 : call->gpu_ns;

	return 63 - __builtin_clzll(MAX(cpu_ns, gpu_ns) | 1);
}

struct pq_result *
survey_evaluate(struct survey *survey, const struct survey_sum *sum)
{
	if (!sum)
		return NULL;
	pq_result_set_raw(survey->scratch, &sum->raw, sum->flags);
	return survey->scratch;
}

static struct survey_sum *
add_to_sum(struct survey *survey, struct id_map *sums, uint64_t key, struct pq_result *part,
	   uint64_t work_ns)
{
	size_t rule_count = survey->findings.rules->list.count;
	struct survey_sum *sum =
		id_map_obtain(sums, key, sizeof(*sum) + rule_count * sizeof(sum->rule_ns[0]));

	if (sum) {
		oa_raw_add(&sum->raw, &part->raw);
		sum->flags |= part->flags;
		sum->count++;
		sum->work_ns += work_ns == PQ_CALL_UNKNOWN ? 0 : work_ns;
	}
	return sum;
}

/* A scope includes those inside it. */
static int
add_to_scopes(struct survey *survey, const struct gl_call *call)
{
	for (size_t end = 1; call->scope[end - 1]; end++) {
		if (call->scope[end] && call->scope[end] != '/')
			continue;

		struct survey_sum *sum =
			add_to_sum(survey, &survey->scope_sums, hash_bytes(0, call->scope, end),
				   call->counters, call->gpu_ns);
		if (!sum)
			return -ENOMEM;
		sum->path = call->scope;
		sum->path_length = end;
	}
	return 0;
}

static double
busy_ns(struct pq_result *result)
{
	double ns = rules_read_counter(result, "GpuTime");
	double busy = rules_read_counter(result, "GpuBusy");

	return fmax(0, isnan(busy) ? ns : ns * fmin(busy, 100) / 100);
}

/* Draws say more than frames do, so they take a frame's place as the example. */
static void
note_instance(struct finding *finding, const struct finding *instance)
{
	if (instance->place < finding->place)
		return;

	uint64_t count = instance->place == finding->place ? finding->count + 1 : 1;
	double share = finding->share;
	if (count == 1 || instance->worst_ns > finding->worst_ns)
		*finding = *instance;
	finding->count = count;
	finding->share = share;
}

struct rule_verdict
survey_judge_call(struct survey *survey, const struct gl_call *call, struct rule_evidence *evidence)
{
	const struct rule_subject subject = { .result = call->counters,
					      .work_ns = MAX(call->gpu_ns, 1) };

	return rules_judge(survey->findings.rules, &subject, evidence);
}

static void
judge_draw(struct survey *survey, const struct gl_call *call, struct survey_sum *sum)
{
	struct findings *findings = &survey->findings;
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict = survey_judge_call(survey, call, evidence);

	findings->checked |= verdict.checked;
	findings->flags |= pq_result_get_flags(call->counters);
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		if (!(verdict.found >> i & 1))
			continue;

		uint64_t ns = call->gpu_ns != PQ_CALL_UNKNOWN ? call->gpu_ns
							      : (uint64_t)busy_ns(call->counters);
		sum->rule_ns[i] += ns;
		note_instance(&findings->of_rule[i], &(struct finding){ .place = FINDING_IN_DRAWS,
									.evidence = evidence[i],
									.worst_ns = ns,
									.process = call->process,
									.frame = call->frame,
									.call = call->number });
	}
}

static int
add_counters(struct survey *survey, const struct gl_call *call)
{
	if (!survey->scratch && pq_result_create(call->counters->set, &survey->scratch))
		return -ENOMEM;
	if (call->counters->set != survey->scratch->set) {
		survey->findings.flags |= PQ_RESULT_INCOMPLETE;
		return 0;
	}

	struct survey_sum *sum =
		add_to_sum(survey, &survey->frame_sums, call_frame_key(call->process, call->frame),
			   call->counters, call->gpu_ns);
	if (!sum)
		return -ENOMEM;
	judge_draw(survey, call, sum);
	return add_to_scopes(survey, call);
}

static int
on_call(void *data, const struct gl_call *call)
{
	struct survey *survey = data;
	int ret = call_profile_add_call(survey->profile, call);

	if (ret || !view_range_includes(&survey->request->frames, call->frame) ||
	    !view_includes_time(survey->request, survey->reader, call->start_ns))
		return ret;
	survey->call_count++;
	survey->findings.flags |= call->lacks_counters ? PQ_RESULT_INCOMPLETE : 0;
	survey->cost_counts[survey_get_cost_class(call)]++;
	return call->counters ? add_counters(survey, call) : 0;
}

static int
on_frame(void *data, const struct pq_frame_record *frame)
{
	return call_profile_add_frame(((struct survey *)data)->profile, frame);
}

/* Unlike view_scan(), this leaves the reader open on failure too, for the results that need it. */
static int
read_records(const struct view_request *request,
	     int (*visit)(void *user, struct pq_reader *reader, const struct pq_record *record),
	     void *user, struct pq_reader **out)
{
	const struct pq_record *record;
	int ret = request->input->open(request->input, out);

	while (!ret && (ret = pq_reader_next(*out, &record)) == 0)
		ret = visit(user, *out, record);
	return ret == -ENODATA ? 0 : ret;
}

static int
add_to_log(void *log, struct pq_reader *reader, const struct pq_record *record)
{
	call_log_set_reader(log, reader);

	int ret = call_log_add(log, record->type, record->data, record->size_bytes);
	return ret ? pq_fail(reader->context, ret, "%s: cannot read its calls: %s",
			     pq_reader_get_name(reader), strerror(-ret))
		   : 0;
}

int
survey_read_calls(const struct view_request *request, struct call_log *log, struct pq_reader **out)
{
	int ret = read_records(request, add_to_log, log, out);

	return ret ? ret : call_log_finish(log);
}

static int
select_frames(struct survey *survey)
{
	const struct call_frame *frames;
	size_t count;

	if (call_profile_finish(survey->profile, &frames, &count) ||
	    !array_reserve(&survey->frames, count))
		return pq_fail_memory(survey->request->context);
	for (size_t i = 0; i < count; i++) {
		const struct pq_frame_record *record = &frames[i].record;

		if (view_range_includes(&survey->request->frames, record->frame) &&
		    view_includes_time(survey->request, survey->reader, record->start_ns))
			survey->frames.items[survey->frames.count++] =
				(struct survey_frame){ .costs = &frames[i] };
	}
	return 0;
}

/* The first process's frame in which a span of the stream begins. Spans come in order. */
static const struct pq_frame_record *
find_frame(const struct survey *survey, size_t *at, uint64_t cpu_ns)
{
	const struct survey_frame *frames = survey->frames.items;

	for (; *at < survey->frames.count; ++*at) {
		const struct pq_frame_record *record = &frames[*at].costs->record;

		if (record->process != frames[0].costs->record.process || cpu_ns < record->start_ns)
			break;
		if (cpu_ns < record->start_ns + record->duration_ns)
			return record;
	}
	return NULL;
}

struct report_reader {
	struct visitor visitor;
	survey_visit visit;
	void *user;
	struct pq_result *result;
};

static int
take_run(void *state, const struct pq_run *run)
{
	struct report_reader *reader = state;
	const struct reports *reports = &reader->visitor.model->reports;
	struct oa_raw raw;

	if (reports->has_others)
		return 0;
	if (!reader->result && pq_result_create(reports->set, &reader->result))
		return -ENOMEM;
	pq_reader_clear_raw(reports->reader, &raw);
	if (!reports_is_long_gap(run))
		pq_reader_add_run(reports->reader, run, &raw);
	pq_result_set_raw(reader->result, &raw, run->flags);
	return reader->visit(reader->user, reader->result,
			     reports_get_time_ns(reports, run->start_ticks),
			     reports_get_time_ns(reports, run->end_ticks));
}

static int
end_runs(void *state)
{
	return ((struct visitor *)state)->model->reports.has_others ? VIEW_AGAIN : 0;
}

int
survey_read_reports(const struct view_request *request, size_t most, survey_visit visit, void *user,
		    struct pq_reader **out)
{
	static const struct view view = { NULL, sizeof(struct report_reader), .run = take_run,
					  .end = end_runs };
	struct loop loop = { request };
	struct report_reader *reader =
		loop_add(&loop, (struct visitor){ &view, .most_spans = most });

	if (!reader)
		return -ENOMEM;
	reader->visit = visit;
	reader->user = user;

	int ret = loop_finish(&loop);
	pq_result_destroy(reader->result);
	if (loop.readers.count)
		*out = loop.readers.items[--loop.readers.count];
	loop_release(&loop);
	return ret;
}

struct report_adder {
	struct survey *survey;
	uint64_t origin_ns;
	size_t frame;
};

static int
add_reports(void *user, struct pq_result *part, uint64_t start_ns, uint64_t end_ns)
{
	struct report_adder *adder = user;
	struct survey *survey = adder->survey;
	const struct pq_frame_record *frame =
		find_frame(survey, &adder->frame, adder->origin_ns + start_ns);

	survey->has_reports = true;
	if (!survey->scratch && pq_result_create(part->set, &survey->scratch))
		return -ENOMEM;
	pq_result_add(survey->scratch, part);
	if (!frame)
		return 0;

	struct survey_sum *sum = add_to_sum(survey, &survey->frame_sums,
					    call_frame_key(frame->process, frame->frame), part, 0);
	if (sum)
		sum->flags |= PQ_RESULT_ESTIMATED;
	return sum ? 0 : -ENOMEM;
}

static int
read_reports(struct survey *survey)
{
	struct report_adder adder = { survey, pq_reader_get_start_ns(survey->reader) };

	survey_close_reader(survey);

	int ret = survey_read_reports(survey->request, survey->frames.count ? 1 : SIZE_MAX,
				      add_reports, &adder, &survey->reader);
	if (ret || !survey->scratch)
		return ret;
	survey->findings.flags |= survey->scratch->flags;
	if (!survey->frame_sums.count)
		findings_add_totals(&survey->findings, survey->scratch);
	return 0;
}

static int
add_batch(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	struct survey *survey = user;
	struct pq_result *part;
	uint64_t time_ns;

	int ret = timeline_get_counters(reader, record, &time_ns, &part);
	if (ret || !part || survey->request->frames.is_set ||
	    !view_includes_time(survey->request, reader, time_ns))
		return ret;
	if (!survey->scratch && pq_result_create(part->set, &survey->scratch))
		return pq_fail_memory(survey->request->context);
	if (pq_result_add(survey->scratch, part))
		survey->findings.flags |= PQ_RESULT_INCOMPLETE;
	return 0;
}

/* The last resort: the counters that the layer took around the command's batches. */
static int
read_batches(struct survey *survey)
{
	survey_close_reader(survey);

	int ret = read_records(survey->request, add_batch, survey, &survey->reader);
	if (!ret && survey->scratch)
		findings_add_totals(&survey->findings, survey->scratch);
	return ret;
}

/* The common refresh rate of which a frame lasts one period, or 0. */
static unsigned int
refresh_hz(const struct survey_frame *frame)
{
	static const unsigned int rates[] = { 30, 50, 60, 75, 90, 100, 120, 144, 165, 240 };
	double seconds = (double)frame->costs->record.duration_ns / NS_PER_S;

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		if (fabs(seconds * rates[i] - 1) < PACING_TOLERANCE)
			return rates[i];
	}
	return 0;
}

static uint8_t
measure_pacing(const struct survey *survey, size_t index)
{
	unsigned int hz = refresh_hz(&survey->frames.items[index]);
	size_t first = index - MIN(index, PACING_REACH);
	size_t end = MIN(survey->frames.count, index + PACING_REACH + 1);
	size_t alike = 0;

	for (size_t i = first; hz && i < end; i++)
		alike += refresh_hz(&survey->frames.items[i]) == hz;
	return 100 * alike / (end - first);
}

struct rule_verdict
survey_judge_frame(struct survey *survey, const struct survey_frame *frame,
		   struct rule_evidence *evidence)
{
	const struct call_frame *costs = frame->costs;
	bool has_all_calls = costs->count &&
			     !(call_log_get_info(survey->log)->thread_flags & PQ_THREAD_FILTERED);
	bool has_gpu_time = costs->record.gpu_ns != PQ_CALL_UNKNOWN && !costs->gpu_missing &&
			    (has_all_calls || !costs->count);
	const double facts[FACT_COUNT] = {
		[FACT_FRAME_TIME] = (double)costs->record.duration_ns,
		[FACT_FRAME_GPU_TIME] = has_gpu_time ? (double)costs->record.gpu_ns : NAN,
		[FACT_FRAME_SWAP_TIME] = has_all_calls ? (double)costs->kind_ns[PQ_CALL_SWAP] : NAN,
		[FACT_FRAME_SYNC_TIME] = has_all_calls ? (double)costs->kind_ns[PQ_CALL_WAIT] : NAN,
		[FACT_FRAME_PROFILER_TIME] = (double)costs->profiler_ns,
		[FACT_FRAME_PACING] = frame->pacing,
	};
	const struct rule_subject subject = {
		.result = survey_evaluate(survey, frame->sum),
		.facts = costs->record.flags & PQ_FRAME_UNFINISHED ? NULL : facts,
		.work_ns = frame->sum ? frame->sum->work_ns : 0,
	};

	return rules_judge(survey->findings.rules, &subject, evidence);
}

/* Adds to each finding's share the nanoseconds of this frame that it explains. */
static void
add_frame(struct survey *survey, struct survey_frame *frame)
{
	const struct pq_frame_record *record = &frame->costs->record;
	struct findings *findings = &survey->findings;
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict = survey_judge_frame(survey, frame, evidence);

	frame->found = verdict.found;
	findings->checked |= verdict.checked;
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		uint64_t ns = frame->sum ? frame->sum->rule_ns[i] : 0;

		if (!ns && verdict.found >> i & 1) {
			ns = findings->rules->list.items[i].level == RULE_FRAME
				     ? record->duration_ns
				     : (uint64_t)busy_ns(survey->scratch);
			note_instance(&findings->of_rule[i],
				      &(struct finding){ .place = FINDING_IN_FRAMES,
							 .evidence = evidence[i],
							 .worst_ns = ns,
							 .process = record->process,
							 .frame = record->frame });
		}
		findings->of_rule[i].share += (double)MIN(ns, record->duration_ns);
	}
}

static void
judge_frames(struct survey *survey)
{
	struct finding *of_rule = survey->findings.of_rule;
	struct finding of_totals[RULES_MAX];
	double total_ns = 0;

	memcpy(of_totals, of_rule, sizeof(of_totals));
	for (size_t i = 0; i < survey->frames.count; i++) {
		struct survey_frame *frame = &survey->frames.items[i];
		const struct pq_frame_record *record = &frame->costs->record;

		frame->sum = id_map_get_pointer(&survey->frame_sums,
						call_frame_key(record->process, record->frame));
		frame->pacing = measure_pacing(survey, i);
		total_ns += (double)record->duration_ns;
		add_frame(survey, frame);
	}
	for (size_t i = 0; i < RULES_MAX; i++) {
		if (of_totals[i].place == FINDING_IN_TOTALS)
			of_rule[i] = of_totals[i];
		else
			of_rule[i].share = total_ns > 0 ? 100 * of_rule[i].share / total_ns : NAN;
	}
}

/* What must outlive the reader. */
static int
copy_facts(struct survey *survey)
{
	struct findings *findings = &survey->findings;
	struct pq_context *context = survey->request->context;
	const char *command = pq_reader_get_fact(survey->reader, "command");

	findings->flags |=
		pq_reader_get_flags(survey->reader) | call_log_get_info(survey->log)->result_flags;
	findings->command = survey->command = command ? strdup(command) : NULL;
	findings->verb =
		survey->call_count ? "perfquery-cli record --calls" : "perfquery-cli record";
	/* If calls were asked for and gave no whole frame, asking again is no help. */
	findings->wants_frames =
		!survey->call_count && !pq_reader_get_fact(survey->reader, "calls");
	array_for_each(frame, &survey->frames)
		findings->wants_frames |= !(frame->costs->record.flags & PQ_FRAME_UNFINISHED);
	findings->catalog = NULL;
	if (!survey->scratch || !findings_get_catalog(survey->scratch))
		return 0;
	return pq_catalog_create(context, &survey->scratch->set->catalog->sources.gpu,
				 &findings->catalog);
}

int
survey_take(struct survey *survey, const struct view_request *request)
{
	*survey = (struct survey){
		.request = request,
		.log = call_log_create(&(struct call_handlers){
			.call = on_call, .frame = on_frame, .data = survey }),
		.profile = call_profile_create(),
	};
	if (!survey->log || !survey->profile)
		return pq_fail_memory(request->context);

	int ret = rules_open(request->context, view_get_setting(request, "rules"),
			     &survey->findings.rules);
	ret = ret ? ret : survey_read_calls(request, survey->log, &survey->reader);
	ret = ret ? ret : select_frames(survey);
	if (!ret && !survey->scratch && pq_reader_get_gpu(survey->reader)) {
		ret = read_reports(survey);
		if (!ret && !survey->scratch)
			ret = read_batches(survey);
	}
	if (ret) {
		survey->findings.catalog = NULL;
		return ret;
	}
	judge_frames(survey);
	return copy_facts(survey);
}

void
survey_close_reader(struct survey *survey)
{
	pq_result_destroy(survey->scratch);
	pq_reader_close(survey->reader);
	survey->scratch = NULL;
	survey->reader = NULL;
	if (survey->findings.rules)
		survey->findings.rules->bound = NULL;
}

void
survey_release(struct survey *survey)
{
	call_log_destroy(survey->log);
	survey_close_reader(survey);
	call_profile_destroy(survey->profile);
	pq_catalog_close(survey->findings.catalog);
	rules_close(survey->findings.rules);
	id_map_destroy_all(&survey->frame_sums, free);
	id_map_destroy_all(&survey->scope_sums, free);
	free(survey->frames.items);
	free(survey->command);
}
