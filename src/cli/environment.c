/* The options that change the environment of commands, and two ways of failing. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "layer/variables.h"
#include "util/preload.h"

int
cli_status_of(struct cli *cli, int ret)
{
	if (ret == -ENOMEM && !cli->has_logged_error)
		cli_say("out of memory");
	return ret ? CLI_FAILED : CLI_DONE;
}

void
cli_load_xml(struct cli *cli, const char *path)
{
	char absolute[PATH_MAX];

	if (pq_context_load_xml(cli->context, path))
		exit(CLI_FAILED);
	if (realpath(path, absolute))
		pq_environment_add(LAYER_XML_VARIABLE, absolute, PRELOAD_LAST);
}

bool
cli_has_library(const char *problem)
{
	if (problem)
		cli_say("this needs the library %s", problem);
	return !problem;
}

int
cli_use_mesa(const char *prefix)
{
	char absolute[PATH_MAX], pattern[PATH_MAX + 64];
	glob_t folders;

	if (!realpath(prefix, absolute))
		return cli_fail("--mesa %s: %s", prefix, strerror(errno));
	snprintf(pattern, sizeof(pattern), "%s/{,usr/}{lib,lib64,lib/*-linux-gnu}/dri", absolute);
	if (glob(pattern, GLOB_BRACE | GLOB_ONLYDIR, NULL, &folders))
		return cli_fail("--mesa %s: no Mesa there (it has no lib/dri)", prefix);

	int ret = 0;
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		char *folder = folders.gl_pathv[i];

		ret |= pq_environment_add("LIBGL_DRIVERS_PATH", folder, PRELOAD_FIRST);
		*strrchr(folder, '/') = '\0';
		ret |= pq_environment_add("LD_LIBRARY_PATH", folder, PRELOAD_FIRST);
		snprintf(pattern, sizeof(pattern), "%s/gbm", folder);
		if (access(pattern, F_OK) == 0)
			ret |= pq_environment_add("GBM_BACKENDS_PATH", pattern, PRELOAD_FIRST);
	}
	globfree(&folders);
	return ret ? cli_fail("out of memory") : CLI_DONE;
}
