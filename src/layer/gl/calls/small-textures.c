/*
 * The change `small-textures`: what the fragment shader filters gives way to one unfiltered texel.
 * Textures of integers, buffers and those of the vertex stages hold data, and stay.
 */
#include "layer/gl/calls/experiment.h"

#define CUBE_FACES 6

static const struct kind {
	GLenum sampler, target, binding;
	bool is_shadow;
} kinds[CHANGE_TEXTURE_KINDS] = {
	{ GL_SAMPLER_2D, GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D },
	{ GL_SAMPLER_CUBE, GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_SAMPLER_2D_RECT, GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE },
	{ GL_SAMPLER_1D, GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D },
	{ GL_SAMPLER_3D, GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D },
	{ GL_SAMPLER_2D_ARRAY, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY },
	{ GL_SAMPLER_CUBE_MAP_ARRAY, GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY },
	{ GL_SAMPLER_2D_SHADOW, GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D, true },
	{ GL_SAMPLER_CUBE_SHADOW, GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP, true },
	{ GL_SAMPLER_2D_ARRAY_SHADOW, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY, true },
};

/* Of one link of a program. */
struct samplers {
	uint64_t link;
	GLuint program;
	bool knows_stages;
	ARRAY_OF(struct sampler {
		GLint location;
		const struct kind *kind;
	})
	list;
};

static void
upload(const struct kind *kind)
{
	uint8_t texels[4 * CUBE_FACES];
	GLint inner = kind->is_shadow ? GL_DEPTH_COMPONENT16 : GL_RGBA;
	GLenum format = kind->is_shadow ? GL_DEPTH_COMPONENT : GL_RGBA, target = kind->target;
	GLenum type = kind->is_shadow ? GL_UNSIGNED_SHORT : GL_UNSIGNED_BYTE;

	/* Opaque, so that no more is discarded than before. */
	for (size_t i = 0; i < sizeof(texels); i++)
		texels[i] = i % 4 == 3 ? 0xff : 0xa0;
	if (target == GL_TEXTURE_1D) {
		GL(TexImage1D)(target, 0, inner, 1, 0, format, type, texels);
	} else if (target == GL_TEXTURE_2D || target == GL_TEXTURE_RECTANGLE) {
		GL(TexImage2D)(target, 0, inner, 1, 1, 0, format, type, texels);
	} else if (target == GL_TEXTURE_CUBE_MAP) {
		for (GLenum face = 0; face < CUBE_FACES; face++)
			GL(TexImage2D)
		(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, inner, 1, 1, 0, format, type, texels);
	} else {
		GL(TexImage3D)
		(target, 0, inner, 1, 1, target == GL_TEXTURE_CUBE_MAP_ARRAY ? CUBE_FACES : 1, 0,
		 format, type, texels);
	}
}

/* Into the bound texture, whatever the program has said about its own uploads. */
static void
fill(const struct pq_gl *gl, const struct kind *kind)
{
	static const GLenum names[] = { GL_UNPACK_ALIGNMENT,   GL_UNPACK_ROW_LENGTH,
					GL_UNPACK_SKIP_ROWS,   GL_UNPACK_SKIP_PIXELS,
					GL_UNPACK_SKIP_IMAGES, GL_UNPACK_IMAGE_HEIGHT };
	size_t count = call_has_version(gl, 12, 30) ? ARRAY_SIZE(names) : 1;
	GLuint buffer =
		call_has_version(gl, 21, 30) ? call_get_integer(GL_PIXEL_UNPACK_BUFFER_BINDING) : 0;
	GLint values[ARRAY_SIZE(names)];

	for (size_t i = 0; i < count; i++) {
		values[i] = call_get_integer(names[i]);
		GL(PixelStorei)(names[i], names[i] == GL_UNPACK_ALIGNMENT);
	}
	if (buffer)
		GL(BindBuffer)(GL_PIXEL_UNPACK_BUFFER, 0);
	upload(kind);
	if (buffer)
		GL(BindBuffer)(GL_PIXEL_UNPACK_BUFFER, buffer);
	for (size_t i = 0; i < count; i++)
		GL(PixelStorei)(names[i], values[i]);
	GL(TexParameteri)(kind->target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
	GL(TexParameteri)(kind->target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
	if (kind->is_shadow)
		GL(TexParameteri)(kind->target, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
}

/* On the active unit. False if its texture was deleted in another context, and has no name. */
static bool
replace(struct call_changes *changes, GLuint unit, const struct kind *kind)
{
	GLuint *small = &changes->small_textures[kind - kinds];
	struct call_binding old = { unit, call_get_integer(kind->binding), 0, kind->target };
	bool is_new = !*small;

	/* Several samplers may read one unit. */
	if (!old.texture || old.texture == *small || changes->binding_count == CHANGE_MOST_UNITS)
		return true;
	if (!GL(IsTexture)(old.texture))
		return false;
	if (changes->has_samplers && (old.sampler = call_get_integer(GL_SAMPLER_BINDING)))
		GL(BindSampler)(unit, 0);
	changes->bindings[changes->binding_count++] = old;
	if (is_new)
		GL(GenTextures)(1, small);
	GL(BindTexture)(kind->target, *small);
	if (is_new)
		fill(changes->gl, kind);
	return true;
}

static bool
add_sampler(void *user, const struct call_uniform *uniform)
{
	const GLenum property = GL_REFERENCED_BY_FRAGMENT_SHADER;
	struct samplers *samplers = user;
	GLint is_read = true;

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (kind->sampler != uniform->type)
			continue;
		if (samplers->knows_stages)
			GL(GetProgramResourceiv)
		(samplers->program, GL_UNIFORM, uniform->index, 1, &property, 1, NULL, &is_read);
		return !is_read ||
		       array_push(&samplers->list, (struct sampler){ uniform->location, kind });
	}
	return true;
}

/* NULL if memory ran out. */
static const struct samplers *
find_samplers(struct call_changes *changes, struct call_context *context, GLuint program)
{
	struct samplers *samplers = id_map_obtain(&changes->samplers, program, sizeof(*samplers));
	uint64_t link = hash_u64(call_flat_get_link(context, program), context->draw_shader.hash);

	if (!samplers || samplers->link == link)
		return samplers;
	samplers->program = program;
	samplers->knows_stages = call_has_version(changes->gl, 43, 31);
	samplers->list.count = 0;
	samplers->link = call_visit_uniforms(program, add_sampler, samplers) ? link : 0;
	return samplers->link ? samplers : NULL;
}

static enum pq_refusal
replace_samplers(struct call_changes *changes, struct call_context *context, GLuint program)
{
	const struct samplers *samplers = find_samplers(changes, context, program);

	if (!samplers)
		return PQ_REFUSAL_ERROR;
	array_for_each(sampler, &samplers->list) {
		GLint unit[4] = { 0 };

		GL(GetUniformiv)(program, sampler->location, unit);
		GL(ActiveTexture)(GL_TEXTURE0 + (GLuint)*unit);
		if (!replace(changes, (GLuint)*unit, sampler->kind))
			return PQ_REFUSAL_DELETED;
	}
	return PQ_REFUSAL_NONE;
}

static enum pq_refusal
replace_enabled(struct call_changes *changes)
{
	size_t kind_count = changes->gl->is_es ? 1 : changes->gl->version >= 31 ? 5 : 2;
	GLuint count = call_get_integer(GL_MAX_TEXTURE_UNITS);

	for (GLuint unit = 0; unit < count; unit++) {
		GL(ActiveTexture)(GL_TEXTURE0 + unit);
		for (size_t i = 0; i < kind_count; i++) {
			if (GL(IsEnabled)(kinds[i].target) && !replace(changes, unit, &kinds[i]))
				return PQ_REFUSAL_DELETED;
		}
	}
	return PQ_REFUSAL_NONE;
}

/* The one that has the fragment stage, or 0. */
static GLuint
find_program(const struct call_changes *changes)
{
	GLint program = changes->gl->version >= 20 ? call_get_integer(GL_CURRENT_PROGRAM) : 0;
	GLuint pipeline = !program && changes->has_pipelines
				  ? call_get_integer(GL_PROGRAM_PIPELINE_BINDING)
				  : 0;

	if (pipeline)
		GL(GetProgramPipelineiv)(pipeline, GL_FRAGMENT_SHADER, &program);
	return (GLuint)program;
}

enum pq_refusal
call_small_apply(struct call_changes *changes, struct call_context *context)
{
	GLuint program = find_program(changes);
	enum pq_refusal refusal = PQ_REFUSAL_NONE;

	changes->binding_count = 0;
	changes->old_unit = call_get_integer(GL_ACTIVE_TEXTURE);
	if (program)
		refusal = replace_samplers(changes, context, program);
	else if (changes->gl->has_lists || changes->gl->version < 20)
		refusal = replace_enabled(changes);
	if (!refusal && !changes->binding_count)
		refusal = PQ_REFUSAL_NO_TEXTURES;
	if (refusal)
		call_small_undo(changes);
	else
		GL(ActiveTexture)(changes->old_unit);
	return refusal;
}

void
call_small_undo(struct call_changes *changes)
{
	while (changes->binding_count) {
		const struct call_binding *old = &changes->bindings[--changes->binding_count];

		GL(ActiveTexture)(GL_TEXTURE0 + old->unit);
		GL(BindTexture)(old->target, old->texture);
		if (old->sampler)
			GL(BindSampler)(old->unit, old->sampler);
	}
	GL(ActiveTexture)(changes->old_unit);
}

static void
destroy_samplers(void *samplers)
{
	free(((struct samplers *)samplers)->list.items);
	free(samplers);
}

void
call_small_release(struct call_changes *changes)
{
	id_map_destroy_all(&changes->samplers, destroy_samplers);
}
