/* What the parts of `experiment` share. They are the only code that changes what is drawn. */
#pragma once

#include "capture/trials.h"
#include "layer/gl/calls/inspector.h"

#define CHANGE_MOST_UNITS 32
#define CHANGE_TEXTURE_KINDS 10

/* What a draw's change has replaced, and the objects that a context keeps for changes. */
struct call_changes {
	const struct pq_gl *gl;
	GLint draw_buffer_count; /* that can each blend on their own; or 0 */
	bool has_viewport_array, has_samplers, has_subroutines, has_pipelines;

	GLint scissor[4], pixel[4];
	bool had_scissor;
	uint32_t blend_bits;

	/* flat-shader.c */
	struct id_map twins;
	GLuint pipeline, fragment_program, checked_stages[CALL_COMPUTE_STAGE];
	enum pq_refusal pipeline_refusal;
	GLuint old_program, old_pipeline;

	/* small-textures.c */
	struct id_map samplers;
	GLuint small_textures[CHANGE_TEXTURE_KINDS];
	GLenum old_unit;
	size_t binding_count;
	struct call_binding {
		GLuint unit, texture, sampler;
		GLenum target;
	} bindings[CHANGE_MOST_UNITS];
};

/* changes.c. For the current context, on a zeroed one. */
void
call_changes_init(struct call_changes *changes, const struct pq_gl *gl);
void
call_changes_release(struct call_changes *changes);

/* Before a draw. Unless it refuses, call the second after the draw. That may refuse it still. */
enum pq_refusal
call_changes_apply(struct call_changes *changes, const struct call *call, enum pq_change change);
enum pq_refusal
call_changes_undo(struct call_changes *changes, const struct call *call, enum pq_change change);

static inline GLint
call_get_program_integer(GLuint program, GLenum name)
{
	GLint value = 0;

	GL(GetProgramiv)(program, name, &value);
	return value;
}

static inline bool
call_has_version(const struct pq_gl *gl, int desktop, int es)
{
	return gl->version >= (gl->is_es ? es : desktop);
}

/* Visits each element of each of a program's uniforms that has a location. False stops it. */
struct call_uniform {
	const char *name;
	GLuint index;
	GLenum type;
	GLint location;
};

bool
call_visit_uniforms(GLuint program, bool (*visit)(void *user, const struct call_uniform *uniform),
		    void *user);

/* flat-shader.c. The first keeps a program's sources, as it is about to be linked or loaded. */
void
call_flat_note_link(struct call_context *context, GLuint program, bool has_sources);
enum pq_refusal
call_flat_apply(struct call_changes *changes, struct call_context *context);
void
call_flat_undo(struct call_changes *changes);
void
call_flat_release(struct call_changes *changes);

/* Tells one link of a program from the next; 0 if none was seen. */
uint64_t
call_flat_get_link(struct call_context *context, GLuint program);

/* small-textures.c */
enum pq_refusal
call_small_apply(struct call_changes *changes, struct call_context *context);
void
call_small_undo(struct call_changes *changes);
void
call_small_release(struct call_changes *changes);
