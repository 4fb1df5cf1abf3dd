#include "recorder/stacks/symbol-table.h"

#define SEVERAL UINT64_MAX

static int
compare_symbols(const void *left, const void *right)
{
	const struct function_symbol *a = left, *b = right;

	if (a->address != b->address)
		return ORDER(a->address, b->address);
	return a->rank != b->rank ? ORDER(b->rank, a->rank) : strcmp(a->name, b->name);
}

void
symbol_table_read(struct symbol_table *table, Dwfl_Module *module)
{
	for (int i = libdw.dwfl_module_getsymtab(module); --i > 0;) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = libdw.dwfl_module_getsym_info(module, i, &symbol, &address, NULL,
								 NULL, NULL);

		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;

		unsigned int rank = 2 * (unsigned int)strspn(name, "_") +
				    (GELF_ST_BIND(symbol.st_info) == STB_LOCAL);
		if (!array_push(&table->list,
				(struct function_symbol){ address, symbol.st_size, name, rank }))
			break;
	}
	if (table->list.count)
		qsort(table->list.items, table->list.count, sizeof(*table->list.items),
		      compare_symbols);
}

const char *
symbol_table_find_name(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->list.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->list.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct function_symbol *last = low ? &table->list.items[low - 1] : NULL;
	return last && address - last->address < last->size_bytes ? last->name : NULL;
}

static uint64_t
hash_name(const char *name)
{
	return hash_bytes(0, name, strlen(name));
}

uint64_t
symbol_table_find_address(struct symbol_table *table, const char *name)
{
	for (size_t i = table->by_name.count ? 0 : table->list.count; i--;) {
		uint64_t key = hash_name(table->list.items[i].name);

		id_map_set(&table->by_name, key,
			   id_map_get(&table->by_name, key) ? SEVERAL
							    : table->list.items[i].address);
	}

	uint64_t address = id_map_get(&table->by_name, hash_name(name));
	return address == SEVERAL ? 0 : address;
}

void
symbol_table_release(struct symbol_table *table)
{
	free(table->list.items);
	id_map_clear(&table->by_name);
}
