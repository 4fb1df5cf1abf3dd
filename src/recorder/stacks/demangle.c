#include "recorder/stacks/demangle.h"

#include <pthread.h>
#include <stdio.h>

#include "util/on-demand.h"
#include "util/util.h"

static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *size, int *status);

static void
load(void)
{
	pq_on_demand_load("libstdc++.so.6", (const char *const[]){ "__cxa_demangle", NULL },
			  (void *)&cxa_demangle);
}

static void
cut_parameters(char *name)
{
	char *at = strrchr(name, ')');

	/* What follows them can only be qualifiers. */
	if (!at || strchr(at, ':'))
		return;
	for (int depth = 0; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

/* Only a template's name has one. */
static const char *
skip_result(const char *name)
{
	const char *start = name, *operator_name = strstr(name, "operator");
	int depth = 0;

	for (const char *at = name; *at && at != operator_name; at++) {
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (*at == ' ' && !depth && strncmp(at, " const::", strlen(" const::")) != 0)
			start = at + 1;
	}
	return start;
}

void
demangle(const char *symbol, char *name, size_t size_bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static const char *const suffixes[] = { ".cold",       ".part.",
						".isra.",      ".llvm.",
						".constprop.", ".lto_priv.",
						".localalias", "@" };
	char *bare = strdup(symbol), *plain = NULL;

	for (size_t i = 0; bare && *bare && i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(bare + 1, suffixes[i]);

		if (suffix)
			*suffix = '\0';
	}
	if (bare && strncmp(bare, "_Z", 2) == 0 && !pthread_once(&once, load) && cxa_demangle &&
	    (plain = cxa_demangle(bare, NULL, NULL, &(int){ 0 })))
		cut_parameters(plain);
	snprintf(name, size_bytes, "%s", plain ? skip_result(plain) : bare ? bare : symbol);
	free(plain);
	free(bare);
}
