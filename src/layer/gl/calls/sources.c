/* The text that names a program in every run: its shaders' sources, stage by stage. */
#include <inttypes.h>
#include <stdio.h>

#include "layer/gl/calls/profiler.h"

#define MAX_SHADERS 64

const struct call_stage call_stages[] = {
	{ GL_VERTEX_SHADER, GL_VERTEX_SHADER_BIT, "vertex" },
	{ GL_TESS_CONTROL_SHADER, GL_TESS_CONTROL_SHADER_BIT, "tessellation control" },
	{ GL_TESS_EVALUATION_SHADER, GL_TESS_EVALUATION_SHADER_BIT, "tessellation evaluation" },
	{ GL_GEOMETRY_SHADER, GL_GEOMETRY_SHADER_BIT, "geometry" },
	{ GL_FRAGMENT_SHADER, GL_FRAGMENT_SHADER_BIT, "fragment" },
	{ GL_COMPUTE_SHADER, GL_COMPUTE_SHADER_BIT, "compute" },
	{ 0, 0, "other" },
};

static FILE *
open_text(struct call_source *source)
{
	return capture_check_memory(open_memstream(&source->text, &source->size_bytes));
}

static size_t
find_stage(GLenum type)
{
	size_t stage = 0;

	while (call_stages[stage].type && call_stages[stage].type != type)
		stage++;
	return stage;
}

/* Returns whether the shader is of that stage. */
static bool
print_if_of_stage(FILE *file, GLuint program, GLuint shader, size_t stage)
{
	GLint type = 0, size = 0;

	LAYER_NEXT(glGetShaderiv)(shader, GL_SHADER_TYPE, &type);
	if (find_stage((GLenum)type) != stage)
		return false;
	LAYER_NEXT(glGetShaderiv)(shader, GL_SHADER_SOURCE_LENGTH, &size);

	char *source = size > 0 ? capture_check_memory(calloc((size_t)size + 1, 1)) : NULL;
	if (source)
		LAYER_NEXT(glGetShaderSource)(shader, size, NULL, source);
	fprintf(file, "// %s shader\n", call_stages[stage].name);

	/* Shaders from binaries have only their names to tell them apart. */
	if (source)
		fprintf(file, "%s\n", source);
	else
		fprintf(file, "// object %u of program %u, which has no source\n", shader, program);
	free(source);
	return true;
}

struct call_source
call_source_from_shaders(const struct pq_gl *gl, uint32_t program)
{
	struct call_source source = { 0 };
	GLuint shaders[MAX_SHADERS];
	GLsizei count = 0;

	FILE *file =
		gl->version >= 20 && LAYER_NEXT(glIsProgram)(program) ? open_text(&source) : NULL;
	if (!file)
		return source;

	/* By stage, since drivers list them in any order. */
	LAYER_NEXT(glGetAttachedShaders)(program, MAX_SHADERS, &count, shaders);
	for (size_t stage = 0; stage < ARRAY_SIZE(call_stages); stage++) {
		for (GLsizei i = 0; i < count; i++) {
			if (print_if_of_stage(file, program, shaders[i], stage))
				source.stage_bits |= call_stages[stage].bit;
		}
	}
	fclose(file);
	return source;
}

struct call_source
call_source_from_binary(const char *binary, int size_bytes)
{
	struct call_source source = { .stage_bits = GL_ALL_SHADER_BITS };

	FILE *file = binary && size_bytes > 0 ? open_text(&source) : NULL;
	if (!file)
		return source;
	fprintf(file, "// a program binary of %d bytes, hash %016" PRIx64 "\n", size_bytes,
		hash_bytes(0, binary, (size_t)size_bytes));
	fclose(file);
	return source;
}

struct call_source
call_source_from_strings(GLenum type, int count, const char *const *strings)
{
	const struct call_stage *stage = &call_stages[find_stage(type)];
	struct call_source source = { .stage_bits = stage->bit };

	FILE *file = strings ? open_text(&source) : NULL;
	if (!file)
		return source;
	fprintf(file, "// %s shader\n", stage->name);
	for (int i = 0; i < count; i++)
		fputs(strings[i] ? strings[i] : "", file);
	fputc('\n', file);
	fclose(file);
	return source;
}
