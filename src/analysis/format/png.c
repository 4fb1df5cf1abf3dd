/* Writes a PNG file to memory. */
#include "analysis/format/png.h"

#include <errno.h>
#include <stdlib.h>

#ifdef HAVE_PNG
#include <png.h>

#include "util/on-demand.h"

#define PNG_FUNCTIONS(X) X(png_image_write_to_memory)

int
png_encode(const uint8_t *rgb, uint32_t width, uint32_t height, uint8_t **out, size_t *size_bytes)
{
	png_image image = {
		.version = PNG_IMAGE_VERSION,
		.width = width,
		.height = height,
		.format = PNG_FORMAT_RGB,
	};
	struct {
		PNG_FUNCTIONS(ON_DEMAND_MEMBER)
	} libpng;

	if (ON_DEMAND_LOAD("libpng16.so.16", PNG_FUNCTIONS, libpng))
		return -ELIBACC;

	png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
	uint8_t *bytes = malloc(length);
	if (!bytes || !libpng.png_image_write_to_memory(&image, bytes, &length, 0, rgb, 0, NULL)) {
		free(bytes);
		return -ENOMEM;
	}
	*out = bytes;
	*size_bytes = length;
	return 0;
}
#else
int
png_encode(const uint8_t *rgb, uint32_t width, uint32_t height, uint8_t **out, size_t *size_bytes)
{
	return -ELIBACC;
}
#endif
