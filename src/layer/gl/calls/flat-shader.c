/*
 * The change `flat-shader`. A program gets a twin, linked from its other stages and a fragment
 * shader of one colour, which takes the program's uniforms before each draw. A pipeline only needs
 * another fragment stage.
 */
#include <stdio.h>

#include "layer/gl/calls/experiment.h"

#define MOST_SHADERS 64
#define NAME_BYTES 512
#define FRAGMENT_STAGE (CALL_COMPUTE_STAGE - 1)

/* Under its group's lock. Programs mostly delete their shaders once they are linked. */
struct sources {
	uint64_t link;
	ARRAY_OF(struct source {
		GLenum type;
		char *text;
	})
	list;
};

struct uniform {
	GLint from, to;
	const struct uniform_type *type;
	pq_gl_function set;
	uint32_t value[16]; /* that the twin has */
};

struct block {
	GLuint from, to;
	GLint binding;
};

struct twin {
	uint64_t link;
	GLuint original, program;
	enum pq_refusal refusal;
	ARRAY_OF(struct uniform) uniforms;
	ARRAY_OF(struct block) blocks;
};

static const struct uniform_type {
	GLenum type;
	char base; /* 'f', 'i', 'u', or 'm' for a matrix */
	const char *setter;
} uniform_types[] = {
	{ GL_FLOAT, 'f', "glUniform1fv" },
	{ GL_FLOAT_VEC2, 'f', "glUniform2fv" },
	{ GL_FLOAT_VEC3, 'f', "glUniform3fv" },
	{ GL_FLOAT_VEC4, 'f', "glUniform4fv" },
	{ GL_INT_VEC2, 'i', "glUniform2iv" },
	{ GL_INT_VEC3, 'i', "glUniform3iv" },
	{ GL_INT_VEC4, 'i', "glUniform4iv" },
	{ GL_BOOL_VEC2, 'i', "glUniform2iv" },
	{ GL_BOOL_VEC3, 'i', "glUniform3iv" },
	{ GL_BOOL_VEC4, 'i', "glUniform4iv" },
	{ GL_UNSIGNED_INT, 'u', "glUniform1uiv" },
	{ GL_UNSIGNED_INT_VEC2, 'u', "glUniform2uiv" },
	{ GL_UNSIGNED_INT_VEC3, 'u', "glUniform3uiv" },
	{ GL_UNSIGNED_INT_VEC4, 'u', "glUniform4uiv" },
	{ GL_FLOAT_MAT2, 'm', "glUniformMatrix2fv" },
	{ GL_FLOAT_MAT3, 'm', "glUniformMatrix3fv" },
	{ GL_FLOAT_MAT4, 'm', "glUniformMatrix4fv" },
	{ GL_FLOAT_MAT2x3, 'm', "glUniformMatrix2x3fv" },
	{ GL_FLOAT_MAT2x4, 'm', "glUniformMatrix2x4fv" },
	{ GL_FLOAT_MAT3x2, 'm', "glUniformMatrix3x2fv" },
	{ GL_FLOAT_MAT3x4, 'm', "glUniformMatrix3x4fv" },
	{ GL_FLOAT_MAT4x2, 'm', "glUniformMatrix4x2fv" },
	{ GL_FLOAT_MAT4x3, 'm', "glUniformMatrix4x3fv" },
	/* Also booleans, samplers and images. For a double, the driver refuses it. */
	{ GL_INT, 'i', "glUniform1iv" },
};

static void
destroy_sources(void *data)
{
	struct sources *sources = data;

	if (!sources)
		return;
	array_for_each(source, &sources->list)
		free(source->text);
	free(sources->list.items);
	free(sources);
}

void
call_flat_destroy_sources(struct id_map *sources)
{
	id_map_destroy_all(sources, destroy_sources);
}

/* False if it has none. */
static bool
add_source(struct sources *sources, GLuint shader)
{
	GLint type = 0, size = 0;

	GL(GetShaderiv)(shader, GL_SHADER_TYPE, &type);
	GL(GetShaderiv)(shader, GL_SHADER_SOURCE_LENGTH, &size);

	char *text = size > 0 ? calloc((size_t)size + 1, 1) : NULL;
	if (text && array_push(&sources->list, (struct source){ (GLenum)type, text })) {
		GL(GetShaderSource)(shader, size, NULL, text);
		return true;
	}
	free(text);
	return false;
}

void
call_flat_note_link(struct call_context *context, GLuint program, bool has_sources)
{
	static uint32_t link_count;
	struct call_group *group = context->group;
	GLuint shaders[MOST_SHADERS];
	GLsizei count = 0;

	if (context->gl->version < 20 || !GL(IsProgram)(program))
		return;

	struct sources *sources = calloc(1, sizeof(*sources));
	if (sources && has_sources)
		GL(GetAttachedShaders)(program, MOST_SHADERS, &count, shaders);
	for (GLsizei i = 0; sources && i < count; i++) {
		if (!add_source(sources, shaders[i])) {
			destroy_sources(sources);
			sources = calloc(1, sizeof(*sources));
			break;
		}
	}
	if (sources)
		sources->link = __atomic_add_fetch(&link_count, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&group->lock);
	destroy_sources(id_map_get_pointer(&group->sources, program));
	id_map_remove(&group->sources, program);
	if (sources && !id_map_set(&group->sources, program, (uintptr_t)sources))
		destroy_sources(sources);
	pthread_mutex_unlock(&group->lock);
}

uint64_t
call_flat_get_link(struct call_context *context, GLuint program)
{
	pthread_mutex_lock(&context->group->lock);

	const struct sources *sources = id_map_get_pointer(&context->group->sources, program);
	uint64_t link = sources ? sources->link : 0;
	pthread_mutex_unlock(&context->group->lock);
	return link;
}

/* Another thread may link the program anew. NULL if it has none. */
static struct sources *
copy_sources(struct call_group *group, GLuint program)
{
	struct sources *copy = calloc(1, sizeof(*copy));

	pthread_mutex_lock(&group->lock);

	const struct sources *sources = id_map_get_pointer(&group->sources, program);
	bool is_whole =
		copy && sources && sources->list.count && array_reserve(&copy->list, MOST_SHADERS);
	for (size_t i = 0; is_whole && i < sources->list.count; i++) {
		copy->list.items[copy->list.count++] = sources->list.items[i];
		is_whole = (copy->list.items[i].text = strdup(sources->list.items[i].text));
	}
	pthread_mutex_unlock(&group->lock);
	if (is_whole)
		return copy;
	destroy_sources(copy);
	return NULL;
}

/* Of the first #version that begins a line; 100 if there is none. */
static long
find_version(const char *text)
{
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		const char *at = line + strspn(line, " \t\r\n");

		if (*at == '#' && strncmp(at += 1 + strspn(at + 1, " \t"), "version", 7) == 0)
			return strtol(at + 7, NULL, 10);
	}
	return 100;
}

/* It writes to each target that the draw has, since their bandwidth is no part of the shader's. */
static void
write_flat_source(const struct pq_gl *gl, long version, char *text, size_t size_bytes)
{
	static const char colour[] = "vec4(0.5, 0.5, 0.5, 0.75)";
	bool is_es = version == 300 || version == 310 || version == 320 || gl->is_es;
	GLint count = 1;

	if (version < 130) {
		snprintf(text, size_bytes, "#version %d\nvoid main() { gl_FragColor = %s; }\n",
			 is_es ? 100 : 110, colour);
		return;
	}
	for (GLint i = 1; i < MIN(call_get_integer(GL_MAX_DRAW_BUFFERS), MOST_COLOURS); i++)
		count = call_get_integer(GL_DRAW_BUFFER0 + i) != GL_NONE ? i + 1 : count;

	size_t length = (size_t)snprintf(
		text, size_bytes,
		"#version %ld%s\n%sout mediump vec4 pq_flat[%d];\nvoid main() {\n", version,
		is_es ? " es" : "", is_es ? "layout(location = 0) " : "", count);
	for (GLint i = 0; i < count; i++)
		length += (size_t)snprintf(text + length, size_bytes - length,
					   "pq_flat[%d] = %s;\n", i, colour);
	snprintf(text + length, size_bytes - length, "}\n");
}

static void
attach(GLuint program, GLenum type, const char *text)
{
	GLuint shader = GL(CreateShader)(type);

	GL(ShaderSource)(shader, 1, &text, NULL);
	GL(CompileShader)(shader);
	GL(AttachShader)(program, shader);
	GL(DeleteShader)(shader);
}

static void
attach_flat(const struct pq_gl *gl, GLuint program, long version)
{
	char text[1024];

	write_flat_source(gl, version, text, sizeof(text));
	attach(program, GL_FRAGMENT_SHADER, text);
}

static void
copy_attributes(GLuint from, GLuint to)
{
	GLint count = call_get_program_integer(from, GL_ACTIVE_ATTRIBUTES), size;
	char name[NAME_BYTES] = "";
	GLenum type;

	for (GLuint i = 0; i < (GLuint)count; i++) {
		GL(GetActiveAttrib)(from, i, sizeof(name), NULL, &size, &type, name);
		name[strcspn(name, "[")] = '\0';

		GLint location = strncmp(name, "gl_", 3) ? GL(GetAttribLocation)(from, name) : -1;
		if (location >= 0)
			GL(BindAttribLocation)(to, (GLuint)location, name);
	}
}

static void
read_uniform(GLuint program, GLint location, char base, void *value)
{
	if (base == 'i')
		GL(GetUniformiv)(program, location, value);
	else if (base == 'u')
		GL(GetUniformuiv)(program, location, value);
	else
		GL(GetUniformfv)(program, location, value);
}

static bool
add_uniform(void *user, const struct call_uniform *found)
{
	struct twin *twin = user;
	struct uniform uniform = { GL(GetUniformLocation)(twin->original, found->name),
				   found->location, uniform_types };

	while (uniform.type->type != found->type && uniform.type->type != GL_INT)
		uniform.type++;
	uniform.set = layer_gl_next(uniform.type->setter);
	read_uniform(twin->program, uniform.to, uniform.type->base, uniform.value);
	return uniform.from < 0 || (uniform.set && array_push(&twin->uniforms, uniform));
}

static bool
find_blocks(struct twin *twin)
{
	GLint count = call_get_program_integer(twin->program, GL_ACTIVE_UNIFORM_BLOCKS);
	char name[NAME_BYTES] = "";

	for (GLuint i = 0; i < (GLuint)count; i++) {
		GL(GetActiveUniformBlockName)(twin->program, i, sizeof(name), NULL, name);

		const struct block block = { GL(GetUniformBlockIndex)(twin->original, name), i,
					     -1 };
		if (block.from != GL_INVALID_INDEX && !array_push(&twin->blocks, block))
			return false;
	}
	return true;
}

/* Only desktop GL lets a program bind them anew. */
static void
copy_storage_bindings(const struct twin *twin)
{
	const GLenum interface = GL_SHADER_STORAGE_BLOCK, property = GL_BUFFER_BINDING;
	GLint count = 0, binding = 0;
	char name[NAME_BYTES] = "";

	GL(GetProgramInterfaceiv)(twin->program, interface, GL_ACTIVE_RESOURCES, &count);
	for (GLuint i = 0; i < (GLuint)count; i++) {
		GL(GetProgramResourceName)(twin->program, interface, i, sizeof(name), NULL, name);

		GLuint from = GL(GetProgramResourceIndex)(twin->original, interface, name);
		if (from == GL_INVALID_INDEX)
			continue;
		GL(GetProgramResourceiv)
		(twin->original, interface, from, 1, &property, 1, NULL, &binding);
		GL(ShaderStorageBlockBinding)(twin->program, i, (GLuint)binding);
	}
}

static bool
has_subroutines(const struct call_changes *changes, GLuint program)
{
	GLint count = 0;

	for (size_t i = 0; changes->has_subroutines && program && !count && i < CALL_COMPUTE_STAGE;
	     i++)
		GL(GetProgramStageiv)
	(program, call_stages[i].type, GL_ACTIVE_SUBROUTINE_UNIFORMS, &count);
	return count;
}

/* Attaches all stages. Without a program, vertices go on through the fixed functions. */
static enum pq_refusal
attach_stages(const struct twin *twin, struct call_context *context)
{
	struct sources *sources = twin->original ? copy_sources(context->group, twin->original)
						 : calloc(1, sizeof(*sources));
	long version = twin->original ? 0 : 110;

	if (!sources)
		return PQ_REFUSAL_NO_SOURCE;
	array_for_each(source, &sources->list) {
		if (source->type == GL_FRAGMENT_SHADER)
			version = MAX(version, find_version(source->text));
		else
			attach(twin->program, source->type, source->text);
	}
	destroy_sources(sources);
	if (version)
		attach_flat(context->gl, twin->program, version);
	return version ? PQ_REFUSAL_NONE : PQ_REFUSAL_NO_FRAGMENT_SHADER;
}

static enum pq_refusal
link_twin(struct twin *twin, const struct call_changes *changes, struct call_context *context)
{
	if (has_subroutines(changes, twin->original))
		return PQ_REFUSAL_SUBROUTINES;
	twin->program = GL(CreateProgram)();

	enum pq_refusal refusal = attach_stages(twin, context);
	if (refusal)
		return refusal;
	if (twin->original)
		copy_attributes(twin->original, twin->program);
	GL(LinkProgram)(twin->program);
	if (!call_get_program_integer(twin->program, GL_LINK_STATUS))
		return PQ_REFUSAL_NOT_LINKED;
	if (!twin->original)
		return PQ_REFUSAL_NONE;
	if (!context->gl->is_es && context->gl->version >= 43)
		copy_storage_bindings(twin);
	return call_visit_uniforms(twin->program, add_uniform, twin) &&
			       (!call_has_version(context->gl, 31, 30) || find_blocks(twin))
		       ? PQ_REFUSAL_NONE
		       : PQ_REFUSAL_NOT_LINKED;
}

static void
destroy_twin(void *data)
{
	struct twin *twin = data;

	free(twin->uniforms.items);
	free(twin->blocks.items);
	free(twin);
}

static struct twin *
obtain_twin(struct call_changes *changes, struct call_context *context, GLuint original)
{
	uint64_t link = call_flat_get_link(context, original), key = (uint64_t)original + 1;
	struct twin *twin = id_map_get_pointer(&changes->twins, key);

	if (twin && twin->link == link)
		return twin;
	if (twin) {
		GL(DeleteProgram)(twin->program);
		destroy_twin(twin);
		id_map_remove(&changes->twins, key);
	}
	if ((twin = id_map_obtain(&changes->twins, key, sizeof(*twin)))) {
		*twin = (struct twin){ link, original };
		twin->refusal = link_twin(twin, changes, context);
	}
	return twin;
}

/* The twin is bound. */
static void
copy_uniforms(struct twin *twin)
{
	array_for_each(uniform, &twin->uniforms) {
		uint32_t value[ARRAY_SIZE(uniform->value)] = { 0 };

		read_uniform(twin->original, uniform->from, uniform->type->base, value);
		if (memcmp(value, uniform->value, sizeof(value)) == 0)
			continue;
		memcpy(uniform->value, value, sizeof(value));
		if (uniform->type->base == 'm')
			((PFNGLUNIFORMMATRIX4FVPROC)uniform->set)(uniform->to, 1, GL_FALSE,
								  (void *)uniform->value);
		else
			((PFNGLUNIFORM1IVPROC)uniform->set)(uniform->to, 1, (void *)uniform->value);
	}
	array_for_each(block, &twin->blocks) {
		GLint binding = 0;

		GL(GetActiveUniformBlockiv)
		(twin->original, block->from, GL_UNIFORM_BLOCK_BINDING, &binding);
		if (binding != block->binding)
			GL(UniformBlockBinding)(twin->program, block->to, (GLuint)binding);
		block->binding = binding;
	}
}

/* A program that is deleted, or whose last link failed, draws only as long as it stays bound. */
static enum pq_refusal
use_twin(struct call_changes *changes, struct call_context *context, GLuint original)
{
	if (original && (call_get_program_integer(original, GL_DELETE_STATUS) ||
			 !call_get_program_integer(original, GL_LINK_STATUS)))
		return PQ_REFUSAL_DELETED;

	struct twin *twin = obtain_twin(changes, context, original);
	if (!twin || twin->refusal)
		return twin ? twin->refusal : PQ_REFUSAL_NOT_LINKED;
	GL(UseProgram)(twin->program);
	copy_uniforms(twin);
	return PQ_REFUSAL_NONE;
}

static enum pq_refusal
fill_pipeline(struct call_changes *changes, const GLuint *stages)
{
	GLint is_valid = 0;
	char text[1024];

	if (!changes->pipeline)
		GL(GenProgramPipelines)(1, &changes->pipeline);
	for (size_t i = 0; i < CALL_COMPUTE_STAGE; i++) {
		if (has_subroutines(changes, stages[i]))
			return PQ_REFUSAL_SUBROUTINES;
	}
	if (!changes->fragment_program) {
		write_flat_source(changes->gl, changes->gl->is_es ? 310 : 150, text, sizeof(text));
		changes->fragment_program =
			GL(CreateShaderProgramv)(GL_FRAGMENT_SHADER, 1, &(const char *){ text });
	}
	if (!call_get_program_integer(changes->fragment_program, GL_LINK_STATUS))
		return PQ_REFUSAL_NOT_LINKED;
	GL(UseProgramStages)(changes->pipeline, GL_ALL_SHADER_BITS, changes->fragment_program);
	for (size_t i = 0; i < FRAGMENT_STAGE; i++) {
		if (stages[i])
			GL(UseProgramStages)(changes->pipeline, call_stages[i].bit, stages[i]);
	}
	GL(ValidateProgramPipeline)(changes->pipeline);
	GL(GetProgramPipelineiv)(changes->pipeline, GL_VALIDATE_STATUS, &is_valid);
	return is_valid ? PQ_REFUSAL_NONE : PQ_REFUSAL_NOT_LINKED;
}

static enum pq_refusal
use_pipeline(struct call_changes *changes)
{
	GLuint stages[CALL_COMPUTE_STAGE] = { 0 };

	for (size_t i = 0; i < CALL_COMPUTE_STAGE; i++) {
		GLenum type = call_stages[i].type;

		if (type == GL_VERTEX_SHADER || type == GL_FRAGMENT_SHADER ||
		    call_has_version(changes->gl, type == GL_GEOMETRY_SHADER ? 32 : 40, 32))
			GL(GetProgramPipelineiv)(changes->old_pipeline, type, (GLint *)&stages[i]);
	}
	if (!stages[FRAGMENT_STAGE])
		return PQ_REFUSAL_NO_FRAGMENT_SHADER;
	if (memcmp(stages, changes->checked_stages, sizeof(stages)) != 0) {
		memcpy(changes->checked_stages, stages, sizeof(stages));
		changes->pipeline_refusal = fill_pipeline(changes, stages);
	}
	if (!changes->pipeline_refusal)
		GL(BindProgramPipeline)(changes->pipeline);
	return changes->pipeline_refusal;
}

enum pq_refusal
call_flat_apply(struct call_changes *changes, struct call_context *context)
{
	if (changes->gl->version < 20)
		return PQ_REFUSAL_NO_FRAGMENT_SHADER;
	changes->old_program = call_get_integer(GL_CURRENT_PROGRAM);
	changes->old_pipeline = !changes->old_program && changes->has_pipelines
					? call_get_integer(GL_PROGRAM_PIPELINE_BINDING)
					: 0;
	if (changes->old_pipeline)
		return use_pipeline(changes);
	return changes->old_program || changes->gl->has_lists
		       ? use_twin(changes, context, changes->old_program)
		       : PQ_REFUSAL_NO_FRAGMENT_SHADER;
}

void
call_flat_undo(struct call_changes *changes)
{
	if (changes->old_pipeline)
		GL(BindProgramPipeline)(changes->old_pipeline);
	else
		GL(UseProgram)(changes->old_program);
}

void
call_flat_release(struct call_changes *changes)
{
	id_map_destroy_all(&changes->twins, destroy_twin);
}
