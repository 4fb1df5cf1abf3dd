/* Finds the textures that a draw samples, and asks for their sizes, formats and filters. */
#include <stdio.h>

#include "layer/gl/calls/inspector.h"

#define GL_TEXTURE_EXTERNAL_OES 0x8d65
#define GL_TEXTURE_BINDING_EXTERNAL_OES 0x8d67
#define GL_SAMPLER_EXTERNAL_OES 0x8d66

#define MOST_SAMPLERS 32
#define NAME_BYTES 96

/* Every driver has this many. */
#define SAFE_LEVELS 9

#define SAMPLERS(shape) GL_SAMPLER_##shape, GL_INT_SAMPLER_##shape, GL_UNSIGNED_INT_SAMPLER_##shape
#define TARGET(shape) GL_TEXTURE_##shape, GL_TEXTURE_BINDING_##shape

/* The first five are those of fixed function, which uses the first that is enabled. */
#define FIXED_SHAPES 5
static const struct shape {
	GLenum target, binding;
	bool has_filter, has_levels;
	GLenum types[4];
} shapes[] = {
	{ TARGET(CUBE_MAP), true, true, { SAMPLERS(CUBE), GL_SAMPLER_CUBE_SHADOW } },
	{ TARGET(3D), true, true, { SAMPLERS(3D) } },
	{ TARGET(RECTANGLE), true, false, { SAMPLERS(2D_RECT), GL_SAMPLER_2D_RECT_SHADOW } },
	{ TARGET(2D), true, true, { SAMPLERS(2D), GL_SAMPLER_2D_SHADOW } },
	{ TARGET(1D), true, true, { SAMPLERS(1D), GL_SAMPLER_1D_SHADOW } },
	{ TARGET(1D_ARRAY), true, true, { SAMPLERS(1D_ARRAY), GL_SAMPLER_1D_ARRAY_SHADOW } },
	{ TARGET(2D_ARRAY), true, true, { SAMPLERS(2D_ARRAY), GL_SAMPLER_2D_ARRAY_SHADOW } },
	{ TARGET(CUBE_MAP_ARRAY),
	  true,
	  true,
	  { SAMPLERS(CUBE_MAP_ARRAY), GL_SAMPLER_CUBE_MAP_ARRAY_SHADOW } },
	{ TARGET(2D_MULTISAMPLE), false, false, { SAMPLERS(2D_MULTISAMPLE) } },
	{ TARGET(2D_MULTISAMPLE_ARRAY), false, false, { SAMPLERS(2D_MULTISAMPLE_ARRAY) } },
	{ TARGET(BUFFER), false, false, { SAMPLERS(BUFFER) } },
	{ TARGET(EXTERNAL_OES), true, false, { GL_SAMPLER_EXTERNAL_OES } },
};

struct sampler {
	const struct shape *shape;
	GLint location;
	char name[NAME_BYTES];
};

struct samplers {
	size_t count;
	struct sampler items[];
};

/* The active one. */
struct unit {
	struct call_context *context;
	GLint number;
	const struct shape *shape;
	const char *sampler; /* NULL for fixed function */
};

static uint32_t link_count;

void
call_textures_note_link(void)
{
	__atomic_add_fetch(&link_count, 1, __ATOMIC_RELAXED);
}

/* By a target, or by a uniform's type. */
static const struct shape *
find_shape(GLenum value)
{
	if (value >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && value <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z)
		value = GL_TEXTURE_CUBE_MAP;
	for (size_t i = 0; value && i < ARRAY_SIZE(shapes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(shapes[i].types); j++) {
			if (shapes[i].target == value || shapes[i].types[j] == value)
				return &shapes[i];
		}
	}
	return NULL;
}

/* Only old contexts have no way to ask about a texture but to bind it. */
void
call_texture_note_bound(struct call_context *context, GLenum target)
{
	const struct shape *shape = find_shape(target);

	if (shape && shape->target == target && !context->inspector->can.named_textures &&
	    context->inspector->can.texture_sizes)
		call_texture_set_target(context, (uint32_t)call_get_integer(shape->binding),
					target);
}

static struct call_image
measure_bound(const struct shape *shape, GLint level)
{
	GLenum target = shape->target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X
							     : shape->target;
	struct call_image image = { 0 };

	if (target == GL_TEXTURE_EXTERNAL_OES)
		return image;
	GL(GetTexLevelParameteriv)(target, level, GL_TEXTURE_WIDTH, &image.width);
	GL(GetTexLevelParameteriv)(target, level, GL_TEXTURE_HEIGHT, &image.height);
	GL(GetTexLevelParameteriv)(target, level, GL_TEXTURE_DEPTH, &image.depth);
	GL(GetTexLevelParameteriv)(target, level, GL_TEXTURE_INTERNAL_FORMAT, &image.format);
	return image;
}

struct call_image
call_texture_measure(struct call_context *context, GLuint name, GLint level)
{
	const struct call_abilities *can = &context->inspector->can;
	struct call_image image = { 0 };

	if (!can->texture_sizes || !GL(IsTexture)(name))
		return image;
	if (can->named_textures) {
		GL(GetTextureLevelParameteriv)(name, level, GL_TEXTURE_WIDTH, &image.width);
		GL(GetTextureLevelParameteriv)(name, level, GL_TEXTURE_HEIGHT, &image.height);
		GL(GetTextureLevelParameteriv)
		(name, level, GL_TEXTURE_INTERNAL_FORMAT, &image.format);
		return image;
	}

	const struct shape *shape = find_shape(call_texture_get_target(context, name));
	GLuint bound = shape ? (GLuint)call_get_integer(shape->binding) : 0;
	if (!shape || (bound && !GL(IsTexture)(bound)))
		return image;
	GL(BindTexture)(shape->target, name);
	image = measure_bound(shape, level);
	GL(BindTexture)(shape->target, bound);
	return image;
}

/* Of the sampler object, if there is one. */
static GLfloat
get_parameter(const struct unit *unit, GLuint sampler, GLenum name)
{
	GLfloat value = 0;

	if (sampler)
		GL(GetSamplerParameterfv)(sampler, name, &value);
	else
		GL(GetTexParameterfv)(unit->shape->target, name, &value);
	return value;
}

static void
describe_image(struct capture_group *group, const struct unit *unit)
{
	const struct pq_gl *gl = unit->context->gl;
	bool can_ask = unit->context->inspector->can.texture_sizes &&
		       (unit->shape->target != GL_TEXTURE_BUFFER || gl->version >= 31);
	GLfloat level = can_ask && unit->shape->has_levels
				? get_parameter(unit, 0, GL_TEXTURE_BASE_LEVEL)
				: 0;
	struct call_image image = can_ask && level < SAFE_LEVELS
					  ? measure_bound(unit->shape, (GLint)level)
					  : (struct call_image){ 0 };

	if (!image.width) {
		const char *reason = "it has no image, or this version of GL does not tell";

		capture_group_set_unknown(group, "Size", reason);
		capture_group_set_unknown(group, "Format", reason);
		return;
	}
	if (image.depth > 1)
		capture_group_set(group, "Size", "%d x %d x %d", image.width, image.height,
				  image.depth);
	else
		capture_group_set(group, "Size", "%d x %d", image.width, image.height);
	capture_group_set(group, "Format", "%s", ENUM(image.format));
}

static void
describe_filter(struct capture_group *group, const struct unit *unit)
{
	const struct call_abilities *can = &unit->context->inspector->can;
	GLuint sampler = can->samplers ? (GLuint)call_get_integer(GL_SAMPLER_BINDING) : 0;

	if (sampler && !GL(IsSampler)(sampler)) {
		capture_group_set_unknown(group, "Min filter", "its sampler has been deleted");
		return;
	}
	capture_group_set(group, "Min filter", "%s",
			  ENUM(get_parameter(unit, sampler, GL_TEXTURE_MIN_FILTER)));
	capture_group_set(group, "Mag filter", "%s",
			  ENUM(get_parameter(unit, sampler, GL_TEXTURE_MAG_FILTER)));

	GLfloat anisotropy =
		can->anisotropy ? get_parameter(unit, sampler, GL_TEXTURE_MAX_ANISOTROPY) : 1;
	capture_group_set(group, "Anisotropy", "%g", anisotropy);
	if (anisotropy > 1)
		capture_group_put(group, PQ_STATE_COSTLY, "%gx anisotropic filtering", anisotropy);
	capture_group_set(group, "Wrap", "%s, %s",
			  ENUM(get_parameter(unit, sampler, GL_TEXTURE_WRAP_S)),
			  ENUM(get_parameter(unit, sampler, GL_TEXTURE_WRAP_T)));
}

static void
describe_unit(struct capture_group *group, const void *data)
{
	const struct unit *unit = data;
	GLint texture = call_get_integer(unit->shape->binding), mode = 0;
	const char *name = OBJECT_NAME(unit->context, GL_TEXTURE, texture);

	capture_group_put(group, PQ_STATE_TITLE, "Texture unit %d", unit->number);
	capture_group_set(group, "Texture", "%s", name);
	capture_group_put(group, PQ_STATE_FEATURE, "texture %s", name);
	capture_group_set(group, "Type", "%s", ENUM(unit->shape->target));
	if (unit->sampler) {
		capture_group_set(group, "Uniform", "%s", unit->sampler);
	} else {
		GL(GetTexEnviv)(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, &mode);
		capture_group_set(group, "Environment", "%s", ENUM(mode));
	}
	describe_image(group, unit);
	if (unit->shape->has_filter)
		describe_filter(group, unit);
}

/* Each element of an array has a location of its own. Those in blocks have none. */
static size_t
list_samplers(GLuint program, struct sampler found[MOST_SAMPLERS])
{
	GLint uniform_count = 0;
	size_t count = 0;

	GL(GetProgramiv)(program, GL_ACTIVE_UNIFORMS, &uniform_count);
	for (GLint i = 0; i < uniform_count; i++) {
		char name[NAME_BYTES - 16] = "";
		GLsizei length = 0;
		GLint size = 0;
		GLenum type = 0;

		GL(GetActiveUniform)(program, (GLuint)i, sizeof(name), &length, &size, &type, name);

		const struct shape *shape = find_shape(type);
		if (size > 1 && length > 3 && strcmp(name + length - 3, "[0]") == 0)
			name[length - 3] = '\0';
		for (GLint element = 0; shape && element < size && count < MOST_SAMPLERS;
		     element++) {
			struct sampler *sampler = &found[count];

			snprintf(sampler->name, NAME_BYTES, size > 1 ? "%s[%d]" : "%s", name,
				 element);
			sampler->shape = shape;
			sampler->location = GL(GetUniformLocation)(program, sampler->name);
			count += sampler->location >= 0;
		}
	}
	return count;
}

/* NULL if its last link failed, which leaves it drawing but with no uniforms to ask for. */
static const struct samplers *
obtain_samplers(struct call_inspector *inspector, GLuint program)
{
	uint32_t links = __atomic_load_n(&link_count, __ATOMIC_RELAXED);
	struct sampler found[MOST_SAMPLERS];
	GLint is_linked = false;

	if (inspector->link_count != links)
		id_map_destroy_all(&inspector->programs, free);
	inspector->link_count = links;

	struct samplers *samplers = id_map_get_pointer(&inspector->programs, program);
	if (samplers || !program || !GL(IsProgram)(program))
		return samplers;
	GL(GetProgramiv)(program, GL_LINK_STATUS, &is_linked);
	if (!is_linked)
		return NULL;

	size_t count = list_samplers(program, found);
	samplers = id_map_obtain(&inspector->programs, program,
				 sizeof(*samplers) + count * sizeof(*found));
	if (samplers)
		memcpy(samplers->items, found, (samplers->count = count) * sizeof(*found));
	return samplers;
}

struct units {
	size_t count;
	struct unit items[MOST_SAMPLERS];
};

/* Keeps them in order, and each once. */
static void
insert(struct units *units, struct unit unit)
{
	size_t at = 0;

	while (at < units->count && units->items[at].number < unit.number)
		at++;
	if (units->count == MOST_SAMPLERS ||
	    (at < units->count && units->items[at].number == unit.number))
		return;
	memmove(&units->items[at + 1], &units->items[at], (units->count++ - at) * sizeof(unit));
	units->items[at] = unit;
}

static void
find_program_units(struct call_context *context, GLuint program, struct units *units)
{
	const struct samplers *samplers = obtain_samplers(context->inspector, program);

	for (size_t i = 0; samplers && i < samplers->count; i++) {
		const struct sampler *sampler = &samplers->items[i];
		GLint numbers[4] = { -1 }; /* a bindless one has a handle there */

		GL(GetUniformiv)(program, sampler->location, numbers);
		if (*numbers >= 0 && *numbers < context->inspector->can.unit_count && !numbers[1])
			insert(units,
			       (struct unit){ context, *numbers, sampler->shape, sampler->name });
	}
}

static void
find_shader_units(struct call_context *context, bool is_compute, struct units *units)
{
	static const GLenum stages[] = { GL_VERTEX_SHADER, GL_FRAGMENT_SHADER, GL_COMPUTE_SHADER };
	GLint program = call_get_integer(GL_CURRENT_PROGRAM);
	GLuint pipeline = !program && context->inspector->can.pipelines
				  ? (GLuint)call_get_integer(GL_PROGRAM_PIPELINE_BINDING)
				  : 0;

	find_program_units(context, (GLuint)program, units);
	for (size_t i = 0; pipeline && i < ARRAY_SIZE(stages); i++) {
		if (is_compute != (stages[i] == GL_COMPUTE_SHADER))
			continue;
		GL(GetProgramPipelineiv)(pipeline, stages[i], &program);
		find_program_units(context, (GLuint)program, units);
	}
}

static void
find_fixed_units(struct call_context *context, struct units *units)
{
	const struct call_abilities *can = &context->inspector->can;

	for (GLint number = 0; number < can->fixed_unit_count; number++) {
		GL(ActiveTexture)(GL_TEXTURE0 + number);
		for (const struct shape *shape = shapes; shape < shapes + FIXED_SHAPES; shape++) {
			if ((can->rectangles || shape->target != GL_TEXTURE_RECTANGLE) &&
			    GL(IsEnabled)(shape->target))
				insert(units, (struct unit){ context, number, shape });
		}
	}
}

void
call_textures_add(struct call_context *context, bool is_compute, bool is_fixed)
{
	GLenum active = (GLenum)call_get_integer(GL_ACTIVE_TEXTURE);
	struct units units;

	units.count = 0;
	if (is_fixed)
		find_fixed_units(context, &units);
	else
		find_shader_units(context, is_compute, &units);
	for (size_t i = 0; i < units.count; i++) {
		GL(ActiveTexture)(GL_TEXTURE0 + units.items[i].number);
		call_texture_note_bound(context, units.items[i].shape->target);
		capture_draw_state_add(&context->inspector->state, describe_unit, &units.items[i]);
	}
	if (is_fixed || units.count)
		GL(ActiveTexture)(active);
}
