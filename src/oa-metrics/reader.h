/* Reads metric XML, Intel's dialect and our additions (xml/metrics.xsd), into tables. */
#pragma once

#include "oa-metrics/builder.h"
#include "oa-metrics/error.h"

/* Adds the file's definitions. @name is for messages, which start with "name:line:". */
int
oa_read_metrics(struct oa_builder *builder, const char *name, const void *data, size_t size_bytes,
		struct oa_error *error);
