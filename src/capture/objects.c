#include "capture/objects.h"

#include <inttypes.h>
#include <stdio.h>

#include "capture/spool.h"
#include "perfquery/recording/call-records.h"

#define PIECE_BYTES 32768
#define LABEL_BYTES 1024

/* Parts that are linked or labelled anew leave their old combinations behind. */
#define MOST_COMBINATIONS 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_map source_users; /* how many shaders have each hash */
static uint64_t last_id;

void *
capture_check_memory(void *allocated)
{
	static const char lack[] =
		"memory ran out in the program, so some calls are missing or have the wrong names";

	if (!allocated) {
		pq_spool_add(CAPTURE_MESSAGE_LOG, lack, strlen(lack), NULL, 0);
		pq_spool_add_fact("missing.calls", lack);
		pq_spool_add_flags(PQ_RESULT_INCOMPLETE);
	}
	return allocated;
}

void
capture_release(uint32_t type, const void *key, size_t key_bytes)
{
	struct pq_release_record record = { type, (uint32_t)key_bytes };

	memcpy(&record.key, key, key_bytes);
	pq_spool_add(PQ_RECORD_RELEASE, &record, sizeof(record), NULL, 0);
}

/* Each program counts from a place of its own, even one that a process executes later. */
uint64_t
capture_object_get_id(struct capture_object *object)
{
	if (object->id)
		return object->id;
	pthread_mutex_lock(&lock);
	if (!last_id)
		last_id = hash_u64(hash_u64(0, capture_get_process_id()), monotonic_ns());
	object->id = ++last_id;
	pthread_mutex_unlock(&lock);
	return object->id;
}

void
capture_object_end(struct capture_object *object)
{
	if (object->label)
		capture_release(PQ_RECORD_OBJECT_LABEL, &object->id, sizeof(object->id));
	free(object->label);
	*object = (struct capture_object){ 0 };
}

void
capture_object_set_label(struct capture_object *object, const char *text, size_t length)
{
	length = MIN(length, LABEL_BYTES);
	if (object->label && strlen(object->label) == length &&
	    !memcmp(object->label, text, length))
		return;
	if (object->label)
		capture_object_end(object);
	object->label = length ? capture_check_memory(strndup(text, length)) : NULL;
	if (object->label) {
		const struct pq_object_label_record record = { capture_object_get_id(object) };

		pq_spool_add(PQ_RECORD_OBJECT_LABEL | PQ_RECORD_KEEP, &record, sizeof(record), text,
			     length);
	}
}

/* A source has its records for as long as some shader has it. */
void
capture_shader_describe(struct capture_shader *shader, uint64_t hash, const char *text,
			size_t size_bytes)
{
	pthread_mutex_lock(&lock);

	uint64_t users = id_map_get(&source_users, hash);
	for (size_t at = 0; !users && at < size_bytes; at += PIECE_BYTES) {
		const struct pq_shader_record record = { .shader = hash, .offset = (uint32_t)at };

		pq_spool_add(PQ_RECORD_SHADER | PQ_RECORD_KEEP, &record, sizeof(record), text + at,
			     MIN(size_bytes - at, PIECE_BYTES));
	}
	if (hash)
		id_map_set(&source_users, hash, users + 1);
	users = id_map_get(&source_users, shader->hash);
	if (users > 1) {
		id_map_set(&source_users, shader->hash, users - 1);
	} else if (users) {
		id_map_remove(&source_users, shader->hash);
		capture_release(PQ_RECORD_SHADER, &shader->hash, sizeof(shader->hash));
	}
	pthread_mutex_unlock(&lock);
	shader->hash = hash;
}

void
capture_shader_set_source(struct capture_shader *shader, const char *text, size_t size_bytes)
{
	capture_shader_describe(shader, hash_bytes(0, text, size_bytes) | 1, text, size_bytes);
}

void
capture_shader_end(struct capture_shader *shader)
{
	capture_shader_describe(shader, 0, NULL, 0);
	capture_object_end(&shader->object);
}

static void
destroy_combination(void *shader)
{
	capture_shader_end(shader);
	free(shader);
}

void
capture_combinations_end(struct id_map *known)
{
	id_map_destroy_all(known, destroy_combination);
}

/* Its source names its parts. */
static void
describe(struct capture_shader *shader, uint64_t hash, const struct capture_shader_part *parts,
	 size_t count)
{
	char source[4096], label[LABEL_BYTES];
	FILE *sources = fmemopen(source, sizeof(source), "w");
	FILE *labels = fmemopen(label, sizeof(label), "w");
	const struct capture_shader *previous = NULL;

	*source = *label = '\0';
	for (size_t i = 0; sources && labels && i < count; i++) {
		const struct capture_shader *part = parts[i].shader;

		if (!part)
			continue;
		fprintf(sources, "// %s shader: that of %016" PRIx64 "\n", parts[i].stage,
			part->hash);
		if (part != previous && part->object.label)
			fprintf(labels, "%s%s", ftell(labels) ? " + " : "", part->object.label);
		previous = part;
	}
	if (capture_check_memory(sources))
		fclose(sources);
	if (capture_check_memory(labels))
		fclose(labels);
	capture_shader_describe(shader, hash, source, strnlen(source, sizeof(source)));
	capture_object_set_label(&shader->object, label, strnlen(label, sizeof(label)));
}

struct capture_shader *
capture_shader_combine(struct id_map *known, const struct capture_shader_part *parts, size_t count)
{
	uint64_t hash = 0, labels = 0;

	for (size_t i = 0; i < count; i++) {
		const struct capture_shader *part = parts[i].shader;

		if (part) {
			hash = hash_u64(hash_u64(hash, i), part->hash) | 1;
			labels = hash_u64(labels, part->object.label ? part->object.id : 0);
		}
	}
	if (known->count > MOST_COMBINATIONS)
		capture_combinations_end(known);

	struct capture_shader *shader =
		hash ? capture_check_memory(
			       id_map_obtain(known, hash_u64(hash, labels), sizeof(*shader)))
		     : NULL;
	if (shader && !shader->hash)
		describe(shader, hash, parts, count);
	return shader;
}

void
capture_objects_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	source_users = (struct id_map){ 0 };
	last_id = 0;
}
