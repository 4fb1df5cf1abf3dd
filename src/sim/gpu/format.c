/*
 * oa_formats in i915_perf.c and xe_oa.c give the numbers and sizes, and IGT's tests and library the
 * layouts. Nothing gives those of Xe2's formats but PEC64u64, so they follow their names.
 */
#include "sim/gpu/format.h"

#define GEN8_BYTES 256

/* clang-format off */
#define A(first, count, offset) { SIM_A + (first), count, offset, 4 }
#define A64(first, count, offset) { SIM_A + (first), count, offset, 8 }
#define B(count, offset) { SIM_B, count, offset, 4 }
#define C(count, offset) { SIM_C, count, offset, 4 }
#define B8_C8(offset) B(16, offset)

static const struct sim_format formats[] = {
	{ 75, 75, 1, 0, 64, { A(0, 13, 12) } },
	{ 75, 75, 2, 0, 128, { A(0, 29, 12) } },
	{ 75, 75, 3, 0, 128, { A(0, 13, 12), B8_C8(64) } },
	{ 75, 75, 4, 0, 64, { B(4, 16), C(8, 32) } },
	{ 75, 75, 5, 0, 256, { A(0, 45, 12), B8_C8(192) } },
	{ 75, 75, 6, 0, 128, { B(4, 16), C(8, 32), A(29, 16, 64) } },
	{ 75, 120, 7, 0x700, 64, { C(4, 16), B(8, 32) } },
	{ 80, 120, 8, 0x000, 64, { A(7, 12, 16) } },
	{ 80, 120, 9, 0x200, 128, { A(7, 12, 16), B8_C8(64) } },
	{ 80, 120, 10, 0x500, GEN8_BYTES, { A(0, 36, 16), B8_C8(192) } },
	{ 125, 127, 11, 0x501, GEN8_BYTES, { A(0, 36, 16), B8_C8(192) } },
	{ 125, 127, 12, 0x500, GEN8_BYTES, { A(0, 36, 16), B8_C8(192) } },
	{ 127, 300, 13, 0x104, 192, { A64(0, 8, 32), B8_C8(96) }, .is_media = true },
	{ 127, 300, 14, 0x204, 128, { A(0, 8, 32), B8_C8(64) }, .is_media = true },
	{ 200, 300, 0, 0x0010105, 576, { A64(0, 64, 32) } },
	{ 200, 300, 0, 0x1010105, 640, { A64(0, 64, 32), B8_C8(576) } },
	{ 200, 300, 0, 0x0000105, 320, { A(0, 64, 32) } },
	{ 200, 300, 0, 0x0010505, 320, { A64(0, 32, 32) } },
	{ 200, 300, 0, 0x0000505, 192, { A(0, 32, 32) } },
	{ 200, 300, 0, 0x0010605, 320, { A64(32, 32, 32) } },
	{ 200, 300, 0, 0x0000605, 192, { A(32, 32, 32) } },
	{ 200, 300, 0, 0x0010305, 320, { A64(0, 36, 32) } },
	{ 200, 300, 0, 0x0010405, 320, { A64(0, 4, 32), A64(32, 32, 64) } },
};
/* clang-format on */

const struct sim_format *
sim_format_find(const struct sim_model *model, bool is_xe, uint64_t id)
{
	for (const struct sim_format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (model->version >= format->first_version &&
		    model->version <= format->last_version &&
		    id == (is_xe ? format->xe_id : format->i915_id))
			return format;
	}
	return NULL;
}

size_t
sim_format_get_field_bytes(const struct sim_format *format)
{
	return format->first_version >= 127 ? 8 : 4;
}

/* Haswell's header has neither context nor clock. */
void
sim_format_write(const struct sim_format *format, unsigned int version, const uint64_t header[4],
		 const uint64_t *values, uint8_t *report)
{
	const size_t field_bytes = sim_format_get_field_bytes(format);

	memset(report, 0, format->size_bytes);
	for (size_t i = 0; i < (version == 75 ? 2 : 4); i++)
		memcpy(report + i * field_bytes, &header[i], field_bytes);
	for (size_t r = 0; r < ARRAY_SIZE(format->runs); r++) {
		const struct sim_format_run *run = &format->runs[r];

		for (size_t i = 0; i < run->count; i++)
			memcpy(report + run->offset_bytes + i * run->width_bytes,
			       &values[run->first + i], run->width_bytes);
	}
	/* A0 to A31 have 40 bits. */
	for (size_t a = 0; version >= 80 && format->size_bytes == GEN8_BYTES && a < 32; a++)
		report[160 + a] = values[SIM_A + a] >> 32;
}
