/* The input is eight bytes for the raw counters, then an equation, which is used in every role. */
#include <stdio.h>

#include "fuzz.h"
#include "oa-metrics/equation.h"

static bool
compiles(const char *text)
{
	struct oa_builder builder = { 0 };
	struct oa_error error = { "" };
	uint32_t code;

	int ret = oa_equation_compile(&builder, text, &code, &error);
	require(!ret || *error.message);
	oa_builder_release(&builder);
	return !ret;
}

static void
use_in_sets(const char *text, uint64_t raw_value)
{
	static const char *const roles[] = {
		"data_type='uint64' equation",
		"data_type='float' equation",
		"data_type='float' equation='1' max_equation",
		"data_type='uint64' equation='1' availability",
	};
	char *xml;
	size_t size;
	FILE *out = open_memstream(&xml, &size);

	require(out);
	fputs("<metrics>", out);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		fprintf(out,
			"<set symbol_name='S%zu' name='S' chipset='bmg sklgt2' extends='Core'>"
			"<counter symbol_name='C' name='C' description='C' %s='",
			i, roles[i]);
		for (const char *at = text; *at; at++)
			fprintf(out, strchr("<&'", *at) ? "&#%d;" : "%c", *at);
		fputs("'/></set>", out);
	}
	fputs("</metrics>", out);
	fclose(out);
	fuzz_metrics(xml, size, raw_value);
	free(xml);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t raw_value;

	if (size < sizeof(raw_value))
		return 0;
	memcpy(&raw_value, data, sizeof(raw_value));

	char *text = fuzz_text(data + sizeof(raw_value), size - sizeof(raw_value));
	if (compiles(text))
		use_in_sets(text, raw_value);
	free(text);
	return 0;
}
