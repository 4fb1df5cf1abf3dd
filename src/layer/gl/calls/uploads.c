/* The object that a call works on, and an upload's size and format. */
#include "layer/gl/calls/profiler.h"

#define GL_HALF_FLOAT_OES 0x8d61

struct pair {
	GLenum key;
	GLenum value;
};

#define LOOK_UP(table, key) look_up(table, ARRAY_SIZE(table), key)

static const struct pair bindings[] = {
	{ GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D },
	{ GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D },
	{ GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D },
	{ GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY },
	{ GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY },
	{ GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE },
	{ GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_POSITIVE_X, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_NEGATIVE_X, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_POSITIVE_Y, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_POSITIVE_Z, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_NEGATIVE_Z, GL_TEXTURE_BINDING_CUBE_MAP },
	{ GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY },
	{ GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING },
	{ GL_ELEMENT_ARRAY_BUFFER, GL_ELEMENT_ARRAY_BUFFER_BINDING },
	{ GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING },
	{ GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING },
	{ GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING },
	{ GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING },
	{ GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING },
	{ GL_TEXTURE_BUFFER, GL_TEXTURE_BUFFER_BINDING },
	{ GL_TRANSFORM_FEEDBACK_BUFFER, GL_TRANSFORM_FEEDBACK_BUFFER_BINDING },
	{ GL_DRAW_INDIRECT_BUFFER, GL_DRAW_INDIRECT_BUFFER_BINDING },
	{ GL_DISPATCH_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER_BINDING },
	{ GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING },
	{ GL_ATOMIC_COUNTER_BUFFER, GL_ATOMIC_COUNTER_BUFFER_BINDING },
	{ GL_QUERY_BUFFER, GL_QUERY_BUFFER_BINDING },
	{ GL_PARAMETER_BUFFER, GL_PARAMETER_BUFFER_BINDING },
};

static const struct pair components[] = {
	{ GL_RED, 1 },
	{ GL_GREEN, 1 },
	{ GL_BLUE, 1 },
	{ GL_ALPHA, 1 },
	{ GL_LUMINANCE, 1 },
	{ GL_RED_INTEGER, 1 },
	{ GL_DEPTH_COMPONENT, 1 },
	{ GL_STENCIL_INDEX, 1 },
	{ GL_COLOR_INDEX, 1 },
	{ GL_RG, 2 },
	{ GL_RG_INTEGER, 2 },
	{ GL_LUMINANCE_ALPHA, 2 },
	{ GL_RGB, 3 },
	{ GL_BGR, 3 },
	{ GL_RGB_INTEGER, 3 },
	{ GL_BGR_INTEGER, 3 },
	{ GL_SRGB, 3 },
	{ GL_RGBA, 4 },
	{ GL_BGRA, 4 },
	{ GL_RGBA_INTEGER, 4 },
	{ GL_BGRA_INTEGER, 4 },
	{ GL_SRGB_ALPHA, 4 },
};

static const struct pair component_bytes[] = {
	{ GL_BYTE, 1 },	      { GL_UNSIGNED_BYTE, 1 },	{ GL_SHORT, 2 }, { GL_UNSIGNED_SHORT, 2 },
	{ GL_HALF_FLOAT, 2 }, { GL_HALF_FLOAT_OES, 2 }, { GL_INT, 4 },	 { GL_UNSIGNED_INT, 4 },
	{ GL_FLOAT, 4 },
};

static const struct pair packed_bytes[] = {
	{ GL_UNSIGNED_BYTE_3_3_2, 1 },	    { GL_UNSIGNED_BYTE_2_3_3_REV, 1 },
	{ GL_UNSIGNED_SHORT_5_6_5, 2 },	    { GL_UNSIGNED_SHORT_5_6_5_REV, 2 },
	{ GL_UNSIGNED_SHORT_4_4_4_4, 2 },   { GL_UNSIGNED_SHORT_4_4_4_4_REV, 2 },
	{ GL_UNSIGNED_SHORT_5_5_5_1, 2 },   { GL_UNSIGNED_SHORT_1_5_5_5_REV, 2 },
	{ GL_UNSIGNED_INT_8_8_8_8, 4 },	    { GL_UNSIGNED_INT_8_8_8_8_REV, 4 },
	{ GL_UNSIGNED_INT_10_10_10_2, 4 },  { GL_UNSIGNED_INT_2_10_10_10_REV, 4 },
	{ GL_UNSIGNED_INT_24_8, 4 },	    { GL_UNSIGNED_INT_10F_11F_11F_REV, 4 },
	{ GL_UNSIGNED_INT_5_9_9_9_REV, 4 }, { GL_FLOAT_32_UNSIGNED_INT_24_8_REV, 8 },
};

static GLenum
look_up(const struct pair *table, size_t count, GLenum key)
{
	for (size_t i = 0; i < count; i++) {
		if (table[i].key == key)
			return table[i].value;
	}
	return 0;
}

uint64_t
call_upload_get_size_bytes(const struct call_upload *upload)
{
	if (upload->size_bytes >= 0)
		return (uint64_t)upload->size_bytes;

	uint64_t pixel_bytes = LOOK_UP(packed_bytes, upload->pixel_type);
	if (!pixel_bytes)
		pixel_bytes = (uint64_t)LOOK_UP(components, upload->pixel_format) *
			      LOOK_UP(component_bytes, upload->pixel_type);
	if (!pixel_bytes || upload->width < 0 || upload->height < 0 || upload->depth < 0)
		return PQ_CALL_UNKNOWN;
	return pixel_bytes * (uint64_t)upload->width * (uint64_t)upload->height *
	       (uint64_t)upload->depth;
}

struct capture_subject
call_describe_object(const struct call *call)
{
	const struct call_upload *upload = &call->upload;
	struct call_context *context = call->context;
	struct capture_subject subject = { 0 };
	struct pq_call_detail_record *detail = &subject.detail;
	GLenum binding = upload->object ? 0 : LOOK_UP(bindings, upload->target);
	GLint bound = 0;

	/* If this context lacks the target, the call has just raised the very same error. */
	if (binding && call_context_is_usable(context)) {
		struct capture_thread *thread = call->timed.thread;
		uint64_t start_ns = capture_clock_now_ns(&thread->clock);

		context->gl->GetIntegerv(binding, &bound);
		capture_thread_pay(thread, &context->asking, start_ns);
	}
	detail->object = upload->object ? upload->object : (uint32_t)bound;
	detail->format = upload->format;
	detail->size_bytes = call_upload_get_size_bytes(upload);
	if (upload->width > 0) {
		detail->width = (uint32_t)upload->width;
		detail->height = (uint32_t)MAX(upload->height, 0);
		detail->depth = (uint32_t)MAX(upload->depth, 0);
	}

	bool is_buffer = call_functions[call->function].kind == PQ_CALL_BUFFER_UPLOAD;
	if (bound && !is_buffer && strstr(call_functions[call->function].name, "TexImage"))
		call_texture_set_target(context, (uint32_t)bound, upload->target);
	if (context)
		subject.object_id = call_object_get_id(context, is_buffer ? GL_BUFFER : GL_TEXTURE,
						       detail->object);
	return subject;
}
