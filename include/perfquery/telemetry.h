/*
 * Telemetry for games and media engines: frame times, nested scopes, GPU time and counters, on any
 * vendor's GPU and with nothing preloaded.
 *
 * Open, mark frames and close on the render thread, with the GL context current if there is one.
 * Scopes and values may come from any thread, until the close. Marks never allocate, wait or touch
 * a file; a thread of the telemetry's own does the rest. Every call accepts a NULL telemetry and
 * then does nothing, so the engine can run on after a failed open.
 *
 * <perfquery/telemetry-loader.h> gives the same calls with no link to the library.
 */
#ifndef PERFQUERY_TELEMETRY_H
#define PERFQUERY_TELEMETRY_H

#include <perfquery/gl.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pq_telemetry;

enum pq_measure_source {
	PQ_SOURCE_NONE,	     /**< the value is unknown */
	PQ_SOURCE_GL_QUERY,  /**< the driver's timer or statistics queries */
	PQ_SOURCE_KERNEL,    /**< the kernel's account of this process */
	PQ_SOURCE_OA_QUERY,  /**< OA counters of this GL context, through perfquery's extension */
	PQ_SOURCE_OA_STREAM, /**< OA counters of the whole GPU */
};

/** This struct never grows. */
struct pq_measure {
	double value;	 /**< NaN if unknown */
	uint32_t source; /**< enum pq_measure_source */
	uint32_t flags;	 /**< enum pq_result_flag */
};

struct pq_scope {
	const char *name;
	uint32_t depth;		  /**< 0 for an outermost one */
	uint64_t start_ns;	  /**< CLOCK_MONOTONIC */
	uint64_t cpu_ns;	  /**< from begin to end */
	struct pq_measure gpu_ns; /**< known only on the render thread */
	uint32_t thread;	  /**< as from gettid(). Since 0.2, as are the next two */
	size_t counter_count;	  /**< 0 unless it is a counted scope of the render thread */
	const struct pq_measure *counters; /**< in the order named */
};

struct pq_frame {
	uint64_t number;   /**< from 0 */
	uint64_t start_ns; /**< CLOCK_MONOTONIC */
	uint64_t cpu_ns;   /**< from mark to mark */
	/** From mark to mark on the GPU's clock, including its idle time. */
	struct pq_measure gpu_ns;
	/** How long the GPU worked for this process. It is sampled, and so always estimated. */
	struct pq_measure busy_ns;
	size_t counter_count;
	const struct pq_measure *counters; /**< in the order named */
	size_t scope_count;
	/** Those that ended in it: thread by thread, the render thread's first, in the order begun.
	 */
	const struct pq_scope *const *scopes;
	uint32_t flags; /**< PQ_RESULT_TRUNCATED if scopes or values did not fit */
};

/**
 * On crocus and iris, GPU times include dispatches only at the cost of two flushes at each mark.
 * With neither flag, telemetry finds out whether it has to pay that. @since 0.2
 */
enum pq_telemetry_flag {
	PQ_TELEMETRY_DISPATCHES = 1 << 0,    /**< the engine runs compute shaders */
	PQ_TELEMETRY_NO_DISPATCHES = 1 << 1, /**< it does not, or their time is to be left out */
};

struct pq_telemetry_options {
	size_t size;
	/** As in struct pq_gl_options. NULL for an engine that does not use GL. */
	pq_gl_function (*get_proc_address)(const char *name);
	/**
	 * Names for each frame, ending with NULL; all from one set. Naming an OA counter takes the
	 * GPU's OA unit, which serves one program at a time. Counters that cannot be had on this
	 * machine are unknown, and the log says why.
	 */
	const char *const *counters;
	/** Is lent each finished frame, on the telemetry's thread. If NULL, poll for them. */
	void (*on_frame)(void *user, const struct pq_frame *frame);
	/** As in struct pq_context_options. */
	void (*log)(void *user, enum pq_log_level level, const char *message);
	void *user;
	/** A file to record in. An earlier one is kept as PATH.old, PATH.old.2, and so on. */
	const char *recording_path;
	/**
	 * For each thread in one frame, and as many values; 0 selects 256, and the most is 65,536.
	 * They nest at most 32 deep.
	 */
	size_t max_scopes;
	/** That live at once and have marked; 0 selects 64, and the most is 1,024. Since 0.2. */
	size_t max_threads;
	uint64_t flags; /**< enum pq_telemetry_flag. Since 0.2. */
};

/**
 * Start, and with that the first frame.
 *
 * @param options may be NULL
 * @return 0, -EINVAL, -ENOMEM, or the error of creating the recording.
 * @since 0.1
 */
PQ_API int
pq_telemetry_open(const struct pq_telemetry_options *options, struct pq_telemetry **out);

/**
 * Waits for the GPU, and delivers and records the frames that have been marked.
 * @since 0.1
 */
PQ_API void
pq_telemetry_close(struct pq_telemetry *telemetry);

/**
 * End a frame, and this thread's open scopes, and start the next. Call it after the swap. The
 * thread that calls it is the render thread from then on.
 * @since 0.1
 */
PQ_API void
pq_telemetry_mark_frame(struct pq_telemetry *telemetry);

/**
 * Begin a scope, inside this thread's open ones.
 *
 * @param name is copied, up to 63 bytes
 * @since 0.1
 */
PQ_API void
pq_telemetry_begin_scope(struct pq_telemetry *telemetry, const char *name);

/**
 * The same, and on the render thread the scope also gets the counters that the options name. That
 * stalls the GPU at both ends, so it is for passes: at most 32 in a frame.
 * @since 0.2
 */
PQ_API void
pq_telemetry_begin_counted_scope(struct pq_telemetry *telemetry, const char *name);

/**
 * End this thread's innermost open scope, if there is one.
 * @since 0.1
 */
PQ_API void
pq_telemetry_end_scope(struct pq_telemetry *telemetry);

/**
 * Record a value of the engine's own, such as its number of entities. It holds until the next.
 *
 * @param name is copied, up to 63 bytes
 * @since 0.2
 */
PQ_API void
pq_telemetry_set_value(struct pq_telemetry *telemetry, const char *name, double value);

/**
 * Lend the oldest finished frame until the next poll, or NULL. It is as cheap as a mark, and may
 * be called from any one thread. 128 frames are kept; a gap in their numbers shows a loss.
 * @since 0.1
 */
PQ_API const struct pq_frame *
pq_telemetry_poll(struct pq_telemetry *telemetry);

/**
 * The time that @percent of the last 1,024 frames did not exceed. Safe from any thread.
 *
 * @return 0, -ENODATA before the first frame has ended, or -EINVAL.
 * @since 0.1
 */
PQ_API int
pq_telemetry_get_percentile(const struct pq_telemetry *telemetry, double percent,
			    uint64_t *frame_ns);

#ifdef __cplusplus
}
#endif

#endif
