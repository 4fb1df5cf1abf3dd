#include "cli/layer-log.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "layer/variables.h"
#include "util/array.h"

int
cli_layer_log_open(struct cli_layer_log *log)
{
	const char *folder = getenv("TMPDIR");

	snprintf(log->path, sizeof(log->path), "%s/perfquery-log-XXXXXX",
		 folder && folder[0] == '/' ? folder : "/tmp");

	int fd = mkstemp(log->path);
	if (fd < 0)
		return cli_fail("cannot make %s: %s", log->path, strerror(errno));
	close(fd);
	setenv(LAYER_LOG_VARIABLE, log->path, 1);
	return CLI_DONE;
}

void
cli_layer_explain_absence(const char *program)
{
	cli_say("the layer never loaded into %s: it is linked statically, set-user-ID, sandboxed "
		"or, without the i386 layer, 32-bit. Run a dynamically linked build, or count the "
		"whole GPU with `stat -a` or `record -a`",
		program);
}

bool
cli_layer_log_close(struct cli_layer_log *log, const char *program)
{
	ARRAY_OF(char *) said = { 0 };
	FILE *file = fopen(log->path, "re");
	char line[1200];
	bool has_loaded = false;

	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';

		bool is_new = strcmp(line, LAYER_LOG_LOADED) != 0;
		has_loaded = true;
		array_for_each(earlier, &said)
			is_new &= !*earlier || strcmp(*earlier, line) != 0;
		if (is_new && array_push(&said, strdup(line)))
			cli_say("%s", line);
	}
	array_for_each(earlier, &said)
		free(*earlier);
	free(said.items);
	if (file)
		fclose(file);
	unlink(log->path);
	if (!has_loaded && program)
		cli_layer_explain_absence(program);
	return has_loaded;
}
