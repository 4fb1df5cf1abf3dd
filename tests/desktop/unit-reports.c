/* When the simulated OA unit writes its reports. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "sim/gpu/oa.h"

#define SKYLAKE 3
#define BATCHES 400

static void
ignore_job(struct sim_gpu *gpu, const struct sim_job *job, enum sim_job_phase phase)
{
}

static void
run_batches(struct sim_gpu *gpu)
{
	struct sim_context *context = sim_context_create(gpu, SIM_RENDER, 1);
	struct sim_buffer *batch = sim_buffer_create(SIM_PAGE_BYTES);
	struct sim_space *space = sim_space_create();

	sim_buffer_write(batch, 0, &(uint32_t){ 0x05000000 }, sizeof(uint32_t));
	sim_space_map(space, (struct sim_mapping){ 0, SIM_PAGE_BYTES, batch });
	/* Each starts and ends a nanosecond later in the timer's period of 333. */
	for (int i = 0; i < BATCHES; i++) {
		sim_gpu_submit(gpu, sim_job_create(context, space, 0, 1));
		sim_gpu_run_until(gpu, gpu->epoch_ns + (i + 1) * (15 * UINT64_C(333) + 1));
	}
	sim_space_put(space);
	sim_buffer_put(batch);
	sim_context_put(context);
}

/* IGT's non-zero-reason takes it for granted, as its sums wrap below six cycles. */
static void
test_reports_are_of_one_moment_or_several_cycles_apart(void **state)
{
	struct sim sim = { .lead_ns = &(uint64_t){ 0 } };
	struct sim_gpu gpu;
	unsigned int switch_count = 0;

	sim_gpu_init(&gpu, &sim, 0, sim_model_at(SKYLAKE));
	gpu.tell_kernel = ignore_job;
	sim_oa_set_up(&gpu, &(struct sim_oa_setup){ .format = sim_format_find(gpu.model, false, 10),
						    .is_sampling = true,
						    .is_periodic = true,
						    .exponent = 1 });
	sim_oa_enable(&gpu, true);
	run_batches(&gpu);

	for (uint32_t last_clock = 0; gpu.oa->head < gpu.oa->tail; gpu.oa->head++) {
		uint32_t header[4];

		memcpy(header, sim_oa_peek(&gpu), sizeof(header));
		assert_not_in_range(header[3] - last_clock, 1, 5);
		switch_count += (header[0] & SIM_REASON_SWITCH) != 0;
		last_clock = header[3];
	}
	assert_int_equal(switch_count, 2 * BATCHES);
	assert_in_range(gpu.oa->tail - switch_count, 15 * BATCHES, 15 * BATCHES + 2);
	sim_oa_set_up(&gpu, NULL);
	free(gpu.engines[SIM_RENDER].queue.items);
	free(gpu.oa);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reports_are_of_one_moment_or_several_cycles_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
