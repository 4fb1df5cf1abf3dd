#include "recorder/stacks/unwinder.h"

#include <fcntl.h>
#include <unistd.h>

#include "perfquery/recording/stack-records.h"
#include "recorder/stacks/libdw.h"

/* Between two readings of the maps for an address that is in none. */
#define REFRESH_NS (100 * NS_PER_MS)

#define DWARF_RBP 6
#define MOST_GUESSES 8
#define MOST_FUNCTION_BYTES 65536
#define NO_SYMBOL UINT64_MAX

struct unwinder {
	struct maps maps;
	uint64_t read_ns; /* when those were; 0 if they must be */
	Dwfl_Callbacks callbacks;
	Dwfl *dwfl; /* NULL if elfutils cannot follow the process */
	bool is_64_bit;
	uint64_t files_hash;	       /* of the maps that it was made from */
	struct id_map function_starts; /* by an address in each; or NO_SYMBOL */
	_Alignas(8) char vdso[32768];

	/* Of the latest snapshot. */
	const struct snapshot *snapshot;
	uint64_t read_end; /* of what unwinding has read of its stack */
	size_t count;
	uint64_t addresses[CAPTURE_MAX_STACK_DEPTH];
};

struct unwinder *
unwinder_create(pid_t pid, pid_t tid)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder)
		unwinder->maps = (struct maps){ pid, tid };
	return unwinder;
}

void
unwinder_forget(struct unwinder *unwinder)
{
	unwinder->read_ns = 0;
}

void
unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	libdw.dwfl_end(unwinder->dwfl);
	id_map_clear(&unwinder->function_starts);
	maps_clear(&unwinder->maps);
	free(unwinder);
}

/* elfutils' own way to read it stops the process. */
static Elf *
read_vdso(struct unwinder *unwinder, const struct mapping *mapping)
{
	size_t size_bytes = read_memory(unwinder->maps.tid, mapping->start, unwinder->vdso,
					MIN(mapping->end - mapping->start, sizeof(unwinder->vdso)));

	return size_bytes ? libdw.elf_memory(unwinder->vdso, size_bytes) : NULL;
}

/* The process may have other files under the same paths, as in a container. */
static int
find_elf(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, char **path,
	 Elf **elf)
{
	struct unwinder *unwinder = *user;

	array_for_each(mapping, &unwinder->maps.list) {
		if (mapping->start < base)
			continue;
		if (*name == '[')
			*elf = read_vdso(unwinder, mapping);
		return strncmp(mapping->path, name, strlen(mapping->path))
			       ? -1
			       : maps_open_file(&unwinder->maps, mapping);
	}
	return -1;
}

static int
find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		   const char *path, const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

static pid_t
list_no_threads(Dwfl *dwfl, void *unwinder, void **thread)
{
	return 0;
}

static bool
get_thread(Dwfl *dwfl, pid_t tid, void *unwinder, void **thread)
{
	*thread = unwinder;
	return true;
}

static bool
read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
	struct unwinder *unwinder = data;
	const struct snapshot *snapshot = unwinder->snapshot;
	uint64_t offset = address - snapshot->registers[SNAPSHOT_SP];
	size_t size_bytes = unwinder->is_64_bit ? 8 : 4;

	if (offset >= snapshot->stack_bytes || snapshot->stack_bytes - offset < size_bytes)
		return false;
	*word = 0;
	memcpy(word, snapshot->stack + offset, size_bytes);
	unwinder->read_end = MAX(unwinder->read_end, address + size_bytes);
	return true;
}

static bool
set_registers(Dwfl_Thread *thread, void *data)
{
	/* DWARF's numbers, from the ABIs of i386 and x86-64. */
	static const uint8_t numbers[2][SNAPSHOT_REGISTER_COUNT] = {
		{ 0, 3, 1, 2, 6, 7, 5, 4, 8 },
		{ 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 },
	};
	const struct unwinder *unwinder = data;
	const struct snapshot *snapshot = unwinder->snapshot;

	for (int i = 0; i < (unwinder->is_64_bit ? SNAPSHOT_REGISTER_COUNT : SNAPSHOT_R8); i++) {
		if (snapshot->known >> i & 1)
			libdw.dwfl_thread_state_registers(thread, numbers[unwinder->is_64_bit][i],
							  1, &snapshot->registers[i]);
	}
	libdw.dwfl_thread_state_register_pc(thread, snapshot->registers[SNAPSHOT_IP]);
	return true;
}

static int
adopt_module(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr start, void *unwinder)
{
	*user = unwinder;
	return DWARF_CB_OK;
}

static bool
runs_64_bit_program(pid_t pid)
{
	char path[32], identity[EI_NIDENT] = "";

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_read = fd >= 0 && read(fd, identity, sizeof(identity)) == sizeof(identity);
	if (fd >= 0)
		close(fd);
	return !is_read || identity[EI_CLASS] == ELFCLASS64;
}

static uint64_t
hash_files(const struct maps *maps)
{
	uint64_t hash = 0;

	array_for_each(mapping, &maps->list) {
		if (*mapping->path)
			hash = hash_u64(hash_u64(hash, mapping->start), mapping->inode);
	}
	return hash;
}

static void
follow_process(struct unwinder *unwinder)
{
	static const Dwfl_Thread_Callbacks callbacks = { list_no_threads, get_thread, read_word,
							 set_registers };
	pid_t pid = unwinder->maps.tid;

	unwinder->read_ns = monotonic_ns();
	maps_read(&unwinder->maps);
	if (unwinder->dwfl && unwinder->files_hash == hash_files(&unwinder->maps))
		return;
	libdw.dwfl_end(unwinder->dwfl);
	id_map_clear(&unwinder->function_starts);
	unwinder->dwfl = NULL;
	unwinder->files_hash = hash_files(&unwinder->maps);
	unwinder->is_64_bit = runs_64_bit_program(pid);
	unwinder->callbacks = (Dwfl_Callbacks){ find_elf, find_no_debug_file };

	Dwfl *dwfl = libdw.dwfl_begin(&unwinder->callbacks);
	if (dwfl && !libdw.dwfl_linux_proc_report(dwfl, pid) &&
	    !libdw.dwfl_report_end(dwfl, NULL, NULL) &&
	    !libdw.dwfl_getmodules(dwfl, adopt_module, unwinder, 0) &&
	    libdw.dwfl_attach_state(dwfl, NULL, pid, &callbacks, unwinder))
		unwinder->dwfl = dwfl;
	else
		libdw.dwfl_end(dwfl);
}

bool
unwinder_is_64_bit(struct unwinder *unwinder)
{
	if (!unwinder->read_ns)
		follow_process(unwinder);
	return unwinder->is_64_bit;
}

static int
take_frame(Dwfl_Frame *frame, void *data)
{
	struct unwinder *unwinder = data;
	Dwarf_Addr address;
	bool is_exact;

	if (!libdw.dwfl_frame_pc(frame, &address, &is_exact))
		return DWARF_CB_ABORT;
	unwinder->addresses[unwinder->count++] = address - !is_exact;
	return unwinder->count < CAPTURE_MAX_STACK_DEPTH &&
			       maps_find(&unwinder->maps, address - !is_exact)
		       ? DWARF_CB_OK
		       : DWARF_CB_ABORT;
}

enum unwound {
	ENDS_WHOLE,
	ENDS_IN_NO_CODE,
	ENDS_AT_FRAME_POINTER,
	ENDS_OTHERWISE,
};

/* elfutils ends without an error wherever it cannot go on. */
static enum unwound
judge_ending(const struct unwinder *unwinder)
{
	uint64_t address = unwinder->addresses[unwinder->count - 1];
	Dwfl_Module *module =
		unwinder->dwfl ? libdw.dwfl_addrmodule(unwinder->dwfl, address) : NULL;
	enum unwound ending = ENDS_OTHERWISE;
	Dwarf_Op room[3], *operations;
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	size_t count;

	if (!maps_find(&unwinder->maps, address))
		return ENDS_IN_NO_CODE;

	Dwarf_CFI *table = module ? libdw.dwfl_module_eh_cfi(module, &bias) : NULL;
	if (!table || libdw.dwarf_cfi_addrframe(table, address - bias, &frame))
		return ending;
	if (!libdw.dwarf_frame_register(frame, libdw.dwarf_frame_info(frame, NULL, NULL, NULL),
					room, &operations, &count) &&
	    !count && operations)
		ending = ENDS_WHOLE;
	else if (!libdw.dwarf_frame_cfa(frame, &operations, &count) && count == 1 &&
		 operations->atom == DW_OP_bregx && operations->number == DWARF_RBP)
		ending = ENDS_AT_FRAME_POINTER;
	free(frame);
	return ending;
}

static enum unwound
unwind(struct unwinder *unwinder)
{
	unwinder->count = 0;
	unwinder->read_end = unwinder->snapshot->registers[SNAPSHOT_SP];
	if (unwinder->dwfl)
		libdw.dwfl_getthread_frames(unwinder->dwfl, unwinder->maps.tid, take_frame,
					    unwinder);
	if (!unwinder->count)
		unwinder->addresses[unwinder->count++] = unwinder->snapshot->registers[SNAPSHOT_IP];
	return judge_ending(unwinder);
}

/* Where a call goes that returns to @address, also through the PLT; 0 if through a pointer. */
static uint64_t
find_call_target(pid_t pid, uint64_t address)
{
	uint8_t code[16] = { 0 };
	int32_t distance;

	read_memory(pid, address - 5, code, 5);
	if (code[0] != 0xe8)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	address += (uint64_t)(int64_t)distance;
	read_memory(pid, address, code, sizeof(code));

	/* endbr64, bnd, and then jmp *distance(%rip). */
	size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
	at += code[at] == 0xf2;
	if (code[at] == 0xff && code[at + 1] == 0x25) {
		memcpy(&distance, code + at + 2, sizeof(distance));
		read_memory(pid, address + at + 6 + (uint64_t)(int64_t)distance, &address,
			    sizeof(address));
	}
	return address;
}

/* Whether @address is in the function that begins at @start, as far as the symbols tell. */
static bool
is_in_function(struct unwinder *unwinder, uint64_t address, uint64_t start)
{
	Dwfl_Module *module = libdw.dwfl_addrmodule(unwinder->dwfl, address);
	uint64_t known = id_map_get(&unwinder->function_starts, address);
	GElf_Off offset;
	GElf_Sym symbol;

	if (!known) {
		known = libdw.dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL,
						   NULL) &&
					offset < symbol.st_size
				? address - offset
				: NO_SYMBOL;
		id_map_set(&unwinder->function_starts, address, known);
	}
	return known == NO_SYMBOL ? address - start < MOST_FUNCTION_BYTES : known == start;
}

/*
 * The kernel tells only the stack pointer and the address of a thread that sleeps, which is too
 * little for a function with a frame pointer. That points just below the address which its own call
 * returns to. Earlier calls have left such addresses too, so each is checked against the code.
 */
static enum unwound
find_frame_pointer(struct unwinder *unwinder, struct snapshot *snapshot)
{
	uint64_t inner = unwinder->addresses[unwinder->count - 1], address;
	size_t guesses = 0;
	bool has_seen_other = false;

	snapshot->known |= 1u << SNAPSHOT_BP;
	for (uint64_t pointer = ALIGN_UP(unwinder->read_end, 16);
	     guesses < MOST_GUESSES && read_word(NULL, pointer + 8, &address, unwinder);
	     pointer += 16) {
		if (!maps_find(&unwinder->maps, address))
			continue;

		uint64_t target = find_call_target(unwinder->maps.tid, address);
		bool fits = target ? is_in_function(unwinder, inner, target) : !has_seen_other;
		has_seen_other |= !fits;
		guesses += fits;
		snapshot->registers[SNAPSHOT_BP] = pointer;
		if (fits && unwind(unwinder) == ENDS_WHOLE)
			return ENDS_WHOLE;
	}
	snapshot->known &= ~(1u << SNAPSHOT_BP);
	return unwind(unwinder);
}

uint64_t
unwinder_add_stack(struct unwinder *unwinder, struct snapshot *snapshot, struct stack_table *table)
{
	bool is_64_bit = unwinder_is_64_bit(unwinder);

	unwinder->snapshot = snapshot;

	enum unwound ending = unwind(unwinder);
	if (ending == ENDS_IN_NO_CODE && monotonic_ns() - unwinder->read_ns > REFRESH_NS) {
		follow_process(unwinder);
		ending = unwind(unwinder);
	}
	if (ending == ENDS_AT_FRAME_POINTER && is_64_bit && !(snapshot->known >> SNAPSHOT_BP & 1))
		ending = find_frame_pointer(unwinder, snapshot);
	unwinder->count -= ending == ENDS_IN_NO_CODE && unwinder->count > 1;
	return stack_table_add(table, &unwinder->maps, unwinder->addresses, unwinder->count,
			       ending == ENDS_WHOLE ? 0 : PQ_STACK_TRUNCATED, 0);
}
