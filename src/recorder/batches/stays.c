#include "recorder/batches/stays.h"

#include <perfquery/result.h>

/* How far a context's clock and its switch reports may differ in a stay, and at best do. */
#define SLACK_NS 50000
#define RESOLUTION_NS 1000

/* The stays between a batch's brackets. */
struct search {
	struct stays open; /* anyone's */
	bool has_too_many;
	uint64_t own_ticks;
	uint64_t trivial_ticks; /* of short ones with no work, such as the kernel's own */
};

static uint64_t
get_ticks(struct stay stay)
{
	return history_point_get_ticks(stay.end) - history_point_get_ticks(stay.first);
}

/* On every GPU with execlists, A1 to A6 count the threads of the six kinds of shader. */
static uint64_t
count_threads(struct stay stay)
{
	uint64_t count = 0;

	for (size_t i = OA_RAW_A + 1; i <= OA_RAW_A + 6; i++)
		count += stay.end->values[i] - stay.first->values[i];
	return count;
}

static void
list_stays(const struct history_claim *claim, const struct history_point *first,
	   const struct history_point *last, uint64_t slack_ticks, struct search *search)
{
	for (struct stay stay = { first, first + 1 }; stay.first <= last; stay.first = stay.end++) {
		uint32_t running = stay.first->running[PQ_OA_RENDER];

		while (stay.end <= last && !stay.end->is_switch &&
		       stay.end->running[PQ_OA_RENDER] == running)
			stay.end++;
		if (running == OA_NO_CONTEXT)
			continue;
		if (stay.first == first || stay.end > last)
			search->own_ticks +=
				MIN(history_point_get_ticks(stay.end), claim->end_ticks) -
				MAX(history_point_get_ticks(stay.first), claim->begin_ticks);
		else if (!count_threads(stay) && get_ticks(stay) < slack_ticks)
			search->trivial_ticks += get_ticks(stay);
		else if (search->open.count < MAX_STAYS)
			search->open.items[search->open.count++] = stay;
		else
			search->has_too_many = true;
	}
}

/* How far the context's clock is from the time that it would have with the stays of @choice. */
static uint64_t
get_error_ticks(const struct search *search, uint32_t choice, uint64_t running_ticks)
{
	uint64_t least = search->own_ticks;

	for (size_t i = 0; i < search->open.count; i++)
		least += choice >> i & 1 ? get_ticks(search->open.items[i]) : 0;

	uint64_t most = least + search->trivial_ticks;
	return running_ticks < least ? least - running_ticks
				     : running_ticks - MIN(running_ticks, most);
}

/*
 * Of the choices within @limit_ticks, the one with the most work: `shared-gpu` lets counts be too
 * high, but not too low. Returns how many there are.
 */
static uint32_t
choose(const struct search *search, uint64_t running_ticks, uint64_t limit_ticks, uint32_t *chosen)
{
	uint64_t most_threads = 0;
	uint32_t count = 0;

	for (uint32_t choice = 0; choice < 1u << search->open.count; choice++) {
		uint64_t threads = 0;

		if (get_error_ticks(search, choice, running_ticks) > limit_ticks)
			continue;
		for (size_t i = 0; i < search->open.count; i++)
			threads += choice >> i & 1 ? count_threads(search->open.items[i]) : 0;
		if (threads >= most_threads)
			*chosen = choice;
		most_threads = MAX(most_threads, threads);
		count++;
	}
	return count;
}

uint32_t
stays_find_strangers(const struct oa_gpu *gpu, const struct history_claim *claim,
		     const struct history_point *first, const struct history_point *last,
		     struct stays *strangers)
{
	uint64_t slack_ticks = scale_u64(SLACK_NS, gpu->timestamp_hz, NS_PER_S);
	uint64_t resolution_ticks = scale_u64(RESOLUTION_NS, gpu->timestamp_hz, NS_PER_S);
	uint64_t best_ticks = UINT64_MAX;
	struct search search = { 0 };
	uint32_t chosen = 0;

	strangers->count = 0;
	list_stays(claim, first, last, slack_ticks, &search);
	if (!search.open.count)
		return 0;
	if (search.has_too_many || !claim->running_ticks)
		return PQ_RESULT_SHARED_GPU;
	for (uint32_t choice = 0; choice < 1u << search.open.count; choice++)
		best_ticks =
			MIN(best_ticks, get_error_ticks(&search, choice, claim->running_ticks));
	/* A clock that fits no choice tells nothing, so everything counts. */
	if (best_ticks > slack_ticks * (search.open.count + 2))
		return PQ_RESULT_SHARED_GPU;

	uint32_t fitting_count =
		choose(&search, claim->running_ticks, 2 * best_ticks + resolution_ticks, &chosen);
	for (size_t i = 0; i < search.open.count; i++) {
		if (!(chosen >> i & 1))
			strangers->items[strangers->count++] = search.open.items[i];
	}
	return fitting_count == 1 ? 0 : PQ_RESULT_SHARED_GPU | PQ_RESULT_ESTIMATED;
}

bool
stays_include(const struct stays *stays, const struct history_point *span)
{
	for (size_t i = 0; i < stays->count; i++) {
		if (span >= stays->items[i].first && span < stays->items[i].end)
			return true;
	}
	return false;
}
