/*
 * Unwinds with the compiler's own unwinder, which needs no frame pointers, takes no lock and opens
 * no descriptor. That costs microseconds, so it also notes where each return address lay. A later
 * call that finds the same addresses in the same places has the same stack.
 */
#include "capture/stack.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <unwind.h>

#include "capture/thread.h"
#include "perfquery/recording/stack-records.h"
#include "util/array.h"
#include "util/id-map.h"

#define MOST_STEPS (1u << 17)

/* In `steps`, this marks a stack's id. Any other value is where the next return address lies. */
#define IS_ID 1

/* The linker's, of the library that this is part of. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

struct range {
	uintptr_t low, high;
};

struct capture_stacks {
	struct id_map steps; /* by the hash of the places and addresses so far */
	uintptr_t low, high; /* of the thread's own stack */
	struct range wine;   /* its ntdll.so, or nothing */
	uint64_t load_count; /* of libraries, and unloads, when the last maps were written */
};

struct unwinding {
	uintptr_t last_slot, end;
	bool is_foreign; /* as a fiber's stack is, whose first frame may have no proper caller */
	struct range wine;
	bool is_whole;
	size_t count, own_count;
	const uintptr_t *slots[CAPTURE_MAX_STACK_DEPTH];
};

static int
take_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
	*(uint64_t *)count = info->dlpi_adds + info->dlpi_subs;
	return 1;
}

/* Beyond it lies Windows code, and its unwind tables can make the unwinder crash. */
static int
find_wine(struct dl_phdr_info *info, size_t size, void *found)
{
	if (strcmp(basename(info->dlpi_name), "ntdll.so") != 0)
		return 0;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		uintptr_t low = info->dlpi_addr + part->p_vaddr;

		if (part->p_type == PT_LOAD && part->p_flags & PF_X)
			*(struct range *)found = (struct range){ low, low + part->p_memsz };
	}
	return 1;
}

bool
capture_is_under_wine(void)
{
	return dl_iterate_phdr(find_wine, &(struct range){ 0 });
}

static struct capture_stacks *
obtain_stacks(struct capture_thread *thread)
{
	pthread_attr_t attributes;
	size_t size_bytes;
	void *low;

	if (thread->stacks)
		return thread->stacks;
	thread->stacks = capture_check_memory(calloc(1, sizeof(*thread->stacks)));
	if (!thread->stacks || pthread_getattr_np(pthread_self(), &attributes))
		return thread->stacks;
	if (!pthread_attr_getstack(&attributes, &low, &size_bytes)) {
		thread->stacks->low = (uintptr_t)low;
		thread->stacks->high = (uintptr_t)low + size_bytes;
	}
	pthread_attr_destroy(&attributes);
	return thread->stacks;
}

/* The process may have ended by the time that the recorder could look for itself. */
static bool
write_maps(void)
{
	FILE *file = fopen("/proc/thread-self/maps", "re");
	ARRAY_OF(char) text = { 0 };
	char *line = NULL;
	size_t room = 0;
	bool has_memory = true;

	for (ssize_t length; has_memory && file && (length = getline(&line, &room, file)) > 0;)
		has_memory = !strstr(line, "xp ") || array_append(&text, line, (size_t)length);
	if (file)
		fclose(file);

	bool is_written =
		has_memory && pq_spool_add(CAPTURE_MESSAGE_MAPS, text.items, text.count, "", 1);
	free(line);
	free(text.items);
	return is_written;
}

static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *data)
{
	struct unwinding *unwinding = data;
	uintptr_t address = _Unwind_GetIP(context);
	uintptr_t slot = _Unwind_GetCFA(context) - sizeof(uintptr_t);
	const uintptr_t *place = (const uintptr_t *)slot; /* NOLINT(performance-no-int-to-ptr) */
	bool is_own = address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;

	unwinding->is_whole = !address;
	if (!unwinding->count && slot <= unwinding->last_slot)
		return _URC_NO_REASON;
	if (!address || slot <= unwinding->last_slot || slot >= unwinding->end ||
	    *place != address || unwinding->count == CAPTURE_MAX_STACK_DEPTH)
		return _URC_END_OF_STACK;
	unwinding->own_count += is_own && unwinding->own_count == unwinding->count;
	unwinding->slots[unwinding->count++] = place;
	unwinding->last_slot = slot;
	if (address >= unwinding->wine.low && address < unwinding->wine.high)
		return _URC_END_OF_STACK;
	return unwinding->is_foreign && !is_own ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* An old place may now lie between a sanitizer's variables. */
static __attribute__((no_sanitize_address)) uint64_t
step(uint64_t key, const uintptr_t *slot)
{
	return hash_u64(hash_u64(key, (uintptr_t)slot), *slot);
}

/* Gives its id, or 0. */
static uint64_t
write_stack(const struct capture_thread *thread, const struct unwinding *unwinding)
{
	size_t count = unwinding->count - unwinding->own_count;
	struct capture_stack_message *message =
		count ? pq_spool_reserve(CAPTURE_MESSAGE_STACK,
					 sizeof(*message) + count * sizeof(uint64_t))
		      : NULL;
	uint64_t id = hash_u64(hash_u64(0, thread->process), thread->stacks->load_count);

	if (!message)
		return 0;
	for (size_t i = 0; i < count; i++) {
		uintptr_t address = *unwinding->slots[unwinding->own_count + i];

		message->addresses[i] = address;
		id = hash_u64(id, address);
	}
	id |= IS_ID;
	message->id = id;
	message->is_whole = unwinding->is_whole;
	pq_spool_commit();
	return id;
}

/* Of the frames above @base. */
static __attribute__((noinline)) uint64_t
unwind(struct capture_thread *thread, uintptr_t base)
{
	struct capture_stacks *stacks = thread->stacks;
	bool is_foreign = base < stacks->low || base >= stacks->high;
	struct unwinding unwinding = { base, is_foreign ? UINTPTR_MAX : stacks->high, is_foreign,
				       stacks->wine };
	uint64_t key = hash_u64(0, base);

	_Unwind_Backtrace(take_frame, &unwinding);

	uint64_t id = write_stack(thread, &unwinding);
	if (!id)
		return 0;
	if (stacks->steps.count > MOST_STEPS)
		id_map_clear(&stacks->steps);
	for (size_t i = 0; i < unwinding.count; i++) {
		id_map_set(&stacks->steps, key, (uintptr_t)unwinding.slots[i]);
		key = step(key, unwinding.slots[i]);
	}
	id_map_set(&stacks->steps, key, id);
	return id;
}

/* 0 if it is new. Each return address that matches shows that the next place is on the stack. */
static uint64_t
recognize(const struct capture_stacks *stacks, uintptr_t base)
{
	uint64_t key = hash_u64(0, base), value;

	while ((value = id_map_get(&stacks->steps, key)) && !(value & IS_ID))
		key = step(key, (const uintptr_t *)(uintptr_t)value); /* NOLINT */
	return value;
}

/* Another library may have taken the addresses of one that was unloaded. */
static bool
follow_libraries(struct capture_stacks *stacks)
{
	uint64_t load_count = 0;

	dl_iterate_phdr(take_load_count, &load_count);
	if (load_count == stacks->load_count)
		return true;
	id_map_clear(&stacks->steps);
	dl_iterate_phdr(find_wine, &stacks->wine);
	stacks->load_count = write_maps() ? load_count : 0;
	return stacks->load_count;
}

uint64_t
capture_stack_take(struct capture_thread *thread)
{
	uintptr_t base = (uintptr_t)__builtin_frame_address(0);
	int saved_errno = errno;
	struct capture_stacks *stacks = obtain_stacks(thread);
	uint64_t id = 0;

	if (stacks && follow_libraries(stacks) && !(id = recognize(stacks, base)))
		id = unwind(thread, base);
	errno = saved_errno;
	return id;
}

void
capture_stack_write(struct capture_thread *thread, uint64_t number, bool is_untimed)
{
	uint64_t start_ns = is_untimed ? capture_clock_now_ns(&thread->clock) : 0;
	const struct pq_call_stack_record record = { thread->id, (uint32_t)number,
						     capture_stack_take(thread) };

	if (record.stack)
		pq_spool_add(PQ_RECORD_CALL_STACK, &record, sizeof(record), NULL, 0);
	if (is_untimed)
		thread->overhead_ns += capture_clock_now_ns(&thread->clock) - start_ns;
}

void
capture_stack_release(struct capture_thread *thread)
{
	if (thread->stacks)
		id_map_clear(&thread->stacks->steps);
	free(thread->stacks);
}
