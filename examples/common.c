#include "common.h"

#include <EGL/eglext.h>
#include <perfquery/result.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static EGLDisplay display;

void
example_fail(const char *message)
{
	fprintf(stderr, "%s\n", message);
	exit(1);
}

/* Mesa needs no display server for its surfaceless platform, nor others for a device. */
static EGLDisplay
open_display(void)
{
	GET_FUNCTION(PFNEGLQUERYDEVICESEXTPROC, eglQueryDevicesEXT);
	EGLDisplay found = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	EGLDeviceEXT device;
	EGLint count = 0;

	if (eglInitialize(found, NULL, NULL))
		return found;
	if (!eglQueryDevicesEXT || !eglQueryDevicesEXT(1, &device, &count) || !count)
		example_fail("EGL finds no GPU");
	found = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
	if (!eglInitialize(found, NULL, NULL))
		example_fail("EGL cannot start");
	return found;
}

void
example_start(const char *extension)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, 256, EGL_HEIGHT, 256, EGL_NONE };
	EGLConfig config;
	EGLint count = 0;

	display = open_display();
	if (!eglBindAPI(EGL_OPENGL_API) || !eglChooseConfig(display, wanted, &config, 1, &count) ||
	    !count)
		example_fail("EGL offers no OpenGL");

	EGLSurface surface = eglCreatePbufferSurface(display, config, size);
	if (!eglMakeCurrent(display, surface, surface,
			    eglCreateContext(display, config, NULL, NULL)))
		example_fail("cannot make an OpenGL context");
	printf("Renderer: %s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
	if (extension && !strstr((const char *)glGetString(GL_EXTENSIONS), extension))
		example_fail(
			"The driver lacks the extension. Run this under `perfquery-cli run --`.");
}

void
example_draw(int triangles)
{
	static const float corners[] = { -0.5f, -0.5f, 0.5f, -0.5f, 0, 0.5f };

	glEnableClientState(GL_VERTEX_ARRAY);
	glVertexPointer(2, GL_FLOAT, 0, corners);
	glDrawArraysInstanced(GL_TRIANGLES, 0, 3, triangles);
}

void
example_print_flags(uint64_t flags)
{
	printf("Flags:%s", flags ? "" : " none, so every value is exact");
	for (uint32_t flag = 1; pq_result_flag_get_name(flag); flag <<= 1) {
		if (flags & flag)
			printf(" %s", pq_result_flag_get_name(flag));
	}
	puts(flags & PQ_RESULT_SIMULATED ? "\nThese values are SIMULATED: no GPU measured them."
					 : "");
}

void
example_finish(void)
{
	eglMakeCurrent(display, NULL, NULL, NULL);
	eglTerminate(display);
}
