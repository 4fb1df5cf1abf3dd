/*
 * usage: three-shaders DRAWS SIDE ROUNDS SECONDS sorted|mixed|1|4|16
 * Each frame has DRAWS squares, a third of them with each of three shaders whose work is 1:4:16.
 * A number draws only that shader's third. Two frames are in flight, as in a swap chain.
 * Prints the median frame in nanoseconds, and the mean.
 */
#include <inttypes.h>

#include "stage.h"
#include "util/array.h"

#define TARGET_SIDE 1024
#define SHADER_COUNT 3

static const int works[SHADER_COUNT] = { 1, 4, 16 };

static struct {
	int draws, side, rounds;
	const char *order;
	GLuint programs[SHADER_COUNT];
} scene;

static GLuint
link_shader(int work)
{
	char vertex[512], fragment[512], label[16];
	const char *sources[] = { vertex, fragment };
	GLuint program = glCreateProgram();

	snprintf(vertex, sizeof(vertex),
		 "#version 330\nuniform int place;\nvoid main() {\n"
		 "  ivec2 cell = ivec2(place %% %d, place / %d %% %d);\n"
		 "  vec2 corner = vec2(cell + ivec2(gl_VertexID & 1, gl_VertexID >> 1));\n"
		 "  gl_Position = vec4(corner * %d.0 / %d.0 - 1.0, 0.0, 1.0);\n}\n",
		 TARGET_SIDE / scene.side, TARGET_SIDE / scene.side, TARGET_SIDE / scene.side,
		 2 * scene.side, TARGET_SIDE);
	snprintf(fragment, sizeof(fragment),
		 "#version 330\nout vec4 color;\nvoid main() {\n  vec4 v = gl_FragCoord;\n"
		 "  for (int i = 0; i < %d; i++) v = sin(v.yzwx) + v;\n  color = fract(v);\n}\n",
		 work * scene.rounds);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);

		glShaderSource(shader, 1, &sources[i], NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
	}
	glLinkProgram(program);
	snprintf(label, sizeof(label), "work %d", work);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

/* Blending keeps a driver from dropping squares that later ones cover. */
static void
set_up(void)
{
	GLuint array, framebuffer;

	glGenVertexArrays(1, &array);
	glBindVertexArray(array);
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
			     stage_make_texture("target", TARGET_SIDE), 0);
	CHECK(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
	glViewport(0, 0, TARGET_SIDE, TARGET_SIDE);
	glEnable(GL_BLEND);
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	for (int i = 0; i < SHADER_COUNT; i++)
		scene.programs[i] = link_shader(works[i]);
}

static void
draw_frame(void)
{
	bool is_mixed = strcmp(scene.order, "mixed") == 0;
	long only = strtol(scene.order, NULL, 10);

	for (int i = 0, bound = -1; i < scene.draws; i++) {
		int shader = is_mixed ? i % SHADER_COUNT : i * SHADER_COUNT / scene.draws;

		if (only && works[shader] != only)
			continue;
		if (shader != bound)
			glUseProgram(scene.programs[bound = shader]);
		glUniform1i(0, i);
		glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
	}
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

int
main(int argc, char **argv)
{
	ARRAY_OF(uint64_t) frames = { 0 };
	GLsync last = NULL;

	CHECK(argc == 6);
	scene.draws = (int)strtol(argv[1], NULL, 10);
	scene.side = (int)strtol(argv[2], NULL, 10);
	scene.rounds = (int)strtol(argv[3], NULL, 10);
	scene.order = argv[5];

	const struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	uint64_t length_ns = (uint64_t)(strtod(argv[4], NULL) * NS_PER_S);
	set_up();
	draw_frame();
	glFinish();
	stage_swap(&stage);

	uint64_t start_ns = monotonic_ns(), now_ns = start_ns;
	do {
		draw_frame();

		GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
		glFlush();
		if (last)
			glClientWaitSync(last, 0, GL_TIMEOUT_IGNORED);
		glDeleteSync(last);
		last = fence;
		stage_swap(&stage);

		uint64_t frame_ns = monotonic_ns() - now_ns;
		CHECK(array_push(&frames, frame_ns));
		now_ns += frame_ns;
	} while (now_ns - start_ns < length_ns);
	CHECK(glGetError() == GL_NO_ERROR);
	qsort(frames.items, frames.count, sizeof(*frames.items), compare_times);
	printf("%" PRIu64 " %" PRIu64 "\n", frames.items[frames.count / 2],
	       (uint64_t)((now_ns - start_ns) / frames.count));
	free(frames.items);
	return 0;
}
