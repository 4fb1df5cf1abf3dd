/*
 * usage: planted CAUSE FRAMES
 * A small game with one reason for being slow, or with none: see causes[]. Like a window system,
 * it lets the GPU fall one frame behind at most.
 */
#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <stdio.h>
#include <unistd.h>

#include "../support/pbuffer.h"
#include "util/util.h"

#define SIZE 64
#define ATLAS_SIZE 2048
#define ATLAS_BYTES (ATLAS_SIZE * ATLAS_SIZE * 4)
#define HITCH_PERIOD 12
#define LOADING_FRAMES 8

/* About a millisecond of the GPU: llvmpipe's time follows the pixels, the simulator's the vertices.
 */
#define LOOPS_PER_MS 50
#define VERTICES_PER_MS 32000

static GLuint plain, water, particles, mesh, reflection;
static bool is_software;
static char *data;
static long frames;

static GLuint
link_program(const char *label, const char *vertex, GLenum stage, const char *source)
{
	GLuint program = glCreateProgram();

	for (int i = !vertex; i < 2; i++) {
		GLuint shader = glCreateShader(i ? stage : GL_VERTEX_SHADER);
		const char *parts[] = { "#version 310 es\nprecision highp float;\n",
					i ? source : vertex };

		glShaderSource(shader, 2, parts, NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
	}
	glLinkProgram(program);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static GLuint
make_program(const char *label, const char *fragment)
{
	return link_program(label,
			    "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, "
			    "gl_VertexID == 2 ? 3 : -1, 0, 1); }",
			    GL_FRAGMENT_SHADER, fragment);
}

static void
think(uint64_t ms)
{
	uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		continue;
}

static void
draw_water(int ms)
{
	glUseProgram(water);
	glUniform1i(0, ms * LOOPS_PER_MS);
	glDrawArrays(GL_TRIANGLES, 0, is_software ? 3 : MAX(3, ms * VERTICES_PER_MS));
}

static void
draw_reflection(int ms)
{
	glBindFramebuffer(GL_FRAMEBUFFER, reflection);
	draw_water(ms);
	glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

static void
upload_atlas(int times)
{
	while (times--)
		glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, ATLAS_SIZE, ATLAS_SIZE, GL_RGBA,
				GL_UNSIGNED_BYTE, data);
}

static void
compile_effect(long number)
{
	char source[8192];
	int length = sprintf(source, "out vec4 c; void main() { c = gl_FragCoord;");

	for (int i = 0; i < 5; i++)
		length += sprintf(source + length, "c = sin(c.yzwx * %ld.%d) + c;", number, i);
	sprintf(source + length, "}");
	glUseProgram(make_program("effect", source));
	glDrawArrays(GL_TRIANGLES, 0, 3);
}

static bool
is_hitch(long frame)
{
	return frame > 2 * HITCH_PERIOD && frame % HITCH_PERIOD == 0;
}

static void
nothing(long frame)
{
}

static void
paced(long frame)
{
	usleep(8000);
}

static void
loading(long frame)
{
	if (frame >= LOADING_FRAMES)
		return;
	upload_atlas(1);
	compile_effect(frame);
}

static void
two_scenes(long frame)
{
	for (int i = 0; frame >= frames / 2 && i < 4; i++)
		draw_water(5);
}

static void
shader(long frame)
{
	draw_water(20);
}

static void
pass(long frame)
{
	draw_reflection(20);
	draw_water(1);
}

static void
compute(long frame)
{
	glUseProgram(particles);
	glDispatchCompute(is_software ? 24 : 60000, 1, 1);
}

static void
texture(long frame)
{
	upload_atlas(2);
}

static void
buffer(long frame)
{
	for (int i = 0; i < 2; i++)
		glBufferData(GL_ARRAY_BUFFER, ATLAS_BYTES, data, GL_STREAM_DRAW);
}

static void
mipmaps(long frame)
{
	glGenerateMipmap(GL_TEXTURE_2D);
}

static void
read_back(long frame)
{
	glBindFramebuffer(GL_READ_FRAMEBUFFER, reflection + 1);
	glReadPixels(0, 0, ATLAS_SIZE, ATLAS_SIZE, GL_RGBA, GL_UNSIGNED_BYTE, data);
	glReadPixels(0, 0, ATLAS_SIZE, ATLAS_SIZE, GL_RGBA, GL_UNSIGNED_BYTE, data);
	glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
}

/* Sleeping stands for the CPU's part, as a busy machine stretches that the least. */
static void
finish(long frame)
{
	usleep(20000);
	draw_water(45);
	glFinish();
}

static void
query(long frame)
{
	GLuint id, is_visible;

	usleep(20000);
	glGenQueries(1, &id);
	glBeginQuery(GL_ANY_SAMPLES_PASSED, id);
	draw_water(45);
	glEndQuery(GL_ANY_SAMPLES_PASSED);
	glGetQueryObjectuiv(id, GL_QUERY_RESULT, &is_visible);
	glDeleteQueries(1, &id);
}

/* This wait is only the sign of a slow shader. */
static void
finished_shader(long frame)
{
	draw_water(40);
	glFinish();
}

static void
small_draws(long frame)
{
	glViewport(0, 0, 1, 1);
	for (int i = 0; i < (is_software ? 600 : 3000); i++) {
		glUniform1f(0, (float)i);
		glDrawArrays(GL_TRIANGLES, 0, 3);
	}
	glViewport(0, 0, SIZE, SIZE);
}

static void
vertices(long frame)
{
	glUseProgram(water);
	glDrawArrays(GL_TRIANGLES, 3, 1500000);
}

/* Light frames do not time these. */
static void
state_calls(long frame)
{
	memset(data, 'a', 1 << 16);
	for (int i = 0; i < 1000; i++)
		glGetUniformLocation(water, data);
}

static void
program(long frame)
{
	think(12);
}

static void
compile_hitch(long frame)
{
	if (is_hitch(frame))
		compile_effect(frame);
}

static void
upload_hitch(long frame)
{
	loading(frame);
	upload_atlas(is_hitch(frame) ? 12 : 0);
}

static void
program_hitch(long frame)
{
	think(is_hitch(frame) ? 60 : 0);
}

static void
blocked_hitch(long frame)
{
	if (is_hitch(frame))
		usleep(120000);
}

static void
lone_hitch(long frame)
{
	if (frame == 5 * HITCH_PERIOD)
		usleep(800000);
}

static void
gpu_hitch(long frame)
{
	if (is_hitch(frame))
		draw_reflection(80);
}

#define CAUSE(name)                                                                                \
	{                                                                                          \
#name, name                                                                        \
	}

static const struct cause {
	const char *name;
	void (*add_to)(long frame);
} causes[] = {
	CAUSE(nothing),	      CAUSE(paced),	   CAUSE(loading),	   CAUSE(two_scenes),
	CAUSE(shader),	      CAUSE(pass),	   CAUSE(compute),	   CAUSE(texture),
	CAUSE(buffer),	      CAUSE(mipmaps),	   CAUSE(read_back),	   CAUSE(finish),
	CAUSE(query),	      CAUSE(small_draws),  CAUSE(finished_shader), CAUSE(program),
	CAUSE(compile_hitch), CAUSE(upload_hitch), CAUSE(program_hitch),   CAUSE(blocked_hitch),
	CAUSE(gpu_hitch),     CAUSE(vertices),	   CAUSE(state_calls),	   CAUSE(lone_hitch),
};

static GLuint
make_texture(const char *label, GLsizei levels, GLsizei size, GLuint framebuffer)
{
	GLuint name;

	glGenTextures(1, &name);
	glBindTexture(GL_TEXTURE_2D, name);
	glTexStorage2D(GL_TEXTURE_2D, levels, GL_RGBA8, size, size);
	glObjectLabel(GL_TEXTURE, name, -1, label);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
	glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, label);
	return name;
}

static void
start_up(void)
{
	GLuint framebuffers[2];

	is_software = strstr((const char *)glGetString(GL_RENDERER), "llvmpipe");
	plain = make_program("plain", "layout(location = 0) uniform float u; out vec4 c;"
				      "void main() { c = vec4(u); }");
	water = make_program(
		"water", "layout(location = 0) uniform int n; out vec4 c; void main() {"
			 "c = gl_FragCoord; for (int i = 0; i < n; i++) c = sin(c) + c.yzwx; }");
	particles =
		link_program("particles", NULL, GL_COMPUTE_SHADER,
			     "layout(local_size_x = 64) in; buffer b { vec4 p[]; }; void main() {"
			     "vec4 c = p[gl_LocalInvocationIndex];"
			     "for (int i = 0; i < 3000; i++) c = sin(c) + c.yzwx;"
			     "p[gl_LocalInvocationIndex] = c; }");
	glGenFramebuffers(2, framebuffers);
	reflection = framebuffers[0];
	make_texture("reflection", 1, SIZE, reflection);
	make_texture("atlas", 8, ATLAS_SIZE, framebuffers[1]);
	glGenBuffers(1, &mesh);
	glBindBuffer(GL_ARRAY_BUFFER, mesh);
	glBufferData(GL_ARRAY_BUFFER, 4096, data, GL_STREAM_DRAW);
	glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, mesh);
	glObjectLabel(GL_BUFFER, mesh, -1, "mesh");

	/* Drivers compile a shader at its first draw. */
	draw_reflection(0);
	draw_water(0);
}

static void
play(const struct cause *cause, EGLDisplay display, EGLSurface surface)
{
	GLsync previous = NULL;

	for (long frame = 0; frame < frames; frame++) {
		glClear(GL_COLOR_BUFFER_BIT);
		glUseProgram(plain);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		cause->add_to(frame);

		GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
		glFlush();
		if (previous)
			glClientWaitSync(previous, 0, 60 * NS_PER_S);
		glDeleteSync(previous);
		previous = fence;
		eglSwapBuffers(display, surface);
	}
	glFinish();
}

int
main(int argc, char **argv)
{
	const struct cause *cause = NULL;

	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(causes); i++)
		cause = strcmp(argv[1], causes[i].name) ? cause : &causes[i];

	/* Or the second run would find every shader compiled. */
	setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);

	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLSurface surface = pbuffer_make_current(display, SIZE);
	if (!cause || surface == EGL_NO_SURFACE || !(data = calloc(1, ATLAS_BYTES))) {
		fputs("planted: no such cause, or no GLES 3.1 context\n", stderr);
		return 1;
	}
	frames = strtol(argv[2], NULL, 10);
	start_up();
	play(cause, display, surface);

	GLenum error = glGetError();
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglTerminate(display);
	free(data);
	return error != GL_NO_ERROR;
}
