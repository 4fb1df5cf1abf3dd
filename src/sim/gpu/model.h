/* The GPUs that can be simulated: one real part for each platform, and Wildcat Lake. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sim_memory {
	SIM_LLC,    /* integrated, sharing the CPU's cache */
	SIM_NO_LLC, /* integrated, without */
	SIM_DISCRETE,
};

struct sim_model {
	const char *name;
	uint16_t pci_id;
	uint8_t revision;
	uint16_t version; /* of the graphics IP, times ten: 75 is Haswell, 127 Meteor Lake */
	enum sim_memory memory;
	uint8_t slices, subslices_per_slice, eus_per_subslice; /* as the kernel reports them */
	uint32_t timestamp_hz;				       /* of the command streamer */
	uint16_t min_mhz, max_mhz;
};

/* NULL past the last. */
const struct sim_model *
sim_model_at(size_t index);

/* A GPU has one engine of each class, or none. */
bool
sim_model_has_engine(const struct sim_model *model, int class);

/* On i915. xe always submits through the GuC. */
bool
sim_model_defaults_to_guc(const struct sim_model *model);
