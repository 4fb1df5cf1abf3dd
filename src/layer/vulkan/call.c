/* Times a Vulkan call on the CPU. What it gives the GPU to do is recorded when that is submitted.
 */
#include "layer/vulkan/device.h"

_Static_assert(VULKAN_FIRST_FUNCTION + VULKAN_FUNCTION_COUNT <= CAPTURE_DISPATCHES_FUNCTION,
	       "too many functions");

enum selection {
	NOT_ASKED,
	SELECTED,
	LEFT_OUT,
};

static uint8_t selections[VULKAN_WRAPPER_COUNT];
static pthread_key_t labels_key;
static _Thread_local struct capture_scopes *labels;

bool
vulkan_is_selected(unsigned int function)
{
	uint8_t selection = __atomic_load_n(&selections[function], __ATOMIC_RELAXED);

	if (selection == NOT_ASKED) {
		selection = capture_options_include(vulkan_functions[function].name) ? SELECTED
										     : LEFT_OUT;
		__atomic_store_n(&selections[function], selection, __ATOMIC_RELAXED);
	}
	return selection == SELECTED;
}

static struct capture_state
get_state(void)
{
	return (struct capture_state){ .scopes = capture_scopes_get_current(labels) };
}

static const struct vulkan_function *
get_function(const struct capture_call *call)
{
	return &vulkan_functions[call->function - VULKAN_FIRST_FUNCTION];
}

void
vulkan_call_admit(struct capture_call *call, unsigned int function)
{
	const struct vulkan_function *about = &vulkan_functions[function];

	call->thread = NULL;
	call->function = (uint16_t)(VULKAN_FIRST_FUNCTION + function);
	call->is_recorded = false;
	if (!capture_call_enter(call))
		return;
	if (capture_options.may_pause)
		capture_frames_follow_pause();

	const struct capture_state state = get_state();
	call->is_recorded = vulkan_is_selected(function) &&
			    capture_call_admit(call, about->name, about->kind) &&
			    capture_thread_write_place(call->thread, &state);
}

void
vulkan_call_start(struct capture_call *call)
{
	if (call->thread)
		capture_call_start(call);
}

void
vulkan_call_stop(struct capture_call *call)
{
	if (!call->thread)
		return;
	capture_call_stop(call);

	const struct capture_state state = get_state();
	enum pq_call_kind kind = get_function(call)->kind;
	if (!call->is_recorded)
		return;

	/* A slow call gets a stack anyway. Many quick allocations or compiles need a site too. */
	if (capture_options.wants_stacks && !call->thread->is_light && kind != PQ_CALL_OTHER &&
	    call->end_ns - call->start_ns < CAPTURE_SLOW_NS)
		capture_stack_write(call->thread, capture_call_get_number(call), false);
	capture_call_record(call, kind, &state, NULL);
}

void
vulkan_call_finish(struct capture_call *call)
{
	const struct capture_state state = get_state();

	if (call->thread)
		capture_call_leave(call, &state);
}

static __attribute__((noinline)) void
enter_fully(struct capture_call *call, unsigned int function)
{
	bool is_other = vulkan_functions[function].kind == PQ_CALL_OTHER;
	int saved_errno = errno;

	if (is_other && capture_this_thread &&
	    (capture_get_mode() == CAPTURE_PAUSED_FRAME || !vulkan_is_selected(function)))
		return;
	vulkan_call_admit(call, function);
	if (call->is_recorded && is_other && !capture_options.wants_thread_cpu)
		call->thread->plain[call->function] = 1 + PQ_GAP_NONE;
	vulkan_call_start(call);
	errno = saved_errno;
}

void
vulkan_call_enter_timed(struct capture_call *call, unsigned int function)
{
	struct capture_thread *thread = capture_thread_get_ready();

	if (thread && thread->plain[VULKAN_FIRST_FUNCTION + function])
		capture_call_enter_plain(call, thread, VULKAN_FIRST_FUNCTION + function);
	else
		enter_fully(call, function);
}

static __attribute__((noinline)) void
leave_slowly(struct capture_call *call)
{
	const struct capture_state state = get_state();
	int saved_errno = errno;

	if (call->way == CAPTURE_LONG) {
		vulkan_call_stop(call);
		vulkan_call_finish(call);
	} else {
		capture_call_record(call, PQ_CALL_OTHER, &state, NULL);
		capture_call_end(call);
	}
	errno = saved_errno;
}

void
vulkan_call_leave_timed(struct capture_call *call)
{
	if (call->way == CAPTURE_LONG) {
		leave_slowly(call);
		return;
	}
	call->end_ns = capture_clock_now_ns(&call->thread->clock);
	if (call->way == CAPTURE_PLAIN) {
		capture_call_write(call, call->end_ns);
	} else if (!capture_tally_add(call->thread, call->function, call->start_ns,
				      call->end_ns - call->start_ns)) {
		leave_slowly(call);
		return;
	}
	capture_call_end(call);
}

uint64_t
vulkan_overhead_begin(void)
{
	struct capture_thread *thread = capture_this_thread;

	return thread && !thread->is_inside && capture_get_mode() >= CAPTURE_LIGHT_FRAME
		       ? capture_clock_now_ns(&thread->clock)
		       : 0;
}

void
vulkan_overhead_end(uint64_t start_ns)
{
	if (start_ns)
		capture_this_thread->overhead_ns +=
			capture_clock_now_ns(&capture_this_thread->clock) - start_ns;
}

static void
free_labels(void *data)
{
	labels = NULL;
	free(data);
}

static void
create_key(void)
{
	pthread_key_create(&labels_key, free_labels);
}

static void
follow_labels(void)
{
	struct capture_thread *thread = capture_thread_get_ready();

	labels->change_count++;

	const struct capture_state state = get_state();
	if (thread)
		capture_thread_write_place(thread, &state);
}

/* Only the path is kept here. A pass through a scope is recorded each time that it is submitted. */
void
vulkan_thread_push_label(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!labels) {
		pthread_once(&once, create_key);
		if (!(labels = capture_check_memory(calloc(1, sizeof(*labels)))))
			return;
		pthread_setspecific(labels_key, labels);
	}
	if (labels->depth++ == labels->path.depth)
		pq_scope_path_push(&labels->path, name, strlen(name));
	follow_labels();
}

void
vulkan_thread_pop_labels(uint32_t count)
{
	if (!labels || !count)
		return;
	labels->depth -= MIN(labels->depth, count);
	pq_scope_path_cut(&labels->path, MIN(labels->depth, labels->path.depth));
	follow_labels();
}
