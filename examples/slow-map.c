/*
 * A scrolling map with a common mistake, for `perfquery-cli analyze` to find: one tile of its atlas
 * changes in each frame, and it uploads all of the atlas. With "mended" it uploads just that tile.
 *
 *   perfquery-cli analyze -- slow-map [mended]
 */
#include <stdlib.h>
#include <string.h>

#include "common.h"

#define FRAMES 300
#define ATLAS_TEXELS 2048
#define TILE_TEXELS 64

static const char vertex_shader[] = "#version 130\n"
				    "uniform vec4 place;\n"
				    "out vec2 at;\n"
				    "void main() {\n"
				    "	at = vec2(gl_VertexID & 1, gl_VertexID >> 1);\n"
				    "	gl_Position = vec4(place.xy + at * place.zw, 0, 1);\n"
				    "}\n";

static const char ground_shader[] = "#version 130\n"
				    "uniform sampler2D atlas;\n"
				    "in vec2 at;\n"
				    "void main() {\n"
				    "	gl_FragColor = texture(atlas, at / 32.0);\n"
				    "}\n";

static const char marker_shader[] =
	"#version 130\n"
	"in vec2 at;\n"
	"void main() {\n"
	"	gl_FragColor = vec4(1, 0.5, 0, 1) * step(length(at - 0.5), 0.5);\n"
	"}\n";

/* Labels and debug groups are optional. They give the findings the program's own words. */
static GLuint
make_program(const char *label, const char *fragment_shader)
{
	const char *sources[] = { vertex_shader, fragment_shader };
	GLuint program = glCreateProgram();
	GLint is_linked;

	for (int i = 0; i < 2; i++) {
		GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);

		glShaderSource(shader, 1, &sources[i], NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
		glDeleteShader(shader);
	}
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
	if (!is_linked)
		example_fail("The driver lacks GLSL 1.30.");
	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static void
make_atlas(const uint32_t *texels)
{
	GLuint texture;

	glGenTextures(1, &texture);
	glBindTexture(GL_TEXTURE_2D, texture);
	glObjectLabel(GL_TEXTURE, texture, -1, "tile atlas");
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
	glPixelStorei(GL_UNPACK_ROW_LENGTH, ATLAS_TEXELS);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, ATLAS_TEXELS, ATLAS_TEXELS, 0, GL_RGBA,
		     GL_UNSIGNED_BYTE, texels);
}

/* The water is the atlas's first tile. */
static void
animate_water(uint32_t *texels, int frame, int is_mended)
{
	int uploaded = is_mended ? TILE_TEXELS : ATLAS_TEXELS;

	for (int y = 0; y < TILE_TEXELS; y++) {
		for (int x = 0; x < TILE_TEXELS; x++)
			texels[y * ATLAS_TEXELS + x] = 0xffc04000u + ((x + y + frame) % 64 << 8);
	}
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "animate water");
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, uploaded, uploaded, GL_RGBA, GL_UNSIGNED_BYTE,
			texels);
	glPopDebugGroup();
}

/* A grid of @count by @count squares, which fill that share of their cells. */
static void
draw_grid(const char *name, GLuint program, int count, float share, float scroll)
{
	GLint place = glGetUniformLocation(program, "place");
	float step = 2.0f / (float)count;

	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, name);
	glUseProgram(program);
	for (int row = 0; row < count; row++) {
		for (int column = 0; column < count; column++) {
			glUniform4f(place, ((float)column - scroll) * step - 1,
				    (float)row * step - 1, step * share, step * share);
			glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
		}
	}
	glPopDebugGroup();
}

int
main(int argc, char **argv)
{
	int is_mended = argc > 1 && strcmp(argv[1], "mended") == 0;
	uint32_t *texels = malloc(sizeof(*texels) * ATLAS_TEXELS * ATLAS_TEXELS);

	if (!texels || argc > 1 + is_mended)
		example_fail(texels ? "usage: slow-map [mended]" : "out of memory");
	memset(texels, 0x60, sizeof(*texels) * ATLAS_TEXELS * ATLAS_TEXELS);
	example_start(NULL);
	make_atlas(texels);

	GLuint ground = make_program("ground", ground_shader);
	GLuint marker = make_program("marker", marker_shader);
	for (int frame = 0; frame < FRAMES; frame++) {
		float scroll = (float)(frame % 60) / 60;

		animate_water(texels, frame, is_mended);
		glClear(GL_COLOR_BUFFER_BIT);
		draw_grid("ground", ground, 3, 1, scroll);
		draw_grid("markers", marker, 2, 0.2f, scroll);
		/* With no window, a swap submits nothing. */
		glFlush();
		eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
	}
	glFinish();
	if (glGetError())
		example_fail("A GL call failed.");
	example_finish();
	free(texels);
	return 0;
}
