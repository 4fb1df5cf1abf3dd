/*
 * Sources: OACEC_* and OASTARTTRIG2_* in i915_reg.h of Linux 5.10. The second copy that Gen12
 * takes is not documented: it follows Intel's sets, and a test holds the two together.
 */
#include "oa-metrics/events.h"

#include <errno.h>

#define VALUE_SHIFT 3
#define SOURCE_SHIFT 19
#define SOURCE_BOOLEAN 2
#define CONSIDERATIONS_SHIFT 16

/* A start trigger serves four counters. One that is not selected counts a bare signal. */
#define TRIGGER_STRIDE 0x10
#define TRIGGER_ENABLE (1u << 23)
#define TRIGGER_SELECT(counter) (1u << (28 + (counter) % 4))
#define COPY_ENABLE(counter) (1u << (16 + (counter)))

/* The A counters whose events the FLEX registers choose. */
#define FIRST_FLEXIBLE 7
#define LAST_FLEXIBLE 20

static const struct layout {
	const char *generations;
	uint32_t trigger, events;
	uint32_t copies, copy_control; /* or 0 */
} layouts[] = {
	{ "gen75 gen8 gen9 gen11", 0x2710, 0x2770, 0, 0 },
	{ "gen12", 0xd900, 0xd940, 0xdc00, 0xdc40 },
	{ "gen125", 0xd900, 0xd940, 0, 0 },
};

static const struct layout *
find_layout(const struct oa_generation *generation)
{
	for (size_t i = 0; generation && i < ARRAY_SIZE(layouts); i++) {
		if (oa_words_include(layouts[i].generations, generation->name))
			return &layouts[i];
	}
	return NULL;
}

/* What the first @count boolean writes leave in a register. */
static uint32_t
value_after(const struct oa_set *set, size_t count, uint32_t address)
{
	const struct oa_register *writes = set->registers[OA_REGISTERS_BOOLEAN].items;

	while (count--) {
		if (writes[count].address == address)
			return writes[count].value;
	}
	return 0;
}

static bool
put(struct oa_set *set, uint32_t address, uint32_t value)
{
	return array_push(&set->registers[OA_REGISTERS_BOOLEAN],
			  (struct oa_register){ address, value });
}

static bool
set_bits(struct oa_set *set, uint32_t address, uint32_t bits)
{
	return put(set, address,
		   value_after(set, set->registers[OA_REGISTERS_BOOLEAN].count, address) | bits);
}

int
oa_event_program(const struct oa_generation *generation, const struct oa_event_def *event,
		 struct oa_set *set)
{
	const struct layout *layout = find_layout(generation);

	if (!layout)
		return -ENOTSUP;

	uint32_t control =
		event->comparison | event->value << VALUE_SHIFT | event->source << SOURCE_SHIFT;
	uint32_t mask = event->mask | event->considerations << CONSIDERATIONS_SHIFT;
	uint32_t trigger = layout->trigger + event->counter / 4 * TRIGGER_STRIDE;
	uint32_t offset = event->counter * 8;

	/* A register that the set leaves alone keeps what the previous set put there. */
	bool ok = set_bits(set, trigger, 0) &&
		  set_bits(set, trigger + 4, TRIGGER_ENABLE | TRIGGER_SELECT(event->counter)) &&
		  put(set, layout->events + offset, control) &&
		  put(set, layout->events + offset + 4, mask);
	if (ok && layout->copies)
		ok = set_bits(set, layout->copy_control, COPY_ENABLE(event->counter)) &&
		     put(set, layout->copies + offset, control) &&
		     put(set, layout->copies + offset + 4, mask);
	return ok ? 0 : -ENOMEM;
}

/* A mask of the B counters that flipping these @bits affects; all ones if C counters may be too. */
static uint32_t
counters_affected(const struct layout *layout, uint32_t address, uint32_t bits)
{
	if (!bits)
		return 0;
	if (address - layout->events < OA_EVENTS * 8)
		return 1u << (address - layout->events) / 8;
	if (layout->copies && address - layout->copies < OA_EVENTS * 8)
		return 1u << (address - layout->copies) / 8;
	if (layout->copies && address == layout->copy_control && !(bits & ~0xff0000u))
		return bits >> 16;
	for (uint32_t half = 0; half < 2; half++) {
		if (address == layout->trigger + half * TRIGGER_STRIDE + 4 && !(bits & 0x0fffffff))
			return bits >> 28 << half * 4;
	}
	return UINT32_MAX;
}

/* An event with the boolean source watches those of the others that its mask leaves in. */
static uint32_t
add_watchers(const struct layout *layout, const struct oa_set *set, uint32_t counters)
{
	size_t count = set->registers[OA_REGISTERS_BOOLEAN].count;

	for (uint32_t step = 0; step < OA_EVENTS * OA_EVENTS; step++) {
		uint32_t address = layout->events + step % OA_EVENTS * 8;

		if ((value_after(set, count, address) >> SOURCE_SHIFT & 3) == SOURCE_BOOLEAN &&
		    (~value_after(set, count, address + 4) & counters))
			counters |= 1u << step % OA_EVENTS;
	}
	return counters;
}

static void
mark(bool *changed, unsigned int first, unsigned int end)
{
	while (first < end)
		changed[first++] = true;
}

void
oa_find_reprogrammed(const struct oa_generation *generation, const struct oa_set *set,
		     const size_t earlier[OA_REGISTER_KINDS], bool changed[OA_RAW_COUNT])
{
	const struct layout *layout = find_layout(generation);
	size_t count = set->registers[OA_REGISTERS_BOOLEAN].count;
	uint32_t counters =
		set->registers[OA_REGISTERS_MUX].count > earlier[OA_REGISTERS_MUX] ? UINT32_MAX : 0;

	for (size_t i = earlier[OA_REGISTERS_BOOLEAN]; i < count && counters != UINT32_MAX; i++) {
		const struct oa_register *write = &set->registers[OA_REGISTERS_BOOLEAN].items[i];
		uint32_t bits = write->value ^ value_after(set, i, write->address);

		counters |= layout ? counters_affected(layout, write->address, bits) : UINT32_MAX;
	}
	if (set->registers[OA_REGISTERS_FLEX].count > earlier[OA_REGISTERS_FLEX])
		mark(changed, OA_RAW_A + FIRST_FLEXIBLE, OA_RAW_A + LAST_FLEXIBLE + 1);
	if (counters == UINT32_MAX) {
		/* With no B counters, as on Xe2, the registers choose what every counter counts. */
		mark(changed, layout ? OA_RAW_B : OA_RAW_A, OA_RAW_STAT);
	} else if (counters) {
		counters = add_watchers(layout, set, counters);
		for (unsigned int i = 0; i < OA_EVENTS; i++)
			changed[OA_RAW_B + i] |= counters >> i & 1;
	}
}
