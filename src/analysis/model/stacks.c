/* Reads the records of stacks. */
#include "analysis/model/stacks.h"

#include "analysis/model/locations.h"
#include "analysis/model/stack-shares.h"

static bool
add_text(struct stacks *stacks, const struct pq_stack_text_record *record, size_t size_bytes)
{
	if (size_bytes < sizeof(*record) || !record->id || id_map_get(&stacks->texts, record->id))
		return true;

	size_t length = strnlen(record->text, size_bytes - sizeof(*record));
	char *text = id_map_obtain(&stacks->texts, record->id, length + 1);
	return text && memcpy(text, record->text, length);
}

static bool
add_location(struct stacks *stacks, const struct pq_stack_location_record *record)
{
	struct location *location =
		id_map_obtain(&stacks->locations, record->id, sizeof(*location));

	if (!location)
		return false;
	*location = (struct location){
		.function = id_map_get_pointer(&stacks->texts, record->function),
		.file = record->line ? id_map_get_pointer(&stacks->texts, record->file) : NULL,
		.module = id_map_get_pointer(&stacks->texts, record->module),
		.offset = record->offset,
		.line = record->line,
		.is_inlined = record->flags & PQ_LOCATION_INLINED,
	};
	location->role = location_find_role(location);
	return true;
}

static bool
add_stack(struct stacks *stacks, const struct pq_stack_record *record, size_t size_bytes)
{
	if (size_bytes < sizeof(*record) || !record->id || !record->count ||
	    record->count > (size_bytes - sizeof(*record)) / sizeof(*record->locations) ||
	    stacks_find(stacks, record->id))
		return true;
	for (size_t i = 0; i < record->count; i++) {
		if (!id_map_get(&stacks->locations, record->locations[i]))
			return true;
	}

	struct stack *stack = id_map_obtain(&stacks->by_id, record->id,
					    sizeof(*stack) + record->count * sizeof(void *));
	if (!stack)
		return false;
	stack->is_truncated = record->flags & PQ_STACK_TRUNCATED;
	stack->count = record->count;
	for (size_t i = 0; i < record->count; i++)
		stack->locations[i] = id_map_get_pointer(&stacks->locations, record->locations[i]);
	stack_find_site(stack, record->flags & PQ_STACK_OF_CALL);
	return true;
}

bool
stacks_add_record(struct stacks *stacks, const struct pq_record *record)
{
	const struct pq_stack_sample_record *sample = record->data;

	if (record->type == PQ_RECORD_STACK_TEXT)
		return add_text(stacks, record->data, record->size_bytes);
	if (record->type == PQ_RECORD_STACK)
		return add_stack(stacks, record->data, record->size_bytes);
	if (record->type == PQ_RECORD_STACK_LOCATION)
		return record->size_bytes < sizeof(struct pq_stack_location_record) ||
		       add_location(stacks, record->data);
	return record->size_bytes < sizeof(*sample) || sample->weight_ns > NS_PER_S ||
	       array_push(&stacks->samples, *sample);
}

static int
compare_samples(const void *left, const void *right)
{
	const struct pq_stack_sample_record *a = left, *b = right;

	return a->process != b->process ? ORDER(a->process, b->process)
					: ORDER(a->time_ns, b->time_ns);
}

bool
stacks_finish(struct stacks *stacks, const struct frames *frames)
{
	if (stacks->samples.count)
		qsort(stacks->samples.items, stacks->samples.count, sizeof(*stacks->samples.items),
		      compare_samples);
	return stack_shares_learn(stacks, frames);
}

static size_t
count_samples_before(const struct stacks *stacks, uint32_t process, uint64_t time_ns)
{
	const struct pq_stack_sample_record key = { process, .time_ns = time_ns };
	size_t low = 0, high = stacks->samples.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_samples(&stacks->samples.items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t
stacks_get_samples(const struct stacks *stacks, const struct frame *frame,
		   const struct pq_stack_sample_record **first)
{
	const struct pq_frame_record *record = &frame->record;
	size_t start = count_samples_before(stacks, record->process, record->start_ns);
	size_t end = count_samples_before(stacks, record->process,
					  record->start_ns + record->duration_ns);

	*first = end > start ? stacks->samples.items + start : NULL;
	return end > start ? end - start : 0;
}

/* The last sample of the hang: of its thread, or of the one that this waited for. */
static const struct location *
find_hang_site(const struct stacks *stacks, const struct pq_ending_record *record, bool of_holder)
{
	uint64_t end_ns = record->frame_start_ns + record->frame_ns;
	size_t start = count_samples_before(stacks, record->process,
					    end_ns - MIN(PQ_ENDING_HANG_NS, end_ns));

	for (size_t i = count_samples_before(stacks, record->process, end_ns); i-- > start;) {
		const struct pq_stack_sample_record *sample = &stacks->samples.items[i];

		if (of_holder ? sample->waiter == record->thread
			      : !sample->waiter && sample->thread == record->thread)
			return stacks_find_site(stacks, sample->stack);
	}
	return NULL;
}

void
stacks_explain_hang(const struct stacks *stacks, struct ending *ending)
{
	const struct pq_ending_record *record = &ending->record;
	char place[LOCATION_TEXT_BYTES], other[LOCATION_TEXT_BYTES];
	size_t length = strlen(ending->advice);

	if (ending->is_hang_placed || (length && !ending->is_advice_inferred) ||
	    !pq_ending_is_stuck(record) || record->since_call_ns < PQ_ENDING_HANG_NS)
		return;

	const struct location *site = find_hang_site(stacks, record, false);
	const struct location *holder = find_hang_site(stacks, record, true);
	if (!site)
		return;
	ending->is_hang_placed = ending->is_advice_inferred = true;
	snprintf(ending->advice + length, sizeof(ending->advice) - length,
		 "%sThe thread that draws was last at %s%s%s.", length ? " " : "",
		 location_describe(site, place), holder ? ", waiting for a lock held at " : "",
		 holder ? location_describe(holder, other) : "");
}

void
stacks_release(struct stacks *stacks)
{
	stack_shares_release(stacks);
	id_map_destroy_all(&stacks->texts, free);
	id_map_destroy_all(&stacks->locations, free);
	id_map_destroy_all(&stacks->by_id, free);
	free(stacks->samples.items);
}
