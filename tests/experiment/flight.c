/*
 * usage: experiment-flight FRAMES
 * Each frame has 6 draws of the shader "depth" in the pass "shadow", and in the window 1 of "sky",
 * 10 of "ground" and 3 of "it's wet". The GPU may be three frames behind.
 */
#include "stage.h"

#define FRAMES_IN_FLIGHT 3

int
main(int argc, char **argv)
{
	static const struct {
		const char *label;
		int count;
	} parts[] = { { "depth", 6 }, { "sky", 1 }, { "ground", 10 }, { "it's wet", 3 } };
	const struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	GLuint programs[ARRAY_SIZE(parts)], shadow;
	GLsync fences[FRAMES_IN_FLIGHT] = { 0 };

	CHECK(argc == 2);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		glObjectLabel(GL_PROGRAM, programs[i] = stage_link((int)i), -1, parts[i].label);
	glGenFramebuffers(1, &shadow);
	glBindFramebuffer(GL_FRAMEBUFFER, shadow);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
			       stage_make_texture("target", 16), 0);
	glObjectLabel(GL_FRAMEBUFFER, shadow, -1, "shadow");
	glViewport(0, 0, 4, 4);
	for (long frame = 0; frame != strtol(argv[1], NULL, 10); frame++) {
		GLsync *fence = &fences[frame % FRAMES_IN_FLIGHT];

		if (*fence)
			glClientWaitSync(*fence, 0, 3600 * NS_PER_S);
		glDeleteSync(*fence);
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			glBindFramebuffer(GL_FRAMEBUFFER, i ? 0 : shadow);
			glUseProgram(programs[i]);
			for (int draw = 0; draw < parts[i].count; draw++)
				glDrawArrays(GL_TRIANGLES, 0, 3);
		}
		*fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
		glFlush();
		stage_swap(&stage);
	}
	glFinish();
	stage_close(&stage);
	return 0;
}
