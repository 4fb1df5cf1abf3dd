/* Finds the counters to judge, and the share of the frames' time that each rule explains. */
#include "analysis/findings/assessment.h"

#include <math.h>

#include "analysis/findings/table.h"

/* FramePacing looks this many frames to each side, and allows this much jitter. */
#define PACING_REACH 15
#define PACING_TOLERANCE 0.05

/* Of one frame. */
struct judged_draws {
	uint64_t checked;
	uint64_t rule_ns[]; /* the GPU time of those in which each rule holds */
};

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
assessment_judge_call(struct assessment *assessment, const struct gl_call *call,
		      struct rule_evidence *evidence)
{
	const struct rule_subject subject = { .result = call->counters,
					      .work_ns = MAX(call->gpu_ns, 1) };

	/* A clear or a blit runs none of the program's shaders, which the advice is about. The
	 * counters of a whole Vulkan pass go with its beginning. */
	return call_kind_is_shaded(call->kind) ||
			       (call->is_executed && call->kind == PQ_CALL_CLEAR && !call->count)
		       ? rules_judge(assessment->findings.rules, &subject, evidence)
		       : (struct rule_verdict){ 0 };
}

static int
judge_draw(struct assessment *assessment, const struct gl_call *call)
{
	struct findings *findings = &assessment->findings;
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict = assessment_judge_call(assessment, call, evidence);

	findings->checked |= verdict.checked;
	findings->flags |= pq_result_get_flags(call->counters);
	if (!verdict.checked)
		return 0;

	uint64_t ns =
		call->gpu_ns != PQ_CALL_UNKNOWN ? call->gpu_ns : (uint64_t)busy_ns(call->counters);
	struct judged_draws *draws = id_map_obtain(
		&assessment->judged_draws, call_frame_key(call->process, call->frame),
		sizeof(*draws) + findings->rules->list.count * sizeof(*draws->rule_ns));
	if (!draws)
		return -ENOMEM;
	draws->checked |= verdict.checked;
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		if (!(verdict.found >> i & 1))
			continue;
		draws->rule_ns[i] += ns;
		note_instance(&findings->of_rule[i], &(struct finding){ .place = FINDING_IN_DRAWS,
									.evidence = evidence[i],
									.worst_ns = ns,
									.process = call->process,
									.frame = call->frame,
									.call = call->number,
									.stack = call->stack });
	}
	return shader_counts_add(&assessment->by_shader, call);
}

static int
add_call(void *state, const struct gl_call *call)
{
	struct assessment *assessment = state;
	const struct pq_result *counters = call->counters;

	assessment->call_count++;
	if ((call->lacks_counters && !call->is_not_sampled) ||
	    (counters && (counters->flags & PQ_RESULT_INCOMPLETE)))
		assessment->findings.uncounted_calls++;
	if (state_sums_add(&assessment->by_state, call))
		return -ENOMEM;
	if (!counters)
		return 0;
	if (!assessment->result && pq_result_create(counters->set, &assessment->result))
		return -ENOMEM;
	return judge_draw(assessment, call);
}

/* The last resort: the counters that the layer took around the command's batches. */
static int
add_batch(void *state, const struct pq_record *record)
{
	struct assessment *assessment = state;
	const struct view_request *request = assessment->visitor.request;
	struct pq_reader *reader = assessment->visitor.model->reader;
	struct pq_result *part;
	uint64_t time_ns;

	if ((record->type != PQ_RECORD_BATCH && record->type != PQ_RECORD_PROCESS_TOTALS) ||
	    assessment->result || request->frames.is_set)
		return 0;

	int ret = timeline_get_counters(reader, record, &time_ns, &part);
	if (ret || !part || !view_includes_time(request, reader, time_ns))
		return ret;
	if (!assessment->of_batches && pq_result_create(part->set, &assessment->of_batches))
		return -ENOMEM;
	if (part->set == assessment->of_batches->set)
		return pq_result_add(assessment->of_batches, part);
	assessment->findings.other_sets++;
	return 0;
}

static int
end_frame(struct assessment *assessment)
{
	struct reports_sum *sum = &assessment->in_frame;

	if (sum->count &&
	    !counts_add(&assessment->of_reports[assessment->frame], assessment->result->set,
			&sum->raw, sum->flags | PQ_RESULT_ESTIMATED))
		return -ENOMEM;
	sum->count = 0;
	return 0;
}

/* A span belongs to the first process's frame in which it begins. Spans come in order. */
static int
add_run(void *state, const struct pq_run *run)
{
	struct assessment *assessment = state;
	const struct model *model = assessment->visitor.model;
	struct frame *const *frames = model->frames.list.items;

	if (!assessment->of_reports)
		return 0;

	uint64_t cpu_ns = reports_get_cpu_ns(&model->reports, run->start_ticks);
	for (;; assessment->frame++) {
		if (assessment->frame == model->frames.list.count)
			return 0;

		const struct pq_frame_record *record = &frames[assessment->frame]->record;
		if (record->process != frames[0]->record.process || cpu_ns < record->start_ns)
			return 0;
		if (cpu_ns < record->start_ns + record->duration_ns)
			break;
		if (end_frame(assessment))
			return -ENOMEM;
	}
	reports_add_run(&model->reports, &assessment->in_frame, run);
	return 0;
}

const struct counts_sum *
assessment_get_sum(const struct assessment *assessment, size_t index)
{
	const struct frame *frame = assessment->visitor.model->frames.list.items[index];

	if (!assessment->result)
		return NULL;
	return counts_find(assessment->of_reports ? &assessment->of_reports[index] : &frame->counts,
			   assessment->result->set);
}

/* The common refresh rate of which a frame lasts one period, or 0. */
static unsigned int
refresh_hz(const struct frame *frame)
{
	static const unsigned int rates[] = { 30, 50, 60, 75, 90, 100, 120, 144, 165, 240 };
	double seconds = (double)frame->record.duration_ns / NS_PER_S;

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		if (fabs(seconds * rates[i] - 1) < PACING_TOLERANCE)
			return rates[i];
	}
	return 0;
}

static uint8_t
measure_pacing(const struct frames *frames, size_t index)
{
	unsigned int hz = refresh_hz(frames->list.items[index]);
	size_t first = index - MIN(index, PACING_REACH);
	size_t end = MIN(frames->list.count, index + PACING_REACH + 1);
	size_t alike = 0;

	for (size_t i = first; hz && i < end; i++)
		alike += refresh_hz(frames->list.items[i]) == hz;
	return 100 * alike / (end - first);
}

struct rule_verdict
assessment_judge_frame(struct assessment *assessment, size_t index, struct rule_evidence *evidence)
{
	const struct model *model = assessment->visitor.model;
	const struct frame *frame = model->frames.list.items[index];
	const struct counts_sum *sum = assessment_get_sum(assessment, index);
	bool has_all_calls =
		frame->count && !(call_log_get_info(model->log)->thread_flags & PQ_THREAD_FILTERED);
	bool has_gpu_time = frame->record.gpu_ns != PQ_CALL_UNKNOWN && !frame->gpu_missing &&
			    (has_all_calls || !frame->count);
	const double facts[FACT_COUNT] = {
		[FACT_FRAME_TIME] = (double)frame->record.duration_ns,
		[FACT_FRAME_GPU_TIME] = has_gpu_time ? (double)frame->record.gpu_ns : NAN,
		[FACT_FRAME_SWAP_TIME] = has_all_calls ? (double)frame->swap_ns : NAN,
		[FACT_FRAME_SYNC_TIME] = has_all_calls ? (double)frame->wait_ns : NAN,
		[FACT_FRAME_PROFILER_TIME] = (double)frame->profiler_ns,
		[FACT_FRAME_PACING] = measure_pacing(&model->frames, index),
	};
	const struct rule_subject subject = {
		.result = counts_evaluate(sum, assessment->result),
		.facts = frame_is_whole(frame) && !frame_is_detailed(frame) ? facts : NULL,
		.work_ns = sum ? sum->gpu_ns : 0,
	};

	return rules_judge(assessment->findings.rules, &subject, evidence);
}

/*
 * Adds to each finding's share the nanoseconds of this frame that it explains, and to @total_ns
 * the frame's time, for the rules that it could be judged by.
 */
static void
add_frame(struct assessment *assessment, size_t index, double total_ns[RULES_MAX])
{
	struct findings *findings = &assessment->findings;
	const struct frame *frame = assessment->visitor.model->frames.list.items[index];
	const struct pq_frame_record *record = &frame->record;
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict = assessment_judge_frame(assessment, index, evidence);
	const struct judged_draws *draws = id_map_get_pointer(
		&assessment->judged_draws, call_frame_key(record->process, record->frame));
	uint64_t checked = verdict.checked | (draws ? draws->checked : 0);
	uint64_t frame_ns = frame_is_detailed(frame) ? MIN(frame->usual_ns, record->duration_ns)
						     : record->duration_ns;
	bool is_set_apart = findings->bottlenecks.scene_count &&
			    (!frame->scene || frame->scene->kind != SCENE_STEADY);

	findings->checked |= verdict.checked;
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		uint64_t ns = draws ? draws->rule_ns[i] : 0;

		if (!(checked >> i & 1) ||
		    (is_set_apart && findings->rules->list.items[i].level == RULE_WORK))
			continue;
		total_ns[i] += (double)frame_ns;
		if (!ns && verdict.found >> i & 1) {
			ns = findings->rules->list.items[i].level == RULE_FRAME
				     ? record->duration_ns
				     : (uint64_t)busy_ns(assessment->result);
			note_instance(&findings->of_rule[i],
				      &(struct finding){ .place = FINDING_IN_FRAMES,
							 .evidence = evidence[i],
							 .worst_ns = ns,
							 .process = record->process,
							 .frame = record->frame });
		}
		findings->of_rule[i].share += (double)MIN(ns, frame_ns);
	}
}

static void
judge_frames(struct assessment *assessment)
{
	const struct frames *frames = &assessment->visitor.model->frames;
	struct finding *of_rule = assessment->findings.of_rule;
	struct finding of_totals[RULES_MAX];
	double total_ns[RULES_MAX] = { 0 };

	memcpy(of_totals, of_rule, sizeof(of_totals));
	for (size_t i = 0; i < frames->list.count; i++) {
		assessment->findings.wants_frames |= frame_is_whole(frames->list.items[i]);
		add_frame(assessment, i, total_ns);
	}
	for (size_t i = 0; i < RULES_MAX; i++) {
		if (of_totals[i].place == FINDING_IN_TOTALS)
			of_rule[i] = of_totals[i];
		else
			of_rule[i].share = total_ns[i] > 0 ? 100 * of_rule[i].share / total_ns[i]
					   : frames->list.count ? 0
								: NAN;
	}
}

/* For calls without counters. Returns VIEW_AGAIN if OA reports are to be given to frames. */
static int
choose_totals(struct assessment *assessment)
{
	const struct model *model = assessment->visitor.model;
	struct reports_sum total;

	reports_get_total(&model->reports, &total);

	/* Where reports do not tell the command's work from others', its batches may. */
	if (!total.count ||
	    (total.flags & PQ_RESULT_SHARED_GPU && !model->frames.list.count &&
	     assessment->of_batches && !(assessment->of_batches->flags & PQ_RESULT_SHARED_GPU))) {
		assessment->result = assessment->of_batches;
		assessment->of_batches = NULL;
		return 0;
	}
	if (pq_result_create(model->reports.set, &assessment->result))
		return -ENOMEM;
	total.flags |= model->reports.gap_count ? PQ_RESULT_REPORTS_LOST : 0;
	pq_result_set_raw(assessment->result, &total.raw, total.flags);
	assessment->findings.flags |= total.flags;
	assessment->has_reports = true;
	if (!model->frames.list.count)
		return 0;
	assessment->visitor.most_spans = 1;
	assessment->of_reports = calloc(model->frames.list.count, sizeof(struct counts));
	return assessment->of_reports ? VIEW_AGAIN : -ENOMEM;
}

static bool
has_frame_counters(const struct assessment *assessment)
{
	for (size_t i = 0; i < assessment->visitor.model->frames.list.count; i++) {
		if (assessment_get_sum(assessment, i))
			return true;
	}
	return false;
}

/* How to measure again what could not be checked. */
static int
describe_run(struct assessment *assessment)
{
	const struct model *model = assessment->visitor.model;
	struct findings *findings = &assessment->findings;

	findings->flags |=
		pq_reader_get_flags(model->reader) | call_log_get_info(model->log)->result_flags |
		(findings->uncounted_calls || findings->other_sets ? PQ_RESULT_INCOMPLETE : 0);
	findings->command = pq_reader_get_fact(model->reader, "command");
	findings->start_ns = pq_reader_get_start_ns(model->reader);
	if (pq_reader_get_fact(model->reader, "GL_RENDERER"))
		findings->experiments = &model->experiments;
	findings->verb =
		assessment->call_count ? "perfquery-cli record --calls" : "perfquery-cli record";
	/* If calls were asked for and gave no whole frame, asking again is no help. */
	findings->lacks_calls =
		!assessment->call_count && !pq_reader_get_fact(model->reader, "calls");
	findings->wants_frames |= findings->lacks_calls;
	if (!assessment->result || !findings_get_catalog(assessment->result))
		return 0;

	/* The recording's own has only the set that was recorded. */
	int ret = pq_catalog_create(assessment->visitor.request->context,
				    &assessment->result->set->catalog->sources.gpu,
				    &assessment->catalog);
	findings->catalog = assessment->catalog;
	return ret;
}

/* A rule of that name without a <when> turns a bottleneck off. */
static bool
is_turned_off(const struct rules *rules, const struct bottleneck *bottleneck)
{
	const char *name = topic_get_name(bottleneck->topic);

	array_for_each(rule, &rules->list) {
		if (!rule->cases.count &&
		    oa_words_include(strcmp(rule->name, "cpu") == 0 ? "program driver" : rule->name,
				     name))
			return true;
	}
	return false;
}

static int
find_bottlenecks(struct assessment *assessment)
{
	struct findings *findings = &assessment->findings;
	struct bottlenecks *bottlenecks = &findings->bottlenecks;
	size_t count = 0;

	int ret = bottlenecks_find(bottlenecks, assessment->visitor.model);
	array_for_each(bottleneck, &bottlenecks->list) {
		state_sums_explain(&assessment->by_state, bottleneck);
		if (!is_turned_off(findings->rules, bottleneck))
			bottlenecks->list.items[count++] = *bottleneck;
	}
	bottlenecks->list.count = count;
	return ret ? ret : shader_counts_judge(&assessment->by_shader, findings);
}

static int
end(void *state)
{
	struct assessment *assessment = state;
	bool is_of_calls = assessment->result && !assessment->has_reports;

	int ret = assessment->result ? end_frame(assessment) : choose_totals(assessment);
	if (ret || (ret = find_bottlenecks(assessment)))
		return ret;
	if (assessment->result && !is_of_calls && !has_frame_counters(assessment))
		findings_add_totals(&assessment->findings, assessment->result);
	judge_frames(assessment);
	ret = describe_run(assessment);
	return ret || !assessment->visitor.sink ? ret
						: findings_give_rows(&assessment->findings, state);
}

static int
begin(void *state)
{
	struct assessment *assessment = state;
	const struct view_request *request = assessment->visitor.request;

	assessment->by_shader.model = assessment->by_state.model = assessment->visitor.model;
	assessment->findings.bottlenecks.counts = &assessment->by_shader;
	assessment->findings.bottlenecks.states = &assessment->by_state;
	return rules_open(request->context, request->rules, &assessment->findings.rules);
}

static void
release(void *state)
{
	struct assessment *assessment = state;

	for (size_t i = 0;
	     assessment->of_reports && i < assessment->visitor.model->frames.list.count; i++)
		counts_clear(&assessment->of_reports[i]);
	free(assessment->of_reports);
	id_map_destroy_all(&assessment->judged_draws, free);
	state_sums_release(&assessment->by_state);
	shader_counts_release(&assessment->by_shader);
	free(assessment->findings.bottlenecks.list.items);
	free(assessment->findings.units.items);
	pq_result_destroy(assessment->result);
	pq_result_destroy(assessment->of_batches);
	pq_catalog_close(assessment->catalog);
	rules_close(assessment->findings.rules);
}

const struct view view_by_finding = {
	.name = "finding",
	.size_bytes = sizeof(struct assessment),
	.needs = MODEL_SAMPLED_DETAILS | MODEL_FRAME_COUNTS | MODEL_SCENES | MODEL_REPORT_SUMS |
		 MODEL_DRAW_STATES,
	.begin = begin,
	.record = add_batch,
	.run = add_run,
	.call = add_call,
	.end = end,
	.release = release,
};
