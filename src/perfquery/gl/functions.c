#include "perfquery/gl/functions.h"

#include <stdio.h>
#include <unistd.h>

#include "oa-metrics/gpu.h"
#include "util/util.h"

#define GL_RENDERER 0x1f01
#define GL_VERSION 0x1f02
#define GL_EXTENSIONS 0x1f03
#define GL_NUM_EXTENSIONS 0x821d
#define GL_CONTEXT_FLAGS 0x821e
#define GL_FORWARD_COMPATIBLE_BIT 1
#define GL_CONTEXT_PROFILE_MASK 0x9126
#define GL_COMPATIBILITY_PROFILE_BIT 2
#define GL_QUERY_RESULT 0x8866
#define GL_QUERY_RESULT_AVAILABLE 0x8867
#define GL_QUERY_BUFFER 0x9192
#define GL_QUERY_BUFFER_BINDING 0x9193

#define LOAD(name, suffix) (gl->name = (__typeof__(gl->name))get_proc_address("gl" #name suffix))
#define LOAD_TIMER(name) (gl->is_es ? LOAD(name, "EXT") : LOAD(name, ""))

bool
pq_gl_has_extension(const struct pq_gl *gl, const char *name)
{
	int count = 0;

	if (gl->version < 30) {
		const char *all = (const char *)gl->GetString(GL_EXTENSIONS);

		return all && oa_words_include(all, name);
	}
	gl->GetIntegerv(GL_NUM_EXTENSIONS, &count);
	for (int i = 0; i < count; i++) {
		const char *extension = (const char *)gl->GetStringi(GL_EXTENSIONS, i);

		if (extension && strcmp(extension, name) == 0)
			return true;
	}
	return false;
}

/* For desktop GL. Each version says it in a way of its own. */
static bool
has_display_lists(const struct pq_gl *gl)
{
	int flags = 0, profile = GL_COMPATIBILITY_PROFILE_BIT;

	if (gl->version == 31)
		return pq_gl_has_extension(gl, "GL_ARB_compatibility");
	if (gl->version >= 30)
		gl->GetIntegerv(GL_CONTEXT_FLAGS, &flags);
	if (gl->version >= 32)
		gl->GetIntegerv(GL_CONTEXT_PROFILE_MASK, &profile);
	return profile & GL_COMPATIBILITY_PROFILE_BIT && !(flags & GL_FORWARD_COMPATIBLE_BIT);
}

/* crocus and iris do. i965 calls itself "Mesa DRI Intel". */
static bool
computes_aside(const struct pq_gl *gl, const char *renderer)
{
	return strncmp(renderer, "Mesa Intel", 10) == 0 &&
	       (gl->is_es ? gl->version >= 31 : pq_gl_has_extension(gl, "GL_ARB_compute_shader"));
}

bool
pq_gl_load(struct pq_gl *gl, pq_gl_function (*get_proc_address)(const char *name))
{
	int major = 0, minor = 0;

	*gl = (struct pq_gl){ 0 };
	if (!LOAD(GetString, "") || !LOAD(GetIntegerv, "") || !LOAD(Flush, ""))
		return false;

	const char *version = (const char *)gl->GetString(GL_VERSION);
	const char *renderer = (const char *)gl->GetString(GL_RENDERER);
	if (!version || !renderer)
		return false;
	gl->is_es = strncmp(version, "OpenGL ES", 9) == 0;
	sscanf(version + strcspn(version, "0123456789"), "%2d.%1d", &major, &minor);
	gl->version = major * 10 + minor;
	if (gl->version >= 30 && !LOAD(GetStringi, ""))
		return false;
	gl->is_software = strstr(renderer, "llvmpipe") != NULL;
	gl->result_flags = strstr(renderer, "Intel") ? pq_machine_get_result_flags() : 0;

	if (gl->is_es) {
		gl->has_timers = pq_gl_has_extension(gl, "GL_EXT_disjoint_timer_query");
	} else {
		gl->has_lists = has_display_lists(gl);
		gl->has_timers = pq_gl_has_extension(gl, "GL_ARB_timer_query");
		gl->has_statistics = pq_gl_has_extension(gl, "GL_ARB_pipeline_statistics_query") &&
				     LOAD(BeginQuery, "") && LOAD(EndQuery, "") &&
				     LOAD(GetQueryiv, "");
		gl->has_query_buffers = pq_gl_has_extension(gl, "GL_ARB_query_buffer_object") &&
					LOAD(BindBuffer, "");
	}
	gl->has_timers = gl->has_timers && LOAD_TIMER(GenQueries) && LOAD_TIMER(DeleteQueries) &&
			 LOAD_TIMER(QueryCounter) && LOAD_TIMER(GetQueryObjectui64v);
	gl->computes_aside = computes_aside(gl, renderer) && LOAD(FenceSync, "") &&
			     LOAD(ClientWaitSync, "") && LOAD(WaitSync, "") && LOAD(DeleteSync, "");
	return true;
}

bool
pq_gl_read_query(const struct pq_gl *gl, unsigned int query, bool wait, uint64_t *value)
{
	uint64_t is_available = wait;
	int bound = 0;

	/* With the program's query buffer bound, our pointers would be offsets into it. */
	if (gl->has_query_buffers)
		gl->GetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
	if (bound)
		gl->BindBuffer(GL_QUERY_BUFFER, 0);
	if (!wait)
		gl->GetQueryObjectui64v(query, GL_QUERY_RESULT_AVAILABLE, &is_available);
	*value = 0;
	if (is_available)
		gl->GetQueryObjectui64v(query, GL_QUERY_RESULT, value);
	if (bound)
		gl->BindBuffer(GL_QUERY_BUFFER, bound);
	return is_available;
}

/* A simulation replaces all of a machine's GPUs, so its first card speaks for them. */
uint32_t
pq_machine_get_result_flags(void)
{
	return access("/sys/class/drm/card0/device/perfquery_simulated", F_OK)
		       ? 0
		       : PQ_RESULT_SIMULATED;
}
