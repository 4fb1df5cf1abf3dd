#include "analysis/calls/site.h"

/* So that three texts fit, however much of them needs escaping. */
#define MOST_TEXT_BYTES (SITE_JSON_BYTES / 20)

static void
put_text(struct json *json, const char *key, const char *text)
{
	char cut[MOST_TEXT_BYTES];

	snprintf(cut, sizeof(cut), "%s", text ? text : "");
	json_text(json, key, text ? cut : NULL);
}

void
json_site(struct json *json, const char *key, const struct location *site)
{
	json_begin(json, key, '{');
	put_text(json, "function", site->function);
	put_text(json, "file", site->file);
	json_uint(json, "line", site->file ? site->line : UINT64_MAX);
	put_text(json, "module", site->module);
	json_uint(json, "offset", site->offset);
	json_end(json, '}');
}

struct cell
cell_of_site(const struct location *site, char text[SITE_JSON_BYTES])
{
	struct pen pen;

	if (!site)
		return (struct cell){ CELL_ABSENT };

	/* It is never full, so it needs no file. */
	pen_init(&pen, NULL);
	json_site(&(struct json){ &pen, .is_spaced = true }, NULL, site);
	snprintf(text, SITE_JSON_BYTES, "%.*s", (int)pen.used, pen.text);
	return cell_json(text);
}
