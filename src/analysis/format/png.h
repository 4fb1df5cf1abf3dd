/* Pixels as a PNG file, through libpng. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* @rgb begins with the top row. The caller frees *out. Returns 0, -ENOMEM, or -ELIBACC. */
int
png_encode(const uint8_t *rgb, uint32_t width, uint32_t height, uint8_t **out, size_t *size_bytes);
