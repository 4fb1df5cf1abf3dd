#include "perfquery/usage/fdinfo.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "oa-metrics/equation.h"
#include "oa-metrics/wrap.h"

/* No GPU's timestamp ticks this fast. */
#define MOST_CYCLES_PER_S 40000000

static const char *
after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const struct pq_fdinfo_engine *
pq_fdinfo_find_engine(const struct pq_fdinfo *info, const char *name)
{
	for (size_t i = 0; i < info->engine_count; i++) {
		if (strcmp(info->engines[i].name, name) == 0)
			return &info->engines[i];
	}
	return NULL;
}

/* Engines past the limit go to @spare. */
static struct pq_fdinfo_engine *
get_engine(struct pq_fdinfo *info, const char *name, struct pq_fdinfo_engine *spare)
{
	static const char *const renamed[][2] = {
		{ "rcs", "render" },	     { "bcs", "copy" },	   { "vcs", "video" },
		{ "vecs", "video-enhance" }, { "ccs", "compute" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (strcmp(name, renamed[i][0]) == 0)
			name = renamed[i][1];
	}

	const struct pq_fdinfo_engine *known = pq_fdinfo_find_engine(info, name);
	if (known)
		return &info->engines[known - info->engines];
	if (info->engine_count == PQ_FDINFO_ENGINES || !*name ||
	    strlen(name) >= sizeof(spare->name))
		return spare;

	struct pq_fdinfo_engine *engine = &info->engines[info->engine_count++];
	memcpy(engine->name, name, strlen(name) + 1);
	engine->capacity = 1;
	return engine;
}

static bool
add_bytes(uint64_t *total, uint64_t amount, const char *unit)
{
	unsigned int shift = strcmp(unit, "KiB") == 0 ? 10 : strcmp(unit, "MiB") == 0 ? 20 : 0;

	if (!shift && *unit)
		return false;
	*total += amount << shift;
	return true;
}

/* Longer prefixes come first: "drm-total-cycles-rcs" is no memory region. */
static void
parse_amount(struct pq_fdinfo *info, const char *key, uint64_t amount, const char *unit)
{
	struct pq_fdinfo_engine spare, *engine;
	const char *name;

	if ((name = after(key, "drm-engine-capacity-"))) {
		get_engine(info, name, &spare)->capacity = MAX(amount, 1);
	} else if ((name = after(key, "drm-engine-")) && strcmp(unit, "ns") == 0) {
		engine = get_engine(info, name, &spare);
		engine->busy_ns = amount;
		engine->has_ns = true;
	} else if ((name = after(key, "drm-cycles-"))) {
		get_engine(info, name, &spare)->busy_cycles = amount;
	} else if ((name = after(key, "drm-total-cycles-"))) {
		engine = get_engine(info, name, &spare);
		engine->total_cycles = amount;
		engine->has_cycles = true;
	} else if (after(key, "drm-total-")) {
		info->has_total_bytes |= add_bytes(&info->total_bytes, amount, unit);
	} else if (after(key, "drm-resident-")) {
		info->has_resident_bytes |= add_bytes(&info->resident_bytes, amount, unit);
	}
}

static void
drop_engines_without_counts(struct pq_fdinfo *info)
{
	size_t kept = 0;

	for (size_t i = 0; i < info->engine_count; i++) {
		if (info->engines[i].has_ns || info->engines[i].has_cycles)
			info->engines[kept++] = info->engines[i];
	}
	info->engine_count = kept;
}

int
pq_fdinfo_parse(const char *text, struct pq_fdinfo *info)
{
	struct pq_fdinfo parsed = { 0 };
	bool has_id = false;

	/* A last line with no newline was cut, perhaps within its number. */
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		char line[128], key[64], value[32], unit[8] = "";
		uint64_t amount;

		if ((size_t)(end - text) >= sizeof(line))
			continue;
		snprintf(line, sizeof(line), "%.*s", (int)(end - text), text);
		if (sscanf(line, "%63[^:]: %31s %7s", key, value, unit) < 2)
			continue;
		if (strcmp(key, "drm-pdev") == 0)
			snprintf(parsed.pci_address, sizeof(parsed.pci_address), "%s", value);
		else if (strcmp(key, "drm-client-id") == 0)
			has_id = oa_parse_integer(value, &parsed.client_id);
		else if (oa_parse_integer(value, &amount))
			parse_amount(&parsed, key, amount, unit);
	}
	if (!has_id)
		return -ENODATA;
	drop_engines_without_counts(&parsed);
	*info = parsed;
	return 0;
}

int
pq_fdinfo_read(const char *proc, pid_t pid, int fd, struct pq_fdinfo *info)
{
	char path[PATH_MAX], text[8192];
	size_t used = 0;
	ssize_t got;

	if (pid)
		snprintf(path, sizeof(path), "%s/%d/fdinfo/%d", proc, pid, fd);
	else
		snprintf(path, sizeof(path), "%s/self/fdinfo/%d", proc, fd);

	int file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return -errno;
	while ((got = TEMP_FAILURE_RETRY(read(file, text + used, sizeof(text) - 1 - used))) > 0)
		used += got;

	int ret = got < 0 ? -errno : 0;
	close(file);
	text[used] = '\0';
	return ret ? ret : pq_fdinfo_parse(text, info);
}

/*
 * xe's total of cycles is the raw timestamp, which has 36 bits before Xe2 and so wraps about
 * hourly. Returns 0 if it may have gone all the way round, or if a wrap does not explain a step
 * back.
 */
static uint64_t
count_cycles(uint64_t before, uint64_t now, uint64_t elapsed_ns)
{
	/* The caller read its clock a little before or after the kernel did. */
	uint64_t most = scale_u64(elapsed_ns + NS_PER_S, MOST_CYCLES_PER_S, NS_PER_S);
	uint64_t cycles = (now - before) & OA_TIMESTAMP_MASK;

	if (MAX(before, now) > OA_TIMESTAMP_MASK)
		return now > before ? now - before : 0;
	return most > OA_TIMESTAMP_MASK || (now < before && cycles > most) ? 0 : cycles;
}

bool
pq_fdinfo_advance(struct pq_fdinfo *last, const struct pq_fdinfo *now, uint64_t elapsed_ns,
		  uint64_t busy_ns[PQ_FDINFO_ENGINES])
{
	struct pq_fdinfo next = *now;
	bool is_known = true;

	for (size_t i = 0; i < next.engine_count; i++) {
		struct pq_fdinfo_engine *engine = &next.engines[i];
		const struct pq_fdinfo_engine *before = pq_fdinfo_find_engine(last, engine->name);

		busy_ns[i] = 0;
		if (!before) {
			/* Some drivers list an engine only once it has been used. */
			busy_ns[i] = MIN(engine->busy_ns, elapsed_ns * engine->capacity);
			continue;
		}
		engine->busy_ns = MAX(engine->busy_ns, before->busy_ns);
		engine->busy_cycles = MAX(engine->busy_cycles, before->busy_cycles);
		if (engine->has_ns) {
			busy_ns[i] = engine->busy_ns - before->busy_ns;
		} else if (engine->busy_cycles > before->busy_cycles) {
			uint64_t cycles = count_cycles(before->total_cycles, engine->total_cycles,
						       elapsed_ns);
			double share =
				cycles ? (double)(engine->busy_cycles - before->busy_cycles) /
						 (double)cycles
				       : 0;

			is_known &= cycles != 0;
			busy_ns[i] = (uint64_t)(MIN(share, (double)engine->capacity) *
						(double)elapsed_ns);
		}
	}
	*last = next;
	return is_known;
}
