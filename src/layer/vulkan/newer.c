/* Commands newer than the registry are not timed, but a buffer's copy must get them too. */
#include "layer/vulkan/commands.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
struct vulkan_function vulkan_newer_functions[VULKAN_MAX_NEWER];

/* Where our own commands may go depends on the end of a pass, so that stands in for the old one. */
static struct vulkan_function
describe(const char *name)
{
	const char *end = "vkCmdEndRendering";
	bool ends_pass = strncmp(name, end, strlen(end)) == 0;

	return (struct vulkan_function){ strdup(name),
					 .work = ends_pass ? VULKAN_END_PASS : VULKAN_NO_WORK,
					 .executed = ends_pass ? VULKAN_vkCmdEndRendering : 0 };
}

void
vulkan_newer_begin(struct vulkan_commands *commands, const struct vulkan_function *function)
{
	if (function->work)
		vulkan_work_begin(commands, function->executed);
	else if (strcmp(function->name, "vkCmdBindShadersEXT") == 0)
		vulkan_commands_forget_pipelines(commands);
}

PFN_vkVoidFunction
vulkan_wrap_newer(struct vulkan_device *device, const char *name, PFN_vkVoidFunction next)
{
	struct vulkan_function *functions = vulkan_newer_functions;
	size_t at = 0;

	pthread_mutex_lock(&lock);
	while (at < VULKAN_MAX_NEWER && functions[at].name && strcmp(functions[at].name, name) != 0)
		at++;
	if (at < VULKAN_MAX_NEWER && !functions[at].name)
		functions[at] = describe(name);

	bool has_room = at < VULKAN_MAX_NEWER && functions[at].name;
	if (has_room)
		device->next_newer[at] = next;
	else
		__atomic_store_n(&device->has_unseen_commands, true, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);
	return has_room ? vulkan_newer_wrappers[at] : next;
}
