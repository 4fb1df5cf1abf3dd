/* Looks up the name of a GL enum. */
#include "perfquery/gl/enum-names.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/util.h"

static int
compare_value(const void *value, const void *row)
{
	return ORDER(*(const uint32_t *)value, ((const struct pq_gl_enum *)row)->value);
}

const char *
pq_gl_format_enum(uint32_t value, char text[PQ_GL_ENUM_BYTES])
{
	const struct pq_gl_enum *found =
		bsearch(&value, pq_gl_enums, pq_gl_enum_count, sizeof(*found), compare_value);

	if (found)
		return pq_gl_enum_names + found->name_offset;
	snprintf(text, PQ_GL_ENUM_BYTES, "%" PRIu32, value);
	return text;
}
