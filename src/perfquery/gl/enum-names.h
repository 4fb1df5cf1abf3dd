/* The names of GL's enums, from the Khronos registry. They are no part of libperfquery. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PQ_GL_ENUM_BYTES 12

/*
 * Such as "GL_RGBA8". Below 256, where one value has many meanings, and for a value that the
 * registry lacks, it is the number, in @text.
 */
const char *
pq_gl_format_enum(uint32_t value, char text[PQ_GL_ENUM_BYTES]);

/* enum-names.py writes these. They are sorted by value. */
struct pq_gl_enum {
	uint32_t value, name_offset;
};

extern const struct pq_gl_enum pq_gl_enums[];
extern const size_t pq_gl_enum_count;
extern const char pq_gl_enum_names[];
