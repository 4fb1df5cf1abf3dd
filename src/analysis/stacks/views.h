/* The reports that are made of stacks. */
#pragma once

#include "analysis/loop/loop.h"
#include "analysis/model/flame.h"

/* -ENODATA, logged with what to record, if the recording has no stacks. */
int
stacks_check(const struct visitor *visitor);

struct folded_request {
	enum flame_kind kind;
	struct view_range scenes;
	bool is_excess; /* as in struct flame_request */
};

/* A line for each stack: its functions, joined by ';', and nanoseconds. As loop_finish(). */
int
folded_write(const struct view_request *request, const struct folded_request *folded, FILE *file);
