/* An index of a file's function symbols. elfutils would go through all of them for each address. */
#pragma once

#include "recorder/stacks/libdw.h"
#include "util/array.h"
#include "util/id-map.h"

struct function_symbol {
	uint64_t address, size_bytes;
	const char *name;
	unsigned int rank; /* among the names of one function, the least is the best known */
};

/* Start with zero. Its names last as long as the module, whose addresses it has. */
struct symbol_table {
	ARRAY_OF(struct function_symbol) list; /* in order */
	struct id_map by_name;
};

/* If memory runs out, it has fewer. */
void
symbol_table_read(struct symbol_table *table, Dwfl_Module *module);

/* NULL if no symbol covers that address, as in most of a stripped file. */
const char *
symbol_table_find_name(const struct symbol_table *table, uint64_t address);

/* 0 unless exactly one function has that name. */
uint64_t
symbol_table_find_address(struct symbol_table *table, const char *name);

void
symbol_table_release(struct symbol_table *table);
