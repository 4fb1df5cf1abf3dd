/* Finds textures, buffers and framebuffers by their GL names, for as long as they have them. */
#include <stdio.h>

#include "layer/gl/calls/profiler.h"

struct object {
	struct capture_object object;
	bool was_bound; /* a framebuffer, which thus exists */
	GLenum target;	/* of a texture, or 0 */
};

static struct id_map *
get_objects(struct call_context *context, GLenum type)
{
	return type == GL_TEXTURE  ? &context->group->textures
	       : type == GL_BUFFER ? &context->group->buffers
				   : &context->framebuffers;
}

static struct object *
obtain(struct call_context *context, GLenum type, uint32_t name)
{
	return capture_check_memory(
		id_map_obtain(get_objects(context, type), name, sizeof(struct object)));
}

uint64_t
call_object_get_id(struct call_context *context, GLenum type, uint32_t name)
{
	pthread_mutex_lock(&context->group->lock);

	struct object *found = name ? obtain(context, type, name) : NULL;
	uint64_t id = found ? capture_object_get_id(&found->object) : 0;
	pthread_mutex_unlock(&context->group->lock);
	return id;
}

const char *
call_object_describe(struct call_context *context, GLenum type, uint32_t name,
		     char text[CALL_OBJECT_NAME_BYTES])
{
	pthread_mutex_lock(&context->group->lock);

	const struct object *found = id_map_get_pointer(get_objects(context, type), name);
	const char *label = found && found->object.label ? found->object.label : "";
	size_t length = strnlen(label, CALL_OBJECT_NAME_BYTES - sizeof("4294967295 \"...\""));

	while (length && (label[length] & 0xc0) == 0x80)
		length--;
	snprintf(text, CALL_OBJECT_NAME_BYTES, *label ? "%u \"%.*s%s\"" : "%u", name, (int)length,
		 label, label[length] ? "..." : "");
	pthread_mutex_unlock(&context->group->lock);
	return text;
}

void
call_texture_set_target(struct call_context *context, uint32_t name, GLenum target)
{
	pthread_mutex_lock(&context->group->lock);

	struct object *found = name ? obtain(context, GL_TEXTURE, name) : NULL;
	if (found)
		found->target = target;
	pthread_mutex_unlock(&context->group->lock);
}

GLenum
call_texture_get_target(struct call_context *context, uint32_t name)
{
	pthread_mutex_lock(&context->group->lock);

	const struct object *found = id_map_get_pointer(&context->group->textures, name);
	GLenum target = found ? found->target : 0;
	pthread_mutex_unlock(&context->group->lock);
	return target;
}

static void
set_framebuffer(struct call_context *context, uint32_t name)
{
	context->framebuffer = name;
	context->framebuffer_object = call_object_get_id(context, GL_FRAMEBUFFER, name);
}

void
call_object_label(struct call_context *context, GLenum type, uint32_t name, const char *text,
		  size_t length)
{
	pthread_mutex_lock(&context->group->lock);

	struct object *found = obtain(context, type, name);
	if (found)
		capture_object_set_label(&found->object, text, length);
	pthread_mutex_unlock(&context->group->lock);
	if (type == GL_FRAMEBUFFER)
		set_framebuffer(context, context->framebuffer);
}

static void
destroy(void *object)
{
	if (object)
		capture_object_end(&((struct object *)object)->object);
	free(object);
}

void
call_object_delete(struct call_context *context, GLenum type, uint32_t name)
{
	struct id_map *objects = get_objects(context, type);

	pthread_mutex_lock(&context->group->lock);
	destroy(id_map_get_pointer(objects, name));
	id_map_remove(objects, name);
	pthread_mutex_unlock(&context->group->lock);
	if (type == GL_FRAMEBUFFER && name == context->framebuffer)
		set_framebuffer(context, 0);
}

void
call_objects_destroy(struct id_map *objects)
{
	id_map_destroy_all(objects, destroy);
}

/* A name is a framebuffer once a bind has succeeded. */
void
call_framebuffer_bind(struct call_context *context, GLenum target, uint32_t name)
{
	struct object *found = id_map_get_pointer(&context->framebuffers, name);

	if (target != GL_FRAMEBUFFER && target != GL_DRAW_FRAMEBUFFER)
		return;
	if (name && !(found && found->was_bound)) {
		if (!LAYER_NEXT(glIsFramebuffer)(name))
			return;
		found = obtain(context, GL_FRAMEBUFFER, name);
		if (found)
			found->was_bound = true;
	}
	set_framebuffer(context, name);
}
