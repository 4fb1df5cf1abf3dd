/*
 * usage: state-scene SCENE compat|core|es FRAMES [callback|log]
 *
 * Draws with known state, and leaves all that a profiler might need in its way. It prints what it
 * reads back, the state that it finds after each call, its errors and its debug messages.
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <inttypes.h>
#include <stdio.h>

#include "util/id-map.h"

#define WIDTH 320
#define HEIGHT 200
#define SIDE 64

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

static EGLDisplay display;
static EGLSurface surface;
static bool is_es, is_modern, has_debug;
static uint64_t seen;
static GLuint plain, textured, road, grass, sampler, pack_buffer;
static GLuint glow, shadow, ids, smooth;

static _Noreturn void
fail(const char *what)
{
	fprintf(stderr, "%s is false\n", what);
	_Exit(1);
}

static void
open_context(const char *api)
{
	const EGLint wanted[] = { EGL_SURFACE_TYPE,
				  EGL_PBUFFER_BIT,
				  EGL_RENDERABLE_TYPE,
				  EGL_OPENGL_BIT,
				  EGL_RED_SIZE,
				  8,
				  EGL_DEPTH_SIZE,
				  24,
				  EGL_NONE };
	const EGLint size[] = { EGL_WIDTH, WIDTH, EGL_HEIGHT, HEIGHT, EGL_NONE };
	const EGLint core[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
				EGL_NONE };
	const EGLint es[] = { EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE };
	EGLConfig config;
	EGLint count;

	is_es = strcmp(api, "es") == 0;
	display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	CHECK(eglInitialize(display, NULL, NULL));
	CHECK(eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
	CHECK(eglChooseConfig(display, wanted, &config, 1, &count) && count);
	surface = eglCreatePbufferSurface(display, config, size);
	CHECK(eglMakeCurrent(display, surface, surface,
			     eglCreateContext(display, config, NULL,
					      is_es			 ? es
					      : strcmp(api, "core") == 0 ? core
									 : NULL)));

	const char *version = (const char *)glGetString(GL_VERSION);
	is_modern = version[strcspn(version, "0123456789")] >= '3';
}

/* Only errors are the same in every run. */
static void
print_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
	      const GLchar *text, const void *user)
{
	if (type == GL_DEBUG_TYPE_PERFORMANCE)
		fprintf(stderr, "warned: %s\n", text);
	if (type == GL_DEBUG_TYPE_ERROR)
		printf("%s: %s\n", (const char *)user, text);
}

static void
note_state(void)
{
	static const GLenum names[] = {
		GL_ACTIVE_TEXTURE,
		GL_TEXTURE_BINDING_2D,
		GL_RENDERBUFFER_BINDING,
		GL_FRAMEBUFFER_BINDING,
		GL_PACK_ALIGNMENT,
		GL_DEBUG_OUTPUT,
		/* Modern ones. */
		GL_READ_FRAMEBUFFER_BINDING,
		GL_READ_BUFFER,
		GL_PIXEL_PACK_BUFFER_BINDING,
		GL_PACK_ROW_LENGTH,
		GL_PACK_SKIP_ROWS,
	};
	void *callback;

	for (size_t i = 0; i < (is_modern ? ARRAY_SIZE(names) : 6); i++) {
		GLint value = 0;

		glGetIntegerv(names[i], &value);
		seen = hash_u64(seen, (uint32_t)value);
	}
	glGetPointerv(GL_DEBUG_CALLBACK_FUNCTION, &callback);
	seen = hash_u64(seen, callback != NULL);
}

static GLuint
link_program(const char *label, const char *colour)
{
	char texts[2][512];
	GLuint program = glCreateProgram();

	snprintf(texts[0], sizeof(*texts),
		 "#version 100\nattribute vec2 at; varying vec2 uv;\n"
		 "void main() { uv = at; gl_Position = vec4(at, at.x / 4.0, 1); }\n");
	snprintf(texts[1], sizeof(*texts),
		 "#version 100\nprecision highp float; varying vec2 uv;\n"
		 "uniform vec4 tint; uniform sampler2D maps[2];\n"
		 "void main() { gl_FragColor = %s; }\n",
		 colour);
	for (int i = 0; i < 2; i++) {
		GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);

		glShaderSource(shader, 1, &(const char *){ texts[i] }, NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
	}
	glBindAttribLocation(program, 0, "at");
	glLinkProgram(program);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	glUseProgram(program);
	glUniform1iv(glGetUniformLocation(program, "maps"), 2, (GLint[]){ 1, 3 });
	return program;
}

static GLuint
make_texture(const char *label, int side, GLfloat anisotropy)
{
	static uint32_t noise[512 * 512];
	GLuint texture;

	for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
		noise[i] = (uint32_t)hash_u64(hash_u64(0, i), i);
	glGenTextures(1, &texture);
	glBindTexture(GL_TEXTURE_2D, texture);
	glObjectLabel(GL_TEXTURE, texture, -1, label);
	glTexImage2D(GL_TEXTURE_2D, 0, is_modern ? GL_RGBA8 : GL_RGBA, side, side, 0, GL_RGBA,
		     GL_UNSIGNED_BYTE, noise);
	glGenerateMipmap(GL_TEXTURE_2D);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
	glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY, anisotropy);
	return texture;
}

/* With @samples of 0 it draws to a texture. */
static GLuint
make_target(const char *label, GLenum point, GLenum format, int samples)
{
	GLuint framebuffer, image;

	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, label);
	if (samples) {
		glGenRenderbuffers(1, &image);
		glBindRenderbuffer(GL_RENDERBUFFER, image);
		glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples > 1 ? samples : 0, format,
						 SIDE, SIDE / 2);
		glFramebufferRenderbuffer(GL_FRAMEBUFFER, point, GL_RENDERBUFFER, image);
	} else {
		glGenTextures(1, &image);
		glBindTexture(GL_TEXTURE_2D, image);
		glObjectLabel(GL_TEXTURE, image, -1, label);
		glTexStorage2D(GL_TEXTURE_2D, 2, format, 2 * SIDE, SIDE);
		glFramebufferTexture2D(GL_FRAMEBUFFER, point, GL_TEXTURE_2D, image, 1);
	}
	if (point == GL_DEPTH_ATTACHMENT)
		glDrawBuffers(1, &(GLenum){ GL_NONE });
	glReadBuffer(GL_NONE);
	CHECK(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
	return framebuffer;
}

static void
load(void)
{
	static const GLfloat corners[] = { -1, -1, 3, -1, -1, 3 };
	GLuint array, buffers[2];

	if (is_modern) {
		glGenVertexArrays(1, &array);
		glBindVertexArray(array);
		glow = make_target("glow", GL_COLOR_ATTACHMENT0, GL_RGBA16F, 0);
		shadow = make_target("shadow", GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT24, 1);
		ids = make_target("ids", GL_COLOR_ATTACHMENT0, GL_RGBA8UI, 1);
		smooth = make_target("smooth", GL_COLOR_ATTACHMENT0, GL_RGBA8, 4);
		glBindFramebuffer(GL_FRAMEBUFFER, 0);
		glGenSamplers(1, &sampler);
		glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
		glBindSampler(3, sampler);
		glGenBuffers(1, &pack_buffer);
	}
	glGenBuffers(2, buffers);
	glBindBuffer(GL_ARRAY_BUFFER, buffers[0]);
	glBufferData(GL_ARRAY_BUFFER, sizeof(corners), corners, GL_STATIC_DRAW);
	glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffers[1]);
	glBufferData(GL_ELEMENT_ARRAY_BUFFER, 8, (GLushort[]){ 0, 0, 1, 2 }, GL_STATIC_DRAW);
	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
	glEnableVertexAttribArray(0);
	road = make_texture("road", 512, 8);
	glActiveTexture(GL_TEXTURE3);
	grass = make_texture("grass", 16, 1);
	glActiveTexture(GL_TEXTURE5);
	textured = link_program("ground",
				"texture2D(maps[0], uv * vec2(4, 0.5)) + texture2D(maps[1], uv)");
	plain = link_program("plain", "tint");
}

static void
draw_plain(GLuint framebuffer, int x, int y, int width, int height, const GLfloat tint[4])
{
	glBindFramebuffer(is_modern ? GL_DRAW_FRAMEBUFFER : GL_FRAMEBUFFER, framebuffer);
	note_state();
	glUseProgram(plain);
	glUniform4fv(glGetUniformLocation(plain, "tint"), 1, tint);
	glViewport(x, y, width, height);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	note_state();
}

static void
draw_ground(GLuint texture, int x, int y, int width, int height)
{
	glActiveTexture(GL_TEXTURE1);
	glBindTexture(GL_TEXTURE_2D, texture);
	glActiveTexture(GL_TEXTURE5);
	glUseProgram(textured);
	glViewport(x, y, width, height);
	glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, (void *)2);
	note_state();
}

static void
set_packing(bool is_odd)
{
	glPixelStorei(GL_PACK_ALIGNMENT, is_odd ? 8 : 4);
	if (!is_modern)
		return;
	glBindBuffer(GL_PIXEL_PACK_BUFFER, is_odd ? pack_buffer : 0);
	glPixelStorei(GL_PACK_ROW_LENGTH, is_odd ? 7 : 0);
	glPixelStorei(GL_PACK_SKIP_ROWS, is_odd ? 100000 : 0);
	glBindFramebuffer(GL_READ_FRAMEBUFFER, is_odd ? ids : 0);
}

/* The window ends up blue, with a red top left quarter and ground in the bottom left corner. */
static void
draw_passes(void)
{
	if (is_modern) {
		draw_plain(glow, 0, 0, SIDE, SIDE, (GLfloat[]){ 0, 4, 0.5f, 1 });
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, shadow);
		glClear(GL_DEPTH_BUFFER_BIT);
		glEnable(GL_DEPTH_TEST);
		draw_plain(shadow, 0, 0, SIDE / 2, SIDE, (GLfloat[4]){ 0 });
		glDisable(GL_DEPTH_TEST);
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, ids);
		glClearBufferuiv(GL_COLOR, 0, (GLuint[4]){ 1 });
		draw_plain(smooth, 0, 0, SIDE, SIDE, (GLfloat[]){ 1, 1, 0, 1 });
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
	}
	glClearColor(0, 0, 1, 1);
	glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
	glEnable(GL_BLEND);
	glBlendFunc(GL_SRC_ALPHA, GL_ZERO);
	draw_plain(0, 0, HEIGHT / 2, WIDTH / 2, HEIGHT / 2, (GLfloat[]){ 1, 0, 0, 1 });
	glDisable(GL_BLEND);
	draw_ground(road, 0, 0, 24, 16);

	/* It is refused, and the error must last until the end of the frame. */
	glDrawArrays(GL_TRIANGLES, 0, -1);
	note_state();
}

static void
draw_filters(void)
{
	for (int i = 0; i < 4; i++) {
		draw_ground(road, 0, 0, WIDTH, HEIGHT);
		draw_ground(grass, 0, 0, 2, 2);
	}
	glFinish();
}

static void
draw_fixed(void)
{
	glUseProgram(0);
	glViewport(0, 0, WIDTH, HEIGHT);
	glEnable(GL_LIGHTING);
	glEnable(GL_LIGHT1);
	glBegin(GL_POINTS);
	glVertex2f(0, 0);
	glEnd();
	glDisable(GL_LIGHTING);
	glActiveTexture(GL_TEXTURE3);
	glEnable(GL_TEXTURE_2D);
	glEnable(GL_BLEND);
	glActiveTexture(GL_TEXTURE5);
	for (int i = 0; i < 20; i++)
		glDrawArrays(GL_TRIANGLES, 0, 3);
	note_state();
	glActiveTexture(GL_TEXTURE3);
	glDisable(GL_TEXTURE_2D);
	glDisable(GL_BLEND);
}

/* Mesa warns at the fourth write to a static buffer. */
static void
draw_and_map(void)
{
	draw_ground(grass, 0, 0, 2, 2);
	for (int i = 0; i < 4; i++) {
		CHECK(glMapBufferRange(GL_ARRAY_BUFFER, 0, 4, GL_MAP_WRITE_BIT | GL_MAP_READ_BIT));
		glUnmapBuffer(GL_ARRAY_BUFFER);
	}
}

/* More noise than a page has room for. */
static void
draw_noise(void)
{
	static GLuint targets[2], program;

	if (!program) {
		program = link_program(
			"noise",
			"fract(sin(uv.xyxy * 91.0 + uv.yxyy * vec4(71, 57, 33, 1)) * 4375.5)");
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
			targets[i] = make_target("noise", GL_COLOR_ATTACHMENT0, GL_RGBA8, 1);
			glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 256, 256);
		}
	}
	glViewport(0, 0, 256, 256);
	for (int i = 0; i < 20; i++) {
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, targets[i % 2]);
		glDrawArrays(GL_TRIANGLES, 0, 3);
	}
	glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
}

static void
print_frame(int frame)
{
	static uint32_t pixels[WIDTH * HEIGHT];
	char message[256];

	note_state();
	set_packing(false);
	glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, pixels);

	uint64_t hash = 0;
	for (size_t i = 0; i < ARRAY_SIZE(pixels); i++)
		hash = hash_u64(hash, pixels[i]);
	printf("frame %d: pixels %" PRIx64 ", state %" PRIx64 ", errors", frame, hash, seen);
	for (GLenum error; (error = glGetError());)
		printf(" %#x", error);
	printf("\n");
	for (GLenum type;
	     glGetDebugMessageLog(1, sizeof(message), NULL, &type, NULL, NULL, NULL, message);)
		print_message(0, has_debug ? type : GL_DEBUG_TYPE_ERROR, 0, 0, 0, message, "log");
}

int
main(int argc, char **argv)
{
	CHECK(argc >= 4);
	open_context(argv[2]);
	has_debug = argc > 4;
	if (has_debug)
		glEnable(GL_DEBUG_OUTPUT);
	if (has_debug && strcmp(argv[4], "callback") == 0)
		glDebugMessageCallback(print_message, "callback");
	load();
	for (int frame = 0; frame < strtol(argv[3], NULL, 10); frame++) {
		set_packing(true);
		if (strcmp(argv[1], "passes") == 0)
			draw_passes();
		else if (strcmp(argv[1], "filters") == 0)
			draw_filters();
		else if (strcmp(argv[1], "map") == 0)
			draw_and_map();
		else if (strcmp(argv[1], "noise") == 0)
			draw_noise();
		else
			draw_fixed();
		CHECK(eglSwapBuffers(display, surface));
		if (strcmp(argv[1], "noise") != 0)
			print_frame(frame);
	}
	return 0;
}
