#include "oa-metrics/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#define NAME_BYTES 40
#define UTF8_MARK "\xef\xbb\xbf"

static const char *
detect_unicode(const char *data, size_t size)
{
	static const struct {
		const char *start;
		size_t size;
		const char *name;
	} signs[] = {
		{ UTF8_MARK, 3, "UTF-8" },	   { "\xff\xfe\0\0", 4, "UTF-32LE" },
		{ "\0\0\xfe\xff", 4, "UTF-32BE" }, { "\xff\xfe", 2, "UTF-16LE" },
		{ "\xfe\xff", 2, "UTF-16BE" },	   { "<\0", 2, "UTF-16LE" },
		{ "\0<", 2, "UTF-16BE" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (size >= signs[i].size && memcmp(data, signs[i].start, signs[i].size) == 0)
			return signs[i].name;
	}
	return NULL;
}

/* Whether the declaration names an encoding other than Unicode's, which the bytes ruled out. */
static bool
read_code_page(const char *data, size_t size, char name[NAME_BYTES])
{
	char head[256];

	snprintf(head, sizeof(head), "%.*s", (int)MIN(size, sizeof(head) - 1), data);
	head[strcspn(head, ">")] = '\0';

	const char *attribute = strstr(head, "<?xml") ? strstr(head, "encoding") : NULL;
	return attribute && sscanf(attribute, "encoding =%*[ \t\"']%39[A-Za-z0-9._-]", name) == 1 &&
	       strncasecmp(name, "utf", 3) != 0 && strcasecmp(name, "us-ascii") != 0;
}

static unsigned int
count_lines(const char *text, size_t size)
{
	unsigned int lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n' ||
			 (text[i] == '\r' && (i + 1 == size || text[i + 1] != '\n'));
	return lines;
}

static int
convert(const char *encoding, const char *data, size_t size, struct oa_text *text,
	struct oa_error *error)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return oa_fail(error, -EINVAL, "unknown encoding \"%s\"; save the file as UTF-8",
			       encoding);

	size_t room = size * 3 + 4;
	char *start = malloc(room), *to = start, *from = (char *)data;
	bool failed = !start || iconv(converter, &from, &size, &to, &room) == (size_t)-1 ||
		      iconv(converter, NULL, NULL, &to, &room) == (size_t)-1;
	iconv_close(converter);
	if (!start)
		return oa_fail_memory(error);
	if (failed) {
		text->skipped_lines = count_lines(start, to - start);
		free(start);
		return oa_fail(error, -EINVAL, "this line is not %s text; save the file as UTF-8",
			       encoding);
	}
	*text = (struct oa_text){ start, to - start, 0, start };
	return 0;
}

static bool
is_ascii(const char *data, size_t size)
{
	unsigned char bits = 0;

	for (size_t i = 0; i < size; i++)
		bits |= (unsigned char)data[i];
	return bits < 0x80;
}

/* XML allows nothing before the declaration, and DOS tools end a file with Ctrl-Z. */
static void
trim(struct oa_text *text)
{
	size_t start = 0;

	while (text->size_bytes - start >= 3 && memcmp(text->bytes + start, UTF8_MARK, 3) == 0)
		start += 3;
	while (start < text->size_bytes && text->bytes[start] &&
	       strchr(" \t\r\n", text->bytes[start]))
		start++;
	text->skipped_lines = count_lines(text->bytes, start);
	text->bytes += start;
	text->size_bytes -= start;
	while (text->size_bytes && strchr("\x1a", text->bytes[text->size_bytes - 1]))
		text->size_bytes--;
}

int
oa_text_decode(const char *data, size_t size_bytes, struct oa_text *text, struct oa_error *error)
{
	const char *unicode = detect_unicode(data, size_bytes);
	char code_page[NAME_BYTES];
	int ret = 0;

	*text = (struct oa_text){ data, size_bytes, 0, NULL };
	if (unicode)
		ret = convert(unicode, data, size_bytes, text, error);
	else if (is_ascii(data, size_bytes))
		ret = 0;
	else if (read_code_page(data, size_bytes, code_page))
		ret = convert(code_page, data, size_bytes, text, error);
	else if (convert("UTF-8", data, size_bytes, text, error))
		ret = convert("WINDOWS-1252", data, size_bytes, text, error);
	if (!ret)
		trim(text);
	return ret;
}
