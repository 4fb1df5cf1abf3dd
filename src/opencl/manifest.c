#include "opencl/manifest.h"

#include <stdio.h>

struct reading {
	struct twin *twin;
	bool takes_turns;
	ARRAY_OF(const struct source *) files;
	struct profile *profile; /* the one being read */
};

static uint32_t
take_number(char **rest)
{
	uint32_t number = (uint32_t)strtoul(*rest, rest, 10);

	*rest += **rest == ' ';
	return number;
}

static bool
read_file(struct reading *reading, char *rest)
{
	uint32_t index = take_number(&rest);
	const char *name = rest, *content = "";
	char numbered[32];

	if (index >= reading->twin->units.count)
		return false;

	const struct unit *unit = reading->twin->units.items[index];
	for (size_t i = 0; i < unit->paths.count; i++) {
		if (strcmp(unit->paths.items[i], rest) != 0)
			continue;
		name = unit->names.items[i];
		content = unit->contents.items[i];
		if (i == 0 && reading->twin->units.count > 1) {
			snprintf(numbered, sizeof(numbered), "<source %u>", index + 1);
			name = numbered;
		}
	}

	const struct source *source = source_intern(name, content);
	return source && array_push(&reading->files, source);
}

static bool
end_kernel(struct reading *reading)
{
	struct profile *profile = reading->profile;

	reading->profile = NULL;
	if (!profile)
		return true;
	profile = profile_intern(profile);
	return profile && array_push(&reading->twin->profiles, profile);
}

static bool
read_kernel(struct reading *reading, char *rest)
{
	bool waits = take_number(&rest);

	if (!end_kernel(reading))
		return false;

	char *device = info_string(clGetDeviceInfo, reading->twin->device, CL_DEVICE_NAME);
	reading->profile = profile_create(rest, device ? device : "", reading->takes_turns, waits);
	free(device);
	return reading->profile;
}

static bool
read_point(struct reading *reading, char *rest)
{
	uint32_t index = take_number(&rest);
	uint32_t file = take_number(&rest);
	uint32_t line = take_number(&rest);
	bool is_loose = take_number(&rest);

	return reading->profile && file < reading->files.count &&
	       profile_add_point(reading->profile, index, reading->files.items[file], line, rest,
				 is_loose);
}

bool
manifest_read(struct twin *twin, char *text, bool takes_turns)
{
	struct reading reading = { .twin = twin, .takes_turns = takes_turns };
	bool succeeded = true;

	for (char *rest; succeeded && (rest = strsep(&text, "\n")) && *rest;) {
		const char *word = strsep(&rest, " ");

		if (!rest)
			succeeded = false;
		else if (strcmp(word, "file") == 0)
			succeeded = read_file(&reading, rest);
		else if (strcmp(word, "kernel") == 0)
			succeeded = read_kernel(&reading, rest);
		else if (strcmp(word, "point") == 0)
			succeeded = read_point(&reading, rest);
		else
			layer_say("%s", rest);
	}
	succeeded &= end_kernel(&reading);
	free(reading.files.items);
	return succeeded || refuse(twin->reason, "the list of watch points could not be read");
}
