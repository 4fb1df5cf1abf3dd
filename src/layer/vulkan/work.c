/* Lists a buffer's work as it is recorded, and chooses where its timestamps and queries go. */
#include "capture/detail.h"
#include "layer/vulkan/commands.h"

/* What a timestamp is taken to cost the frame, on the CPU and the GPU together. */
#define TIMESTAMP_COST_NS 2000

/* For a light frame. A pass takes two. */
#define PASS_CUTS 128
#define SINGLE_TRANSFERS 16
#define LEAST_SINGLE_BYTES 65536

/* For a detailed frame. A software GPU pays for a timestamp in the work around it. */
#define SINGLES 8192
#define COUNTED 512
#define SOFTWARE_DIVISOR 16

#define PERIOD_NS (100 * NS_PER_MS)

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define TAKE(variable) __atomic_fetch_add(&(variable), 1, __ATOMIC_RELAXED)

/* Threads that race here spend a little more or less. */
void
vulkan_budget_renew(struct vulkan_budget *budget, const struct vulkan_device *device)
{
	uint32_t frame = capture_get_frame() + 1, now_ms = (uint32_t)(monotonic_ns() / NS_PER_MS);

	if (LOAD(budget->frame) == frame &&
	    now_ms - LOAD(budget->renewed_ms) < PERIOD_NS / NS_PER_MS)
		return;

	uint32_t changes = __atomic_exchange_n(&budget->changes, 0, __ATOMIC_RELAXED);
	uint32_t first_cut = LOAD(budget->first_cut) + LOAD(budget->cut_count);
	uint32_t cut_count = capture_runs_count_cuts(device->is_software, TIMESTAMP_COST_NS);
	STORE(budget->first_cut, changes <= cut_count || first_cut >= changes ? 0 : first_cut);
	STORE(budget->cut_count, cut_count);
	STORE(budget->passes, 0);
	STORE(budget->transfers, 0);
	STORE(budget->singles, 0);
	STORE(budget->counted, 0);
	STORE(budget->detailed_cuts, 0);
	STORE(budget->renewed_ms, now_ms);
	STORE(budget->frame, frame);
}

static VkCommandBuffer
get_handle(const struct vulkan_commands *commands, const struct vulkan_list *list)
{
	return list->is_copy ? commands->pieces.items[commands->piece] : commands->handle;
}

static bool
add_step(struct vulkan_list *list, struct vulkan_step step)
{
	return capture_check_memory(array_push(&list->steps, step) ? list : NULL);
}

static void
add_divider(struct vulkan_list *list, struct vulkan_step step)
{
	add_step(list, step);
	list->run_start = (uint32_t)list->steps.count;
}

static void
reset_on_host(const struct vulkan_device *device, const struct vulkan_block *block)
{
	PFN_vkResetQueryPoolEXT reset = VULKAN_NEXT(device, vkResetQueryPoolEXT);

	reset(device->handle, block->pool, block->first, VULKAN_BLOCK_QUERIES);
}

/* Gives the first query's place in the list, or -1. The caller must write them all. */
static int32_t
take_queries(struct vulkan_list *list, enum vulkan_query_kind kind, uint32_t count)
{
	struct vulkan_blocks *all =
		kind == VULKAN_TIMESTAMPS ? &list->timestamps : &list->statistics;
	size_t last = all->blocks.count - 1;

	if (!all->blocks.count || all->blocks.items[last].used + count > VULKAN_BLOCK_QUERIES) {
		if (!array_reserve(&all->blocks, 1) ||
		    !vulkan_block_take(list->device, kind, &all->blocks.items[all->blocks.count]))
			return -1;
		last = all->blocks.count++;
		if (list->is_host_read)
			reset_on_host(list->device, &all->blocks.items[last]);
	}
	all->blocks.items[last].skipped |=
		(uint32_t)(((UINT64_C(1) << count) - 2) << all->blocks.items[last].used);
	all->blocks.items[last].used += count;
	return (int32_t)(last * VULKAN_BLOCK_QUERIES + all->blocks.items[last].used - count);
}

static VkQueryPool
locate(const struct vulkan_blocks *all, uint32_t place, uint32_t *query)
{
	const struct vulkan_block *block = &all->blocks.items[place / VULKAN_BLOCK_QUERIES];

	*query = block->first + place % VULKAN_BLOCK_QUERIES;
	return block->pool;
}

/* Gives its place in the list, or -1. */
static int32_t
write_timestamp(const struct vulkan_commands *commands, struct vulkan_list *list)
{
	int32_t place = take_queries(list, VULKAN_TIMESTAMPS, commands->view_count);
	uint32_t query;

	if (place < 0)
		return place;

	VkQueryPool pool = locate(&list->timestamps, (uint32_t)place, &query);
	VULKAN_NEXT(list->device, vkCmdWriteTimestamp)
	(get_handle(commands, list), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query);
	return place;
}

/* lavapipe takes a timestamp tile by tile, among the work that follows, until the next flushes. */
static void
cut(struct vulkan_commands *commands, struct vulkan_list *list)
{
	if (list->is_fresh || list->gap || list->is_untimed || commands->is_closed)
		return;

	uint64_t start_ns = list->is_copy ? 0 : vulkan_overhead_begin();
	int32_t place = write_timestamp(commands, list);
	if (place >= 0) {
		if (list->device->is_software)
			write_timestamp(commands, list);
		add_divider(list, (struct vulkan_step){ VULKAN_STEP_TIMESTAMP,
							.query = (uint32_t)place });
		list->is_fresh = true;
		list->must_cut = false;
	}
	vulkan_overhead_end(start_ns);
}

static enum vulkan_work
get_work(const struct vulkan_step *step)
{
	return vulkan_functions[step->function].work;
}

static bool
is_shaded(enum vulkan_work work)
{
	return work >= VULKAN_DRAW && work <= VULKAN_RAYS;
}

static bool
is_same(const struct vulkan_step *last, const struct vulkan_step *step)
{
	return last->subject.number == step->subject.number &&
	       last->subject.kind == step->subject.kind &&
	       (is_shaded(get_work(step)) ? get_work(last) == get_work(step)
					  : last->function == step->function);
}

/* As capture_runs_plan() does where work is submitted in the order in which it is asked for. */
static bool
wants_cut(const struct vulkan_commands *commands, const struct vulkan_list *list,
	  const struct vulkan_step *step)
{
	const struct vulkan_step *last =
		list->last_step ? &list->steps.items[list->last_step - 1] : NULL;
	struct vulkan_budget *budget = commands->budget;
	enum vulkan_work work = get_work(step);
	bool is_new_pass = last ? work == VULKAN_BEGIN_PASS ||
					   get_work(last) == VULKAN_BEGIN_PASS ||
					   (!commands->is_in_pass && get_work(last) != work)
				: !commands->is_in_pass;

	if (list->must_cut)
		return true;
	if (work == VULKAN_END_PASS ||
	    (!is_new_pass && last && !list->is_relabelled && is_same(last, step)))
		return false;
	if (list->is_copy)
		return TAKE(budget->detailed_cuts) < PASS_CUTS;
	if (is_new_pass)
		return TAKE(budget->passes) < PASS_CUTS;
	return TAKE(budget->changes) - LOAD(budget->first_cut) <= LOAD(budget->cut_count);
}

/* One in so many that a frame like the last has about @planned. */
static bool
is_picked(const struct vulkan_commands *commands, uint32_t *spent, uint32_t planned, bool is_first)
{
	const struct vulkan_device *device = commands->device;

	if (!capture_options.is_light)
		return true;
	planned /= device->is_software ? SOFTWARE_DIVISOR : 1;
	return (is_first || hash_u64(capture_get_frame(), commands->work_count) %
					    (LOAD(device->last_draws) / planned + 1) ==
				    0) &&
	       TAKE(*spent) < 2 * planned;
}

static void
choose_detail(struct vulkan_commands *commands, struct vulkan_step *step,
	      const struct vulkan_pipeline *pipeline)
{
	struct vulkan_budget *budget = commands->budget;
	enum vulkan_work work = get_work(step);
	bool is_first = !pipeline || !pipeline->steps[1];

	step->is_counted = commands->device->counter_source == VULKAN_FROM_STATISTICS &&
			   is_shaded(work) &&
			   is_picked(commands, &budget->counted, COUNTED, is_first);
	step->is_alone =
		step->is_counted || is_picked(commands, &budget->singles, SINGLES, is_first);
}

/* Only one query of statistics can be open, and it would not suit mesh shaders or several views. */
static void
begin_statistics(struct vulkan_commands *commands, struct vulkan_step *step)
{
	struct vulkan_list *list = commands->copy;
	const char *name = vulkan_functions[step->function].name;

	if (!list->can_count || commands->open_count || commands->view_count > 1 ||
	    commands->is_closed || get_work(step) == VULKAN_RAYS || strstr(name, "Mesh") ||
	    strstr(name, "Cluster") || strstr(name, "Generated"))
		return;

	/* lavapipe 22.3 would look for a graphics pipeline to apply that state to, and crash. */
	if (list->device->is_software && commands->has_graphics_state && !commands->bound[0])
		return;

	int32_t place = take_queries(list, list->statistics_kind, 1);
	if (place < 0)
		return;

	uint32_t query;
	VkQueryPool pool = locate(&list->statistics, (uint32_t)place, &query);
	VULKAN_NEXT(list->device, vkCmdBeginQuery)(get_handle(commands, list), pool, query, 0);
	step->query = (uint32_t)place + 1;
	list->is_fresh = false;
}

/* Counts the work in an earlier step of the same run, if there is one for it. */
static bool
join(struct vulkan_list *list, const struct vulkan_step *step, struct vulkan_pipeline *pipeline)
{
	uint32_t place = pipeline ? pipeline->steps[list->is_copy] : list->last_step;
	struct vulkan_step *earlier =
		place > list->run_start ? &list->steps.items[place - 1] : NULL;

	if (!earlier || step->is_alone || earlier->is_alone || !is_same(earlier, step))
		return false;
	earlier->count++;
	if (get_work(step) == VULKAN_TRANSFER && step->subject.kind &&
	    earlier->subject.size_bytes != PQ_CALL_UNKNOWN)
		earlier->subject.size_bytes =
			step->subject.size_bytes == PQ_CALL_UNKNOWN
				? PQ_CALL_UNKNOWN
				: earlier->subject.size_bytes + step->subject.size_bytes;
	list->last_step = place;
	return true;
}

static void
add_work(struct vulkan_commands *commands, struct vulkan_list *list, struct vulkan_step step,
	 struct vulkan_pipeline *pipeline)
{
	bool may_cut = get_work(&step) != VULKAN_BEGIN_PASS || !commands->resumes;

	if (may_cut && (step.is_alone || wants_cut(commands, list, &step)))
		cut(commands, list);
	if (step.is_counted) {
		begin_statistics(commands, &step);
		cut(commands, list);
	}
	if (get_work(&step) == VULKAN_BEGIN_PASS)
		add_divider(list, (struct vulkan_step){ VULKAN_STEP_TARGET,
							.subject = commands->subject });
	if (!join(list, &step, pipeline))
		list->last_step = add_step(list, step) ? (uint32_t)list->steps.count : 0;
	if (pipeline)
		pipeline->steps[list->is_copy] = list->last_step;
	list->is_fresh = list->is_relabelled = false;
}

/* Before each pass, each dispatch and each row of transfers. */
static void
follow_pieces(struct vulkan_commands *commands, enum vulkan_work work)
{
	enum vulkan_work last = commands->last_work;

	if (work == VULKAN_BARRIER)
		return;
	commands->last_work = work;
	if (commands->is_in_pass || commands->is_closed || !last ||
	    (work == VULKAN_TRANSFER && last == work))
		return;
	commands->wanted_pieces++;
	if (!commands->copy || commands->open_count || commands->piece + 1 == commands->piece_count)
		return;
	cut(commands, commands->copy);
	add_divider(commands->copy, (struct vulkan_step){ VULKAN_STEP_PIECE });
	commands->piece++;
	commands->copy->is_fresh = false;
	commands->copy->must_cut = true;
}

static bool
is_worth_timing(const struct vulkan_commands *commands, const struct vulkan_step *step)
{
	return get_work(step) == VULKAN_TRANSFER && step->subject.number &&
	       step->subject.size_bytes >= LEAST_SINGLE_BYTES &&
	       TAKE(commands->budget->transfers) < SINGLE_TRANSFERS;
}

void
vulkan_work_plan(struct vulkan_commands *commands, unsigned int function)
{
	enum vulkan_work work = vulkan_functions[function].work;
	struct vulkan_pipeline *pipeline =
		is_shaded(work) ? commands->bound[work - VULKAN_DRAW] : NULL;
	struct vulkan_step step = { VULKAN_STEP_WORK, .function = (uint16_t)function, .count = 1 };

	if (!commands->list)
		return;
	if (pipeline || work == VULKAN_TRANSFER)
		step.subject = pipeline ? pipeline->subject : commands->subject;
	commands->open_draws = NULL;
	if (work != VULKAN_BARRIER) {
		step.is_alone = is_worth_timing(commands, &step);
		add_work(commands, commands->list, step, pipeline);
	}

	uint64_t start_ns = commands->copy ? vulkan_overhead_begin() : 0;
	follow_pieces(commands, work);
	if (commands->copy) {
		commands->work_count++;
		choose_detail(commands, &step, pipeline);
		if (step.is_alone && capture_options.wants_stacks && capture_this_thread)
			step.stack = capture_stack_take(capture_this_thread);
		if (work != VULKAN_BARRIER || step.is_alone)
			add_work(commands, commands->copy, step, pipeline);
	} else if (work == VULKAN_DRAW && commands->list->last_step) {
		commands->open_draws = &commands->list->steps.items[commands->list->last_step - 1];
	}
	vulkan_overhead_end(start_ns);
}

static void
finish_alone(struct vulkan_commands *commands, struct vulkan_list *list, unsigned int function)
{
	if (!list->last_step || list->last_step != list->steps.count)
		return;

	const struct vulkan_step step = list->steps.items[list->last_step - 1];
	if (!step.is_alone || step.function != function)
		return;
	list->must_cut = true;
	cut(commands, list);
	if (!step.query)
		return;

	uint32_t query;
	VkQueryPool pool = locate(&list->statistics, step.query - 1, &query);
	VULKAN_NEXT(list->device, vkCmdEndQuery)(get_handle(commands, list), pool, query);
	list->is_fresh = false;
	list->must_cut = true;
}

void
vulkan_work_finish(struct vulkan_commands *commands, unsigned int function)
{
	enum vulkan_work work = vulkan_functions[function].work;

	commands->subject = (struct vulkan_subject){ 0 };
	if (!commands->list)
		return;
	if (work == VULKAN_BEGIN_PASS || work == VULKAN_END_PASS) {
		commands->is_in_pass = work == VULKAN_BEGIN_PASS;
		commands->is_closed =
			commands->is_in_pass ? commands->is_next_closed : commands->suspends;
		commands->view_count = commands->is_in_pass ? commands->next_view_count : 1;
	}
	finish_alone(commands, commands->list, function);
	if (!commands->copy)
		return;

	uint64_t start_ns = vulkan_overhead_begin();
	finish_alone(commands, commands->copy, function);
	vulkan_overhead_end(start_ns);
}

static void
cut_both(struct vulkan_commands *commands)
{
	cut(commands, commands->list);
	if (commands->copy)
		cut(commands, commands->copy);
}

void
vulkan_work_hand_over(struct vulkan_commands *commands)
{
	commands->open_draws = NULL;
	follow_pieces(commands, VULKAN_DISPATCH);
	cut_both(commands);
}

static void
lose_track(struct vulkan_list *list)
{
	list->is_fresh = false;
	list->run_start = (uint32_t)list->steps.count;
	list->is_relabelled = true;
}

void
vulkan_work_take_back(struct vulkan_commands *commands)
{
	vulkan_commands_forget_pipelines(commands);
	lose_track(commands->list);
	commands->list->must_cut = !commands->is_in_pass;
	if (commands->copy) {
		lose_track(commands->copy);
		commands->copy->must_cut = !commands->is_in_pass;
	}
}

void
vulkan_work_close(struct vulkan_commands *commands)
{
	commands->wanted_pieces++;
	if (commands->last_work)
		cut(commands, commands->list);
	if (commands->copy && commands->copy->last_step + commands->last_work)
		cut(commands, commands->copy);
}

static void
add_label(struct vulkan_list *list, struct vulkan_step step, const char *name)
{
	step.label.name_offset = (uint32_t)list->names.count;
	if (!name ||
	    capture_check_memory(array_append(&list->names, name, strlen(name) + 1) ? list : NULL))
		add_divider(list, step);
	list->is_relabelled = true;
}

/* With no @name, it ends one. */
static void
follow_label(VkCommandBuffer handle, const char *name)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	const struct vulkan_step step = {
		name ? VULKAN_STEP_PUSH : VULKAN_STEP_POP,
		.label = { monotonic_ns(), .thread = capture_this_thread ? capture_this_thread->id
									 : capture_get_thread_id() }
	};

	if (!commands->list)
		return;
	commands->open_draws = NULL;
	add_label(commands->list, step, name);
	if (commands->copy)
		add_label(commands->copy, step, name);
	if (name) {
		commands->label_count++;
		vulkan_thread_push_label(name);
	} else if (commands->label_count) {
		commands->label_count--;
		vulkan_thread_pop_labels(1);
	}
}

void
vulkan_hook_vkCmdBeginDebugUtilsLabelEXT(unsigned int function, VkCommandBuffer handle,
					 const VkDebugUtilsLabelEXT *label)
{
	vulkan_call_vkCmdBeginDebugUtilsLabelEXT(function, handle, label);
	follow_label(handle, vulkan_get_label_name(label->pLabelName));
}

void
vulkan_hook_vkCmdEndDebugUtilsLabelEXT(unsigned int function, VkCommandBuffer handle)
{
	follow_label(handle, NULL);
	vulkan_call_vkCmdEndDebugUtilsLabelEXT(function, handle);
}

void
vulkan_hook_vkCmdDebugMarkerBeginEXT(unsigned int function, VkCommandBuffer handle,
				     const VkDebugMarkerMarkerInfoEXT *marker)
{
	vulkan_call_vkCmdDebugMarkerBeginEXT(function, handle, marker);
	follow_label(handle, vulkan_get_label_name(marker->pMarkerName));
}

void
vulkan_hook_vkCmdDebugMarkerEndEXT(unsigned int function, VkCommandBuffer handle)
{
	follow_label(handle, NULL);
	vulkan_call_vkCmdDebugMarkerEndEXT(function, handle);
}

/* What the program has begun must end in the same buffer, and may be a query of statistics. */
static void
follow_open(VkCommandBuffer handle, int change)
{
	vulkan_commands_get(handle)->open_count += (uint32_t)change;
}

void
vulkan_hook_vkCmdBeginQuery(unsigned int function, VkCommandBuffer handle, VkQueryPool pool,
			    uint32_t query, VkQueryControlFlags flags)
{
	follow_open(handle, 1);
	vulkan_call_vkCmdBeginQuery(function, handle, pool, query, flags);
}

void
vulkan_hook_vkCmdEndQuery(unsigned int function, VkCommandBuffer handle, VkQueryPool pool,
			  uint32_t query)
{
	follow_open(handle, -1);
	vulkan_call_vkCmdEndQuery(function, handle, pool, query);
}

void
vulkan_hook_vkCmdBeginQueryIndexedEXT(unsigned int function, VkCommandBuffer handle,
				      VkQueryPool pool, uint32_t query, VkQueryControlFlags flags,
				      uint32_t index)
{
	follow_open(handle, 1);
	vulkan_call_vkCmdBeginQueryIndexedEXT(function, handle, pool, query, flags, index);
}

void
vulkan_hook_vkCmdEndQueryIndexedEXT(unsigned int function, VkCommandBuffer handle, VkQueryPool pool,
				    uint32_t query, uint32_t index)
{
	follow_open(handle, -1);
	vulkan_call_vkCmdEndQueryIndexedEXT(function, handle, pool, query, index);
}

void
vulkan_hook_vkCmdBeginConditionalRenderingEXT(unsigned int function, VkCommandBuffer handle,
					      const VkConditionalRenderingBeginInfoEXT *info)
{
	follow_open(handle, 1);
	vulkan_call_vkCmdBeginConditionalRenderingEXT(function, handle, info);
}

void
vulkan_hook_vkCmdEndConditionalRenderingEXT(unsigned int function, VkCommandBuffer handle)
{
	follow_open(handle, -1);
	vulkan_call_vkCmdEndConditionalRenderingEXT(function, handle);
}
