/* Kinds of context that the simulator does not offer, as the layer reads them from the ioctls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <i915_drm.h>

#include "layer/drm/contexts.h"
#include "layer/layer.h"
#include "perfquery/kernel/xe-uapi.h"

enum {
	I915_FD = 100,
	XE_FD,
};

/* Elkhart Lake's. */
#define SPACE_BYTES (UINT64_C(1) << 36)

static int
fake_ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	if (request == DRM_IOCTL_VERSION)
		memcpy(va_arg(args, struct drm_version *)->name, fd == XE_FD ? "xe\0" : "i915", 4);
	else
		va_arg(args, struct drm_i915_gem_context_param *)->value = SPACE_BYTES;
	va_end(args);
	return 0;
}

void *
layer_real_dlsym(void *handle, const char *name)
{
	return LAYER_CAST(void *, fake_ioctl);
}

static void
create_context(uint32_t id, uint64_t param, uint64_t value, uint32_t size)
{
	const struct drm_i915_gem_context_create_ext_setparam set = {
		.base.name = I915_CONTEXT_CREATE_EXT_SETPARAM,
		.param = { .size = size, .param = param, .value = value },
	};
	const struct drm_i915_gem_context_create_ext create = {
		id, I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS, (uintptr_t)&set
	};

	layer_i915.observe(I915_FD, DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT, &create);
}

static struct layer_submission
submit_to_context(uint32_t id, uint64_t flags)
{
	const struct drm_i915_gem_exec_object2 batch = { .flags = EXEC_OBJECT_PINNED };
	const struct drm_i915_gem_execbuffer2 execute = {
		.buffers_ptr = (uintptr_t)&batch, .buffer_count = 1, .flags = flags, .rsvd1 = id
	};
	struct layer_submission submission;

	assert_true(layer_i915.get_submission(I915_FD, DRM_IOCTL_I915_GEM_EXECBUFFER2, &execute,
					      &submission));
	assert_false(layer_i915.get_submission(XE_FD, DRM_IOCTL_I915_GEM_EXECBUFFER2, &execute,
					       &submission));
	return submission;
}

static void
test_engine_maps(void **state)
{
	const struct i915_engine_class_instance unset = { UINT16_MAX, UINT16_MAX };
	I915_DEFINE_CONTEXT_ENGINES_LOAD_BALANCE(balance, 1) = {
		.base.name = I915_CONTEXT_ENGINES_EXT_LOAD_BALANCE,
		.engine_index = 1,
		.num_siblings = 1,
		.engines = { { I915_ENGINE_CLASS_VIDEO, 0 } },
	};
	I915_DEFINE_CONTEXT_PARAM_ENGINES(
		map, 3) = { (uintptr_t)&balance, { { I915_ENGINE_CLASS_COPY, 0 }, unset, unset } };

	create_context(1, I915_CONTEXT_PARAM_ENGINES, (uintptr_t)&map, sizeof(map));
	assert_int_equal(submit_to_context(1, 0).engine.class, PQ_ENGINE_COPY);
	assert_int_equal(submit_to_context(1, 0).target.address_base,
			 SPACE_BYTES - (UINT64_C(1) << 31));
	assert_int_equal(submit_to_context(1, 1).engine.class, PQ_ENGINE_VIDEO);
	assert_int_equal(submit_to_context(1, 1).engine.obstacle, 0);
	assert_int_equal(submit_to_context(1, 2).engine.obstacle, PQ_BATCH_PARALLEL);
	assert_int_equal(submit_to_context(1, I915_EXEC_FENCE_SUBMIT).engine.obstacle,
			 PQ_BATCH_PARALLEL);
}

static void
test_protected_and_unseen_contexts(void **state)
{
	create_context(2, I915_CONTEXT_PARAM_PROTECTED_CONTENT, 1, 0);
	assert_int_equal(submit_to_context(2, 0).engine.obstacle, PQ_BATCH_PROTECTED);
	assert_int_equal(submit_to_context(3, I915_EXEC_RENDER).engine.obstacle,
			 PQ_BATCH_UNKNOWN_ADDRESSES);
	assert_int_equal(submit_to_context(0, I915_EXEC_RENDER).engine.obstacle, 0);
}

static unsigned int
obstacle_of_queue(uint16_t width, const struct pq_xe_ext_set_property *property)
{
	const struct pq_xe_engine_class_instance engine = { PQ_XE_ENGINE_CLASS_RENDER };
	const struct pq_xe_exec_queue_create queue = { (uintptr_t)property,
						       width,
						       1,
						       .vm_id = 1,
						       .exec_queue_id = 1,
						       .instances = (uintptr_t)&engine };
	const struct pq_xe_exec execute = { .exec_queue_id = 1, .num_batch_buffer = width };
	struct layer_submission submission;

	layer_xe.observe(XE_FD, PQ_IOCTL_XE_VM_CREATE, &(struct pq_xe_vm_create){ .vm_id = 1 });
	layer_xe.observe(XE_FD, PQ_IOCTL_XE_EXEC_QUEUE_CREATE, &queue);
	assert_true(layer_xe.get_submission(XE_FD, PQ_IOCTL_XE_EXEC, &execute, &submission));
	return submission.engine.obstacle;
}

static void
test_queues(void **state)
{
	assert_int_equal(obstacle_of_queue(1, &(struct pq_xe_ext_set_property){ .value = 1 }), 0);
	assert_int_equal(
		obstacle_of_queue(1, &(struct pq_xe_ext_set_property){ .property = 6, .value = 1 }),
		0);
	assert_int_equal(obstacle_of_queue(2, NULL), PQ_BATCH_PARALLEL);
	assert_int_equal(
		obstacle_of_queue(1, &(struct pq_xe_ext_set_property){ .property = 2, .value = 1 }),
		PQ_BATCH_PROTECTED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_engine_maps),
		cmocka_unit_test(test_protected_and_unseen_contexts),
		cmocka_unit_test(test_queues),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
