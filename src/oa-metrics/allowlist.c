/* Sources: the is_valid_*_addr() functions of i915_perf.c and xe_oa.c in Linux 7.2. */
#include "oa-metrics/allowlist.h"

#include <errno.h>

#define MUX (1 << OA_REGISTERS_MUX)
#define BOOLEAN (1 << OA_REGISTERS_BOOLEAN)
#define FLEX (1 << OA_REGISTERS_FLEX)
#define ANY (MUX | BOOLEAN | FLEX) /* xe takes one list */

#define BEFORE_GEN12 "gen75 gen8 gen9 gen11"
#define MTL "mtlgt2 mtlgt3 arlgt1 arlgt2"
#define DG2 "acmgt1 acmgt2 acmgt3"

static const struct rule {
	const char *platforms; /* or generations */
	unsigned int kinds;
	uint32_t ranges[7][2]; /* first and last address; the rest are zero */
} rules[] = {
	{ BEFORE_GEN12, BOOLEAN, { { 0x2710, 0x272c }, { 0x2740, 0x275c }, { 0x2770, 0x27ac } } },
	{ "gen12 gen125", BOOLEAN, { { 0x2b2c, 0x2b2c }, { 0xd900, 0xd97c }, { 0xdc00, 0xdc44 } } },
	{ "gen125", BOOLEAN, { { 0xdc48, 0xdc48 }, { 0xdd00, 0xdd48 } } },
	{ MTL, BOOLEAN, { { 0x393000, 0x39307c }, { 0x393200, 0x39323c } } },
	{ BEFORE_GEN12, MUX, { { 0x91b8, 0x91cc }, { 0x9800, 0x9888 }, { 0xe180, 0xe180 } } },
	{ "gen75", MUX, { { 0x9e80, 0x9ea4 }, { 0x9ec0, 0x9ec0 }, { 0x25100, 0x2ff90 } } },
	{ "chv", MUX, { { 0x182300, 0x1823a4 } } },
	{ "bdw gen9 gen11", MUX, { { 0xd00, 0xd2c }, { 0x20cc, 0x20cc } } },
	{ "gen11", MUX, { { 0x91c8, 0x91dc } } },
	{ "gen12 gen125",
	  MUX,
	  { { 0xd00, 0xd04 }, { 0xd0c, 0xd2c }, { 0x9840, 0x9840 }, { 0x9884, 0x9888 } } },
	{ "gen12 " DG2, MUX, { { 0x20cc, 0x20cc } } },
	{ MTL, MUX, { { 0x38d100, 0x38d114 } } },
	{ "gen8 gen9 gen11 gen12 gen125 xe2 xe3",
	  FLEX,
	  { { 0xe458, 0xe45c }, { 0xe558, 0xe55c }, { 0xe658, 0xe65c }, { 0xe758, 0xe758 } } },
	{ "xe2 xe3",
	  ANY,
	  { { 0x2b2c, 0x2b2c },
	    { 0x5194, 0x5194 },
	    { 0x8704, 0x8704 },
	    { 0xb1bc, 0xb1bc },
	    { 0xd0e0, 0xd0f4 },
	    { 0xd900, 0xd97c },
	    { 0xdc00, 0xdc48 } } },
	{ "xe2 xe3",
	  ANY,
	  { { 0xdd00, 0xdd48 }, { 0xe18c, 0xe18c }, { 0xe590, 0xe590 }, { 0x13000, 0x137fc } } },
	{ "xe2 xe3",
	  ANY,
	  { { 0x393000, 0x39307c },
	    { 0x393200, 0x39323c },
	    { 0x394200, 0x39423c },
	    { 0x394a00, 0x394a3c } } },
	/* Linux 6.12 refuses these. */
	{ "xe2 xe3", ANY, { { 0xb01c, 0xb01c }, { 0x145194, 0x145194 }, { 0x145340, 0x14537c } } },
};

static bool
applies(const struct rule *rule, const struct oa_platform *platform, enum oa_register_kind kind)
{
	return (rule->kinds & 1u << kind) && platform->generation &&
	       (oa_words_include(rule->platforms, platform->generation->name) ||
		oa_words_include(rule->platforms, platform->name));
}

static bool
is_allowed(const struct oa_platform *platform, enum oa_register_kind kind, uint32_t address)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		for (size_t i = 0; i < ARRAY_SIZE(rule->ranges) && rule->ranges[i][0]; i++) {
			if (address >= rule->ranges[i][0] && address <= rule->ranges[i][1] &&
			    applies(rule, platform, kind))
				return true;
		}
	}
	return false;
}

static void
describe_ranges(const struct oa_platform *platform, enum oa_register_kind kind, char *text,
		size_t size)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		for (size_t i = 0; i < ARRAY_SIZE(rule->ranges) && rule->ranges[i][0]; i++) {
			const uint32_t *range = rule->ranges[i];
			size_t used = strlen(text);

			if (applies(rule, platform, kind))
				snprintf(text + used, size - used,
					 range[0] == range[1] ? " 0x%X" : " 0x%X-0x%X", range[0],
					 range[1]);
		}
	}
}

int
oa_register_check(const struct oa_platform *platform, enum oa_register_kind kind, uint32_t address,
		  struct oa_error *error)
{
	static const char *const types[] = { "NOA", "OA", "FLEX" };
	char allowed[400] = "";

	if (address % 4)
		return oa_fail(error, -EINVAL, "register 0x%X is not a multiple of 4", address);
	if (is_allowed(platform, kind, address))
		return 0;
	for (size_t other = 0; other < OA_REGISTER_KINDS; other++) {
		if (is_allowed(platform, other, address))
			return oa_fail(error, -EINVAL,
				       "the kernel refuses register 0x%X as type %s on %s: it "
				       "belongs in <register_config type=\"%s\">",
				       address, types[kind], platform->name, types[other]);
	}
	describe_ranges(platform, kind, allowed, sizeof(allowed));
	return oa_fail(error, -EINVAL,
		       "the kernel refuses register 0x%X on %s; of type %s it allows%s", address,
		       platform->name, types[kind], *allowed ? allowed : " none");
}
