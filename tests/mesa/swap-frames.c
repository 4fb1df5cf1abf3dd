/* Draws 2,400 vertices a frame to a GBM surface. Mesa runs its HUD only when buffers are swapped.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <fcntl.h>
#include <gbm.h>
#include <stdio.h>
#include <unistd.h>

static EGLConfig
find_config(EGLDisplay display)
{
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE };
	EGLConfig configs[256];
	EGLint count = 0, format;

	eglChooseConfig(display, wanted, configs, 256, &count);
	for (EGLint i = 0; i < count; i++) {
		eglGetConfigAttrib(display, configs[i], EGL_NATIVE_VISUAL_ID, &format);
		if (format == GBM_FORMAT_XRGB8888)
			return configs[i];
	}
	return NULL;
}

int
main(void)
{
	static const float corners[2400][2];
	struct gbm_device *device = gbm_create_device(open("/dev/dri/renderD128", O_RDWR));
	EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_GBM_KHR, device, NULL);

	if (!device || !eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
		return 1;

	EGLConfig config = find_config(display);
	struct gbm_surface *window =
		gbm_surface_create(device, 256, 256, GBM_FORMAT_XRGB8888, GBM_BO_USE_RENDERING);
	EGLSurface surface = eglCreatePlatformWindowSurface(display, config, window, NULL);
	if (!eglMakeCurrent(display, surface, surface,
			    eglCreateContext(display, config, NULL, NULL)))
		return 1;
	puts((const char *)glGetString(GL_RENDERER));

	glEnableClientState(GL_VERTEX_ARRAY);
	glVertexPointer(2, GL_FLOAT, 0, corners);
	for (int frame = 0; frame < 10; frame++) {
		glDrawArrays(GL_TRIANGLES, 0, 2400);
		if (!eglSwapBuffers(display, surface))
			return 1;
		gbm_surface_release_buffer(window, gbm_surface_lock_front_buffer(window));
		glFinish();
		usleep(30000);
	}
	eglMakeCurrent(display, NULL, NULL, NULL);
	return !eglTerminate(display);
}
