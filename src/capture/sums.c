#include "capture/sums.h"

/* A function's first calls in each frame are timed, and after those one in so many. */
#define FIRST_TIMED 16
#define UNTIMED_STRETCH 61

/* A call that takes longer tells nothing of the untimed ones, and has the next ones timed. */
#define MOST_USUAL_NS 2000
#define WATCHED_COUNT 256

static void
count_untimed(struct capture_thread *thread, unsigned int function)
{
	struct capture_tally *tally = &thread->sums->tallies[function];
	uint32_t count = tally->untimed_granted - thread->untimed_left[function];

	tally->count += count;
	tally->cpu_ns += (uint64_t)count * tally->usual_ns;
	tally->untimed_granted = thread->untimed_left[function] = 0;
}

/* What an untimed call is taken to cost: the quicker of the last two, less a reading of the clock.
 */
static uint32_t
estimate(uint32_t *last_ns, uint64_t cpu_ns)
{
	uint32_t least_ns = (uint32_t)MIN(cpu_ns, *last_ns);

	*last_ns = (uint32_t)cpu_ns;
	return least_ns - MIN(least_ns, capture_call_cost_ns);
}

bool
capture_tally_add(struct capture_thread *thread, unsigned int function, uint64_t start_ns,
		  uint64_t cpu_ns)
{
	struct capture_sums *sums = thread->sums;
	struct capture_tally *tally = &sums->tallies[function];

	count_untimed(thread, function);
	if (tally->frame != thread->state.frame)
		tally->watched_left = MAX(tally->watched_left, FIRST_TIMED);
	tally->frame = thread->state.frame;
	if (cpu_ns > MOST_USUAL_NS)
		tally->watched_left = WATCHED_COUNT;
	else
		tally->usual_ns = estimate(&tally->last_ns, cpu_ns);
	if (cpu_ns >= CAPTURE_SLOW_NS)
		return false;

	if (!tally->is_listed) {
		sums->listed[sums->listed_count++] = (uint16_t)function;
		tally->is_listed = true;
		tally->start_ns = start_ns;
	}
	tally->count++;
	tally->timed_count++;
	tally->cpu_ns += cpu_ns;
	if (tally->watched_left)
		tally->watched_left--;
	else
		tally->untimed_granted = thread->untimed_left[function] = UNTIMED_STRETCH;
	return true;
}

struct pq_call_sum_record *
capture_sums_obtain(struct capture_thread *thread, const struct pq_call_sum_record *like)
{
	struct capture_sums *sums = thread->sums;

	if (sums->used_count >= CAPTURE_SUM_SLOTS / 2)
		capture_sums_write(thread);
	for (uint64_t at = hash_u64(like->id, like->call.function);; at++) {
		struct pq_call_sum_record *sum = &sums->slots[at % CAPTURE_SUM_SLOTS];

		if (!sum->count) {
			sums->used[sums->used_count++] = at % CAPTURE_SUM_SLOTS;
			*sum = *like;
			return sum;
		}
		if (sum->call.function == like->call.function && sum->id == like->id &&
		    sum->shader == like->shader && sum->object == like->object &&
		    sum->call.flags == like->call.flags)
			return sum;
	}
}

void
capture_sums_grant(struct capture_thread *thread, struct pq_call_sum_record *sum, uint64_t cpu_ns,
		   struct capture_runs *runs, struct capture_part *part)
{
	thread->sums->grant =
		(struct capture_grant){ sum, runs, part, estimate(&thread->sums->last_ns, cpu_ns) };
	thread->untimed_left[sum->call.function] = UNTIMED_STRETCH;
}

void
capture_sums_end_grant(struct capture_thread *thread)
{
	struct capture_grant *grant = thread->sums ? &thread->sums->grant : NULL;

	if (!grant || !grant->sum)
		return;

	uint8_t *left = &thread->untimed_left[grant->sum->call.function];
	uint32_t count = UNTIMED_STRETCH - *left;
	grant->sum->count += count;
	grant->sum->call.cpu_ns += count * grant->usual_ns;
	capture_runs_count(grant->runs, grant->part, count);
	grant->sum = NULL;
	*left = 0;
}

static void
write_sum(struct capture_thread *thread, struct pq_call_sum_record *sum)
{
	sum->call.thread = thread->id;
	sum->profiler_ns += thread->overhead_ns;
	thread->overhead_ns = 0;
	pq_spool_add(PQ_RECORD_CALL_SUM, sum, sizeof(*sum), NULL, 0);
	sum->count = 0;
}

void
capture_sums_write(struct capture_thread *thread)
{
	struct capture_sums *sums = thread->sums;

	if (!sums)
		return;
	capture_sums_end_grant(thread);
	for (size_t i = 0; i < sums->listed_count; i++) {
		struct capture_tally *tally = &sums->tallies[sums->listed[i]];

		count_untimed(thread, sums->listed[i]);
		write_sum(thread, &(struct pq_call_sum_record){
					  .call.function = sums->listed[i],
					  .call.start_ns = tally->start_ns,
					  .call.cpu_ns = tally->cpu_ns,
					  .count = tally->count,
					  .size_bytes = PQ_CALL_UNKNOWN,
					  .profiler_ns = (uint64_t)tally->timed_count *
							 capture_call_cost_ns });
		tally->is_listed = false;
		tally->cpu_ns = tally->count = tally->timed_count = 0;
	}
	for (size_t i = 0; i < sums->used_count; i++)
		write_sum(thread, &sums->slots[sums->used[i]]);
	sums->listed_count = sums->used_count = 0;
}
