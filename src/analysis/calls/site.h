/* The `site` of rows and findings. */
#pragma once

#include "analysis/format/json.h"
#include "analysis/model/stacks.h"

/* An object with function, file, line, module and offset. What is not known is null. */
void
json_site(struct json *json, const char *key, const struct location *site);

#define SITE_JSON_BYTES 16384

/* The same as a cell, in @text. Absent for NULL. */
struct cell
cell_of_site(const struct location *site, char text[SITE_JSON_BYTES]);
