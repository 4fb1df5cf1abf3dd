#pragma once

#include <errno.h>
#include <perfquery/context.h>
#include <pthread.h>

#include "oa-metrics/builder.h"
#include "perfquery/oa/holder.h"

/* A user's XML file, compiled. */
struct pq_metric_file {
	struct oa_builder builder;
	struct oa_tables tables;
};

struct pq_context {
	struct pq_context_options options;
	pthread_mutex_t lock; /* guards what follows */
	ARRAY_OF(struct pq_metric_file *) files;
	ARRAY_OF(struct pq_oa_unit *) units;
	ARRAY_OF(int) claim_fds;	 /* of pq_oa_claim_all() */
	struct pq_oa_holders oa_holders; /* of the unit that was last found busy */
};

PRINTF_LIKE(3)
void
pq_log(struct pq_context *context, enum pq_log_level level, const char *format, ...);

/* Logs an error and yields @code. */
#define pq_fail(context, code, ...) (pq_log(context, PQ_LOG_ERROR, __VA_ARGS__), (code))
#define pq_fail_memory(context) pq_fail(context, -ENOMEM, "out of memory")

/* copy_sized() for the options of some @object. Returns 0, or -EINVAL, logged. */
int
pq_copy_options(struct pq_context *context, const char *object, void *to, size_t to_size,
		const void *from);

/* pq_context_load_xml() for text in memory. @name is for messages. */
int
pq_context_load_xml_data(struct pq_context *context, const char *name, const void *data,
			 size_t size_bytes);
