/*
 * INSTDONE_1 and SC_INSTDONE in Mesa's genxml, less what IGT's lib/instdone.c says that later GPUs
 * have lost. The names are those of Intel's manuals.
 */
#include "recorder/units/units.h"

#define RENDER_UNITS                                                                               \
	[1] = "VFG", "VS", "HS", "TE", "DS", "GS", "SOL", "CL", "SF", [12] = "TDG", "URBM", "SVG", \
	"GAFS", "VFE", "TSG", "GAFM", [20] = "RS", "CS", "SDE", "RCCFBC"

#define SLICE_UNITS                                                                                \
	"SVL", "WMFE", "WMBE", "HIZ", [6] = "SBE", [9] = "RCC", "RCPBE", "RCPFE", "DAPB",          \
				      "DAPRBE", [15] = "SARB", "DC0", "DC1", "DC2", [20] = "GW0",  \
				      "GW1", "GW2", [24] = "TDC"

static const char *const gen8_render[32] = { RENDER_UNITS, [19] = "GAM" };
static const char *const gen11_render[32] = {
	RENDER_UNITS, [11] = "TDG1", [19] = "GAM", [24] = "TSG1"
};
static const char *const gen12_render[32] = {
	RENDER_UNITS, [11] = "TDG1", [19] = "GAFD", [24] = "TSG1"
};
static const char *const gen125_render[32] = {
	[1] = "VFG", [16] = "VFE", [20] = "RS", "CS", [23] = "RCCFBC"
};

static const char *const gen8_slice[32] = { SLICE_UNITS, [4] = "STC", "IZ", [8] = "RCZ" };
static const char *const gen9_slice[32] = {
	SLICE_UNITS, [4] = "STC", "IZ", [8] = "RCZ", [19] = "DC3", [23] = "GW3"
};
static const char *const gen11_slice[32] = {
	SLICE_UNITS, [4] = "STC", "IZ", [8] = "RCZ", [19] = "DC3", [23] = "GW3", [25] = "SFBE"
};
static const char *const gen12_slice[32] = {
	SLICE_UNITS, [4] = "IZBE", "IZFE", [25] = "SFBE", "PSS", "AMFS"
};

/*
 * On Haswell, reading a register while the kernel reads its neighbour can hang the machine
 * (i915_pmu.c). From DG2 on the slice's register must be chosen by a write, and we never write.
 */
static const struct instdone_layout layouts[] = {
	{ "gen8", { gen8_render, gen8_slice } },
	{ "gen9", { gen8_render, gen9_slice } },
	{ "gen11", { gen11_render, gen11_slice } },
	{ "gen12", { gen12_render, gen12_slice } },
	{ "gen125", { gen125_render } },
	{ "xe2", { gen125_render } },
	{ "xe3", { gen125_render } },
};

const struct instdone_layout *
instdone_find_layout(const struct oa_generation *generation)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (strcmp(layouts[i].generation, generation->name) == 0)
			return &layouts[i];
	}
	return NULL;
}
