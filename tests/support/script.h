/* For test programs that follow a script: a command a line on stdin, a JSON object a line out. */
#pragma once

#include <perfquery/result.h>
#include <stdbool.h>

struct script_command {
	const char *name;
	/* @words follow the name, and end with many empty strings. Returns the "status" member. */
	long (*run)(char **words);
};

/*
 * Runs stdin to its end. Every script also has `sim LINE`, a control line for the simulator,
 * and `sleep MS`. Each answer has "status", "cpu_ns", "wall_ns", and "log" if something was logged.
 */
void
script_run(const struct script_command *commands);

long
script_number(const char *word);

/* Adds members to the present command's answer. */
__attribute__((format(printf, 1, 2))) void
script_print(const char *members, ...);

void
script_print_text(const char *text);

/* "flags" and "counters", in which unknown values are null. */
void
script_print_result(const struct pq_metric_set *set, struct pq_result *result);

/* For struct pq_context_options. */
void
script_log(void *user, enum pq_log_level level, const char *message);

/* Exits unless the simulator accepts the line. */
void
script_control(const char *line);
