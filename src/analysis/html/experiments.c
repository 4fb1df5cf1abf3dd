/* What the recording's experiments gained. */
#include "analysis/html/parts.h"

static void
write_change(struct json *json, const struct experiment *experiment, enum pq_change change)
{
	json_begin(json, NULL, '{');
	json_text(json, "name", experiment_change_get_name(change));
	if (experiment->reason) {
		json_text(json, "reason", experiment->reason);
	} else {
		json_cell(json, "gain", cell_real(experiment->gain.percent));
		json_cell(json, "low", cell_real(experiment->gain.low));
		json_cell(json, "high", cell_real(experiment->gain.high));
		json_text(json, "meaning", experiment_get_meaning(experiment, change));
		json_text(json, "obstacle", experiment->obstacle);
	}
	json_end(json, '}');
}

void
page_write_experiments(struct page *page)
{
	struct json *json = page->json;

	json_begin(json, "experiments", '[');
	array_for_each(target, &page->model->experiments.targets) {
		char title[EXPERIMENT_TITLE_BYTES], verdict[EXPERIMENT_VERDICT_BYTES];

		json_begin(json, NULL, '{');
		json_text(json, "title", experiment_target_get_title(target, title));
		json_text(json, "verdict", experiment_target_describe(target, verdict));
		json_cell(json, "paced", cell_bool(!!(target->flags & PQ_TARGET_PACED)));
		json_cell(json, "abandoned", cell_bool(target->is_abandoned));
		json_begin(json, "changes", '[');
		for (enum pq_change change = 0; change < PQ_CHANGE_COUNT; change++)
			write_change(json, &target->of_change[change], change);
		json_end(json, ']');
		json_end(json, '}');
	}
	json_end(json, ']');
}

void
page_write_experiment_of(struct page *page, const struct bottleneck *bottleneck)
{
	struct findings findings = page->assessment->findings;

	/* Its arguments can be secrets. */
	findings.command = NULL;

	const struct experiment_target *target = findings_get_experiment(&findings, bottleneck);
	char *command = target ? NULL : findings_suggest_experiment(&findings, bottleneck);
	json_uint(page->json, "experiment",
		  target ? (uint64_t)(target - page->model->experiments.targets.items)
			 : UINT64_MAX);
	json_text(page->json, "command", command);
	free(command);
}
