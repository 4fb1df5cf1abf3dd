/* Turns an XML file, as some editor saved it, into UTF-8. */
#pragma once

#include "oa-metrics/error.h"

struct oa_text {
	const char *bytes;
	size_t size_bytes;
	unsigned int skipped_lines; /* blank ones before the text */
	char *converted;	    /* to be freed; NULL if `bytes` points into the input */
};

/*
 * A byte order mark wins over the declaration, which editors leave as it was. Text that names no
 * code page and is not UTF-8 is taken as Windows-1252. On failure `skipped_lines` is the number of
 * lines before the fault.
 */
int
oa_text_decode(const char *data, size_t size_bytes, struct oa_text *text, struct oa_error *error);
