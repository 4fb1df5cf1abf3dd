/* usage: steady DRAWS. Renders 256 frames, each of that many equal draws. */
#include "stage.h"

int
main(int argc, char **argv)
{
	long draws = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
	struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);

	glViewport(0, 0, 32, 32);
	stage_link(8);
	for (int frame = 0; frame < 256; frame++) {
		for (long i = 0; i < draws; i++) {
			glDrawArrays(GL_TRIANGLES, 0, 3);
			glFinish();
		}
		stage_swap(&stage);
	}
	return 0;
}
