/*
 * A shader, in reports, is a linked program or the programs of a pipeline. A hash of the sources
 * names it in every run.
 */
#include <inttypes.h>
#include <stdio.h>

#include "layer/gl/calls/profiler.h"

#define MAX_SHADERS 64
#define PIECE_BYTES 32768
#define LABEL_BYTES 256

static const struct {
	GLenum type;
	GLbitfield bit;
	const char *name;
} stages[] = {
	{ GL_VERTEX_SHADER, GL_VERTEX_SHADER_BIT, "vertex" },
	{ GL_TESS_CONTROL_SHADER, GL_TESS_CONTROL_SHADER_BIT, "tessellation control" },
	{ GL_TESS_EVALUATION_SHADER, GL_TESS_EVALUATION_SHADER_BIT, "tessellation evaluation" },
	{ GL_GEOMETRY_SHADER, GL_GEOMETRY_SHADER_BIT, "geometry" },
	{ GL_FRAGMENT_SHADER, GL_FRAGMENT_SHADER_BIT, "fragment" },
	{ GL_COMPUTE_SHADER, GL_COMPUTE_SHADER_BIT, "compute" },
	{ 0, 0, "other" },
};

/* Those before it are a draw's. */
#define COMPUTE_STAGE 5

struct label {
	char text[LABEL_BYTES];
	uint64_t hash;
};

struct program {
	uint64_t hash; /* 0 until it is linked */
	GLbitfield stage_bits;
	bool was_used;
	bool has_failed; /* its latest link did; where it is in use, the one before still runs */
	struct label label;
};

struct pipeline {
	uint32_t programs[COMPUTE_STAGE + 1];
	struct label label;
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
	return capture_check_memory(text->file);
}

/* Whether the group has yet to record what @key stands for. This and the next five need the lock.
 */
static bool
is_new(struct call_group *group, uint64_t key)
{
	if (id_map_get(&group->recorded, key))
		return false;
	id_map_set(&group->recorded, key, true);
	return true;
}

/* Never NULL: a name that is not in use has no hash and no stages. */
static const struct program *
get_program(const struct call_context *context, uint32_t name)
{
	static const struct program none;
	const struct program *program = id_map_get_pointer(&context->group->programs, name);

	return program ? program : &none;
}

static void
record_source(uint64_t shader, const char *text, size_t size)
{
	for (size_t at = 0; at < size; at += PIECE_BYTES) {
		const struct pq_shader_record record = { .shader = shader, .offset = (uint32_t)at };

		pq_spool_add(PQ_RECORD_SHADER | PQ_RECORD_KEEP, &record, sizeof(record), text + at,
			     MIN(size - at, PIECE_BYTES));
	}
}

static void
record_label(uint64_t shader, const char *text)
{
	const struct pq_label_record record = { .kind = PQ_LABEL_SHADER, .object = shader };

	if (shader && *text)
		pq_spool_add(PQ_RECORD_LABEL | PQ_RECORD_KEEP, &record, sizeof(record), text,
			     strlen(text));
}

/* Its source names its programs' shaders. With no label of its own, it has theirs. */
static void
record_pipeline(const struct call_context *context, const struct pipeline *pipeline,
		uint64_t shader)
{
	char source[COMPUTE_STAGE * 80], labels[COMPUTE_STAGE * (LABEL_BYTES + 3)] = "";
	char *source_end = source, *labels_end = labels;
	const struct program *previous = NULL;

	for (size_t stage = 0; stage < COMPUTE_STAGE; stage++) {
		const struct program *program = get_program(context, pipeline->programs[stage]);

		if (!program->hash)
			continue;
		source_end += sprintf(source_end, "// %s shader: that of %016" PRIx64 "\n",
				      stages[stage].name, program->hash);
		if (program != previous && *program->label.text)
			labels_end = stpcpy(stpcpy(labels_end, *labels ? " + " : ""),
					    program->label.text);
		previous = program;
	}
	record_source(shader, source, (size_t)(source_end - source));
	record_label(shader, *pipeline->label.text ? pipeline->label.text : labels);
}

/* Programs swap stages for each draw, so a combination that is known costs no record. */
static uint64_t
name_pipeline(struct call_context *context, const struct pipeline *pipeline)
{
	uint64_t shader = 0, labels = pipeline->label.hash;

	for (size_t stage = 0; stage < COMPUTE_STAGE; stage++) {
		const struct program *program = get_program(context, pipeline->programs[stage]);

		if (program->hash)
			shader = hash_u64(hash_u64(shader, stage), program->hash) | 1;
		labels = hash_u64(labels, program->label.hash);
	}
	if (shader && is_new(context->group, hash_u64(shader, labels)))
		record_pipeline(context, pipeline, shader);
	return shader;
}

/* A program that is in use comes before the pipeline. */
static void
update_shaders(struct call_context *context)
{
	const struct pipeline *pipeline =
		context->program ? NULL
				 : id_map_get_pointer(&context->pipelines, context->pipeline);

	pthread_mutex_lock(&context->group->lock);
	context->compute_shader = get_program(context, pipeline ? pipeline->programs[COMPUTE_STAGE]
								: context->program)
					  ->hash;
	context->draw_shader =
		pipeline ? name_pipeline(context, pipeline) : context->compute_shader;
	pthread_mutex_unlock(&context->group->lock);
}

/* Closes and frees @source. */
static void
define(struct call_context *context, uint32_t name, GLbitfield stage_bits, struct text *source)
{
	fclose(source->file);

	uint64_t hash = hash_bytes(0, source->bytes, source->size) | 1;
	pthread_mutex_lock(&context->group->lock);
	struct program *program = capture_check_memory(
		id_map_obtain(&context->group->programs, name, sizeof(*program)));
	if (program) {
		program->hash = hash;
		program->stage_bits = stage_bits;
		program->has_failed = false;
		if (is_new(context->group, hash))
			record_source(hash, source->bytes, source->size);
		record_label(hash, program->label.text);
	}
	pthread_mutex_unlock(&context->group->lock);
	free(source->bytes);
	update_shaders(context);
}

static size_t
find_stage(GLenum type)
{
	size_t stage = 0;

	while (stages[stage].type && stages[stage].type != type)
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
	fprintf(file, "// %s shader\n", stages[stage].name);

	/* Shaders from binaries have only their names to tell them apart. */
	if (source)
		fprintf(file, "%s\n", source);
	else
		fprintf(file, "// object %u of program %u, which has no source\n", shader, program);
	free(source);
	return true;
}

static bool
was_used(const struct call_context *context, uint32_t name)
{
	pthread_mutex_lock(&context->group->lock);
	bool answer = get_program(context, name)->was_used;
	pthread_mutex_unlock(&context->group->lock);
	return answer;
}

/* Asking waits for a link in the background, so it is only for a program that may be in use. */
static bool
has_failed_again(struct call_context *context, uint32_t name)
{
	GLint is_linked = GL_FALSE;

	if (!was_used(context, name) || !call_context_is_usable(context) ||
	    !LAYER_NEXT(glIsProgram)(name))
		return false;
	LAYER_NEXT(glGetProgramiv)(name, GL_LINK_STATUS, &is_linked);

	pthread_mutex_lock(&context->group->lock);
	struct program *program = id_map_get_pointer(&context->group->programs, name);
	if (program)
		program->has_failed = !is_linked;
	pthread_mutex_unlock(&context->group->lock);
	return !is_linked;
}

static void
define_from_shaders(struct call_context *context, uint32_t program)
{
	GLuint shaders[MAX_SHADERS];
	GLsizei count = 0;
	GLbitfield stage_bits = 0;
	struct text source;

	if (context->gl->version < 20 || !LAYER_NEXT(glIsProgram)(program) || !text_open(&source))
		return;

	/* By stage, since drivers list them in any order. */
	LAYER_NEXT(glGetAttachedShaders)(program, MAX_SHADERS, &count, shaders);
	for (size_t stage = 0; stage < ARRAY_SIZE(stages); stage++) {
		for (GLsizei i = 0; i < count; i++) {
			if (print_if_of_stage(source.file, program, shaders[i], stage))
				stage_bits |= stages[stage].bit;
		}
	}
	define(context, program, stage_bits, &source);
}

/* Afterwards, asking about the program would wait for a link in the background. */
void
call_program_prepare_link(struct call_context *context, uint32_t program)
{
	if (!was_used(context, program))
		define_from_shaders(context, program);
}

void
call_program_finish_link(struct call_context *context, uint32_t program)
{
	if (was_used(context, program) && !has_failed_again(context, program))
		define_from_shaders(context, program);
}

void
call_program_load_binary(struct call_context *context, uint32_t program, const char *binary,
			 int size_bytes)
{
	struct text source;

	if (!program || !binary || size_bytes <= 0 || has_failed_again(context, program) ||
	    !text_open(&source))
		return;
	fprintf(source.file, "// a program binary of %d bytes, hash %016" PRIx64 "\n", size_bytes,
		hash_bytes(0, binary, (size_t)size_bytes));
	define(context, program, GL_ALL_SHADER_BITS, &source);
}

void
call_program_create(struct call_context *context, uint32_t name)
{
	pthread_mutex_lock(&context->group->lock);
	struct program *deleted = id_map_get_pointer(&context->group->programs, name);
	if (deleted)
		*deleted = (struct program){ 0 };
	pthread_mutex_unlock(&context->group->lock);
}

void
call_program_create_linked(struct call_context *context, uint32_t program, GLenum type, int count,
			   const char *const *strings)
{
	size_t stage = find_stage(type);
	struct text source;

	call_program_create(context, program);
	if (!program || !strings || !text_open(&source))
		return;
	fprintf(source.file, "// %s shader\n", stages[stage].name);
	for (int i = 0; i < count; i++)
		fputs(strings[i] ? strings[i] : "", source.file);
	fputc('\n', source.file);
	define(context, program, stages[stage].bit, &source);
}

static void
set_label(struct label *label, const char *text, size_t length)
{
	snprintf(label->text, sizeof(label->text), "%.*s", (int)MIN(length, sizeof(label->text)),
		 text ? text : "");
	label->hash = hash_bytes(0, label->text, strlen(label->text));
}

void
call_program_label(struct call_context *context, uint32_t name, const char *text, size_t length)
{
	pthread_mutex_lock(&context->group->lock);
	struct program *program = capture_check_memory(
		id_map_obtain(&context->group->programs, name, sizeof(*program)));
	if (program) {
		set_label(&program->label, text, length);
		record_label(program->hash, program->label.text);
	}
	pthread_mutex_unlock(&context->group->lock);
	update_shaders(context);
}

/* False if GL refuses, as it does a program that is not linked. 0 is none, and has no stages. */
static bool
put_in_use(struct call_context *context, uint32_t name, GLbitfield *stage_bits)
{
	pthread_mutex_lock(&context->group->lock);
	struct program *program = id_map_get_pointer(&context->group->programs, name);
	bool is_linked = program && program->hash && !program->has_failed;
	*stage_bits = is_linked ? program->stage_bits : 0;
	if (is_linked)
		program->was_used = true;
	pthread_mutex_unlock(&context->group->lock);
	return is_linked || !name;
}

void
call_program_use(struct call_context *context, uint32_t program)
{
	GLbitfield stage_bits;

	if (!put_in_use(context, program, &stage_bits))
		return;
	context->program = program;
	update_shaders(context);
}

void
call_programs_destroy(struct call_group *group)
{
	id_map_destroy_all(&group->programs, free);
	id_map_clear(&group->recorded);
}

static struct pipeline *
obtain_pipeline(struct call_context *context, uint32_t name)
{
	return name ? capture_check_memory(
			      id_map_obtain(&context->pipelines, name, sizeof(struct pipeline)))
		    : NULL;
}

void
call_pipeline_bind(struct call_context *context, uint32_t pipeline)
{
	context->pipeline = pipeline;
	update_shaders(context);
}

void
call_pipeline_use_stages(struct call_context *context, uint32_t name, GLbitfield stage_bits,
			 uint32_t program)
{
	struct pipeline *pipeline = obtain_pipeline(context, name);
	GLbitfield has_bits;

	if (!pipeline || !put_in_use(context, program, &has_bits))
		return;
	for (size_t stage = 0; stage <= COMPUTE_STAGE; stage++) {
		if (stage_bits & stages[stage].bit)
			pipeline->programs[stage] = has_bits & stages[stage].bit ? program : 0;
	}
	update_shaders(context);
}

void
call_pipeline_label(struct call_context *context, uint32_t name, const char *text, size_t length)
{
	struct pipeline *pipeline = obtain_pipeline(context, name);

	if (pipeline)
		set_label(&pipeline->label, text, length);
	update_shaders(context);
}

void
call_pipelines_delete(struct call_context *context, int count, const GLuint *names)
{
	for (int i = 0; names && i < count; i++) {
		free(id_map_get_pointer(&context->pipelines, names[i]));
		id_map_remove(&context->pipelines, names[i]);
		if (names[i] == context->pipeline)
			call_pipeline_bind(context, 0);
	}
}
