#include "sim/gpu/model.h"

#include "sim/gpu/gpu.h"

static const struct sim_model models[] = {
	{ "hsw", 0x0416, 6, 75, SIM_LLC, 1, 2, 10, 12500000, 200, 1200 },
	{ "bdw", 0x1616, 9, 80, SIM_LLC, 1, 3, 8, 12500000, 300, 950 },
	{ "chv", 0x22b0, 32, 80, SIM_NO_LLC, 1, 2, 8, 12500000, 200, 600 },
	{ "sklgt2", 0x1912, 6, 90, SIM_LLC, 1, 3, 8, 12000000, 350, 1150 },
	{ "sklgt3", 0x1926, 10, 90, SIM_LLC, 2, 3, 8, 12000000, 300, 1050 },
	{ "sklgt4", 0x193b, 9, 90, SIM_LLC, 3, 3, 8, 12000000, 350, 950 },
	{ "bxt", 0x5a84, 11, 90, SIM_NO_LLC, 1, 3, 6, 19200000, 100, 750 },
	{ "kblgt2", 0x5912, 4, 90, SIM_LLC, 1, 3, 8, 12000000, 350, 1150 },
	{ "kblgt3", 0x5926, 6, 90, SIM_LLC, 2, 3, 8, 12000000, 300, 1050 },
	{ "glk", 0x3184, 3, 90, SIM_NO_LLC, 1, 3, 6, 19200000, 100, 750 },
	{ "cflgt2", 0x3e92, 0, 90, SIM_LLC, 1, 3, 8, 12000000, 350, 1200 },
	{ "cflgt3", 0x3ea5, 1, 90, SIM_LLC, 2, 3, 8, 12000000, 300, 1200 },
	{ "icl", 0x8a52, 7, 110, SIM_LLC, 1, 8, 8, 19200000, 300, 1100 },
	{ "ehl", 0x4571, 1, 110, SIM_LLC, 1, 4, 8, 19200000, 200, 850 },
	{ "tglgt1", 0x9a60, 1, 120, SIM_LLC, 1, 2, 16, 19200000, 350, 1450 },
	{ "tglgt2", 0x9a49, 1, 120, SIM_LLC, 1, 6, 16, 19200000, 100, 1300 },
	{ "rkl", 0x4c8a, 4, 120, SIM_LLC, 1, 2, 16, 19200000, 350, 1300 },
	{ "dg1", 0x4905, 1, 120, SIM_DISCRETE, 1, 6, 16, 19200000, 300, 1650 },
	{ "adl", 0x46a6, 12, 120, SIM_LLC, 1, 6, 16, 19200000, 100, 1400 },
	{ "acmgt1", 0x56a5, 5, 125, SIM_DISCRETE, 1, 8, 16, 19200000, 300, 2450 },
	{ "acmgt2", 0x56a3, 5, 125, SIM_DISCRETE, 1, 16, 16, 19200000, 300, 2400 },
	{ "acmgt3", 0x56a0, 8, 125, SIM_DISCRETE, 1, 32, 16, 19200000, 300, 2400 },
	{ "mtlgt2", 0x7d45, 8, 127, SIM_NO_LLC, 1, 4, 16, 19200000, 800, 2000 },
	{ "mtlgt3", 0x7d55, 8, 127, SIM_NO_LLC, 1, 8, 16, 19200000, 800, 2250 },
	{ "arlgt1", 0x7d67, 6, 127, SIM_NO_LLC, 1, 4, 16, 19200000, 550, 2000 },
	{ "arlgt2", 0x7d51, 3, 127, SIM_NO_LLC, 1, 8, 16, 19200000, 800, 2350 },
	{ "lnl", 0x64a0, 4, 200, SIM_NO_LLC, 1, 8, 8, 19200000, 400, 2050 },
	{ "bmg", 0xe20b, 0, 200, SIM_DISCRETE, 1, 20, 8, 19200000, 400, 2850 },
	{ "ptl", 0xb080, 4, 300, SIM_NO_LLC, 1, 12, 8, 19200000, 400, 2500 },
	{ "wcl", 0xfd80, 1, 300, SIM_NO_LLC, 1, 2, 8, 19200000, 400, 2500 },
};

const struct sim_model *
sim_model_at(size_t index)
{
	return index < ARRAY_SIZE(models) ? &models[index] : NULL;
}

bool
sim_model_has_engine(const struct sim_model *model, int class)
{
	return class >= 0 && class < (model->version >= 125 ? SIM_ENGINE_CLASSES : SIM_COMPUTE);
}

/* uc_expand_default_options(). Our Alder Lake is the mobile one; the desktop one has execlists. */
bool
sim_model_defaults_to_guc(const struct sim_model *model)
{
	return model->version >= 120 && strncmp(model->name, "tgl", 3) != 0 &&
	       strcmp(model->name, "rkl") != 0;
}

const char *
sim_engine_name(enum sim_engine_class engine)
{
	static const char *const names[] = { "render", "copy", "video", "video-enhance",
					     "compute" };

	return names[engine];
}
