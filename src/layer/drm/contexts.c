#include "layer/drm/contexts.h"

#include <dlfcn.h>
#include <drm.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "layer/layer.h"

_Thread_local uint64_t layer_ticks_read;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct layer_object) objects;

/* A child must not add batches to its parent's contexts: both would claim the same addresses. */
static void
forget_parents_objects(void)
{
	pthread_mutex_init(&lock, NULL);
	memset(&objects, 0, sizeof(objects));
}

LAYER_AT_FORK(forget_parents_objects)

static struct layer_object *
find(int fd, enum layer_object_kind kind, uint32_t id)
{
	array_for_each(object, &objects) {
		if (object->fd == fd && object->kind == kind && object->id == id)
			return object;
	}
	return NULL;
}

/* Without memory the object stays unknown, and its batches pass untouched. */
void
layer_object_store(const struct layer_object *object)
{
	pthread_mutex_lock(&lock);

	struct layer_object *known = find(object->fd, object->kind, object->id);
	if (known)
		*known = *object;
	else if (array_reserve(&objects, 1))
		objects.items[objects.count++] = *object;
	pthread_mutex_unlock(&lock);
}

bool
layer_object_load(struct layer_object *object)
{
	pthread_mutex_lock(&lock);

	const struct layer_object *known = find(object->fd, object->kind, object->id);
	if (known)
		*object = *known;
	pthread_mutex_unlock(&lock);
	return known;
}

void
layer_object_remove(int fd, enum layer_object_kind kind, uint32_t id)
{
	pthread_mutex_lock(&lock);

	struct layer_object *known = find(fd, kind, id);
	if (known)
		*known = objects.items[--objects.count];
	pthread_mutex_unlock(&lock);
}

int
layer_next_ioctl(int fd, unsigned long request, void *argument)
{
	void *next = LAYER_CACHED(layer_real_dlsym(RTLD_NEXT, "ioctl"));

	return LAYER_CAST(__typeof__(&ioctl), next)(fd, request, argument);
}

bool
layer_is_driven_by(int fd, const char *name)
{
	char actual[16] = "";
	struct drm_version version = { .name = actual, .name_len = sizeof(actual) - 1 };

	return TEMP_FAILURE_RETRY(layer_next_ioctl(fd, DRM_IOCTL_VERSION, &version)) == 0 &&
	       strcmp(actual, name) == 0;
}
