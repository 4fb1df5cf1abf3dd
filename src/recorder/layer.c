/* The recorder's dealings with the layer: loading it, answering it, judging what it has seen. */
#include <signal.h>
#include <unistd.h>

#include "perfquery/oa/open.h"
#include "perfquery/sysfs.h"
#include "recorder/install.h"
#include "recorder/session.h"
#include "util/abi.h"
#include "util/message.h"
#include "util/preload.h"

#define MAX_MESSAGES 200
#define MAX_MESSAGE_BYTES 1100
#define MAX_NAMED_PROCESSES 20

int
recorder_preload(struct recorder *recorder, const char *in_build, char found[PATH_MAX])
{
	char buffer[PATH_MAX];

	if (!install_find_file(recorder->context, in_build, found))
		return -ENOENT;
	pq_environment_note_preload(recorder->additions, pq_path_for_every_abi(found, buffer),
				    PRELOAD_FIRST);
	/* ASan's runtime refuses to start behind another library. Ours leave its heap alone. */
	pq_environment_note(recorder->additions, "ASAN_OPTIONS", "verify_asan_link_order=0",
			    PRELOAD_FIRST);
	recorder->needs_layer = true;
	return 0;
}

int
recorder_use_layer(struct recorder *recorder)
{
	const char *preload = getenv("LD_PRELOAD");
	char found[PATH_MAX];

	recorder->needs_layer = true;
	if (recorder->options.calls || (preload && strstr(preload, "libperfquery-calls.so")))
		return 0;
	return recorder_preload(recorder, "src/layer/libperfquery-layer.so", found);
}

/* The program gets no more than a stream for a context of its own, of a set that we know. */
static int
open_stream_for_program(struct pq_context *context, const struct capture_request *request, int fd)
{
	const struct pq_metric_set *set;
	struct pq_device *device;
	int stream = -EACCES;

	if (!pq_is_drm_node(fd) || pq_device_open_fd(context, fd, &device))
		return stream;
	if (oa_catalog_find(&device->catalog->sources, device->catalog->sources.entries.count,
			    request->set_name) &&
	    !pq_catalog_find_set(device->catalog, request->set_name, &set) && set->linked.uuid[0] &&
	    strcmp(set->linked.uuid, request->set_uuid) == 0)
		stream = pq_oa_open(device, &(struct pq_oa_request){ set, true, request->context,
								     .is_for_another = true });
	pq_device_close(device);
	return stream;
}

static int
check_privilege(struct pq_context *context, int fd)
{
	struct pq_device *device;

	if (!pq_is_drm_node(fd) || pq_device_open_fd(context, fd, &device))
		return -EACCES;

	bool has_privilege = pq_device_has_privilege(device);
	pq_device_close(device);
	return has_privilege ? 0 : -EACCES;
}

void
recorder_answer(void *user, int connection, pid_t pid, const struct capture_request *request,
		int fd)
{
	struct recorder *recorder = user;
	int32_t answer = pid;
	int stream = -1;

	if (request->kind == CAPTURE_HELLO) {
		recorder->has_layer = true;
		children_note_layer(&recorder->children, pid);
		return;
	}
	if (request->kind == CAPTURE_PRIVILEGE)
		answer = check_privilege(recorder->context, fd);
	if (request->kind == CAPTURE_STREAM) {
		stream = open_stream_for_program(recorder->context, request, fd);
		answer = MIN(stream, 0);
	}
	pq_message_send(connection, &answer, sizeof(answer), stream);
	if (stream >= 0)
		close(stream);
}

void
recorder_keep_message(struct recorder *recorder, const struct pq_record *record)
{
	char *line = strndup(record->data, MIN(record->size_bytes, MAX_MESSAGE_BYTES));
	bool is_new = line && *line && recorder->messages.count < MAX_MESSAGES;

	array_for_each(earlier, &recorder->messages)
		is_new = is_new && strcmp(*earlier, line) != 0;
	if (!is_new || !array_push(&recorder->messages, line))
		free(line);
}

static void
name_unmeasured(struct recorder *recorder, const struct child *child)
{
	char name[32];

	snprintf(name, sizeof(name), "process.%d", child->pid);
	if (child->is_hidden)
		recorder_note_missing(
			recorder, name,
			"%s (pid %d) is set-user-ID or set-group-ID, so any work that it "
			"gave the GPU was not measured",
			child->name, child->pid);
	else
		recorder_note_missing(
			recorder, name,
			"%s (pid %d) used the GPU, but was not measured: it is linked "
			"statically, sandboxed, started by such a program or, without "
			"the i386 layer, 32-bit",
			child->name, child->pid);
}

int
recorder_judge_layer(struct recorder *recorder)
{
	const struct children *children = &recorder->children;

	array_for_each(line, &recorder->messages)
		pq_log(recorder->context, PQ_LOG_ERROR, "%s", *line);
	for (size_t i = 0; i < MIN(children->unmeasured.count, MAX_NAMED_PROCESSES); i++)
		name_unmeasured(recorder, &children->unmeasured.items[i]);
	if (recorder->has_layer || !recorder->needs_layer)
		return 0;
	/* The dynamic loader has said why it could not start the program. */
	if (recorder->outcome->command_status == 127)
		return -ENOENT;

	int signal = recorder->outcome->command_status - 128;
	if (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGABRT)
		return pq_fail(recorder->context, -ENOENT,
			       "%s died of SIG%s before the layer had started in it; "
			       "check that it runs alone",
			       recorder->options.command[0], sigabbrev_np(signal));
	return pq_fail(recorder->context, -ENOENT,
		       "the layer never loaded into %s: it is linked statically, set-user-ID, "
		       "sandboxed or, without the i386 layer, 32-bit. Run a dynamically linked "
		       "build, or count the whole GPU with `stat -a` or `record -a`",
		       recorder->options.command[0]);
}
