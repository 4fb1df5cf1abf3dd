/*
 * Telemetry for a shipped game: links nothing but libdl, and does nothing where libperfquery is
 * not installed.
 *
 *	struct pq_telemetry_api pq = pq_telemetry_load();
 *	struct pq_telemetry *telemetry = NULL;
 *
 *	pq.open(&options, &telemetry);
 *	pq.mark_frame(telemetry);
 */
#ifndef PERFQUERY_TELEMETRY_LOADER_H
#define PERFQUERY_TELEMETRY_LOADER_H

#include <dlfcn.h>
#include <errno.h>
#include <perfquery/telemetry.h>
#include <string.h>

/** The functions of <perfquery/telemetry.h>. None is ever NULL. */
struct pq_telemetry_api {
	int (*open)(const struct pq_telemetry_options *options, struct pq_telemetry **out);
	void (*close)(struct pq_telemetry *telemetry);
	void (*mark_frame)(struct pq_telemetry *telemetry);
	void (*begin_scope)(struct pq_telemetry *telemetry, const char *name);
	void (*end_scope)(struct pq_telemetry *telemetry);
	const struct pq_frame *(*poll)(struct pq_telemetry *telemetry);
	int (*get_percentile)(const struct pq_telemetry *telemetry, double percent,
			      uint64_t *frame_ns);
	void (*begin_counted_scope)(struct pq_telemetry *telemetry, const char *name);
	void (*set_value)(struct pq_telemetry *telemetry, const char *name, double value);
};

static inline int
pq_absent_open(const struct pq_telemetry_options *options, struct pq_telemetry **out)
{
	(void)options, (void)out;
	return -ENOSYS;
}

static inline void
pq_absent_mark(struct pq_telemetry *telemetry)
{
	(void)telemetry;
}

static inline void
pq_absent_begin_scope(struct pq_telemetry *telemetry, const char *name)
{
	(void)telemetry, (void)name;
}

static inline void
pq_absent_set_value(struct pq_telemetry *telemetry, const char *name, double value)
{
	(void)telemetry, (void)name, (void)value;
}

static inline const struct pq_frame *
pq_absent_poll(struct pq_telemetry *telemetry)
{
	(void)telemetry;
	return NULL;
}

static inline int
pq_absent_get_percentile(const struct pq_telemetry *telemetry, double percent, uint64_t *frame_ns)
{
	(void)telemetry, (void)percent, (void)frame_ns;
	return -ENODATA;
}

static inline int
pq_telemetry_bind(void *library, const char *name, void *function)
{
	void *symbol = dlsym(library, name);

	memcpy(function, &symbol, sizeof(symbol));
	return symbol != NULL;
}

/** Where the library is absent or older than this header, open() gives -ENOSYS and the rest do
 * nothing. */
static inline struct pq_telemetry_api
pq_telemetry_load(void)
{
	struct pq_telemetry_api absent = { pq_absent_open,	     pq_absent_mark,
					   pq_absent_mark,	     pq_absent_begin_scope,
					   pq_absent_mark,	     pq_absent_poll,
					   pq_absent_get_percentile, pq_absent_begin_scope,
					   pq_absent_set_value };
	struct pq_telemetry_api api = absent;
	void *library = dlopen("libperfquery.so.0", RTLD_NOW | RTLD_LOCAL);

	if (library && pq_telemetry_bind(library, "pq_telemetry_open", &api.open) &&
	    pq_telemetry_bind(library, "pq_telemetry_close", &api.close) &&
	    pq_telemetry_bind(library, "pq_telemetry_mark_frame", &api.mark_frame) &&
	    pq_telemetry_bind(library, "pq_telemetry_begin_scope", &api.begin_scope) &&
	    pq_telemetry_bind(library, "pq_telemetry_end_scope", &api.end_scope) &&
	    pq_telemetry_bind(library, "pq_telemetry_poll", &api.poll) &&
	    pq_telemetry_bind(library, "pq_telemetry_get_percentile", &api.get_percentile) &&
	    pq_telemetry_bind(library, "pq_telemetry_begin_counted_scope",
			      &api.begin_counted_scope) &&
	    pq_telemetry_bind(library, "pq_telemetry_set_value", &api.set_value))
		return api;
	return absent;
}

#endif
