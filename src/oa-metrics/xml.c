#include "oa-metrics/xml.h"

#include <errno.h>
#include <expat.h>
#include <fcntl.h>
#include <unistd.h>

#include "oa-metrics/encoding.h"
#include "util/array.h"

struct parser {
	XML_Parser expat;
	const struct oa_xml_handler *handler;
	struct oa_error *error;
	unsigned int depth;
	unsigned int skipped_lines;
	unsigned int failed_line;
	int status;
};

const char *
oa_element_get(const struct oa_element *element, const char *attribute)
{
	for (const char **pair = element->attributes; *pair; pair += 2) {
		if (strcmp(pair[0], attribute) == 0)
			return pair[1];
	}
	return NULL;
}

static unsigned int
get_line(const struct parser *parser)
{
	return parser->skipped_lines + XML_GetCurrentLineNumber(parser->expat);
}

static void
stop_on_failure(struct parser *parser, int status)
{
	if (!status)
		return;
	parser->status = status;
	parser->failed_line = get_line(parser);
	XML_StopParser(parser->expat, XML_FALSE);
}

static void XMLCALL
on_start(void *user, const char *name, const char **attributes)
{
	struct parser *parser = user;
	struct oa_element element = { name, attributes, get_line(parser) };

	if (parser->status)
		return;
	if (++parser->depth > OA_XML_MAX_DEPTH)
		stop_on_failure(parser,
				oa_fail(parser->error, -EINVAL, "elements nest more than %d deep",
					OA_XML_MAX_DEPTH));
	else
		stop_on_failure(parser, parser->handler->start(parser->handler->user, &element));
}

static void XMLCALL
on_end(void *user, const char *name)
{
	struct parser *parser = user;

	parser->depth--;
	if (!parser->status)
		stop_on_failure(parser, parser->handler->end(parser->handler->user));
}

/* An element that has lost its "<" is text, and would otherwise be dropped without a word. */
static void XMLCALL
on_text(void *user, const char *text, int length)
{
	struct parser *parser = user;
	int start = 0;

	while (start < length && strchr(" \t\r\n", text[start]))
		start++;
	if (start < length && !parser->status)
		stop_on_failure(parser,
				oa_fail(parser->error, -EINVAL,
					"stray text \"%.*s\": is a < missing, or should it be in "
					"<!-- -->?",
					MIN(length - start, 40), text + start));
}

/* Refusing every declaration rules out external entities and expansion bombs alike. */
static void XMLCALL
on_entity(void *user, const char *name, int is_parameter, const char *value, int length,
	  const char *base, const char *system_id, const char *public_id, const char *notation)
{
	struct parser *parser = user;

	stop_on_failure(parser,
			oa_fail(parser->error, -EINVAL,
				"entity declarations are not loaded (\"%s\"); write the text out",
				name));
}

/* With such a DTD unread, expat would drop unknown entities from attributes without a word. */
static int XMLCALL
on_external_dtd(void *user)
{
	struct parser *parser = user;

	stop_on_failure(parser, oa_fail(parser->error, -EINVAL,
					"external DTDs are not loaded; remove the DOCTYPE"));
	return XML_STATUS_ERROR;
}

static int
parse_text(const char *name, const struct oa_text *text, const struct oa_xml_handler *handler,
	   struct oa_error *error)
{
	struct parser parser = { .expat = XML_ParserCreate("UTF-8"),
				 .skipped_lines = text->skipped_lines,
				 .handler = handler,
				 .error = error };
	if (!parser.expat)
		return oa_fail_memory(error);
	XML_SetUserData(parser.expat, &parser);
	XML_SetElementHandler(parser.expat, on_start, on_end);
	XML_SetCharacterDataHandler(parser.expat, on_text);
	XML_SetEntityDeclHandler(parser.expat, on_entity);
	XML_SetNotStandaloneHandler(parser.expat, on_external_dtd);

	if (XML_Parse(parser.expat, text->bytes, (int)text->size_bytes, XML_TRUE) !=
		    XML_STATUS_OK &&
	    !parser.status) {
		enum XML_Error code = XML_GetErrorCode(parser.expat);

		parser.failed_line = get_line(&parser);
		parser.status = oa_fail(error, code == XML_ERROR_NO_MEMORY ? -ENOMEM : -EINVAL,
					"broken XML: %s", XML_ErrorString(code));
	}
	XML_ParserFree(parser.expat);
	if (parser.status)
		oa_error_set(error, "%s:%u: %s", name, parser.failed_line, error->message);
	return parser.status;
}

int
oa_xml_parse(const char *name, const void *data, size_t size_bytes,
	     const struct oa_xml_handler *handler, struct oa_error *error)
{
	struct oa_text text;

	if (size_bytes > OA_XML_MAX_BYTES)
		return oa_fail(error, -EFBIG, "%s: larger than %u MiB", name,
			       OA_XML_MAX_BYTES >> 20);
	if (!size_bytes)
		return oa_fail(error, -EINVAL, "%s: the file is empty", name);

	int ret = oa_text_decode(data, size_bytes, &text, error);
	if (ret)
		return oa_fail(error, ret, "%s:%u: %s", name, text.skipped_lines + 1,
			       error->message);
	ret = parse_text(name, &text, handler, error);
	free(text.converted);
	return ret;
}

int
oa_xml_slurp(const char *path, char **data, size_t *size_bytes, struct oa_error *error)
{
	enum {
		CHUNK_BYTES = 1 << 16
	};
	ARRAY_OF(char) bytes = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int ret = fd < 0 ? -errno : 0;

	/* One byte past the limit is enough for the parser to refuse the file. */
	while (!ret && bytes.count <= OA_XML_MAX_BYTES) {
		if (!array_reserve(&bytes, CHUNK_BYTES)) {
			ret = -ENOMEM;
			break;
		}

		ssize_t got = read(fd, bytes.items + bytes.count, CHUNK_BYTES);
		if (got == 0)
			break;
		if (got > 0)
			bytes.count += got;
		else if (errno != EINTR)
			ret = -errno;
	}
	if (fd >= 0)
		close(fd);
	if (ret) {
		free(bytes.items);
		return oa_fail(error, ret, "%s: %s", path, strerror(-ret));
	}
	*data = bytes.items;
	*size_bytes = bytes.count;
	return 0;
}
