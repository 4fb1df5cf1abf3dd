/* The data of one run in the page. page/types.d.ts says what each part holds. */
#pragma once

#include "analysis/html/json.h"
#include "analysis/rows.h"
#include "analysis/rules/survey.h"

struct page_frame {
	uint32_t index; /* among the frames written; UINT32_MAX if left out */
	bool has_calls;
	bool is_partial; /* only the costliest of them */
};

struct page {
	const struct view_request *request;
	struct json *json;
	struct survey survey;
	uint64_t origin_ns;
	uint64_t call_bytes;	   /* the room for calls */
	struct page_frame *frames; /* one for each of the survey's */
	unsigned int least_cost; /* the class below which the calls of a huge frame are left out */
	uint32_t flags;
	ARRAY_OF(char *) strings;
	struct id_map string_index; /* a hash, to the position plus one */
	uint64_t string_bytes;
	ARRAY_OF(char *) summaries;
	bool lacks_memory;
};

/* The position of a copy of @text in the page's strings. */
uint64_t
page_intern(struct page *page, const char *text);

/* Tells the reader of something that was left out. */
PRINTF_LIKE(2) void page_summarise(struct page *page, const char *format, ...);

/* A time of CLOCK_MONOTONIC on the page's clock. */
struct cell
page_time(const struct page *page, uint64_t cpu_ns);

/* Counters, if @result is not NULL, and why the rules in @found hold. */
void
page_write_measure(struct page *page, const char *key, struct pq_result *result, uint64_t found,
		   const struct rule_evidence *evidence);

/* NULL unless the frame was asked for. */
const struct page_frame *
page_find_frame(const struct page *page, uint32_t process, uint32_t number);

/* The parts, in order. The first three need the survey's reader; the others open their own. */
void
page_write_findings(struct page *page);
void
page_write_scopes(struct page *page);
int
page_write_frames(struct page *page);
int
page_write_calls(struct page *page);
int
page_write_samples(struct page *page);
int
page_write_lanes(struct page *page);
int
page_write_tables(struct page *page);

void
page_write_rows(struct json *json, const char *key, const char *name, const struct rows *rows,
		uint64_t total);
