#include "util/nearest.h"

#include <ctype.h>
#include <stdio.h>

#include "util/util.h"

#define COMPARED_LENGTH 96

/* Levenshtein distance, ignoring case. */
static size_t
distance(const char *a, const char *b)
{
	size_t b_length = strnlen(b, COMPARED_LENGTH);
	size_t row[COMPARED_LENGTH + 1];

	for (size_t j = 0; j <= COMPARED_LENGTH; j++)
		row[j] = j;
	for (size_t i = 0; i < COMPARED_LENGTH && a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
			size_t best = MIN(diagonal + differs, MIN(row[j], row[j + 1]) + 1);

			diagonal = row[j + 1];
			row[j + 1] = best;
		}
	}
	return row[b_length];
}

void
pq_nearest_offer(struct nearest *nearest, const char *name)
{
	size_t cost = strcasestr(name, nearest->wanted) ? 1 : distance(nearest->wanted, name);

	for (size_t i = 0; i < NEAREST_KEPT && nearest->names[i]; i++) {
		if (strcmp(nearest->names[i], name) == 0)
			return;
	}
	for (size_t i = 0; i < NEAREST_KEPT && name; i++) {
		if (nearest->names[i] && cost >= nearest->distances[i])
			continue;

		const char *displaced = nearest->names[i];
		size_t displaced_cost = nearest->distances[i];
		nearest->names[i] = name;
		nearest->distances[i] = cost;
		name = displaced;
		cost = displaced_cost;
	}
}

const char *
pq_nearest_format(struct nearest *nearest)
{
	nearest->text[0] = '\0';
	for (size_t i = 0; i < NEAREST_KEPT && nearest->names[i]; i++) {
		size_t used = strlen(nearest->text);

		snprintf(nearest->text + used, sizeof(nearest->text) - used, "%s%s",
			 i ? ", " : "; nearest: ", nearest->names[i]);
	}
	return nearest->text;
}
