/*
 * usage: scene FRAMES THINK_MS [TEXT]
 * Each frame has a shadow pass into a framebuffer object, and a main pass of three draws with
 * another shader. TEXT goes into a shader's source, a label, a scope and the process's name.
 */
#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../support/pbuffer.h"

#define SIZE 64

static GLuint
make_program(const char *label, const char *color)
{
	const char *vertex =
		"#version 300 es\nvoid main() {\n"
		"\tgl_Position = vec4(gl_VertexID % 3 == 1, gl_VertexID % 3 == 2, 0, 1);\n}\n";
	const char *fragment[] = { "#version 300 es\n// ", label,
				   "\nout lowp vec4 color;\nvoid main() { color = vec4(", color,
				   "); }\n" };
	GLuint shaders[] = { glCreateShader(GL_VERTEX_SHADER), glCreateShader(GL_FRAGMENT_SHADER) };
	GLuint program = glCreateProgram();

	glShaderSource(shaders[0], 1, &vertex, NULL);
	glShaderSource(shaders[1], 5, fragment, NULL);
	for (int i = 0; i < 2; i++) {
		glCompileShader(shaders[i]);
		glAttachShader(program, shaders[i]);
	}
	glLinkProgram(program);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static GLuint
make_shadow_map(void)
{
	GLuint framebuffer, storage;

	glGenRenderbuffers(1, &storage);
	glBindRenderbuffer(GL_RENDERBUFFER, storage);
	glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIZE, SIZE);
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, storage);
	glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, "shadow map");
	return framebuffer;
}

static void
draw_pass(const char *scope, GLuint framebuffer, GLuint program, int draws)
{
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, scope);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glUseProgram(program);
	for (int i = 1; i <= draws; i++)
		glDrawArrays(GL_TRIANGLES, 0, 240 * i);
	glPopDebugGroup();
}

int
main(int argc, char **argv)
{
	const char *text = argc > 3 ? argv[3] : "main";

	if (argc > 3)
		prctl(PR_SET_NAME, text);

	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLSurface surface = pbuffer_make_current(display, SIZE);
	if (argc < 3 || surface == EGL_NO_SURFACE) {
		fputs("scene: too few arguments, or no GLES 3 context\n", stderr);
		return 1;
	}

	GLuint shadow = make_program("shadow", "0.25"), lit = make_program(text, "0.75");
	GLuint shadow_map = make_shadow_map();
	for (long frames = strtol(argv[1], NULL, 10); frames > 0; frames--) {
		usleep(1000 * strtol(argv[2], NULL, 10));
		draw_pass("shadow", shadow_map, shadow, 1);
		draw_pass(text, 0, lit, 3);
		glFlush();
		eglSwapBuffers(display, surface);
	}
	glFinish();

	GLenum error = glGetError();
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglTerminate(display);
	return error != GL_NO_ERROR;
}
