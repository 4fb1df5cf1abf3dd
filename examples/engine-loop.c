/*
 * An engine's loop with telemetry. It needs nothing preloaded, and runs on any GL driver.
 *
 *   engine-loop [RECORDING]
 */
#include <perfquery/telemetry.h>
#include <stdio.h>

#include "common.h"

#define FRAMES 120

static void
print_message(void *user, enum pq_log_level level, const char *message)
{
	fprintf(stderr, "telemetry: %s\n", message);
}

static void
print_frame(void *user, const struct pq_frame *frame)
{
	if (frame->number % 40)
		return;
	printf("frame %llu: %.3f ms, %.0f vertices%s\n", (unsigned long long)frame->number,
	       (double)frame->cpu_ns / 1e6, frame->counters[0].value,
	       frame->gpu_ns.flags & PQ_RESULT_SIMULATED ? " (SIMULATED)" : "");
	for (size_t i = 0; i < frame->scope_count; i++) {
		const struct pq_scope *scope = frame->scopes[i];

		printf("  %*s%s: CPU %.3f ms, GPU %.3f ms\n", 2 * (int)scope->depth, "",
		       scope->name, (double)scope->cpu_ns / 1e6, scope->gpu_ns.value / 1e6);
	}
}

static void
render(struct pq_telemetry *telemetry)
{
	pq_telemetry_begin_scope(telemetry, "world");
	glClear(GL_COLOR_BUFFER_BIT);
	pq_telemetry_begin_counted_scope(telemetry, "shadows");
	example_draw(20);
	pq_telemetry_end_scope(telemetry);
	example_draw(60);
	pq_telemetry_end_scope(telemetry);
}

int
main(int argc, char **argv)
{
	const struct pq_telemetry_options options = {
		.size = sizeof(options),
		.get_proc_address = eglGetProcAddress,
		.counters = (const char *const[]){ "IaVertices", NULL },
		.on_frame = print_frame,
		.log = print_message,
		.recording_path = argc > 1 ? argv[1] : NULL,
	};
	struct pq_telemetry *telemetry = NULL;
	uint64_t median_ns, worst_ns;

	example_start(NULL);
	if (pq_telemetry_open(&options, &telemetry))
		fputs("going on with no telemetry\n", stderr);
	for (int frame = 0; frame < FRAMES; frame++) {
		pq_telemetry_set_value(telemetry, "entities", 100 + frame);
		render(telemetry);
		eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
		pq_telemetry_mark_frame(telemetry);
	}

	int unknown = pq_telemetry_get_percentile(telemetry, 50, &median_ns) ||
		      pq_telemetry_get_percentile(telemetry, 99, &worst_ns);
	pq_telemetry_close(telemetry);
	if (!unknown)
		printf("frame time: median %.3f ms, 99th percentile %.3f ms\n",
		       (double)median_ns / 1e6, (double)worst_ns / 1e6);
	example_finish();
	return 0;
}
