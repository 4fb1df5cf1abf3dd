/* What instrumented source calls. The layer defines one PERFQUERY_CLOCK_* ahead of it. */
#if __OPENCL_C_VERSION__ >= 120
#define PERFQUERY_LOCAL static
#else
#define PERFQUERY_LOCAL
#endif
#define PERFQUERY_INLINE PERFQUERY_LOCAL __attribute__((always_inline))

/* On a GPU a call costs every work-item registers; on a CPU, inlining costs compile time. */
#ifdef PERFQUERY_CLOCK_X86
#define PERFQUERY_SHARED PERFQUERY_LOCAL __attribute__((noinline))
#else
#define PERFQUERY_SHARED PERFQUERY_INLINE
#endif

typedef volatile __global uchar *perfquery_bytes;
typedef volatile __global struct perfquery_slot *perfquery_slot_ref;
typedef volatile __global struct perfquery_point *perfquery_point_ref;

#ifdef PERFQUERY_CLOCK_INTEL
ulong __attribute__((overloadable)) intel_get_cycle_counter(void);
uint __attribute__((overloadable)) intel_get_active_channel_mask(void);
uint __attribute__((overloadable)) intel_get_eu_thread_id(void);
uint __attribute__((overloadable)) intel_get_eu_id(void);
uint __attribute__((overloadable)) intel_get_subslice_id(void);
uint __attribute__((overloadable)) intel_get_slice_id(void);
#endif

PERFQUERY_INLINE ulong
perfquery_clock(void)
{
	ulong now;

#if defined(PERFQUERY_CLOCK_X86)
	/* Unfenced, the processor reads the counter while earlier work is still in flight. */
	__builtin_ia32_lfence();
	now = __builtin_readcyclecounter();
	__builtin_ia32_lfence();
#elif defined(PERFQUERY_CLOCK_INTEL)
	now = intel_get_cycle_counter();
#elif defined(PERFQUERY_CLOCK_NVIDIA)
	__asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
#elif defined(PERFQUERY_CLOCK_KHR_SUB_GROUP)
	now = clock_read_sub_group();
#elif defined(PERFQUERY_CLOCK_KHR_WORK_GROUP)
	now = clock_read_work_group();
#else
	now = clock_read_device();
#endif
	return now;
}

PERFQUERY_INLINE void
perfquery_identify(perfquery_slot_ref slot)
{
	uint width = PERFQUERY_UNKNOWN, mask = width;
	uint thread = width, eu = width, subslice = width, slice = width;

#if defined(PERFQUERY_CLOCK_INTEL)
	width = get_max_sub_group_size();
	mask = intel_get_active_channel_mask();
	thread = intel_get_eu_thread_id();
	eu = intel_get_eu_id();
	subslice = intel_get_subslice_id();
	slice = intel_get_slice_id();
#elif defined(PERFQUERY_CLOCK_NVIDIA)
	width = 32;
	__asm__ volatile("activemask.b32 %0;" : "=r"(mask));
	__asm__ volatile("mov.u32 %0, %%warpid;" : "=r"(thread));
	__asm__ volatile("mov.u32 %0, %%smid;" : "=r"(subslice));
#endif
	slot->simd_width = width;
	slot->dispatch_mask = mask;
	slot->thread = thread;
	slot->eu = eu;
	slot->subslice = subslice;
	slot->slice = slice;
	slot->global_id[0] = get_global_id(0);
	slot->global_id[1] = get_global_id(1);
	slot->global_id[2] = get_global_id(2);
}

PERFQUERY_INLINE perfquery_point_ref
perfquery_point_of(perfquery_slot_ref slot, uint point)
{
	return (perfquery_point_ref)(slot + 1) + point;
}

/* A watch point is a stop and a start. The bookkeeping between them is charged to nobody. */
PERFQUERY_SHARED void
perfquery_stop(perfquery_bytes self)
{
	if (!self)
		return;

	ulong now = perfquery_clock();
	perfquery_bytes base = self - ((perfquery_slot_ref)self)->to_stopwatch;
	perfquery_slot_ref stopwatch = (perfquery_slot_ref)base;
	perfquery_slot_ref runner = (perfquery_slot_ref)(base + stopwatch->to_runner);
	perfquery_point_ref point = perfquery_point_of(runner, runner->point);
	ulong cycles = now - stopwatch->started;

	/* The clock wrapped, ran backwards, or claims minutes. */
	if (cycles >> 40) {
		point->discarded++;
		return;
	}
	point->cycles += cycles;
	point->intervals++;
	runner->elapsed += cycles;
	runner->intervals++;
}

PERFQUERY_SHARED void
perfquery_start(perfquery_bytes self, uint index, uint is_arrival)
{
	perfquery_slot_ref slot = (perfquery_slot_ref)self;
	perfquery_point_ref point = perfquery_point_of(slot, index);
	uint distance = slot->to_stopwatch;
	perfquery_slot_ref stopwatch = (perfquery_slot_ref)(self - distance);

	if (is_arrival && point->count++ == 0) {
		point->first_elapsed = slot->elapsed;
		point->first_intervals = slot->intervals;
	}
	slot->point = index;
	stopwatch->to_runner = distance;
	stopwatch->started = perfquery_clock();
}

/* On x86 a watch point is this one call, which keeps the kernel small. */
PERFQUERY_SHARED void
perfquery_switch(perfquery_bytes self, uint index, uint is_arrival)
{
	if (!self)
		return;
	perfquery_stop(self);
	perfquery_start(self, index, is_arrival);
}

PERFQUERY_SHARED void
perfquery_calibrate(perfquery_bytes self)
{
	perfquery_start(self, PERFQUERY_POINT_CALIBRATION, 0);
	for (int i = 0; i < 3; i++)
		perfquery_switch(self, PERFQUERY_POINT_CALIBRATION, 0);
	perfquery_stop(self);
	((perfquery_slot_ref)self)->elapsed = 0;
	((perfquery_slot_ref)self)->intervals = 0;
}

/*
 * Returns the work-item's slot, or null if it is not in the sample. The plan holds the size of a
 * slot, their number, the stride and a seed; it is zero when a kernel is called as a function.
 * One run is taken from each stride, at a scrambled place so that no pattern in the work is missed.
 */
PERFQUERY_INLINE perfquery_bytes
perfquery_begin(perfquery_bytes slots, uint4 plan)
{
	if (!plan.x)
		return slots;

	ulong run, lane, width;
	if (plan.z & PERFQUERY_PLAN_BY_GROUP) {
		run = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) +
		      get_group_id(0);
		lane = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
		       get_local_id(0);
		width = get_local_size(0) * get_local_size(1) * get_local_size(2);
	} else {
		ulong item = get_global_id(2) - get_global_offset(2);

		item = item * get_global_size(1) + get_global_id(1) - get_global_offset(1);
		item = item * get_global_size(0) + get_global_id(0) - get_global_offset(0);
		width = 1u << (plan.z >> PERFQUERY_PLAN_RUN_SHIFT);
		run = item >> (plan.z >> PERFQUERY_PLAN_RUN_SHIFT);
		lane = item & (width - 1);
	}

	uint shift = plan.z & 31;
	ulong stride = run >> shift, index = stride * width + lane;
	uint place = ((uint)stride + plan.w) * 0x9e3779b1u;
	if (((uint)run ^ place >> 7 ^ place >> 19) & ((1u << shift) - 1) || index >= plan.y)
		return 0;

	perfquery_bytes self = slots + index * plan.x;
	perfquery_slot_ref slot = (perfquery_slot_ref)self;
	if (plan.z & PERFQUERY_PLAN_BY_GROUP && lane) {
		slot->to_stopwatch = (uint)lane * plan.x;
		perfquery_stop(self);
	}
	perfquery_identify(slot);
	if (index % 16 == 0)
		perfquery_calibrate(self);
	slot->prolog = perfquery_clock();
	perfquery_start(self, PERFQUERY_POINT_ELSEWHERE, 0);
	return self;
}

PERFQUERY_SHARED uint
perfquery_running(perfquery_bytes self)
{
	return self ? ((perfquery_slot_ref)self)->point : 0;
}

/* With the clock stopped, gives it back to the line that called the function. */
PERFQUERY_SHARED void
perfquery_leave(perfquery_bytes self, uint caller, uint is_outermost)
{
	perfquery_slot_ref slot = (perfquery_slot_ref)self;

	if (!self)
		return;
	if (is_outermost) {
		slot->epilog = perfquery_clock();
		slot->finished = 1;
	}
	perfquery_start(self, caller, 0);
}

/* A loop that is all on one line counts its turns in a register, with no clock. */
PERFQUERY_SHARED void
perfquery_add_turns(perfquery_bytes self, uint point, uint turns)
{
	if (self)
		perfquery_point_of((perfquery_slot_ref)self, point)->count += turns;
}
