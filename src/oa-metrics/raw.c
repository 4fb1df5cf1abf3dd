#include "oa-metrics/raw.h"

#include "util/util.h"

const char *
oa_reason_describe(enum oa_reason reason)
{
	static const char *const sentences[] = {
		[OA_DIVIDED_BY_ZERO] = "its equation divides by a count of zero",
		[OA_NEGATIVE] = "its equation gives a negative count",
		[OA_TOO_LARGE] = "the value does not fit 64 bits",
		[OA_MAY_HAVE_WRAPPED] = "the hardware counter may have wrapped unseen; a span this "
					"long needs the privileged OA stream",
		[OA_NOT_ROUTED] = "the set has no signal routing for this stepping or topology",
		[OA_NEEDS_PRIVILEGE] =
			"it is read from the GPU-wide OA unit, which needs privilege",
		[OA_QUERY_ONLY] =
			"it is read from registers around a query, and is not in the OA stream",
		[OA_NOT_MEASURED] = "this GPU or driver does not report it",
		[OA_UNKNOWN_TOPOLOGY] =
			"it depends on units of this GPU whose number or place is not known",
	};

	return sentences[reason];
}

void
oa_raw_mark(struct oa_raw *raw, unsigned int first, unsigned int end, enum oa_reason reason)
{
	memset(raw->reasons + first, reason, end - first);
}

void
oa_raw_add(struct oa_raw *total, const struct oa_raw *part)
{
	for (unsigned int i = 0; i < OA_RAW_COUNT; i++) {
		total->reasons[i] = MAX(total->reasons[i], part->reasons[i]);
		if (__builtin_add_overflow(total->values[i], part->values[i], &total->values[i]))
			total->reasons[i] = OA_TOO_LARGE;
	}
}
