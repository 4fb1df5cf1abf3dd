#include "capture/runs.h"

#include "capture/detail.h"
#include "capture/stack.h"

/* Timestamps for changes of shader and scope may take this fraction of a light frame. */
#define SHARE 200
#define LEAST_CUTS 8
#define MOST_CUTS 256
#define LEAST_PASSES 64
#define LEAST_CALLS 16

#define PERIOD_NS (100 * NS_PER_MS)

/* What a detailed frame plans to spend on timestamps and on counters, and where it stops. */
#define DETAIL_TIMER_NS (60 * NS_PER_MS)
#define DETAIL_COUNTERS_NS (40 * NS_PER_MS)
#define MOST_DETAIL_NS (150 * NS_PER_MS)
#define DETAIL_NS_PER_PERIOD (5 * NS_PER_MS)

#define MOST_WORKS 16384
#define REMEMBERED_TIMES 256
#define FIRST_TIMES 32
#define MEDIAN_STEP 6

/* A run's number is no call's. */
#define FIRST_RUN_NUMBER (UINT64_C(1) << 62)

static struct capture_part *
get_part(struct capture_runs *runs, uint64_t index)
{
	return &runs->parts[index % CAPTURE_MAX_PARTS];
}

/* A software GPU pays for a timestamp mostly in the work around it. */
uint32_t
capture_runs_count_cuts(bool is_software, uint64_t stamp_cost_ns)
{
	uint64_t affordable =
		UINT64_C(1000) * capture_detail_get_usual_us() / SHARE / MAX(stamp_cost_ns, 1);

	return is_software ? LEAST_CUTS : (uint32_t)MIN(MAX(affordable, LEAST_CUTS), MOST_CUTS);
}

/* If there are too many changes to time, successive frames time successive stretches of them. */
static void
renew(struct capture_runs *runs, uint32_t frame, uint64_t now_ns)
{
	runs->first_cut += runs->cut_count;
	runs->cut_count = capture_runs_count_cuts(runs->is_software, runs->stamp_cost_ns);
	if (runs->changes <= runs->cut_count || runs->first_cut >= runs->changes)
		runs->first_cut = 0;
	runs->changes = 0;
	runs->left[CAPTURE_FOR_PASSES] = MAX(runs->cut_count, LEAST_PASSES);
	runs->left[CAPTURE_FOR_CALLS] = runs->left[CAPTURE_FOR_WAITS] =
		MAX(runs->cut_count / 2, LEAST_CALLS);
	runs->detail_ns -= MIN(runs->detail_ns, DETAIL_NS_PER_PERIOD);
	runs->renewed_ns = now_ns;
	if (frame == runs->frame)
		return;
	runs->frame = frame;
	runs->detail_ns = 0;
	runs->last_draws = runs->load.draws;
	runs->load = (struct capture_load){ 0 };
	if (runs->works.count > MOST_WORKS)
		id_map_destroy_all(&runs->works, free);
}

bool
capture_runs_spend(struct capture_runs *runs, enum capture_budget budget)
{
	if (!runs->left[budget])
		return false;
	runs->left[budget]--;
	return true;
}

static uint64_t
get_pass(const struct capture_job *job)
{
	return job->kind == PQ_CALL_DISPATCH
		       ? 1
		       : hash_u64(job->bound->framebuffer_object, job->bound->framebuffer) | 2;
}

static struct capture_work *
obtain_work(struct capture_runs *runs, const struct capture_job *job)
{
	uint64_t key = call_kind_is_shaded(job->kind)
			       ? job->bound->shader_object ^ job->bound->shader
			       : ~(uint64_t)job->function;

	key = hash_u64(get_pass(job), key);

	struct capture_work *work =
		capture_check_memory(id_map_obtain(&runs->works, key, sizeof(*work)));
	if (work && !work->key)
		*work = (struct capture_work){ key, .picked_frame = CAPTURE_NO_FRAME };
	return work;
}

/* One draw in so many that, at this cost, a frame like the last takes that long. */
static bool
is_picked(const struct capture_runs *runs, uint64_t cost_ns, uint64_t planned_ns)
{
	return hash_u64(hash_u64(1, runs->frame), runs->load.draws) %
		       (runs->last_draws * cost_ns / planned_ns + 1) ==
	       0;
}

/* The first draw of each work comes before the others, so that none goes unseen. */
static enum capture_plan
plan_detail(struct capture_runs *runs, const struct capture_job *job)
{
	bool is_first = job->work->picked_frame != runs->frame;
	enum capture_plan plan = CAPTURE_JOIN_RUN;

	if (runs->detail_ns >= (is_first ? 2 : 1) * MOST_DETAIL_NS)
		return plan;
	if (is_first || is_picked(runs, runs->counters_cost_ns, DETAIL_COUNTERS_NS))
		plan = CAPTURE_COUNT_ALONE;
	else if (is_picked(runs, 2 * runs->stamp_cost_ns, DETAIL_TIMER_NS))
		plan = CAPTURE_TIME_ALONE;
	else
		return plan;
	job->work->picked_frame = runs->frame;
	runs->detail_ns += 2 * runs->stamp_cost_ns +
			   (plan == CAPTURE_COUNT_ALONE ? runs->counters_cost_ns : 0);
	runs->load.draws += call_kind_is_shaded(job->kind);
	return plan;
}

bool
capture_runs_admit(struct capture_runs *runs, struct capture_job *job)
{
	uint32_t frame = job->thread->state.frame;

	if (frame != runs->frame || job->now_ns - runs->renewed_ns > PERIOD_NS)
		renew(runs, frame, job->now_ns);
	job->work = obtain_work(runs, job);
	return job->work && runs->next_part - runs->oldest_part < CAPTURE_MAX_PARTS;
}

enum capture_plan
capture_runs_plan(struct capture_runs *runs, struct capture_job *job)
{
	bool is_new_frame = job->thread->state.frame != runs->frame;

	if (!capture_runs_admit(runs, job))
		return CAPTURE_NO_ROOM;

	if (!job->thread->is_light) {
		enum capture_plan plan = plan_detail(runs, job);

		job->work->was_detailed = true;
		if (plan != CAPTURE_JOIN_RUN)
			return plan;
	} else if (!call_kind_is_shaded(job->kind) && capture_runs_spend(runs, CAPTURE_FOR_CALLS)) {
		return CAPTURE_TIME_ALONE;
	}

	if (!runs->is_open || is_new_frame)
		return CAPTURE_NEW_RUN;
	if (get_pass(job) != runs->pass)
		return capture_runs_spend(runs, CAPTURE_FOR_PASSES) ? CAPTURE_NEW_RUN
								    : CAPTURE_JOIN_RUN;
	if (job->work == runs->work &&
	    job->work->scope_changes == capture_state_count_scope_changes(job->bound))
		return CAPTURE_JOIN_RUN;
	return runs->changes++ - runs->first_cut <= runs->cut_count ? CAPTURE_NEW_RUN
								    : CAPTURE_JOIN_RUN;
}

/* Writes the record that the part's time will be for. Gives its number. */
static uint64_t
announce(const struct capture_job *job)
{
	static uint32_t last_number;
	bool is_draw = job->kind == PQ_CALL_DRAW;
	struct pq_call_sum_record run = {
		.call = { job->thread->id, job->function, job->flags | PQ_CALL_GPU_FOLLOWS,
			  FIRST_RUN_NUMBER + __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED),
			  job->now_ns },
		.size_bytes = PQ_CALL_UNKNOWN,
	};

	if (call_kind_is_shaded(job->kind)) {
		run.call.function = is_draw ? CAPTURE_DRAWS_FUNCTION : CAPTURE_DISPATCHES_FUNCTION;
		run.program = job->bound->program;
		run.shader = job->bound->shader;
		run.id = job->bound->shader_object;
	}
	/* No detailed frame may ever see this work. */
	if (capture_options.wants_stacks && !job->work->part && !job->work->was_detailed &&
	    !(job->flags & PQ_CALL_EXECUTED))
		capture_stack_write(job->thread, run.call.number, false);
	return capture_thread_declare(job->thread, run.call.function,
				      is_draw ? "draws" : "dispatches", job->kind) &&
			       pq_spool_add(PQ_RECORD_CALL_SUM, &run, sizeof(run), NULL, 0)
		       ? run.call.number
		       : PQ_CALL_UNKNOWN;
}

struct capture_part *
capture_runs_join(struct capture_runs *runs, const struct capture_job *job)
{
	struct capture_work *work = job->work;

	if (!runs->is_open)
		runs->first_part = runs->next_part;
	runs->is_open = true;
	runs->pass = get_pass(job);
	runs->work = work;
	if (work->part <= runs->first_part ||
	    work->scope_changes != capture_state_count_scope_changes(job->bound)) {
		*get_part(runs, runs->next_part) =
			(struct capture_part){ announce(job), work->key, 0, !work->was_detailed };
		work->part = ++runs->next_part;
		work->scope_changes = capture_state_count_scope_changes(job->bound);
	}

	struct capture_part *part = get_part(runs, work->part - 1);
	if (call_kind_is_shaded(job->kind))
		capture_runs_count(runs, part, 1);
	else
		part->draws++;
	return part;
}

struct capture_load
capture_runs_get_load(const struct capture_runs *runs)
{
	return runs && runs->frame == capture_get_frame() ? runs->load : (struct capture_load){ 0 };
}

uint32_t
capture_runs_close(struct capture_runs *runs)
{
	runs->is_open = false;
	return (uint32_t)(runs->next_part - runs->first_part);
}

/* A software GPU is often interrupted, so there this steps towards the median, not the mean. */
static void
learn(const struct capture_runs *runs, struct capture_work *work, uint32_t draws,
      const struct pq_call_rough_gpu_record *time)
{
	if (!work || time->gpu.gap || time->doubt == PQ_DOUBT_BATCH_ENDED ||
	    time->idle_ns > time->gpu.gpu_ns / 2)
		return;

	/* A span that is too short may hide work; find_scale() takes off what it does not. */
	uint64_t span_ns = time->doubt == PQ_DOUBT_TOO_SHORT && !runs->is_software
				   ? time->gpu.gpu_ns / 2 + runs->stamp_ns
				   : time->gpu.gpu_ns;
	double draw_ns = (double)span_ns / draws + 1;
	work->timed_count += work->timed_count < REMEMBERED_TIMES;
	work->timed_draws += (draws - work->timed_draws) / work->timed_count;

	double step = 1.0 / work->timed_count;
	if (work->timed_count == 1)
		work->draw_ns = draw_ns;
	else if (!runs->is_software)
		work->draw_ns += (draw_ns - work->draw_ns) * step * draws / work->timed_draws;
	else if (draw_ns > work->draw_ns)
		work->draw_ns = MIN(draw_ns, work->draw_ns * (1 + MEDIAN_STEP * step));
	else
		work->draw_ns = MAX(draw_ns, work->draw_ns / (1 + MEDIAN_STEP * step));
}

/* Light frames disturb a draw less, so theirs count once there are some. */
void
capture_runs_learn(struct capture_runs *runs, uint64_t key,
		   const struct pq_call_rough_gpu_record *time)
{
	struct capture_work *work = id_map_get_pointer(&runs->works, key);

	if (work && work->timed_count < FIRST_TIMES)
		learn(runs, work, 1, time);
}

/* What each of its draws took when timed alone; @usual_ns if none has been. */
static double
get_draw_ns(const struct capture_runs *runs, const struct capture_part *part, double usual_ns)
{
	const struct capture_work *work = id_map_get_pointer(&runs->works, part->key);

	return work && work->timed_count ? work->draw_ns : usual_ns;
}

/* How to weigh the parts of a run. */
struct scale {
	double usual_ns, offset_ns;
};

static double
weigh(const struct capture_runs *runs, const struct capture_part *part, struct scale scale)
{
	double draw_ns = get_draw_ns(runs, part, scale.usual_ns);

	return part->draws * MAX(draw_ns + scale.offset_ns, draw_ns / 16);
}

/* Timing a draw alone puts it off by up to a timestamp. The whole run shows which way. */
static struct scale
find_scale(struct capture_runs *runs, uint64_t first, double whole_ns)
{
	double known_ns = 0, known_draws = 0, draws = 0, most_ns = (double)runs->stamp_ns;

	for (uint64_t i = first; i < runs->oldest_part; i++) {
		const struct capture_part *part = get_part(runs, i);
		double draw_ns = get_draw_ns(runs, part, 0);

		known_ns += part->draws * draw_ns;
		known_draws += draw_ns ? part->draws : 0;
		draws += part->draws;
	}

	double usual_ns = known_draws ? known_ns / known_draws : 1;
	return (struct scale){ usual_ns, MAX(MIN(whole_ns / draws - usual_ns, most_ns), -most_ns) };
}

static void
share_out(struct capture_runs *runs, uint64_t first, const struct capture_span *span,
	  const struct pq_call_rough_gpu_record *whole)
{
	const struct scale scale = find_scale(runs, first, (double)whole->gpu.gpu_ns);
	double total = 0, before = 0;

	for (uint64_t i = first; i < runs->oldest_part; i++)
		total += weigh(runs, get_part(runs, i), scale);
	for (uint64_t i = first; i < runs->oldest_part; i++) {
		const struct capture_part *part = get_part(runs, i);
		struct pq_call_rough_gpu_record time = *whole;
		double share = weigh(runs, part, scale) / total;

		if (!whole->gpu.gap) {
			time.doubt = PQ_DOUBT_SHARED;
			time.gpu.gpu_ns = time.error_ns =
				(uint64_t)(share * (double)whole->gpu.gpu_ns);
			time.idle_ns = (uint64_t)(share * (double)whole->idle_ns);
		}
		if (whole->gpu.start_ns != PQ_CALL_UNKNOWN)
			time.gpu.start_ns += (uint64_t)(before * (double)whole->gpu.gpu_ns);
		before += share;
		capture_span_record(span, time, part->number);
	}
}

void
capture_runs_record(struct capture_runs *runs, uint32_t part_count, const struct capture_span *span,
		    struct pq_call_rough_gpu_record time)
{
	uint64_t first = runs->oldest_part;
	const struct capture_part *part = get_part(runs, first);

	runs->oldest_part += part_count;
	if (part_count > 1) {
		share_out(runs, first, span, &time);
		return;
	}
	learn(runs, id_map_get_pointer(&runs->works, part->key), part->draws, &time);
	capture_span_record(span, time, part->number);
}

void
capture_runs_release(struct capture_runs *runs)
{
	id_map_destroy_all(&runs->works, free);
}
