/* The data of one run in the page. page/types.d.ts says what each part holds. */
#pragma once

#include "analysis/findings/assessment.h"
#include "analysis/format/json.h"
#include "analysis/html/extremes.h"
#include "analysis/views/views.h"

#define PAGE_COST_CLASSES 32

struct page_frame {
	uint32_t index; /* among the frames written; UINT32_MAX if left out */
	uint32_t rank;	/* among those that have calls, from 0 */
	bool has_calls;
	bool is_partial;     /* only the costliest of them, */
	uint8_t least_cost;  /* from this page_get_cost_class() up, */
	uint32_t room_bytes; /* while this lasts */
};

/* Most views have nothing to say about a given recording, so each has a log of its own. */
struct page_table {
	const struct visitor *visitor;
	struct view_request request;
	struct oa_error error;
	struct extremes kept;
};

struct page {
	struct loop loop;
	const struct model *model;
	struct assessment *assessment;
	struct json *json;
	uint64_t origin_ns;
	uint64_t call_bytes;	   /* the room for calls */
	struct page_frame *frames; /* one for each of the model's */
	struct id_map cost_counts; /* by frame: its calls, by page_get_cost_class() */
	ARRAY_OF(const struct pq_metric_set *) sets; /* of the counters of calls and frames */
	uint32_t flags;
	ARRAY_OF(char *) strings;
	struct id_map string_index; /* a hash, to the position plus one */
	uint64_t string_bytes;
	struct page_table tables[VIEWS_MAX];
	size_t table_count;
	struct listings *listings;
	struct page_states *states;
	ARRAY_OF(size_t) chosen; /* the model's frames that have calls, by rank */
	ARRAY_OF(const struct stack *) stacks;
	struct id_map stack_places; /* an id, to the position plus one */
	bool lacks_stacks;
	struct id_map carriers; /* the batches of the calls that are kept */
	struct rows notes;	/* "summarised[]" and "missing[]" */
	bool lacks_memory;
};

/* The position of a copy of @text in the page's strings. */
uint64_t
page_intern(struct page *page, const char *text);

/* The position of @set among the page's sets, to which it is added if it is new. */
uint64_t
page_intern_set(struct page *page, const struct pq_metric_set *set);

PRINTF_LIKE(3) void page_note(struct page *page, const char *name, const char *format, ...);

/* Tells the reader of something that was left out. */
#define page_summarise(page, ...) page_note(page, "summarised[]", __VA_ARGS__)

/* A time of CLOCK_MONOTONIC on the page's clock. */
struct cell
page_time(const struct page *page, uint64_t cpu_ns);

/* An unknown cell becomes {"reason": ...}. A nested one is left out, as with an empty reason. */
void
page_write_cell(struct json *json, const char *key, struct cell cell);

/* The binary logarithm of the greater of a call's times. */
static inline unsigned int
page_get_cost_class(const struct gl_call *call)
{
	uint64_t ns = MAX(call_known_or_zero(call->cpu_ns), call_known_or_zero(call->gpu_ns));

	return MIN(63 - __builtin_clzll(ns | 1), PAGE_COST_CLASSES - 1);
}

/* Of the JSON and the strings so far. */
static inline uint64_t
page_get_size_bytes(const struct page *page)
{
	return page->json->pen->passed_bytes + page->json->pen->used + page->string_bytes;
}

/* NULL unless the frame was asked for. */
struct page_frame *
page_find_frame(const struct page *page, uint32_t process, uint32_t number);
