#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_metrics(data, size, UINT64_MAX / (size + 1));
	return 0;
}
