#include "recorder/stacks/symbols.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "recorder/stacks/demangle.h"
#include "recorder/stacks/symbol-table.h"

#define MOST_NESTING 64

#define for_each_child(child, parent)                                                              \
	for (Dwarf_Die child, *more = libdw.dwarf_child(parent, &child) ? NULL : &child; more;     \
	     more = libdw.dwarf_siblingof(&child, &child) ? NULL : more)

/* Some code of a unit or a function. */
struct range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct ranges {
	ARRAY_OF(struct range) list; /* in order */
};

struct symbols {
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf_Addr bias, dwarf_bias;
	struct ranges units;	 /* Clang writes no .debug_aranges */
	struct id_map functions; /* a unit's DIE, to its struct ranges */
	struct symbol_table table;
};

static int
add_ranges(Dwarf_Die *die, void *data)
{
	struct ranges *ranges = data;
	Dwarf_Addr base, start, end;

	/* What the linker has dropped begins at 0. */
	for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start && start < end &&
		    !array_push(&ranges->list, (struct range){ start, end, *die }))
			return DWARF_CB_ABORT;
	}
	return DWARF_CB_OK;
}

static int
compare_ranges(const void *left, const void *right)
{
	return ORDER(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static void
sort_ranges(struct ranges *ranges)
{
	if (ranges->list.count)
		qsort(ranges->list.items, ranges->list.count, sizeof(struct range), compare_ranges);
}

static int
compare_address(const void *key, const void *item)
{
	const struct range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address >= range->end;
}

static Dwarf_Die *
find_range(const struct ranges *ranges, uint64_t address)
{
	struct range *range = ranges && ranges->list.count
				      ? bsearch(&address, ranges->list.items, ranges->list.count,
						sizeof(*range), compare_address)
				      : NULL;

	return range ? &range->die : NULL;
}

static void
list_units(struct symbols *symbols)
{
	Dwarf *dwarf = libdw.dwfl_module_getdwarf(symbols->module, &symbols->dwarf_bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, split;
	uint8_t type;

	while (dwarf && !libdw.dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split)) {
		size_t first = symbols->units.list.count;

		add_ranges(&die, &symbols->units);
		for (; type == DW_UT_skeleton && split.addr && first < symbols->units.list.count;
		     first++)
			symbols->units.list.items[first].die = split;
	}
	sort_ranges(&symbols->units);
}

struct symbols *
symbols_open(const char *path, int fd, bool wants_lines)
{
	static Dwfl_Callbacks callbacks;
	struct symbols *symbols = calloc(1, sizeof(*symbols));
	int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	callbacks.find_debuginfo = libdw.dwfl_standard_find_debuginfo;
	if (symbols && own_fd >= 0 && (symbols->dwfl = libdw.dwfl_begin(&callbacks)))
		symbols->module = libdw.dwfl_report_elf(symbols->dwfl, path, path, own_fd, 0, true);
	if ((!symbols || !symbols->module) && own_fd >= 0)
		close(own_fd);
	if (!symbols || !symbols->module || libdw.dwfl_report_end(symbols->dwfl, NULL, NULL) ||
	    !libdw.dwfl_module_getelf(symbols->module, &symbols->bias)) {
		symbols_close(symbols);
		return NULL;
	}
	symbol_table_read(&symbols->table, symbols->module);
	if (wants_lines)
		list_units(symbols);
	return symbols;
}

static void
destroy_ranges(void *ranges)
{
	free(((struct ranges *)ranges)->list.items);
	free(ranges);
}

void
symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	libdw.dwfl_end(symbols->dwfl);
	free(symbols->units.list.items);
	id_map_destroy_all(&symbols->functions, destroy_ranges);
	symbol_table_release(&symbols->table);
	free(symbols);
}

uint64_t
symbols_get_address(struct symbols *symbols, uint64_t file_offset)
{
	Elf *elf = libdw.dwfl_module_getelf(symbols->module, &symbols->bias);
	GElf_Phdr header;

	for (int i = 0; libdw.gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && file_offset - header.p_offset < header.p_filesz)
			return file_offset - header.p_offset + header.p_vaddr;
	}
	return file_offset;
}

/* A debug file that was split off before prelinking has other addresses. */
static uint64_t
to_dwarf(const struct symbols *symbols, uint64_t address)
{
	return address + symbols->bias - symbols->dwarf_bias;
}

/* Of the unit that has this address of DWARF's; or NULL. */
static const struct ranges *
list_functions(struct symbols *symbols, uint64_t address)
{
	Dwarf_Die *unit = find_range(&symbols->units, address);
	struct ranges *functions =
		unit ? id_map_get_pointer(&symbols->functions, (uintptr_t)unit->addr) : NULL;

	if (unit && !functions &&
	    (functions = id_map_obtain(&symbols->functions, (uintptr_t)unit->addr,
				       sizeof(*functions)))) {
		libdw.dwarf_getfuncs(unit, add_ranges, functions, 0);
		sort_ranges(functions);
	}
	return functions;
}

static Dwarf_Die *
find_function(struct symbols *symbols, uint64_t address)
{
	return find_range(list_functions(symbols, address), address);
}

static const char *
get_text(Dwarf_Die *die, unsigned int name)
{
	return libdw.dwarf_formstring(
		libdw.dwarf_attr_integrate(die, name, &(Dwarf_Attribute){ 0 }));
}

static uint64_t
get_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Word number = 0;

	libdw.dwarf_formudata(libdw.dwarf_attr(die, name, &(Dwarf_Attribute){ 0 }), &number);
	return number;
}

static const char *
get_symbol(Dwarf_Die *function)
{
	const char *symbol = get_text(function, DW_AT_linkage_name);

	symbol = symbol ? symbol : get_text(function, DW_AT_name);
	return symbol ? symbol : "";
}

/* Adds the inlined functions at @address to the @count in @chain, and returns the new count. */
static size_t
find_inlined(Dwarf_Die scope, uint64_t address, Dwarf_Die chain[SYMBOLS_MAX_INLINED], size_t count)
{
	for (size_t depth = 0; depth < 2 * MOST_NESTING && count < SYMBOLS_MAX_INLINED; depth++) {
		const void *outer = scope.addr;

		for_each_child(child, &scope)
		{
			if (libdw.dwarf_haspc(&child, address) <= 0)
				continue;
			if (libdw.dwarf_tag(&child) == DW_TAG_inlined_subroutine)
				chain[count++] = child;
			scope = child;
			break;
		}
		if (scope.addr == outer)
			break;
	}
	return count;
}

static void
find_line(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
	Dwarf_Line *line = unit ? libdw.dwarf_getsrc_die(unit, address) : NULL;
	int number = 0;

	frame->file = line && !libdw.dwarf_lineno(line, &number)
			      ? libdw.dwarf_linesrc(line, NULL, NULL)
			      : NULL;
	frame->line = (uint32_t)number;
}

static void
find_calling_line(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_frame *frame)
{
	Dwarf_Files *files;

	frame->line = (uint32_t)get_number(inlined, DW_AT_call_line);
	frame->file = libdw.dwarf_getsrcfiles(unit, &files, &(size_t){ 0 })
			      ? NULL
			      : libdw.dwarf_filesrc(files, get_number(inlined, DW_AT_call_file),
						    NULL, NULL);
}

size_t
symbols_look_up(struct symbols *symbols, uint64_t address,
		struct source_frame frames[SYMBOLS_MAX_INLINED])
{
	uint64_t in_dwarf = to_dwarf(symbols, address);
	Dwarf_Die *unit = find_range(&symbols->units, in_dwarf);
	Dwarf_Die *function = find_function(symbols, in_dwarf), chain[SYMBOLS_MAX_INLINED];
	size_t count = function ? find_inlined(*function, in_dwarf, chain, 1) : 1;

	find_line(unit, in_dwarf, frames);
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Die *inlined = &chain[count - 1 - i];

		demangle(get_symbol(inlined), frames[i].function, sizeof(frames[i].function));
		find_calling_line(unit, inlined, frames + i + 1);
	}

	for (size_t i = 0; i < count; i++)
		frames[i].folder = unit ? get_text(unit, DW_AT_comp_dir) : NULL;

	/* GCC gives no qualified name to a function that other units cannot call. */
	const char *name = function ? get_text(function, DW_AT_linkage_name) : NULL;
	name = name ? name : symbol_table_find_name(&symbols->table, address + symbols->bias);
	name = name ? name : function ? get_symbol(function) : "";
	demangle(name, frames[count - 1].function, sizeof(frames->function));
	return count;
}

/* The calls of one function. */
struct call_search {
	uint64_t address;	/* of the one that is wanted; or 0 for tail calls */
	const char *inner_name; /* a tail call to this is preferred */
	size_t count, preferred_count;
	uint64_t found_address;
	const char *callee; /* its symbol; "" if it goes through a pointer */
};

/* Its last byte, or for a tail call any. */
static uint64_t
get_call_address(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	if (!libdw.dwarf_formaddr(libdw.dwarf_attr(call, DW_AT_call_return_pc, &attribute),
				  &address) ||
	    !libdw.dwarf_formaddr(libdw.dwarf_attr(call, DW_AT_low_pc, &attribute), &address))
		return address - 1;
	return libdw.dwarf_formaddr(libdw.dwarf_attr(call, DW_AT_call_pc, &attribute), &address)
		       ? 0
		       : address;
}

static const char *
get_callee(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Die callee;

	return libdw.dwarf_formref_die(libdw.dwarf_attr(call, DW_AT_call_origin, &attribute),
				       &callee) ||
			       libdw.dwarf_formref_die(
				       libdw.dwarf_attr(call, DW_AT_abstract_origin, &attribute),
				       &callee)
		       ? get_symbol(&callee)
		       : "";
}

static bool
is_named(const char *symbol, const char *name)
{
	char plain[sizeof(((struct source_frame *)0)->function)];

	demangle(symbol, plain, sizeof(plain));
	return *name && strcmp(plain, name) == 0;
}

static void
offer_call(struct call_search *search, Dwarf_Die *call)
{
	uint64_t address = get_call_address(call);

	if (search->address ? address != search->address
			    : !address || !(libdw.dwarf_hasattr(call, DW_AT_call_tail_call) ||
					    libdw.dwarf_hasattr(call, DW_AT_GNU_tail_call)))
		return;

	bool is_preferred = is_named(get_callee(call), search->inner_name);
	search->count++;
	search->preferred_count += is_preferred;
	if (is_preferred || !search->preferred_count) {
		search->found_address = address;
		search->callee = get_callee(call);
	}
}

static void
search_calls(struct call_search *search, Dwarf_Die *scope, /* NOLINT(misc-no-recursion) */
	     int depth)
{
	for_each_child(child, scope)
	{
		int tag = libdw.dwarf_tag(&child);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			offer_call(search, &child);
		else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
			 depth < MOST_NESTING)
			search_calls(search, &child, depth + 1);
	}
}

/* The function that the code at @address means by this symbol; NULL if this file has none. */
static Dwarf_Die *
find_callee(struct symbols *symbols, uint64_t address, const char *symbol)
{
	const struct ranges *functions = *symbol ? list_functions(symbols, address) : NULL;

	if (!functions)
		return NULL;
	array_for_each(range, &functions->list) {
		if (strcmp(get_symbol(&range->die), symbol) == 0)
			return &range->die;
	}

	uint64_t start = symbol_table_find_address(&symbols->table, symbol);
	return start ? find_function(symbols, start - symbols->dwarf_bias) : NULL;
}

size_t
symbols_find_tail_calls(struct symbols *symbols, uint64_t address, const char *inner_name,
			uint64_t inner_address, struct tail_call calls[SYMBOLS_MAX_TAIL_CALLS])
{
	struct call_search search = { to_dwarf(symbols, address), "" };
	Dwarf_Die *function = find_function(symbols, search.address);
	Dwarf_Die *inner = inner_address == SYMBOLS_NO_ADDRESS
				   ? NULL
				   : find_function(symbols, to_dwarf(symbols, inner_address));
	size_t count = 0;

	if (function)
		search_calls(&search, function, 0);
	while (search.count && count < SYMBOLS_MAX_TAIL_CALLS &&
	       !is_named(search.callee, inner_name) &&
	       !(inner && strcmp(get_symbol(inner), search.callee) == 0) &&
	       (function = find_callee(symbols, search.found_address, search.callee))) {
		search = (struct call_search){ 0, inner_name };
		search_calls(&search, function, 0);
		if (!search.count)
			break;
		calls[count] =
			(struct tail_call){ search.found_address - to_dwarf(symbols, 0),
					    search.count > 1 && search.preferred_count != 1 };
		if (calls[count++].is_vague)
			break;
	}
	return count;
}
