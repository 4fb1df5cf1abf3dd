/*
 * What the parts share that ask the driver for a draw's state, its pixels and its messages. They
 * raise no GL error, make no object, and leave all state as they found it.
 */
#pragma once

#include "capture/draw-state.h"
#include "capture/pictures.h"
#include "layer/gl/calls/profiler.h"
#include "perfquery/gl/enum-names.h"

#define GL(name) LAYER_NEXT(gl##name)

/* These last as long as the block. */
#define ENUM(value) pq_gl_format_enum((uint32_t)(value), (char[PQ_GL_ENUM_BYTES]){ 0 })
#define OBJECT_NAME(context, type, name)                                                           \
	call_object_describe(context, type, (uint32_t)(name), (char[CALL_OBJECT_NAME_BYTES]){ 0 })

#define MOST_COLOURS 8

/* What may be asked of a context, beyond GL 2.0 and GL ES 2.0. */
struct call_abilities {
	bool framebuffers; /* as GL 3.0 and GL ES 3.0 have them */
	bool texture_sizes, named_textures, samplers, anisotropy, pipelines, assembly, rectangles;
	bool pack_buffers, pack_invert, multiview, messages;
	GLint unit_count, fixed_unit_count, colour_count;
};

struct call_inspector {
	struct call_abilities can;
	struct capture_draw_state state;
	uint32_t frame;
	uint64_t spent_ns, cost_ns; /* on state, in that frame; and of late, for one draw */
	struct id_map
		light_works; /* that no detailed frame has had, but a light one has state of */
	int32_t primitive;   /* of the latest glBegin */

	/* As the window system gave it for that frame. */
	struct {
		uint32_t next_frame; /* plus one */
		GLint width, height;
		bool is_read; /* glReadPixels reads the surface that is drawn to */
	} window;

	struct id_map programs; /* their samplers, by name */
	uint32_t link_count;	/* of the process, when those were listed */

	struct capture_pictures pictures;
	struct pq_picture_record pass; /* its latest call; with no process, none is open */
	struct capture_image before;   /* the draw that is under way */
	unsigned int rank;	       /* of that draw, if it gets a picture */

	struct call_listener *listener;
};

static inline GLint
call_get_integer(GLenum name)
{
	GLint values[4] = { 0 };

	GL(GetIntegerv)(name, values);
	return values[0];
}

/* target.c. Sizes and formats are 0 if they are not known. */
struct call_image {
	GLint width, height, depth, format;
};

struct call_attachment {
	GLenum point;
	GLint type, name; /* GL_TEXTURE or the like; 0 if nothing is attached */
	struct call_image image;
};

struct call_target {
	struct call_context *context;
	GLint framebuffer;
	bool is_complete;
	GLint width, height, samples;
	struct call_attachment colours[MOST_COLOURS], depth; /* by draw buffer */
};

struct call_target
call_target_read(struct call_context *context);
GLint
call_attachment_get(const struct call_attachment *attachment, GLenum property);
void
call_target_describe(struct capture_group *group, const void *target);

/* After a call of the window system's that has succeeded. */
void
call_window_measure(struct call_inspector *inspector, bool is_egl);

/* textures.c. The first adds a group for each texture that the shaders or fixed function read. */
void
call_textures_add(struct call_context *context, bool is_compute, bool is_fixed);
struct call_image
call_texture_measure(struct call_context *context, GLuint name, GLint level);

/* The texture that is bound there is thus known to be of that target. */
void
call_texture_note_bound(struct call_context *context, GLenum target);

/* In any context: the samplers of a program may have changed. */
void
call_textures_note_link(void);

/* draw-state.c. After a call that has parameters, and is neither in a list nor in a primitive. */
void
call_state_record(const struct call *call, uint64_t shader);

/* Whether it draws to the bound framebuffer. */
bool
call_has_target(const struct call_function *about);

/* A hash of its function, and of the arguments that stay the same from frame to frame. */
uint64_t
call_get_likeness(const struct call *call);

/* pictures.c. Around each call of a detailed frame. The first is true if it must be timed alone. */
bool
call_pictures_begin(struct call *call);
void
call_pictures_end(struct call *call);

/* messages.c. The same. The first is true if it listens; the second may follow any call. */
bool
call_messages_begin(struct call *call);
void
call_messages_end(const struct call *call);
void
call_listener_destroy(struct call_listener *listener);
