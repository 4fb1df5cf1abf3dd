#include "oa-metrics/uuid.h"

#include <inttypes.h>

#include "oa-metrics/link.h"

/* The finaliser of SplitMix64: every input bit reaches every output bit. */
static uint64_t
mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

void
oa_set_derive_uuid(struct oa_set *set)
{
	uint64_t high = 1, low = 2;

	for (size_t kind = 0; kind < OA_REGISTER_KINDS; kind++) {
		high = mix(high + set->registers[kind].count);
		array_for_each(write, &set->registers[kind]) {
			high = mix(high ^ ((uint64_t)write->address << 32 | write->value));
			low = mix(low + high);
		}
	}
	/* Version 8 of RFC 9562, for uuids of one's own making. */
	snprintf(set->uuid, sizeof(set->uuid), "%08x-%04x-8%03x-%04x-%012" PRIx64,
		 (unsigned int)(high >> 32), (unsigned int)(high >> 16) & 0xffff,
		 (unsigned int)high & 0xfff, ((unsigned int)(low >> 48) & 0x3fff) | 0x8000,
		 low & UINT64_C(0xffffffffffff));
}
