/* Which queues the ioctl hook offers to the GL layer, with the kernel and the brackets stubbed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <drm.h>
#include <sys/ioctl.h>

#include "layer/drm/bracket.h"
#include "layer/drm/hook.h"
#include "layer/layer.h"

#define SUBMIT DRM_IOW(DRM_COMMAND_BASE, struct layer_submission)

static bool
get_submission(int fd, unsigned long request, const void *argument,
	       struct layer_submission *submission)
{
	*submission = *(const struct layer_submission *)argument;
	return true;
}

static void
observe(int fd, unsigned long request, const void *argument)
{
}

const struct layer_kernel layer_i915 = { .get_submission = get_submission, .observe = observe },
			  layer_xe = { .observe = observe };

int
layer_next_ioctl(int fd, unsigned long request, void *argument)
{
	return 0;
}

struct pq_context *
layer_context(void)
{
	return NULL;
}

void
bracket_open(struct bracket *bracket, int fd, const struct layer_submission *submission)
{
}

void
bracket_close(struct bracket *bracket, bool was_submitted)
{
}

void
bracket_collect(void)
{
}

void
bracket_end_context(int fd, uint32_t context)
{
}

void
bracket_leave_space(int fd, uint32_t space)
{
}

static void
submit(void *submission)
{
	ioctl(-1, SUBMIT, submission);
}

/* On xe, a binding of ours in an unknown address space could replace one of the program's. */
static void
test_a_queue_with_an_obstacle_is_not_found(void **state)
{
	struct layer_submission clear = { .target.context = 1 };
	struct layer_submission blocked = { .target.context = 2,
					    .engine.obstacle = PQ_BATCH_UNKNOWN_ADDRESSES };

	assert_int_equal(layer_queue_find(submit, &clear)->target.context, 1);
	assert_null(layer_queue_find(submit, &blocked));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_queue_with_an_obstacle_is_not_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
