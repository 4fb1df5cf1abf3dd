/* Adds up counters by pass and shader, and applies the rules to those that a bottleneck names. */
#include "analysis/findings/units.h"

#include <math.h>

#include "analysis/findings/parts.h"
#include "analysis/model/passes.h"

/* A hardware thread takes at least this many vertices or pixels. */
#define LANES 8
#define TINY_INVOCATIONS 300

struct shader_sum {
	struct counts counts;
	struct gl_call worst; /* without its counters */
};

static bool
add_result(struct shader_sum *sum, const struct gl_call *call, const struct pq_result *result)
{
	struct counts_sum *of_set =
		counts_add(&sum->counts, result->set, &result->raw, result->flags);

	if (of_set) {
		of_set->call_count++;
		of_set->gpu_ns += counts_get_work_ns(call);
	}
	return of_set;
}

int
shader_counts_add(struct shader_counts *counts, const struct gl_call *call)
{
	const struct pass pass = pass_of_call(call);
	uint64_t key = hash_u64(hash_u64(pass_get_key(&pass), call->shader), call->label_key);
	struct shader_sum *sum = id_map_obtain(&counts->sums, key, sizeof(*sum));
	bool ok = sum && add_result(sum, call, call->counters);

	for (size_t i = 0; ok && i < call->earlier_count; i++)
		ok = add_result(sum, call, call->earlier_counters[i]);

	/* In a program's first frame, drivers compile. */
	if (ok && (!sum->worst.function || !sum->worst.frame ||
		   call_known_or_zero(call->gpu_ns) > call_known_or_zero(sum->worst.gpu_ns)))
		sum->worst = *call;
	return ok ? 0 : -ENOMEM;
}

bool
call_is_named(const struct gl_call *call, const struct call_log *log, const struct frame_cost *what,
	      bool is_whole_pass)
{
	const struct pass pass = pass_of_call(call);
	const struct frame_cost own = { .kind = call->kind,
					.framebuffer = pass.framebuffer,
					.pass_label = call_log_get_label(log, pass.label_key) };

	return topic_get_key(TOPIC_PASS, &own) == topic_get_key(TOPIC_PASS, what) &&
	       (is_whole_pass || (call->kind == what->kind && call->shader == what->shader &&
				  call_log_get_label(log, call->label_key) == what->label));
}

/* Into @named, which starts empty. False if memory ran out. */
static bool
add_up(const struct shader_counts *counts, uint32_t process, const struct frame_cost *what,
       bool is_whole_pass, struct shader_sum *named)
{
	const struct shader_sum *sum;

	for (size_t at = 0; (sum = id_map_next_pointer(&counts->sums, &at));) {
		if (sum->worst.process != process ||
		    !call_is_named(&sum->worst, counts->model->log, what, is_whole_pass))
			continue;
		if (!counts_merge(&named->counts, &sum->counts))
			return false;
		if (call_known_or_zero(sum->worst.gpu_ns) >=
		    call_known_or_zero(named->worst.gpu_ns))
			named->worst = sum->worst;
	}
	return true;
}

bool
shader_counts_are_tiny(const struct shader_counts *counts, uint32_t process,
		       const struct frame_cost *what)
{
	const struct counts_sets *sets = &counts->model->frames.sets;
	struct shader_sum named = { 0 };
	bool is_tiny = false, ok = add_up(counts, process, what, false, &named);

	for (size_t i = 0; ok && i < sets->count; i++) {
		const struct counts_sum *sum = counts_find(&named.counts, sets->results[i]->set);
		struct pq_result *result = counts_evaluate(sum, sets->results[i]);
		double invocations = fmin(rules_read_counter(result, "VsInvocations") +
						  rules_read_counter(result, "PsInvocations"),
					  LANES * (rules_read_counter(result, "VsThreads") +
						   rules_read_counter(result, "PsThreads")));

		is_tiny |= sum && invocations > 0 &&
			   invocations < TINY_INVOCATIONS * (double)sum->call_count;
	}
	counts_clear(&named.counts);
	return is_tiny;
}

static bool
add_units(struct findings *findings, const struct model *model, const struct bottleneck *bottleneck,
	  const struct shader_sum *named)
{
	struct rule_evidence evidence[RULES_MAX];
	size_t first = findings->units.count, end = first;
	uint64_t found = 0;

	for (size_t i = 0; i < model->frames.sets.count; i++) {
		struct pq_result *result = model->frames.sets.results[i];
		const struct counts_sum *sum = counts_find(&named->counts, result->set);
		if (!sum)
			continue;

		const struct rule_subject subject = { counts_evaluate(sum, result),
						      .work_ns = MAX(sum->gpu_ns, 1) };
		struct rule_verdict verdict = rules_judge(findings->rules, &subject, evidence);
		for (uint64_t rest = verdict.found & ~found; rest; rest &= rest - 1) {
			size_t rule = __builtin_ctzll(rest);
			const struct finding finding = {
				FINDING_IN_DRAWS,   sum->call_count,	 bottleneck->share,
				evidence[rule],	    named->worst.gpu_ns, named->worst.process,
				named->worst.frame, named->worst.number,
			};

			if (!array_push(&findings->units,
					(struct limiting_unit){ bottleneck, rule, finding }))
				return false;
		}
		found |= verdict.found;
		findings->checked |= verdict.checked;
	}

	/* One set may show the cause of what another only sees as idle units. */
	found = rules_drop_fallbacks(findings->rules, found);
	for (size_t i = first; i < findings->units.count; i++) {
		if (found >> findings->units.items[i].rule & 1)
			findings->units.items[end++] = findings->units.items[i];
	}
	findings->units.count = end;
	return true;
}

/* Vulkan's OA counters are of whole passes. They speak for a shader that has most of one. */
static bool
stands_for_pass(const struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck)
{
	const struct part *parts = bottleneck->costliest;

	return bottlenecks->is_vulkan &&
	       parts[1].gpu_ns + parts[2].gpu_ns * ((double)bottleneck->part_count - 2) <
		       parts[0].gpu_ns / 2;
}

int
shader_counts_judge(const struct shader_counts *counts, struct findings *findings)
{
	bool ok = true;

	array_for_each(bottleneck, &findings->bottlenecks.list) {
		struct shader_sum named = { 0 };

		if (bottleneck->topic != TOPIC_PASS || bottleneck->is_stutter)
			continue;

		uint32_t process = bottleneck->usual.scene->process;
		ok = ok && add_up(counts, process, &bottleneck->sum.what, bottleneck->is_whole_pass,
				  &named);
		if (!named.counts.sums && stands_for_pass(&findings->bottlenecks, bottleneck))
			ok = ok && add_up(counts, process, &bottleneck->sum.what, true, &named);
		ok = ok && add_units(findings, counts->model, bottleneck, &named);
		counts_clear(&named.counts);
	}
	return ok ? 0 : -ENOMEM;
}

static void
destroy_sum(void *sum)
{
	counts_clear(&((struct shader_sum *)sum)->counts);
	free(sum);
}

void
shader_counts_release(struct shader_counts *counts)
{
	id_map_destroy_all(&counts->sums, destroy_sum);
}
