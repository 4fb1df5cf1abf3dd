/* Leads from a finding about a shader or pass to its experiment. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "util/shell.h"

static bool
is_about_draws(const struct findings *findings, const struct bottleneck *bottleneck)
{
	return findings->experiments && !bottleneck->is_stutter &&
	       bottleneck->sum.what.kind == PQ_CALL_DRAW &&
	       (bottleneck->topic == TOPIC_PASS || bottleneck->topic == TOPIC_VERTICES);
}

const struct experiment_target *
findings_get_experiment(const struct findings *findings, const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (!is_about_draws(findings, bottleneck))
		return NULL;
	return bottleneck->is_whole_pass
		       ? experiments_find_pass(findings->experiments,
					       bottleneck_get_pass(bottleneck).text)
		       : experiments_find_shader(findings->experiments, what->shader, what->label);
}

char *
findings_suggest_experiment(const struct findings *findings, const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;
	char *command = NULL;
	size_t size_bytes;

	FILE *file =
		is_about_draws(findings, bottleneck) ? open_memstream(&command, &size_bytes) : NULL;
	if (!file)
		return NULL;

	const struct scene *scene = bottleneck->usual.scene;
	uint64_t start_ns = scene->frames.items[0]->record.start_ns;
	uint64_t delay_s = (start_ns - MIN(findings->start_ns, start_ns)) / NS_PER_S;
	const struct phrase target =
		bottleneck->is_whole_pass
			? phrase_of("pass:%s", bottleneck_get_pass(bottleneck).text)
		: what->label  ? phrase_of("shader:%s", what->label)
		: what->shader ? phrase_of("shader:%08" PRIx64, what->shader >> 32)
			       : phrase_of("shader:none");

	fputs("perfquery-cli experiment ", file);
	if (delay_s && findings->bottlenecks.scene_count > 1)
		fprintf(file, "--delay %" PRIu64 " ", delay_s);
	fputs("--on ", file);
	shell_print_word(file, target.text);
	fprintf(file, " -- %s", findings->command ? findings->command : "COMMAND");
	if (fclose(file) == 0)
		return command;
	free(command);
	return NULL;
}
