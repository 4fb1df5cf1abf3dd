/* The calls of the frames that keep them, with their shaders and threads. */
#include <inttypes.h>

#include "analysis/html/parts.h"
#include "analysis/model/passes.h"
#include "perfquery/gl/enum-names.h"

#define SHADER_BYTES 1500000
#define OBJECT_NAME_BYTES 224

struct call_writer {
	struct visitor visitor;
	struct id_map shaders, threads; /* those seen */
	uint64_t end_bytes;
	uint64_t left_out;
};

/* Calls with no work for the GPU end after the scope, or the stack. */
static const char call_fields[] =
	"frame number function thread start cpu scope stack count kind gpu gpuStart gap doubt "
	"inRun executed pass shader target pixels upload batch batchGap state stateGap features "
	"countedWithOthers set measure";

/* A shader is its source under one label. */
struct shader {
	uint64_t hash;
	const char *label;
	char key[2 * SHADER_NAME_BYTES]; /* begins with the hash */
};

static uint64_t
intern_shader(struct call_writer *writer, const struct gl_call *call)
{
	struct page *page = writer->visitor.user;

	if (!call->shader || !call_kind_is_shaded(call->kind))
		return UINT64_MAX;

	const char *label = call_log_get_label(page->model->log, call->label_key);
	uint64_t key = call_shader_key(call->shader, label);
	struct shader *shader = id_map_obtain(&writer->shaders, key, sizeof(*shader));
	page->lacks_memory |= !shader;
	if (!shader)
		return UINT64_MAX;
	if (!shader->hash) {
		*shader = (struct shader){ call->shader, label };
		snprintf(shader->key, sizeof(shader->key), "%016" PRIx64 "%.0" PRIx64, call->shader,
			 label ? key : 0);
	}
	return page_intern(page, shader->key);
}

/* Such as "Texture 7 atlas". */
static void
name_object(const struct page *page, const struct gl_call *call, char text[OBJECT_NAME_BYTES])
{
	const char *label = call_log_get_label(page->model->log, call->label_key);
	const char *picture = view_is_of_vulkan(page->model->reader) ? "Image" : "Texture";

	snprintf(text, OBJECT_NAME_BYTES, label ? "%s %" PRIu32 " \"%.200s\"" : "%s %" PRIu32,
		 call->kind == PQ_CALL_BUFFER_UPLOAD ? "Buffer" : picture, call->object, label);
}

static uint64_t
intern_target(struct page *page, const struct gl_call *call)
{
	const char *label = call_log_get_label(page->model->log, call->framebuffer_label_key);
	char name[OBJECT_NAME_BYTES];

	if (call->kind != PQ_CALL_DRAW && call->kind != PQ_CALL_CLEAR && call->kind != PQ_CALL_BLIT)
		return UINT64_MAX;
	if (call->object) {
		name_object(page, call, name);
		return page_intern(page, name);
	}
	snprintf(name, sizeof(name), "Framebuffer %" PRIu32, call->framebuffer);
	return page_intern(page, label ? label : call->framebuffer ? name : "The window");
}

static uint64_t
intern_pass(struct page *page, const struct gl_call *call)
{
	char name[PASS_NAME_BYTES];

	if (!call_is_in_pass(call))
		return UINT64_MAX;

	const struct pass pass = pass_of_call(call);
	return page_intern(page, pass_get_name(&pass, page->model->log, name));
}

static uint64_t
intern_upload(struct page *page, const struct gl_call *call)
{
	char text[480], name[OBJECT_NAME_BYTES], size[32] = "size unknown", extent[160] = "";
	char format[PQ_GL_ENUM_BYTES];

	if (call->kind != PQ_CALL_TEXTURE_UPLOAD && call->kind != PQ_CALL_BUFFER_UPLOAD)
		return UINT64_MAX;
	name_object(page, call, name);
	if (call->size_bytes != PQ_CALL_UNKNOWN)
		output_format_cell(&cell_uint(call->size_bytes), "bytes", size, sizeof(size));
	if (call->width)
		snprintf(extent, sizeof(extent), ", %" PRIu32 " x %" PRIu32 " x %" PRIu32 ", %s",
			 call->width, call->height, call->depth,
			 pq_gl_format_enum(call->format, format));
	snprintf(text, sizeof(text), "%s, %s%s", name, size, extent);
	return page_intern(page, text);
}

/* Why its GPU time is not exact. */
static uint64_t
intern_doubt(struct page *page, const struct gl_call *call)
{
	if (call->gpu_ns == PQ_CALL_UNKNOWN ||
	    (!call->doubt && !call_is_sum_estimated(call->gpu_ns, call_get_doubt_ns(call))))
		return UINT64_MAX;
	if (call->doubt || call->gpu_idle_ns > call->gpu_error_ns)
		return page_intern(page, call_doubt_get_reason(call->doubt));
	return page_intern(page, call_doubt_get_reason(PQ_DOUBT_TOO_SHORT));
}

static void
write_batch(struct call_writer *writer, const struct gl_call *call)
{
	struct page *page = writer->visitor.user;
	struct cell batch = timeline_find_batch(&writer->visitor.model->timeline, call);

	if (batch.type == CELL_UINT)
		page->lacks_memory |= !id_map_set(&page->carriers, batch.uint, true);
	json_uint(page->json, NULL, batch.type == CELL_UINT ? batch.uint : UINT64_MAX);
	json_uint(page->json, NULL,
		  batch.type == CELL_NULL ? page_intern(page, batch.text) : UINT64_MAX);
}

/* In Vulkan, several draws may have their counters in a record that comes before them. */
static bool
is_counted_with_others(const struct gl_call *call)
{
	return call->is_executed && !call->is_light && call_kind_is_shaded(call->kind) &&
	       (call->is_counted_with_pass || !call->lacks_counters);
}

static void
write_work(struct call_writer *writer, const struct page_frame *frame, const struct gl_call *call)
{
	struct page *page = writer->visitor.user;
	struct json *json = page->json;

	json_uint(json, NULL, page_intern(page, call_kind_get_name(call->kind)));
	json_uint(json, NULL, call->gpu_ns);
	json_cell(json, NULL, page_time(page, call->gpu_start_ns));
	json_uint(json, NULL,
		  call->gap && call->gpu_ns == PQ_CALL_UNKNOWN
			  ? page_intern(page, call_gap_get_reason(call->gap))
			  : UINT64_MAX);
	json_uint(json, NULL, intern_doubt(page, call));
	json_uint(json, NULL, call->is_in_run);
	json_uint(json, NULL, call->is_executed);
	json_uint(json, NULL, intern_pass(page, call));
	json_uint(json, NULL, intern_shader(writer, call));
	json_uint(json, NULL, intern_target(page, call));
	json_uint(json, NULL, call->pixels);
	json_uint(json, NULL, intern_upload(page, call));
	write_batch(writer, call);
	page_write_call_state(page, frame, call);
	if (call->counters || is_counted_with_others(call))
		json_uint(json, NULL, !call->counters);
	if (call->counters) {
		struct rule_evidence evidence[RULES_MAX];
		struct rule_verdict verdict =
			assessment_judge_call(page->assessment, call, evidence);

		json_uint(json, NULL, page_intern_set(page, call->counters->set));
		page_write_measure(page, NULL, call->counters, verdict.found, evidence);
	}
}

static int
on_call(void *state, const struct gl_call *call)
{
	struct call_writer *writer = state;
	struct page *page = writer->visitor.user;
	struct json *json = page->json;
	struct page_frame *frame = page_find_frame(page, call->process, call->frame);
	uint64_t before_bytes = page_get_size_bytes(page);

	if (!frame || !frame->has_calls)
		return 0;
	if (before_bytes > writer->end_bytes ||
	    (frame->is_partial &&
	     (page_get_cost_class(call) < frame->least_cost || !frame->room_bytes))) {
		writer->left_out++;
		return 0;
	}
	json_begin(json, NULL, '[');
	json_uint(json, NULL, frame->index);
	json_uint(json, NULL,
		  call_is_single(call) || (call->is_executed && call->counters) ? call->number
										: UINT64_MAX);
	json_uint(json, NULL, page_intern(page, call->function));
	json_uint(json, NULL, call->thread);
	json_cell(json, NULL, page_time(page, call->start_ns));
	json_uint(json, NULL, call->cpu_ns);
	json_uint(json, NULL, page_intern(page, call->scope));

	bool has_work =
		call->kind != PQ_CALL_OTHER || call->gpu_ns != PQ_CALL_UNKNOWN || call->is_executed;
	if (has_work || call->is_sum || call->stack)
		json_uint(json, NULL, page_intern_stack(page, call->stack));
	if (has_work || call->is_sum)
		json_uint(json, NULL, call_is_single(call) ? UINT64_MAX : call->count);
	if (has_work)
		write_work(writer, frame, call);
	json_end(json, ']');
	if (frame->is_partial)
		frame->room_bytes -=
			(uint32_t)MIN(frame->room_bytes, page_get_size_bytes(page) - before_bytes);
	return id_map_set(&writer->threads, call->thread, 1) ? 0 : -ENOMEM;
}

static void
write_shaders(struct page *page, const struct id_map *shaders)
{
	uint64_t end_bytes = page_get_size_bytes(page) + SHADER_BYTES;
	const struct shader *shader;
	size_t left_out = 0;

	json_begin(page->json, "shaders", '{');
	for (size_t at = 0; (shader = id_map_next_pointer(shaders, &at));) {
		const char *source = call_log_get_shader_source(page->model->log, shader->hash);

		if (source && page_get_size_bytes(page) + strlen(source) > end_bytes) {
			source = NULL;
			left_out++;
		}
		json_begin(page->json, shader->key, '{');
		json_text(page->json, "label", shader->label);
		json_text(page->json, "source", source);
		json_end(page->json, '}');
	}
	json_end(page->json, '}');
	if (left_out)
		page_summarise(page, "The source of %zu shaders is left out.", left_out);
}

static void
write_threads(struct page *page, const struct id_map *threads)
{
	json_begin(page->json, "threads", '{');
	for (size_t i = 0; i < threads->capacity; i++) {
		char key[16], text[96];

		if (!threads->slots[i].value)
			continue;

		uint32_t thread = threads->slots[i].key;
		const char *name = call_log_get_thread_name(page->model->log, thread);
		snprintf(key, sizeof(key), "%" PRIu32, thread);
		snprintf(text, sizeof(text), "%.64s (%s)", name ? name : "Thread", key);
		json_text(page->json, key, text);
	}
	json_end(page->json, '}');
}

static int
begin(void *state)
{
	struct call_writer *writer = state;
	struct page *page = writer->visitor.user;

	writer->end_bytes = page_get_size_bytes(page) + page->call_bytes;
	json_begin(page->json, "calls", '{');
	json_text(page->json, "fields", call_fields);
	json_begin(page->json, "rows", '[');
	return 0;
}

static int
end(void *state)
{
	struct call_writer *writer = state;
	struct page *page = writer->visitor.user;

	json_end(page->json, ']');
	json_end(page->json, '}');
	write_shaders(page, &writer->shaders);
	write_threads(page, &writer->threads);
	if (writer->left_out)
		page_summarise(page,
			       "%" PRIu64 " calls are left out of frames too large to keep whole.",
			       writer->left_out);
	return 0;
}

static void
release(void *state)
{
	struct call_writer *writer = state;

	id_map_destroy_all(&writer->shaders, free);
	id_map_clear(&writer->threads);
}

const struct view page_calls = {
	.size_bytes = sizeof(struct call_writer),
	.is_unranged = true,
	.begin = begin,
	.call = on_call,
	.end = end,
	.release = release,
};
