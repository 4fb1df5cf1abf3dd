/* Feeds an XML file's elements to a handler, within fixed limits. Text is refused. */
#pragma once

#include "oa-metrics/error.h"

#define OA_XML_MAX_BYTES (32u << 20)
#define OA_XML_MAX_DEPTH 16

/* In a value, each run of white space is one space, and there is none at the ends. */
struct oa_element {
	const char *name;
	const char **attributes; /* name, value, ..., NULL */
	unsigned int line;
};

/* Callbacks return 0, or a negative errno after setting the error; file and line are added. */
struct oa_xml_handler {
	int (*start)(void *user, const struct oa_element *element);
	int (*end)(void *user);
	void *user;
};

/* By its name in any letter case. NULL if the element lacks it. */
const char *
oa_element_get(const struct oa_element *element, const char *attribute);

/* @name is the file's name, for messages. */
int
oa_xml_parse(const char *name, const void *data, size_t size_bytes,
	     const struct oa_xml_handler *handler, struct oa_error *error);

/* Reads a whole file. The caller frees *data. */
int
oa_xml_slurp(const char *path, char **data, size_t *size_bytes, struct oa_error *error);
