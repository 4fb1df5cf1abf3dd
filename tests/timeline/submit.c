/* Submits batches with the kernels' own calls, as a driver that is not Mesa would, from a script.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfquery/kernel/i915.h"
#include "perfquery/kernel/xe-uapi.h"
#include "support/script.h"

#define LANES 4
#define BUFFER_BYTES 65536
#define BATCH_END 0x05000000
#define LAYERS_ADDRESS UINT64_C(0xffffefff80000000)

struct lane {
	struct pq_kernel_target target;
	struct pq_kernel_buffer batch;
	uint32_t syncobj; /* signalled by its last batch */
	int sync_file;
};

static struct pq_context *context;
static struct pq_device *device;
static struct lane lanes[LANES];
static struct pq_kernel_buffer shared;

/* Of the thread that `stall` starts. */
static pthread_t staller;
static sem_t has_stalled, may_go_on;
static _Thread_local bool must_stall;
static _Thread_local const void *own_submission;

EXPORT void
before_ioctl(const void *argument);

EXPORT void
before_ioctl(const void *argument)
{
	if (must_stall && argument == own_submission) {
		must_stall = false;
		sem_post(&has_stalled);
		sem_wait(&may_go_on);
	}
}

static int
submit(unsigned long request, void *argument)
{
	own_submission = argument;

	int ret = pq_ioctl(device->fd, request, argument);
	own_submission = NULL;
	return ret;
}

static struct lane *
lane_of(const char *word)
{
	return &lanes[script_number(word) % LANES];
}

static bool
is_xe(void)
{
	return device->kernel == &pq_xe_ops;
}

static int
create_queue(struct pq_kernel_target *target, uint16_t class, bool is_long_running)
{
	const struct pq_xe_engine_class_instance engine = { class };
	struct pq_xe_vm_create vm = { .flags = is_long_running ? PQ_XE_VM_CREATE_FLAG_LR_MODE : 0 };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_VM_CREATE, &vm);
	struct pq_xe_exec_queue_create queue = {
		.width = 1, .num_placements = 1, .vm_id = vm.vm_id, .instances = (uintptr_t)&engine
	};
	if (!ret)
		ret = pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC_QUEUE_CREATE, &queue);
	*target = (struct pq_kernel_target){ .context = queue.exec_queue_id, .vm = vm.vm_id };
	return ret;
}

static int
create_buffer(const struct lane *lane, uint64_t address, struct pq_kernel_buffer *buffer)
{
	*buffer = (struct pq_kernel_buffer){ .size_bytes = BUFFER_BYTES, .address = address };
	return device->kernel->create_buffer(device, &lane->target, buffer);
}

/* Such a binding may signal no sync object. A runtime would wait for a user fence. */
static int
create_long_running_buffer(const struct lane *lane, uint64_t address,
			   struct pq_kernel_buffer *buffer)
{
	struct pq_xe_gem_create create = { .size = BUFFER_BYTES,
					   .placement = 1,
					   .cpu_caching = PQ_XE_GEM_CPU_CACHING_WB };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_GEM_CREATE, &create);
	struct pq_xe_gem_mmap_offset offset = { .handle = create.handle };
	struct pq_xe_vm_bind request = {
		.vm_id = lane->target.vm,
		.num_binds = 1,
		.bind = { .obj = create.handle,
			  .pat_index = device->gpu.platform.generation->coherent_pat_indexes[0],
			  .range = BUFFER_BYTES,
			  .addr = address,
			  .op = PQ_XE_VM_BIND_OP_MAP },
	};

	*buffer = (struct pq_kernel_buffer){ .handle = create.handle,
					     .size_bytes = BUFFER_BYTES,
					     .address = address };
	if (!ret)
		ret = pq_ioctl(device->fd, PQ_IOCTL_XE_GEM_MMAP_OFFSET, &offset);
	if (!ret)
		ret = pq_kernel_map(device->fd, offset.offset, buffer);
	return ret ? ret : pq_ioctl(device->fd, PQ_IOCTL_XE_VM_BIND, &request);
}

/* lane N render|copy|compute [long-running] */
static long
create_lane(char **words)
{
	static const uint32_t draw[] = {
		0x784b0000, 4, 0x7b000005, 4, 2400, 0, 1, 0, 0, BATCH_END
	};
	static const uint32_t blit[] = { 0x54000000, 0, BATCH_END };
	/* 64 groups of 4 threads. */
	static const uint32_t dispatch[] = { 0x72080017, [7] = 64, 1, 1, [23] = 4, 4, BATCH_END };
	struct drm_syncobj_create create = { 0 };
	struct lane *lane = lane_of(words[0]);
	bool is_copy = strcmp(words[1], "copy") == 0;
	bool is_compute = strcmp(words[1], "compute") == 0;
	uint16_t class = is_compute ? I915_ENGINE_CLASS_COMPUTE : is_copy;
	uint64_t address = (uint64_t)(lane - lanes + 1) << 20;

	int ret = device ? 0 : pq_device_open(context, NULL, &device);
	if (!ret)
		ret = is_xe() ? create_queue(&lane->target, class, *words[2])
			      : device->kernel->create_target(device, is_compute, &lane->target);
	if (!ret)
		ret = pq_ioctl(device->fd, DRM_IOCTL_SYNCOBJ_CREATE, &create);
	if (!ret)
		ret = *words[2] ? create_long_running_buffer(lane, address, &lane->batch)
				: create_buffer(lane, address, &lane->batch);
	if (!ret && !shared.handle && !is_xe())
		ret = create_buffer(lane, UINT64_C(1) << 24, &shared);
	if (ret)
		return ret;
	lane->syncobj = *words[2] ? 0 : create.handle;
	lane->target.engine = is_copy ? I915_EXEC_BLT : I915_EXEC_RENDER;
	memcpy(lane->batch.map, is_copy ? blit : draw, is_copy ? sizeof(blit) : sizeof(draw));
	if (is_compute)
		memcpy(lane->batch.map, dispatch, sizeof(dispatch));
	script_print("\"context\": %u, \"pid\": %d", lane->target.context, getpid());
	return 0;
}

/* commands N DWORD...: what the lane's batches run from now on, in place of their one draw. */
static long
set_commands(char **words)
{
	uint32_t *dwords = lane_of(words[0])->batch.map;

	while (**++words)
		*dwords++ = strtoul(*words, NULL, 0);
	*dwords = BATCH_END;
	return 0;
}

static int
submit_to_xe(struct lane *lane, const struct lane *after)
{
	const struct pq_xe_sync syncs[] = { { .flags = PQ_XE_SYNC_FLAG_SIGNAL,
					      .addr = lane->syncobj },
					    { .addr = after ? after->syncobj : 0 } };
	struct pq_xe_exec execute = { .exec_queue_id = lane->target.context,
				      .num_syncs = (lane->syncobj != 0) + (after != NULL),
				      .syncs = (uintptr_t)syncs,
				      .address = lane->batch.address,
				      .num_batch_buffer = 1 };

	return submit(PQ_IOCTL_XE_EXEC, &execute);
}

static int
submit_to_i915(struct lane *lane, const struct lane *after, const char *how)
{
	uint64_t pinned =
		lane->target.relocates ? 0 : EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS;
	bool is_implicit = strcmp(how, "buffer") == 0, has_file = strcmp(how, "file") == 0;
	struct drm_i915_gem_exec_object2 objects[] = {
		{ .handle = shared.handle,
		  .offset = shared.address,
		  .flags = pinned | EXEC_OBJECT_WRITE | (is_implicit ? 0 : EXEC_OBJECT_ASYNC) },
		{ .handle = lane->batch.handle, .offset = lane->batch.address, .flags = pinned },
	};
	const struct drm_i915_gem_exec_fence fences[] = {
		{ lane->syncobj, I915_EXEC_FENCE_SIGNAL },
		{ after ? after->syncobj : 0, I915_EXEC_FENCE_WAIT },
	};
	struct drm_i915_gem_execbuffer2 execute = {
		.buffers_ptr = (uintptr_t)objects,
		.buffer_count = 2,
		.batch_len = 128,
		.num_cliprects = after && !*how ? 2 : 1,
		.cliprects_ptr = (uintptr_t)fences,
		.flags = lane->target.engine | I915_EXEC_FENCE_ARRAY | I915_EXEC_FENCE_OUT |
			 (has_file ? I915_EXEC_FENCE_IN : 0),
		.rsvd1 = lane->target.context,
		.rsvd2 = has_file && after ? after->sync_file : 0,
	};

	execute.batch_start_offset = strcmp(how, "invalid") == 0 ? 3 : 0;

	int ret = submit(DRM_IOCTL_I915_GEM_EXECBUFFER2_WR, &execute);
	if (!ret && lane->sync_file)
		close(lane->sync_file);
	if (!ret)
		lane->sync_file = (int)(execute.rsvd2 >> 32);
	return ret;
}

/* work N [AFTER [buffer|file|invalid]]: by default it waits for AFTER through a sync object. */
static long
work(char **words)
{
	struct lane *lane = lane_of(words[0]), *after = *words[1] ? lane_of(words[1]) : NULL;

	return is_xe() ? submit_to_xe(lane, after) : submit_to_i915(lane, after, words[2]);
}

/* wait N */
static long
wait_for_lane(char **words)
{
	struct drm_syncobj_wait wait = { .handles = (uintptr_t)&lane_of(words[0])->syncobj,
					 .count_handles = 1,
					 .timeout_nsec = INT64_MAX };

	return pq_ioctl(device->fd, DRM_IOCTL_SYNCOBJ_WAIT, &wait);
}

/* series N COUNT: so many batches, each awaited. */
static long
run_series(char **words)
{
	long ret = 0;

	for (long i = script_number(words[1]); !ret && i > 0; i--) {
		ret = work((char *[]){ words[0], "", "" });
		ret = ret ? ret : wait_for_lane(words);
	}
	return ret;
}

static void *
work_slowly(void *unused)
{
	must_stall = true;
	return (void *)work((char *[]){ "0", "", "" });
}

/* stall: under slow-kernel.c, another thread's submission on lane 0 lasts until `resume`. */
static long
stall(char **words)
{
	sem_init(&has_stalled, 0, 0);
	sem_init(&may_go_on, 0, 0);
	return pthread_create(&staller, NULL, work_slowly, NULL) ? -1 : sem_wait(&has_stalled);
}

static long
resume(char **words)
{
	void *status;

	sem_post(&may_go_on);
	return pthread_join(staller, &status) ? -1 : (long)status;
}

static void *
run_series_on_lane_1(void *count)
{
	return (void *)run_series((char *[]){ "1", count });
}

/* race COUNT: a series on lane 0, and at the same time one on lane 1. */
static long
race(char **words)
{
	pthread_t thread;
	void *status;

	if (pthread_create(&thread, NULL, run_series_on_lane_1, words[0]))
		return -1;

	long ret = run_series((char *[]){ "0", words[0] });
	return pthread_join(thread, &status) || status ? -1 : ret;
}

/* intrude N: the lane's batches run from the address that the layer would use. */
static long
intrude(char **words)
{
	struct lane *lane = lane_of(words[0]);
	const void *commands = lane->batch.map;

	int ret = create_buffer(lane, LAYERS_ADDRESS, &lane->batch);
	if (!ret)
		memcpy(lane->batch.map, commands, 64);
	return ret;
}

/* fork: a child opens the GPU for itself, and runs one batch. */
static long
run_child(char **words)
{
	int status;

	fflush(stdout);

	pid_t child = fork();
	if (child) {
		script_print("\"pid\": %d", child);
		return waitpid(child, &status, 0) == child && status == 0 ? 0 : -1;
	}
	close(STDIN_FILENO);
	if (!freopen("/dev/null", "w", stdout))
		_exit(1);
	device = NULL;
	shared.handle = 0;
	exit(create_lane((char *[]){ "3", "render", "" }) || run_series((char *[]){ "3", "1" }));
}

/* These two answer before they act. */
static long
crash(char **words)
{
	puts("\"status\": 0}");
	fflush(stdout);
	return raise(SIGKILL);
}

static long
execute_again(char **words)
{
	puts("\"status\": 0}");
	fflush(stdout);
	return execv("/proc/self/exe", (char *[]){ words[0], NULL });
}

/* As a daemon does. Then the numbers go to other files. */
static long
close_everything(char **words)
{
	closefrom(STDERR_FILENO + 1);
	for (int i = 0; i < 16; i++)
		open("/dev/null", O_RDWR);
	device = NULL;
	shared.handle = 0;
	memset(lanes, 0, sizeof(lanes));
	return 0;
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "lane", create_lane },
		{ "commands", set_commands },
		{ "work", work },
		{ "wait", wait_for_lane },
		{ "series", run_series },
		{ "stall", stall },
		{ "resume", resume },
		{ "race", race },
		{ "intrude", intrude },
		{ "fork", run_child },
		{ "crash", crash },
		{ "exec", execute_again },
		{ "close", close_everything },
		{ 0 },
	};

	if (pq_context_create(
		    &(struct pq_context_options){ sizeof(struct pq_context_options), script_log },
		    &context))
		return 1;
	script_run(commands);
	return 0;
}
