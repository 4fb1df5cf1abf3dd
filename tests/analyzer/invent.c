/*
 * usage: invent FILE FRAMES CALLS SAMPLES FRAME_US SWAP_US GPU_US
 * Writes a recording of made-up frames, with exact times. Each has CALLS calls of which every
 * fourth is a draw, then a swap. Frame 70 of every 100 stutters, in its second call. SAMPLES needs
 * a simulated Skylake.
 */
#include <fcntl.h>
#include <stdio.h>

#include "perfquery/recording/call-records.h"
#include "perfquery/recording/recording.h"

#define ID 4242 /* of the process and its thread */
#define STUTTER_NS (50 * NS_PER_MS)
#define TIMESTAMP_HZ 12000000

enum {
	DRAW,
	UNIFORM,
	SWAP
};

static struct pq_writer *writer;
static uint64_t frames, calls, samples, frame_ns, swap_ns, gpu_ns;
static uint64_t next_number;

static void
add_named(uint32_t type, const void *head, size_t head_bytes, const char *name)
{
	char record[128];

	memcpy(record, head, head_bytes);
	memcpy(record + head_bytes, name, strlen(name) + 1);
	pq_writer_add(writer, type, record, head_bytes + strlen(name) + 1);
}

static void
add_names(void)
{
	static const char *const names[] = { "glDrawArrays", "glUniform1f", "eglSwapBuffers" };
	static const uint16_t kinds[] = { PQ_CALL_DRAW, PQ_CALL_OTHER, PQ_CALL_SWAP };
	const struct pq_call_thread_record thread = { .thread = ID, .process = ID };

	add_named(PQ_RECORD_CALL_THREAD, &thread, sizeof(thread), "invented");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct pq_call_function_record function = { ID, i, kinds[i] };

		add_named(PQ_RECORD_CALL_FUNCTION, &function, sizeof(function), names[i]);
	}
}

static void
add_call(uint16_t function, uint64_t start_ns, uint64_t cpu_ns)
{
	const struct pq_call_record call = {
		.thread = ID,
		.function = function,
		.flags = function == DRAW ? PQ_CALL_GPU_FOLLOWS : 0,
		.number = next_number++,
		.start_ns = start_ns,
		.cpu_ns = cpu_ns,
	};
	const struct pq_call_gpu_record gpu = {
		.process = ID,
		.number = call.number,
		.start_ns = start_ns + cpu_ns,
		.gpu_ns = gpu_ns / MAX(1, (calls + 3) / 4),
		.pixels = PQ_CALL_UNKNOWN,
	};

	pq_writer_add(writer, PQ_RECORD_CALL, &call, sizeof(call));
	if (function == DRAW)
		pq_writer_add(writer, PQ_RECORD_CALL_GPU, &gpu, sizeof(gpu));
}

/* Returns its end. */
static uint64_t
add_frame(uint32_t number, uint64_t start_ns)
{
	const struct pq_call_state_record state = { ID, 1, 1, number, .shader = 0xabc };
	uint64_t step_ns = (frame_ns - swap_ns) / calls, now_ns = start_ns;

	pq_writer_add(writer, PQ_RECORD_CALL_STATE, &state, sizeof(state));
	for (uint64_t i = 0; i < calls; i++) {
		uint64_t extra_ns = i == 1 && number % 100 == 70 ? STUTTER_NS : 0;

		add_call(i % 4 ? UNIFORM : DRAW, now_ns, step_ns / 2 + extra_ns);
		now_ns += step_ns + extra_ns;
	}
	add_call(SWAP, now_ns, swap_ns);
	now_ns += swap_ns;

	const struct pq_frame_record frame = {
		ID,
		ID,
		number,
		0,
		start_ns,
		now_ns - start_ns,
		PQ_CALL_UNKNOWN,
		PQ_CALL_UNKNOWN,
		PQ_CALL_UNKNOWN,
		PQ_CALL_UNKNOWN,
	};
	pq_writer_add(writer, PQ_RECORD_FRAME, &frame, sizeof(frame));
	return now_ns;
}

/* A32u40_A4u32_B8_C8 reports at 1 GHz, in which the GPU is busy half of the time. */
static void
add_samples(uint64_t start_ns, uint64_t end_ns)
{
	uint32_t ticks = scale_u64(end_ns - start_ns, TIMESTAMP_HZ, NS_PER_S) / samples + 1;
	uint32_t clocks = scale_u64(ticks, NS_PER_S, TIMESTAMP_HZ);
	uint32_t report[64] = { 1 << 19, 1 };
	uint64_t counts[32] = { 0 };

	pq_writer_add_correlation(writer, start_ns, 1);
	for (uint64_t i = 0; i <= samples; i++) {
		pq_writer_add_reports(writer, report, 1, sizeof(report), 0);
		report[1] += ticks;
		report[3] += clocks;
		for (size_t a = 0; a < ARRAY_SIZE(counts); a++) {
			counts[a] += a == 0 ? clocks / 2 : a == 7 ? 7 * clocks : i % 97 + a;
			report[4 + a] = (uint32_t)counts[a];
			((uint8_t *)&report[40])[a] = (uint8_t)(counts[a] >> 32);
		}
	}

	uint64_t all_ticks = (samples + 1) * ticks;
	pq_writer_add_correlation(writer, start_ns + scale_u64(all_ticks, NS_PER_S, TIMESTAMP_HZ),
				  1 + all_ticks);
}

int
main(int argc, char **argv)
{
	uint64_t *const numbers[] = { &frames, &calls, &samples, &frame_ns, &swap_ns, &gpu_ns };
	struct pq_writer_options options = { sizeof(options) };
	struct pq_context *context;

	if (argc != 8 || pq_context_create(NULL, &context))
		return 2;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = strtoull(argv[2 + i], NULL, 10) * (i < 3 ? 1 : 1000);
	if (samples &&
	    (pq_device_open(context, NULL, &options.device) ||
	     pq_catalog_get_default_set(pq_device_get_catalog(options.device), &options.set)))
		return 1;
	if (pq_writer_create(context, creat(argv[1], 0644), &options, &writer))
		return 1;

	uint64_t start_ns = monotonic_ns(), end_ns = start_ns;
	pq_writer_add_flags(writer, PQ_RESULT_SIMULATED);
	pq_writer_add_fact(writer, "view", frames ? "function" : "total");
	add_names();
	for (uint32_t i = 0; i < frames; i++)
		end_ns = add_frame(i, end_ns);
	if (samples)
		add_samples(start_ns, frames ? end_ns : start_ns + NS_PER_S);

	int ret = pq_writer_finish(writer);
	pq_writer_destroy(writer);
	pq_device_close(options.device);
	pq_context_destroy(context);
	return ret != 0;
}
