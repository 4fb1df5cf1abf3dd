/*
 * Libraries that few runs need are loaded when one does. Linked in, they would take longer to load
 * than a short report takes to print.
 */
#pragma once

#include <stdbool.h>

/* Given to a list macro of function names, these make the members of a table, and its names. */
#define ON_DEMAND_MEMBER(name) __typeof__ (&(name))(name);
#define ON_DEMAND_NAME(name) #name,

/* Fills @table, a struct of the list's members, from that library and those that it links. */
#define ON_DEMAND_LOAD(soname, list, table)                                                        \
	pq_on_demand_load(soname, (const char *const[]){ list(ON_DEMAND_NAME) NULL }, &(table))

/* NULL, or the loader's words on what is missing. */
const char *
pq_on_demand_load(const char *soname, const char *const *names, void *table);
