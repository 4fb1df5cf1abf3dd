/*
 * The one loop that reads a recording. It builds the model, and gives each record to every visitor
 * in the file's order, as soon as the reader has it. A pass opens the input once and never seeks,
 * so a pipe or a live source will do unless a view asks for another pass.
 *
 * To add a view, define a struct view, and give it a row in views/views.c.
 */
#pragma once

#include "analysis/model/model.h"
#include "analysis/trace.h"

/* From end(): the model is whole now, so visit me in another pass. */
#define VIEW_AGAIN 1

/*
 * Any function may be NULL. Each gets the view's state, which begins with a struct visitor, and
 * returns 0 or a negative errno: logged, unless it is the sink's, -ENOMEM or, for a damaged call,
 * -EBADMSG. After an error only release() is called. What a function is given is lent until it
 * returns.
 */
struct view {
	const char *name;   /* for --by */
	size_t size_bytes;  /* of the state, which starts zeroed */
	unsigned int needs; /* enum model_part */
	bool reads_once;    /* it never returns VIEW_AGAIN, so a pipe need not be copied */
	bool is_unranged;

	int (*begin)(void *state);
	/* Every record but OA reports, once the model has seen it. */
	int (*record)(void *state, const struct pq_record *record);
	/* The OA reports that --time selects. model/reports.h says whose they are. */
	int (*run)(void *state, const struct pq_run *run);
	/*
	 * In the visitor's first pass only: what --frames and --time select, unless the view
	 * is_unranged. A call with GPU work comes once its times are known, after later ones.
	 * The strings in these last until end() has returned.
	 */
	int (*call)(void *state, const struct gl_call *call);
	int (*frame)(void *state, const struct pq_frame_record *frame);
	int (*scope)(void *state, const struct pq_scope_record *scope, const char *path);
	int (*value)(void *state, const struct call_value *value);
	/* After each pass. Gives -ENODATA, having logged what to record, if nothing was for it. */
	int (*end)(void *state);
	void (*release)(void *state);
};

struct visitor {
	const struct view *view;
	/* NULL for the loop's. Of another, the input and the ranges are not used. */
	const struct view_request *request;
	struct row_sink *sink; /* for a view that gives rows */
	struct trace *trace;   /* for one that gives trace events */
	void *user;
	bool omits_missing_facts; /* the caller shows them itself */
	bool is_optional;	  /* its error, left in `status`, stops only itself */

	size_t most_spans; /* the view may set this at any time, to get no longer runs */

	/* The loop sets these. */
	struct model *model;
	unsigned int pass; /* how many it has had */
	bool is_done;
	int status;
	struct visitor *next;
};

/* Start with `request` set and the rest zero. */
struct loop {
	const struct view_request *request;
	struct model model;
	struct visitor *visitors;
	size_t active_count;
	struct call_log *log; /* of this pass, if it needs one */
	bool wants_records;
	ARRAY_OF(struct pq_reader *) readers;
	int status;
};

/*
 * Adds a copy of @visitor for the next pass, and returns its state, which lives until the loop is
 * released. NULL if memory ran out; loop_read() then fails.
 */
void *
loop_add(struct loop *loop, struct visitor visitor);

/* One pass, unless every visitor is done. Returns the first error that was not optional. */
int
loop_read(struct loop *loop);

/* Passes, until every visitor is done. */
int
loop_finish(struct loop *loop);

void
loop_release(struct loop *loop);

/* All of that, for one view that gives rows. */
int
loop_run_view(const struct view *view, const struct view_request *request, struct row_sink *sink);
