/* A growing array of any type. A zeroed one is empty. */
#pragma once

#include "util/util.h"

#define ARRAY_OF(type)                                                                             \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Makes room for @extra more items. False if memory ran out; the array is then unchanged. */
#define array_reserve(array, extra)                                                                \
	array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra),                  \
		   sizeof(*(array)->items))

/* Appends one item. False if memory ran out. */
#define array_push(array, ...)                                                                     \
	(array_reserve(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Appends @number items. False if memory ran out. */
#define array_append(array, from, number)                                                          \
	(array_reserve(array, number) &&                                                           \
	 (memcpy((array)->items + (array)->count, from, (number) * sizeof(*(array)->items)),       \
	  (array)->count += (number), true))

/* Removes @number items from @index on, and keeps the order of the rest. */
#define array_erase(array, index, number)                                                          \
	array_cut((array)->items, &(array)->count, index, number, sizeof(*(array)->items))

#define array_for_each(item, array)                                                                \
	for (__typeof__((array)->items + 0) item = (array)->items;                                 \
	     item && item < (array)->items + (array)->count; item++)

static inline bool
array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	if (items && needed <= *capacity)
		return true;

	size_t grown = MAX(needed, *capacity * 2 + 8);
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return true;
}

static inline void
array_cut(void *items, size_t *count, size_t index, size_t number, size_t item_size)
{
	if (!number)
		return;

	char *at = (char *)items + index * item_size;
	*count -= number;
	memmove(at, at + number * item_size, (*count - index) * item_size);
}
