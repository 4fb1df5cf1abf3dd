/* What parses must survive being written out, as it is on its way from the command to the layer. */
#include "opencl/selection.h"

#include "fuzz.h"

static void
check(const char *text, enum selection_syntax syntax)
{
	struct selection first = { 0 }, second = { 0 };
	char error[SELECTION_ERROR_BYTES] = "";

	if (selection_parse(&first, text, syntax, error)) {
		char *written = selection_format(&first);

		require(written && selection_parse(&second, written, SELECTION_PLAIN, error));

		char *again = selection_format(&second);
		require(again && strcmp(written, again) == 0);
		require(selection_matches(&first, "blur_3x3") ==
			selection_matches(&second, "blur_3x3"));
		free(written);
		free(again);
	} else {
		require(*error && !first.selectors.count);
	}
	selection_clear(&first);
	selection_clear(&second);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);

	check(text, SELECTION_PLAIN);
	check(text, SELECTION_BEIGNET);
	free(text);
	return 0;
}
