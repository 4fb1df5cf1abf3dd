/* The hardware of one GPU: engines that run jobs, and counters that follow from their work. */
#pragma once

#include <sys/types.h>

#include "sim/gpu/memory.h"
#include "sim/gpu/model.h"

#define SIM_REPORT_MAX_BYTES 640
#define SIM_CONTEXT_TIMESTAMP 0x23a8

enum sim_counter {
	SIM_TIME, /* ticks of the OA unit's timestamp */
	SIM_CLOCK,
	SIM_A, /* PEC on Xe2 */
	SIM_B = SIM_A + 64,
	SIM_C = SIM_B + 8,
	SIM_PERFCNT = SIM_C + 8,
	SIM_IA_VERTICES = SIM_PERFCNT + 2,
	SIM_IA_PRIMITIVES,
	SIM_VS_INVOCATIONS,
	SIM_CL_INVOCATIONS,
	SIM_CL_PRIMITIVES,
	SIM_PS_INVOCATIONS,
	SIM_PS_DEPTH,
	SIM_CS_INVOCATIONS,
	SIM_COUNTERS,
};

/* True totals, which never wrap. */
struct sim_counts {
	uint64_t of[SIM_COUNTERS];
};

/* The kernel's numbering. */
enum sim_engine_class {
	SIM_RENDER,
	SIM_COPY,
	SIM_VIDEO,
	SIM_VIDEO_ENHANCE,
	SIM_COMPUTE,
	SIM_ENGINE_CLASSES,
};

struct sim_register {
	uint32_t address, value;
};

/* The registers of MI_MATH that have no address. */
struct sim_alu {
	uint64_t sources[2], accumulator;
	bool has_carry;
};

/* A hardware context: the state of one client on one engine. */
struct sim_context {
	unsigned int references;
	uint32_t id;  /* unique on this GPU, and the ledger's name for it */
	uint32_t tag; /* the execlists' for it, from 1, while it is loaded */
	pid_t pid;
	enum sim_engine_class engine;
	struct sim_counts counts; /* while it was loaded */
	uint64_t busy_ns;
	ARRAY_OF(struct sim_register) registers;
	struct sim_alu alu;
	uint32_t topology;
	uint32_t argument_stride_bytes; /* of indirect draws; 0 if they are packed */
	bool is_unstalled;		/* work has been issued since the last stall */
	unsigned int hangs;
	bool is_recoverable; /* after a hang it goes on, with its registers cleared... */
	bool is_banned;	     /* ...or else its jobs are skipped */
	struct sim_counts counts_at_reset;
};

/* What has not reached memory yet, such as a part of a snapshot's report. */
struct sim_late_write {
	uint64_t address;
	size_t size_bytes;
	uint8_t bytes[SIM_REPORT_MAX_BYTES];
};

struct sim_job {
	struct sim_context *context;
	struct sim_space *space;
	uint64_t address; /* of the next command */
	uint64_t return_address;
	uint64_t parsed_end; /* Haswell's command parser vets it up to this address; else 0 */
	ARRAY_OF(struct sim_fence *) dependencies;
	struct sim_fence *fence;

	uint64_t id;
	pid_t pid;
	uint64_t submitted_ns, started_ns;
	uint64_t resumed_ns; /* when it last got the engine */
	struct sim_counts counts_at_start;
	ARRAY_OF(const char *) commands; /* the notable ones, for the ledger */
	uint64_t command_count;
	ARRAY_OF(struct sim_late_write) late_writes; /* they land at its end */
	struct sim_late_write post_sync;	     /* of the dispatch in progress */
	bool post_sync_has_times;
	uint32_t unrolled_count; /* of the indirect command in progress */
	bool was_ready, hangs, has_ended;
};

enum sim_job_phase {
	SIM_JOB_SUBMITTED,
	SIM_JOB_READY, /* nothing but the engine holds it back */
	SIM_JOB_FINISHED,
};

/* One draw or dispatch in progress. */
struct sim_work {
	uint64_t start_ns, end_ns;
	double clocks;		       /* for which it has had the EUs */
	uint64_t events[SIM_COUNTERS]; /* spread evenly over it */
	double rates[SIM_COUNTERS];    /* for each clock cycle */
	uint64_t counted[SIM_COUNTERS];
	bool is_dispatch;
};

struct sim_engine {
	ARRAY_OF(struct sim_job *) queue;
	struct sim_job *job;
	uint64_t resume_ns;	    /* when the job's next command runs */
	struct sim_context *loaded; /* NULL when idle, except on Haswell */
	struct sim_work work;
};

/* What a test has scripted. */
struct sim_script {
	uint64_t draw_ns; /* 0: it follows from the size of the work */
	double eu_active; /* share of a draw's time */
	double rates[SIM_COUNTERS];
	bool has_rate[SIM_COUNTERS];
	uint64_t timeslice_ns; /* 0: no job is preempted */
	size_t late_bytes;     /* at the end of each snapshot's report */
	bool hangs_next_job;
	bool has_wrong_layout, has_wrong_clock, has_unknown_mask;
	bool has_wrong_id, has_wrong_source, has_wrong_context_clock;
	uint64_t early_clocks; /* in reports that are not the timer's */
};

/* These engines share the EUs, and the OA unit counts both. */
static inline bool
sim_engine_has_pipeline(enum sim_engine_class engine)
{
	return engine == SIM_RENDER || engine == SIM_COMPUTE;
}

struct sim_gpu {
	struct sim *sim;
	unsigned int index;
	const struct sim_model *model;
	uint64_t subslice_mask; /* slice after slice, subslices_per_slice bits each */
	bool has_guc;		/* it schedules, and not the kernel's execlists */
	struct sim_script script;

	uint64_t now_ns;
	uint64_t epoch_ns, epoch_ticks; /* the command streamer's timestamp at the start */
	int drift_ppm;
	unsigned int mhz;
	uint64_t mhz_since_ns, mhz_since_clock;

	struct sim_engine engines[SIM_ENGINE_CLASSES];
	struct sim_counts counts;
	struct sim_oa *oa;
	uint32_t context_count;
	uint64_t job_count;
	void (*tell_kernel)(struct sim_gpu *gpu, const struct sim_job *job,
			    enum sim_job_phase phase);
};

void
sim_gpu_init(struct sim_gpu *gpu, struct sim *sim, unsigned int index,
	     const struct sim_model *model);

unsigned int
sim_gpu_count_eus(const struct sim_gpu *gpu);

/* The command streamer's timestamp now, before it is cut to the register's width. */
uint64_t
sim_gpu_timestamp(const struct sim_gpu *gpu);

/* The same, as the register shows it. */
uint64_t
sim_gpu_read_timestamp(const struct sim_gpu *gpu);

/* When sim_gpu_timestamp() will have just reached @ticks. */
uint64_t
sim_gpu_get_timestamp_ns(const struct sim_gpu *gpu, uint64_t ticks);

/* How many ticks of the OA unit's timestamp there are to one of the command streamer's. */
unsigned int
sim_gpu_oa_tick_ratio(const struct sim_gpu *gpu);

void
sim_gpu_set_frequency(struct sim_gpu *gpu, unsigned int mhz);

/* Lets time pass for the counters, with no command run. */
void
sim_gpu_count_until(struct sim_gpu *gpu, uint64_t ns);

/* Lets time pass: runs jobs, and writes reports. */
void
sim_gpu_run_until(struct sim_gpu *gpu, uint64_t ns);

/* When a job next does something, or SIM_NEVER. */
uint64_t
sim_gpu_next_command_ns(const struct sim_gpu *gpu);

struct sim_context *
sim_context_create(struct sim_gpu *gpu, enum sim_engine_class engine, pid_t pid);

void
sim_context_put(struct sim_context *context);

/* With the job that is running. */
uint64_t
sim_context_get_busy_ns(const struct sim_gpu *gpu, const struct sim_context *context);

/* Takes references to the context and the space. */
struct sim_job *
sim_job_create(struct sim_context *context, struct sim_space *space, uint64_t address, pid_t pid);

/* The job will not start before @fence, which may be NULL, has signalled. */
void
sim_job_depend(struct sim_job *job, struct sim_fence *fence);

/* The GPU owns the job from here on. */
void
sim_gpu_submit(struct sim_gpu *gpu, struct sim_job *job);

/* Runs the job's commands until one takes time, and returns that time. */
uint64_t
sim_job_step(struct sim_gpu *gpu, struct sim_job *job);

/* The time that the last step returned has passed. */
void
sim_job_finish_work(struct sim_gpu *gpu, struct sim_job *job);

uint32_t
sim_register_read(const struct sim_gpu *gpu, const struct sim_context *context, uint32_t address);

void
sim_register_write(struct sim_context *context, uint32_t address, uint32_t value);

/* Whether Haswell's command parser lets a batch touch the register. */
bool
sim_register_is_listed(uint32_t address);

/* Whether the context's tiled resources (TR-TT) take the address out of the page tables' hands. */
bool
sim_context_translates(const struct sim_gpu *gpu, const struct sim_context *context,
		       uint64_t address);

/* These start an engine's @work, and return how long it takes. */
uint64_t
sim_work_draw(const struct sim_gpu *gpu, struct sim_work *work, uint32_t topology,
	      uint64_t vertices, uint64_t instances);
uint64_t
sim_work_dispatch(const struct sim_gpu *gpu, struct sim_work *work, uint64_t threads,
		  unsigned int simd_width);

/* The bits of the render engine's INSTDONE, then the slice's, whose units are busy now. */
uint64_t
sim_work_busy_units(const struct sim_gpu *gpu);

/* The counter of cycles in which the render or the compute engine has a job. */
enum sim_counter
sim_work_busy_counter(const struct sim_gpu *gpu);

/* The ledger's name for a counter: "GPU_TIME", "A7", "IA_VERTICES". Valid until the next call. */
const char *
sim_counter_name(const struct sim_gpu *gpu, enum sim_counter counter);

/* As i915 and the ledger name it. */
const char *
sim_engine_name(enum sim_engine_class engine);
