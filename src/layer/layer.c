#include "layer/layer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/spool.h"
#include "layer/variables.h"
#include "perfquery/layer-hooks.h"

/* A program that fails in every frame must not fill the disk. */
#define MAX_LOG_LINES 200

static struct pq_context *context;
static _Thread_local char last_error[400];

EXPORT void
perfquery_layer_log(const char *line)
{
	static unsigned int lines;
	const char *path = secure_getenv(LAYER_LOG_VARIABLE);
	int saved = errno;

	if (__atomic_fetch_add(&lines, 1, __ATOMIC_RELAXED) >= MAX_LOG_LINES)
		return;
	pq_spool_add(CAPTURE_MESSAGE_LOG, line, strlen(line), NULL, 0);

	int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
	if (fd >= 0) {
		dprintf(fd, "%s\n", line);
		close(fd);
	}
	errno = saved;
}

void
layer_log(const char *format, ...)
{
	char line[1100];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	perfquery_layer_log(line);
}

EXPORT int
perfquery_layer_open_stream(int fd, uint32_t context_id, const char *set_name, const char *set_uuid)
{
	struct capture_request request = { CAPTURE_STREAM, context_id };
	int stream = -1;

	if (!capture_is_heard())
		return -EACCES;
	snprintf(request.set_name, sizeof(request.set_name), "%s", set_name);
	snprintf(request.set_uuid, sizeof(request.set_uuid), "%s", set_uuid);
	if (capture_ask(&request, fd, &stream) == -EBUSY)
		return -EBUSY;
	return stream >= 0 ? stream : -EACCES;
}

EXPORT bool
perfquery_layer_has_privilege(int fd)
{
	int none = -1;

	return capture_is_heard() &&
	       capture_ask(&(struct capture_request){ CAPTURE_PRIVILEGE }, fd, &none) == 0;
}

static void
log_message(void *user, enum pq_log_level level, const char *message)
{
	if (level == PQ_LOG_ERROR)
		snprintf(last_error, sizeof(last_error), "%s", message);
	layer_log("%s", message);
}

const char *
layer_last_error(void)
{
	return last_error;
}

static void
create_context(void)
{
	const struct pq_context_options options = { .size = sizeof(options), .log = log_message };
	const char *files = secure_getenv(LAYER_XML_VARIABLE);
	char *list = files ? strdup(files) : NULL;
	char *rest;

	if (pq_context_create(&options, &context) == 0 && list) {
		for (char *path = strtok_r(list, ":", &rest); path;
		     path = strtok_r(NULL, ":", &rest))
			pq_context_load_xml(context, path);
	}
	free(list);
}

struct pq_context *
layer_context(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_context);
	return context;
}
