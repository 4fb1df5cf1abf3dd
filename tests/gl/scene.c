/* GL work of a known size. */
#include <string.h>

#include "gl-drive.h"

static void
attach(GLuint program, GLenum stage, const char *es_version, const char *gl_version,
       const char *body)
{
	bool is_es = strstr((const char *)GL(glGetString)(GL_VERSION), "OpenGL ES");
	const char *parts[] = { is_es ? es_version : gl_version, body };
	GLuint shader = GL(glCreateShader)(stage);

	GL(glShaderSource)(shader, 2, parts, NULL);
	GL(glCompileShader)(shader);
	GL(glAttachShader)(program, shader);
}

/* draw VERTICES: triangles that each cover the whole surface. */
long
draw(char **words)
{
	GLint program = 0;

	GL(glGetIntegerv)(GL_CURRENT_PROGRAM, &program);
	if (!program) {
		program = (GLint)GL(glCreateProgram)();
		attach(program, GL_VERTEX_SHADER, "#version 300 es\n", "#version 130\n",
		       "void main() { int i = gl_VertexID % 3; gl_Position = vec4(i == 1 ? 3 : -1, "
		       "i == 2 ? 3 : -1, 0, 1); }");
		attach(program, GL_FRAGMENT_SHADER, "#version 300 es\n", "#version 130\n",
		       "out highp vec4 color; void main() { color = fract(gl_FragCoord / 7.0); }");
		GL(glLinkProgram)(program);
		GL(glUseProgram)(program);
	}
	GL(glDrawArrays)(GL_TRIANGLES, 0, (GLsizei)script_number(words[0]));
	return 0;
}

/* dispatch GROUPS */
long
dispatch(char **words)
{
	GLuint program = GL(glCreateProgram)();

	attach(program, GL_COMPUTE_SHADER, "#version 310 es\n", "#version 430\n",
	       "layout(local_size_x = 8) in; void main() {}");
	GL(glLinkProgram)(program);
	GL(glUseProgram)(program);
	GL(glDispatchCompute)(script_number(words[0]), 1, 1);
	GL(glUseProgram)(0);
	return 0;
}

/* pixels: a hash of the surface. */
long
read_pixels(char **words)
{
	uint8_t pixels[64 * 64 * 4];
	uint32_t hash = 0;

	GL(glReadPixels)(0, 0, 64, 64, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
	for (size_t i = 0; i < sizeof(pixels); i++)
		hash = hash * 31 + pixels[i];
	return hash;
}
