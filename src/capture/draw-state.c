/* Hashes a group's values, and formats only those of a group that is new. */
#include "capture/draw-state.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#define GROUP_BYTES 2048

struct capture_group {
	uint64_t hash;
	char *texts; /* NULL while it is only hashed */
	size_t size_bytes;
};

static uint64_t
hash_text(uint64_t hash, const char *text)
{
	size_t length = strlen(text);
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = hash_u64(hash, word);
	}
	word = 0;
	memcpy(&word, text, length);
	return hash_u64(hash, word);
}

static uint64_t
hash_arguments(uint64_t hash, const char *format, va_list *arguments)
{
	for (const char *at = format; *at; at++) {
		if (*at != '%')
			continue;
		if (at[1] == 's') {
			hash = hash_text(hash, va_arg(*arguments, const char *));
		} else if (at[1] == 'g') {
			double number = va_arg(*arguments, double);

			hash = hash_bytes(hash, &number, sizeof(number));
		} else {
			hash = hash_u64(hash, va_arg(*arguments, unsigned int));
		}
	}
	return hash_text(hash, format);
}

/* The program's locale may have another decimal point. */
static int
format_text(char *text, size_t size_bytes, const char *format, va_list arguments)
{
	static locale_t plain;
	locale_t locale = __atomic_load_n(&plain, __ATOMIC_ACQUIRE);

	if (!locale)
		__atomic_store_n(&plain, locale = newlocale(LC_ALL_MASK, "C", NULL),
				 __ATOMIC_RELEASE);
	locale = uselocale(locale);

	int length = vsnprintf(text, size_bytes, format, arguments);
	uselocale(locale);
	return length;
}

void
capture_group_put(struct capture_group *group, enum pq_state_tag tag, const char *format, ...)
{
	size_t room_bytes = GROUP_BYTES - group->size_bytes;
	va_list arguments;

	va_start(arguments, format);
	if (!group->texts) {
		group->hash = hash_arguments(hash_u64(group->hash, tag), format, &arguments);
	} else if (room_bytes > 2) {
		char *text = group->texts + group->size_bytes;
		int length = format_text(text + 1, room_bytes - 1, format, arguments);

		*text = (char)tag;
		group->size_bytes += MIN((size_t)MAX(length, 0) + 2, room_bytes);
	}
	va_end(arguments);
}

/* A flight recording can begin at any frame, so each says it all again. */
void
capture_draw_state_begin(struct capture_draw_state *state, const struct capture_thread *thread)
{
	if (state->frame != thread->state.frame || state->thread != thread->id)
		id_map_clear(&state->written);
	state->frame = thread->state.frame;
	state->thread = thread->id;
	state->count = 0;
}

void
capture_draw_state_add(struct capture_draw_state *state, capture_describer describe,
		       const void *data)
{
	struct capture_group group = { 0 };
	char texts[GROUP_BYTES];

	if (state->count == PQ_STATE_MAX_GROUPS)
		return;
	describe(&group, data);
	state->groups[state->count++] = group.hash;
	if (id_map_get(&state->written, group.hash))
		return;
	group.texts = texts;
	describe(&group, data);
	if (pq_spool_add(PQ_RECORD_STATE_GROUP, &group.hash, sizeof(group.hash), texts,
			 group.size_bytes))
		id_map_set(&state->written, group.hash, true);
}

void
capture_draw_state_end(struct capture_draw_state *state, uint64_t start_ns)
{
	const struct pq_draw_state_record record = { state->thread, 0, start_ns };

	pq_spool_add(PQ_RECORD_DRAW_STATE, &record, sizeof(record), state->groups,
		     state->count * sizeof(*state->groups));
}

void
capture_draw_state_release(struct capture_draw_state *state)
{
	id_map_clear(&state->written);
}
