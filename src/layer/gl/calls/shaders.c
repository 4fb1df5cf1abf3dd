/* A shader, in reports, is a linked program. A hash of its sources names it in every run. */
#include <inttypes.h>
#include <stdio.h>

#include "layer/gl/calls/recorder.h"

#define MAX_SHADERS 64
#define PIECE_BYTES 32768
#define STAGE_COUNT 6 /* bits of glUseProgramStages */

struct program {
	uint64_t hash; /* 0 until it is linked */
	char label[256];
};

struct pipeline {
	uint32_t programs[STAGE_COUNT];
	uint64_t hash; /* as last recorded */
};

/* Text that is built up in memory. */
struct text {
	FILE *file;
	char *bytes;
	size_t size;
};

static bool
text_open(struct text *text)
{
	text->file = open_memstream(&text->bytes, &text->size);
	return text->file;
}

/* Records the text as a shader's source, unless it has the hash @known. Returns its hash. */
static uint64_t
text_record(struct text *text, uint64_t known)
{
	fclose(text->file);

	uint64_t hash = hash_bytes(0, text->bytes, text->size) | 1;
	for (size_t at = 0; hash != known && at < text->size; at += PIECE_BYTES) {
		const struct pq_shader_record record = { .shader = hash, .offset = (uint32_t)at };

		pq_spool_add(PQ_RECORD_SHADER | PQ_RECORD_KEEP, &record, sizeof(record),
			     text->bytes + at, MIN(text->size - at, PIECE_BYTES));
	}
	free(text->bytes);
	return hash;
}

static uint64_t
get_hash(const struct call_context *context, uint32_t name)
{
	pthread_mutex_lock(&call_lock);
	const struct program *program = id_map_get_pointer(&context->group->programs, name);
	uint64_t hash = program ? program->hash : 0;
	pthread_mutex_unlock(&call_lock);
	return hash;
}

static void
record_label(const struct program *program)
{
	const struct pq_label_record record = { .kind = PQ_LABEL_SHADER, .object = program->hash };

	if (program->hash && program->label[0])
		pq_spool_add(PQ_RECORD_LABEL | PQ_RECORD_KEEP, &record, sizeof(record),
			     program->label, strlen(program->label));
}

static void
define(struct call_context *context, uint32_t name, struct text *source)
{
	uint64_t hash = text_record(source, get_hash(context, name));

	pthread_mutex_lock(&call_lock);
	struct program *program = id_map_obtain(&context->group->programs, name, sizeof(*program));
	if (program) {
		/* Drivers give a deleted program's name to the next, which has no label. */
		if (program->hash && program->hash != hash)
			program->label[0] = '\0';
		program->hash = hash;
		record_label(program);
	}
	pthread_mutex_unlock(&call_lock);
	if (context->program == name)
		context->shader = hash;
}

static const struct {
	GLenum type;
	const char *name;
} stages[] = {
	{ GL_VERTEX_SHADER, "vertex" },
	{ GL_TESS_CONTROL_SHADER, "tessellation control" },
	{ GL_TESS_EVALUATION_SHADER, "tessellation evaluation" },
	{ GL_GEOMETRY_SHADER, "geometry" },
	{ GL_FRAGMENT_SHADER, "fragment" },
	{ GL_COMPUTE_SHADER, "compute" },
	{ 0, "other" },
};

static size_t
find_stage(GLenum type)
{
	size_t stage = 0;

	while (stages[stage].type && stages[stage].type != type)
		stage++;
	return stage;
}

static void
print_if_of_stage(FILE *file, GLuint shader, size_t stage)
{
	GLint type = 0, size = 0;

	LAYER_NEXT(glGetShaderiv)(shader, GL_SHADER_TYPE, &type);
	if (find_stage((GLenum)type) != stage)
		return;
	LAYER_NEXT(glGetShaderiv)(shader, GL_SHADER_SOURCE_LENGTH, &size);

	char *source = size > 0 ? calloc((size_t)size + 1, 1) : NULL;
	if (source)
		LAYER_NEXT(glGetShaderSource)(shader, size, NULL, source);
	fprintf(file, "// %s shader\n", stages[stage].name);
	/* Shaders from binaries have only their names to tell them apart. */
	if (source)
		fprintf(file, "%s\n", source);
	else
		fprintf(file, "// object %u, which has no source\n", shader);
	free(source);
}

void
call_program_link(struct call_context *context, uint32_t program)
{
	GLuint shaders[MAX_SHADERS];
	GLsizei count = 0;
	struct text source;

	if (context->gl.version < 20 || !LAYER_NEXT(glIsProgram)(program) || !text_open(&source))
		return;

	/* By stage, since drivers list them in any order. */
	LAYER_NEXT(glGetAttachedShaders)(program, MAX_SHADERS, &count, shaders);
	for (size_t stage = 0; stage < ARRAY_SIZE(stages); stage++) {
		for (GLsizei i = 0; i < count; i++)
			print_if_of_stage(source.file, shaders[i], stage);
	}
	define(context, program, &source);
}

void
call_program_load_binary(struct call_context *context, uint32_t program, const char *binary,
			 int size_bytes)
{
	struct text source;

	if (!binary || size_bytes <= 0 || !text_open(&source))
		return;
	fprintf(source.file, "// a program binary of %d bytes, hash %016" PRIx64 "\n", size_bytes,
		hash_bytes(0, binary, (size_t)size_bytes));
	define(context, program, &source);
}

void
call_program_create(struct call_context *context, uint32_t program, GLenum stage, int count,
		    const char *const *strings)
{
	struct text source;

	if (!program || !strings || !text_open(&source))
		return;
	fprintf(source.file, "// %s shader\n", stages[find_stage(stage)].name);
	for (int i = 0; i < count; i++)
		fputs(strings[i] ? strings[i] : "", source.file);
	fputc('\n', source.file);
	define(context, program, &source);
}

void
call_program_label(struct call_context *context, uint32_t name, const char *text, size_t length)
{
	pthread_mutex_lock(&call_lock);
	struct program *program = id_map_obtain(&context->group->programs, name, sizeof(*program));
	if (program) {
		snprintf(program->label, sizeof(program->label), "%.*s",
			 (int)MIN(length, sizeof(program->label)), text ? text : "");
		record_label(program);
	}
	pthread_mutex_unlock(&call_lock);
}

/* A pipeline counts as a shader of its own, whose source names those of its stages. */
static uint64_t
get_pipeline_hash(struct call_context *context)
{
	struct pipeline *pipeline = id_map_get_pointer(&context->pipelines, context->pipeline);
	struct text source;

	if (!pipeline || !text_open(&source))
		return 0;
	for (size_t stage = 0; stage < STAGE_COUNT; stage++) {
		if (pipeline->programs[stage])
			fprintf(source.file, "// a pipeline with shader %016" PRIx64 "\n",
				get_hash(context, pipeline->programs[stage]));
	}
	return pipeline->hash = text_record(&source, pipeline->hash);
}

void
call_program_use(struct call_context *context, uint32_t program)
{
	uint64_t hash = program ? get_hash(context, program) : get_pipeline_hash(context);

	/* GL refuses a program that was never linked. */
	if (hash || !program) {
		context->program = program;
		context->shader = hash;
	}
}

void
call_pipeline_bind(struct call_context *context, uint32_t pipeline)
{
	context->pipeline = pipeline;
	if (!context->program)
		context->shader = get_pipeline_hash(context);
}

void
call_pipeline_use_stages(struct call_context *context, uint32_t name, uint32_t stage_bits,
			 uint32_t program)
{
	struct pipeline *pipeline = id_map_obtain(&context->pipelines, name, sizeof(*pipeline));

	for (size_t stage = 0; pipeline && stage < STAGE_COUNT; stage++) {
		if (stage_bits >> stage & 1)
			pipeline->programs[stage] = program;
	}
	if (name == context->pipeline)
		call_pipeline_bind(context, name);
}

void
call_programs_destroy(struct call_group *group)
{
	id_map_destroy_all(&group->programs, free);
}
