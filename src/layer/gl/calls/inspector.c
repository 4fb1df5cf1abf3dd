/* Decides when state, pictures and messages are taken. All that is the profiler's time. */
#include "layer/gl/calls/inspector.h"

/* A detailed frame spends no more on state, even if its plan was wrong. */
#define MOST_STATE_NS (100 * NS_PER_MS)
#define FIRST_COST_NS 5000

#define STALL_NS (10 * NS_PER_MS)
#define MOST_LIGHT_WORKS 4096

static bool
has(const struct pq_gl *gl, int version, int es_version, const char *extension)
{
	int least = gl->is_es ? es_version : version;

	return (least && gl->version >= least) || (extension && pq_gl_has_extension(gl, extension));
}

static struct call_abilities
find_abilities(const struct pq_gl *gl)
{
	const char *version = (const char *)gl->GetString(GL_VERSION);
	struct call_abilities can = {
		.framebuffers = has(gl, 30, 30, "GL_ARB_framebuffer_object"),
		.texture_sizes = has(gl, 20, 31, NULL),
		.named_textures = has(gl, 45, 0, "GL_ARB_direct_state_access"),
		.samplers = has(gl, 33, 30, "GL_ARB_sampler_objects"),
		.anisotropy = has(gl, 46, 0, "GL_EXT_texture_filter_anisotropic"),
		.pipelines = has(gl, 41, 31, "GL_ARB_separate_shader_objects"),
		.assembly = gl->has_lists && has(gl, 0, 0, "GL_ARB_fragment_program"),
		.rectangles = has(gl, 31, 0, "GL_ARB_texture_rectangle"),
		.pack_buffers = has(gl, 21, 30, "GL_NV_pixel_buffer_object"),
		.pack_invert = has(gl, 0, 0, "GL_MESA_pack_invert"),
		.multiview = has(gl, 0, 0, "GL_OVR_multiview"),
		.messages = version && strstr(version, "Mesa") && has(gl, 0, 0, "GL_KHR_debug"),
		.unit_count = call_get_integer(GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS),
		.fixed_unit_count = gl->has_lists ? call_get_integer(GL_MAX_TEXTURE_UNITS) : 0,
	};

	can.colour_count = can.framebuffers ? call_get_integer(GL_MAX_DRAW_BUFFERS) : 0;
	can.colour_count = MIN(can.colour_count, MOST_COLOURS);
	return can;
}

/* NULL if the driver must not be asked now. A list may have left a primitive open. */
static struct call_inspector *
obtain(struct call_context *context)
{
	if (!call_context_is_usable(context) || context->list_mode ||
	    context->group->lists_split_primitives || context->gl->version < 20)
		return NULL;
	if (!context->inspector && (context->inspector = calloc(1, sizeof(*context->inspector)))) {
		context->inspector->can = find_abilities(context->gl);
		context->inspector->cost_ns = FIRST_COST_NS;
	}
	return context->inspector;
}

void
call_inspector_destroy(struct call_inspector *inspector)
{
	if (!inspector)
		return;
	capture_draw_state_release(&inspector->state);
	capture_pictures_release(&inspector->pictures);
	id_map_destroy_all(&inspector->programs, free);
	id_map_clear(&inspector->light_works);
	call_listener_destroy(inspector->listener);
	free(inspector->before.pixels);
	free(inspector);
}

uint64_t
call_inspector_get_cost_ns(const struct call_inspector *inspector)
{
	return inspector ? inspector->cost_ns : 0;
}

void
call_inspector_learn(struct call_inspector *inspector, uint64_t number, uint64_t gpu_ns)
{
	if (inspector)
		capture_pictures_learn(&inspector->pictures, number, gpu_ns);
}

static bool
wants_pictures(void)
{
	return capture_options.wants_pictures && capture_get_mode() == CAPTURE_DETAILED_FRAME;
}

void
call_inspect_before(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	bool is_begin = about->role == ROLE_BEGIN;

	if (!call->timed.is_recorded ||
	    (about->kind == PQ_CALL_OTHER && about->role == ROLE_NONE) ||
	    (call->timed.thread->is_light && about->kind != PQ_CALL_COMPILE && !is_begin) ||
	    !obtain(context))
		return;
	if (is_begin)
		context->inspector->primitive = (int32_t)call->arguments[0];
	context->must_time_alone = wants_pictures() && call_pictures_begin(call);
	context->must_time_alone |= call_messages_begin(call) && about->kind == PQ_CALL_DRAW;
}

/* What is said of a link must wait until its shader is known. */
void
call_inspect_stop(const struct call *call)
{
	if (call->context && call->context->inspector &&
	    call_functions[call->function].kind != PQ_CALL_COMPILE)
		call_messages_end(call);
}

static void
record_state(const struct call *call, uint64_t shader)
{
	struct call_inspector *inspector = call->context->inspector;
	struct capture_thread *thread = call->timed.thread;

	if (inspector->frame != thread->state.frame)
		inspector->spent_ns = 0;
	inspector->frame = thread->state.frame;
	if (inspector->spent_ns > MOST_STATE_NS && capture_options.is_light)
		return;

	/* A threaded driver catches up here, which says nothing of what state costs. */
	call_get_integer(GL_SAMPLES);

	uint64_t start_ns = capture_clock_now_ns(&thread->clock);
	call_state_record(call, shader);

	uint64_t taken_ns = MIN(capture_clock_now_ns(&thread->clock) - start_ns, NS_PER_MS);
	inspector->spent_ns += taken_ns;
	inspector->cost_ns = (15 * inspector->cost_ns + MIN(taken_ns, 4 * inspector->cost_ns)) / 16;
}

/*
 * In a light frame: a stall, and the first slow draw with a new shader or target. That frame may be
 * the hitch, and no detailed one may ever follow.
 */
static bool
is_remarkable(const struct call *call, uint64_t cpu_ns)
{
	const struct capture_part *part = call->context->part;
	struct id_map *works = &call->context->inspector->light_works;

	return cpu_ns >= STALL_NS ||
	       (cpu_ns >= CAPTURE_SLOW_NS && part && part->is_unseen &&
		works->count < MOST_LIGHT_WORKS && !id_map_get(works, part->key) &&
		id_map_set(works, part->key, true));
}

/* In a run, the GPU might wait while we ask, and that would count as its work. */
static bool
needs_state(const struct call *call)
{
	const struct capture_call *timed = &call->timed;

	return timed->thread->is_light ? is_remarkable(call, timed->end_ns - timed->start_ns)
				       : !(timed->flags & PQ_CALL_IN_RUN);
}

static void
follow_window_system(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	bool is_egl = *about->name == 'e', is_glx = about->name[2] == 'X';

	if (capture_get_mode() >= CAPTURE_DETAILED_FRAME && (is_egl || is_glx) &&
	    ((is_glx && about->role == ROLE_SWAP) || call->result) && obtain(call->context))
		call_window_measure(call->context->inspector, is_egl);
}

void
call_inspect_after(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;

	if (!context)
		return;
	context->must_time_alone = false;
	if (context->inspector)
		call_messages_end(call);
	if (about->kind == PQ_CALL_COMPILE)
		call_textures_note_link();
	else if (about->role == ROLE_SWAP || about->role == ROLE_MAKE_CURRENT)
		follow_window_system(call);
	else if (about->role == ROLE_TEXTURE_STORAGE && obtain(context))
		call_texture_note_bound(context, (GLenum)call->arguments[0]);
	if (!call->timed.is_recorded || !about->parameters)
		return;
	if (obtain(context) && needs_state(call))
		record_state(call, call->state.shader);
	if (wants_pictures() && obtain(context))
		call_pictures_end(call);
}

void
call_inspect_slow_draw(const struct call *call, uint64_t end_ns)
{
	struct capture_thread *thread = call->timed.thread;
	int saved_errno = errno;

	if (obtain(call->context) && is_remarkable(call, end_ns - call->timed.start_ns)) {
		record_state(call, call->context->draw_shader.hash);
		thread->overhead_ns += capture_clock_now_ns(&thread->clock) - end_ns;
	}
	errno = saved_errno;
}
