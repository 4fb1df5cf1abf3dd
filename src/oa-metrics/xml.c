#include "oa-metrics/xml.h"

#include <errno.h>
#include <expat.h>
#include <fcntl.h>
#include <iconv.h>
#include <strings.h>
#include <unistd.h>

#include "util/array.h"

/* An expat that has these deprecates the narrower ones. */
#ifdef HAVE_EXPAT_64
#define XML_GetCurrentLineNumber XML_GetCurrentLineNumber64
#define XML_GetCurrentByteIndex XML_GetCurrentByteIndex64
#endif

#define BLANKS " \t\r\n"

struct parser {
	XML_Parser expat;
	const struct oa_xml_handler *handler;
	struct oa_error *error;
	unsigned int depth;
	unsigned int failed_line;
	int status;
	char foreign_encoding[48]; /* one that expat lacks, or "" */
	ARRAY_OF(const char *) attributes;
	ARRAY_OF(char) values;
};

const char *
oa_element_get(const struct oa_element *element, const char *attribute)
{
	for (const char **pair = element->attributes; *pair; pair += 2) {
		if (strcasecmp(pair[0], attribute) == 0)
			return pair[1];
	}
	return NULL;
}

static void
stop_on_failure(struct parser *parser, int status)
{
	if (!status)
		return;
	parser->status = status;
	parser->failed_line = XML_GetCurrentLineNumber(parser->expat);
	XML_StopParser(parser->expat, XML_FALSE);
}

/* Returns the end of the copy, past its terminator. */
static char *
copy_folded(char *to, const char *text)
{
	for (text += strspn(text, BLANKS); *text;) {
		size_t length = strcspn(text, BLANKS);

		to = mempcpy(to, text, length);
		text += length + strspn(text + length, BLANKS);
		if (*text)
			*to++ = ' ';
	}
	*to = '\0';
	return to + 1;
}

static int
start_element(struct parser *parser, const char *name, const char **attributes)
{
	size_t count = 0, size = 0;

	if (++parser->depth > OA_XML_MAX_DEPTH)
		return oa_fail(parser->error, -EINVAL, "elements nest more than %d deep",
			       OA_XML_MAX_DEPTH);
	for (; attributes[count]; count += 2)
		size += strlen(attributes[count + 1]) + 1;
	if (!array_reserve(&parser->attributes, count + 1) || !array_reserve(&parser->values, size))
		return oa_fail_memory(parser->error);

	const struct oa_element element = { name, parser->attributes.items,
					    XML_GetCurrentLineNumber(parser->expat) };
	char *value = parser->values.items;
	for (size_t i = 0; i < count; i += 2) {
		element.attributes[i] = attributes[i];
		element.attributes[i + 1] = value;
		value = copy_folded(value, attributes[i + 1]);
	}
	element.attributes[count] = NULL;
	return parser->handler->start(parser->handler->user, &element);
}

static void XMLCALL
on_start(void *user, const char *name, const char **attributes)
{
	struct parser *parser = user;

	if (!parser->status)
		stop_on_failure(parser, start_element(parser, name, attributes));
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

	while (start < length && strchr(BLANKS, text[start]))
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

/* Only the declaration has been read by now, so parsing can begin again. */
static int XMLCALL
on_foreign_encoding(void *user, const char *name, XML_Encoding *map)
{
	struct parser *parser = user;

	snprintf(parser->foreign_encoding, sizeof(parser->foreign_encoding), "%s", name);
	return XML_STATUS_ERROR;
}

static int
explain_failure(struct parser *parser, const char *text, size_t size_bytes)
{
	enum XML_Error code = XML_GetErrorCode(parser->expat);
	size_t at = XML_GetCurrentByteIndex(parser->expat);
	bool is_at_odd_byte = at < size_bytes && (!text[at] || text[at] & 0x80);

	parser->failed_line = XML_GetCurrentLineNumber(parser->expat);
	if (code == XML_ERROR_NO_MEMORY)
		return oa_fail_memory(parser->error);
	if (code == XML_ERROR_INCORRECT_ENCODING || code == XML_ERROR_PARTIAL_CHAR ||
	    (code == XML_ERROR_INVALID_TOKEN && is_at_odd_byte))
		return oa_fail(
			parser->error, -EINVAL,
			"a character is out of place, or not in the file's encoding: save it "
			"as UTF-8, and declare no other encoding");
	return oa_fail(parser->error, -EINVAL, "broken XML: %s", XML_ErrorString(code));
}

/* An @encoding overrides the declared one. */
static void
parse(struct parser *parser, const char *encoding, const char *text, size_t size_bytes)
{
	XML_Parser expat = parser->expat = XML_ParserCreate(encoding);

	parser->status = expat ? 0 : oa_fail_memory(parser->error);
	if (!expat)
		return;
	XML_SetUserData(expat, parser);
	XML_SetElementHandler(expat, on_start, on_end);
	XML_SetCharacterDataHandler(expat, on_text);
	XML_SetEntityDeclHandler(expat, on_entity);
	XML_SetNotStandaloneHandler(expat, on_external_dtd);
	XML_SetUnknownEncodingHandler(expat, on_foreign_encoding, parser);
	if (XML_Parse(expat, text, (int)size_bytes, XML_TRUE) != XML_STATUS_OK && !parser->status)
		parser->status = explain_failure(parser, text, size_bytes);
	XML_ParserFree(expat);
}

static void
convert_and_parse(struct parser *parser, const char *data, size_t size_bytes)
{
	iconv_t converter = iconv_open("UTF-8", parser->foreign_encoding);

	/* Whatever it is, its declaration was legible. */
	if ((intptr_t)converter == -1) {
		parse(parser, "US-ASCII", data, size_bytes);
		return;
	}

	size_t room = size_bytes * 3;
	char *text = malloc(room + 1), *to = text, *from = (char *)data;
	if (text) {
		/* A byte that is never UTF-8 makes expat tell the line. */
		if (iconv(converter, &from, &size_bytes, &to, &room) == (size_t)-1)
			*to++ = (char)0xff;
		parse(parser, "UTF-8", text, to - text);
	} else {
		parser->status = oa_fail_memory(parser->error);
	}
	free(text);
	iconv_close(converter);
}

int
oa_xml_parse(const char *name, const void *data, size_t size_bytes,
	     const struct oa_xml_handler *handler, struct oa_error *error)
{
	struct parser parser = { .handler = handler, .error = error, .failed_line = 1 };

	if (size_bytes > OA_XML_MAX_BYTES)
		return oa_fail(error, -EFBIG, "%s: larger than %u MiB", name,
			       OA_XML_MAX_BYTES >> 20);
	if (!size_bytes)
		return oa_fail(error, -EINVAL, "%s: the file is empty", name);

	/* In UTF-32, expat would not get as far as the declaration. */
	if (size_bytes >= 4 &&
	    (memcmp(data, "\xff\xfe\0\0", 4) == 0 || memcmp(data, "\0\0\xfe\xff", 4) == 0))
		on_foreign_encoding(&parser, "UTF-32", NULL);
	else
		parse(&parser, NULL, data, size_bytes);
	if (*parser.foreign_encoding)
		convert_and_parse(&parser, data, size_bytes);
	free(parser.attributes.items);
	free(parser.values.items);
	if (parser.status)
		oa_error_set(error, "%s:%u: %s", name, parser.failed_line, error->message);
	return parser.status;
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
