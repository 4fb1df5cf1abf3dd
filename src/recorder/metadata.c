/* What a recording says about the run. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "perfquery/stream/stream.h"
#include "perfquery/sysfs.h"
#include "recorder/session.h"
#include "util/shell.h"

/* Recordings get passed around, so of the environment they take only what steers drivers. */
static const char *const variables[] = {
	"MESA_*",	   "LIBGL_*",		"GALLIUM_*", "INTEL_DEBUG=*", "LP_*",
	"__GL_*",	   "__GLX_*",		"__EGL_*",   "DRI_PRIME=*",   "vblank_mode=*",
	"mesa_glthread=*", "LD_LIBRARY_PATH=*", "OCL_ICD_*", "POCL_*",	      "RUSTICL_*",
};

/* The writer keeps its first error, so one check at the end does. */
PRINTF_LIKE(3) static void add(struct pq_writer *writer, const char *name, const char *format, ...)
{
	char value[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	pq_writer_add_fact(writer, name, value);
}

/* The rest of the first line that has @key, after any colon. */
static void
add_from_file(struct pq_writer *writer, const char *name, const char *path, const char *key)
{
	char rest[256];

	if (pq_sysfs_find_line(path, key, rest, sizeof(rest)) >= 0)
		pq_writer_add_fact(writer, name, rest + strspn(rest, " \t:"));
}

/* Quoted as a shell would need it. */
static void
add_command(struct pq_writer *writer, char **command)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return;
	for (char **word = command; *word; word++) {
		fputs(word == command ? "" : " ", file);
		shell_print_word(file, *word);
	}
	if (fclose(file) == 0)
		pq_writer_add_fact(writer, "command", text);
	free(text);
}

static void
add_environment(struct pq_writer *writer)
{
	for (char **entry = environ; *entry; entry++) {
		const char *equals = strchr(*entry, '=');
		char name[256];

		for (size_t i = 0; equals && i < ARRAY_SIZE(variables); i++) {
			if (fnmatch(variables[i], *entry, 0) == 0) {
				snprintf(name, sizeof(name), "env.%.*s", (int)(equals - *entry),
					 *entry);
				pq_writer_add_fact(writer, name, equals + 1);
			}
		}
	}
}

static void
add_machine(struct pq_writer *writer)
{
	time_t now = time(NULL);
	struct utsname system;
	struct tm parts;
	char date[32];

	if (gmtime_r(&now, &parts) && strftime(date, sizeof(date), "%FT%TZ", &parts))
		pq_writer_add_fact(writer, "date", date);
	if (uname(&system) == 0)
		add(writer, "kernel", "%s %s %s", system.sysname, system.release, system.machine);
	add_from_file(writer, "cpu", "/proc/cpuinfo", "model name");
	add(writer, "cpu_count", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	add_from_file(writer, "cpu_governor",
		      "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "");
}

void
recorder_note_missing(struct recorder *recorder, const char *name, const char *format, ...)
{
	char fact[64], sentence[400];
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	snprintf(fact, sizeof(fact), "missing.%s", name);
	pq_writer_add_fact(recorder->writer, fact, sentence);
	pq_writer_add_flags(recorder->writer, PQ_RESULT_INCOMPLETE);
	recorder_warn(recorder, "%s; the recording is incomplete", sentence);
}

void
recorder_advise(struct recorder *recorder, const char *format, ...)
{
	char sentence[800];
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	pq_writer_add(recorder->writer, PQ_RECORD_ADVICE | PQ_RECORD_KEEP, sentence,
		      strlen(sentence) + 1);
	pq_log(recorder->context, PQ_LOG_ERROR, "%s", sentence);
	recorder->has_advised = true;
}

const char *
recorder_get_view(const struct recorder_options *options)
{
	return options->changes_draws	? "experiment"
	       : options->lines		? "line"
	       : options->calls		? "function"
	       : options->keeps_batches ? "process"
					: NULL;
}

int
recorder_write_metadata(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct pq_writer *writer = recorder->writer;

	/* `report` needs these first: it stops looking at "recorder". */
	if (recorder_get_view(options))
		pq_writer_add_fact(writer, "view", recorder_get_view(options));
	if (recorder->set && options->counters)
		pq_writer_add_fact(writer, "counters", options->counters);
	pq_writer_add_fact(writer, "scope", options->is_system_wide ? "gpu" : "command");
	pq_writer_add_fact(writer, "recorder", "perfquery " PERFQUERY_VERSION);

	add_machine(writer);
	if (recorder->device) {
		const struct pq_device_info *info = pq_device_get_info(recorder->device);

		add(writer, "gpu", "%s (0x%04x, %u EUs)", info->title, info->pci_id,
		    info->eu_count);
		pq_writer_add_fact(writer, "kernel_driver", info->kernel_driver);
		pq_writer_add_flags(writer, pq_device_get_result_flags(recorder->device));
	}
	if (recorder->set)
		pq_writer_add_fact(writer, "set", recorder->set->info.name);
	if (recorder->stream)
		add(writer, "period_ns", "%" PRIu64, pq_stream_get_period_ns(recorder->stream));
	if (recorder->flight)
		add(writer, "last_ns", "%" PRIu64, options->last_ns);
	if (options->command)
		add_command(writer, options->command);
	add_environment(writer);
	return pq_writer_flush(writer);
}
