/*
 * usage: steady DRAWS [ROUNDS [FRAMES [GLOW_DRAWS]]]
 * Each frame has DRAWS equal draws, whose shader loops ROUNDS times, and then a pass of GLOW_DRAWS.
 */
#include "stage.h"

#define SIZE 32

static int
get_argument(int argc, char **argv, int index, int usual)
{
	return argc > index ? (int)strtol(argv[index], NULL, 10) : usual;
}

static void
draw_pass(GLuint framebuffer, GLuint program, int draws)
{
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glUseProgram(program);
	for (int i = 0; i < draws; i++) {
		glDrawArrays(GL_TRIANGLES, 0, 3);
		glFinish();
	}
}

static GLuint
make_target(const char *label)
{
	GLuint framebuffer;

	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, label);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
			       stage_make_texture(label, SIZE), 0);
	return framebuffer;
}

int
main(int argc, char **argv)
{
	int draws = get_argument(argc, argv, 1, 10), rounds = get_argument(argc, argv, 2, 40);
	int frames = get_argument(argc, argv, 3, 64), glow_draws = get_argument(argc, argv, 4, 0);
	struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	GLuint water = stage_link(rounds);
	GLuint glow = glow_draws ? stage_link(rounds + 1) : 0;
	GLuint target = glow_draws ? make_target("glow") : 0;

	glObjectLabel(GL_PROGRAM, water, -1, "water");
	glViewport(0, 0, SIZE, SIZE);
	for (int frame = 0; frame < frames; frame++) {
		draw_pass(0, water, draws);
		if (glow_draws)
			draw_pass(target, glow, glow_draws);
		stage_swap(&stage);
	}
	return 0;
}
