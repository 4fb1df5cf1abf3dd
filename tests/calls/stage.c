#include "stage.h"

void
stage_fail(const char *what, int line)
{
	fprintf(stderr, "line %d: %s is false\n", line, what);
	_Exit(1);
}

struct stage
stage_open(EGLenum api, EGLContext shared_with)
{
	const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
				  EGL_OPENGL_BIT,   EGL_RED_SIZE,    8,
				  EGL_NONE };
	const EGLint size[] = { EGL_WIDTH, STAGE_SIZE, EGL_HEIGHT, STAGE_SIZE, EGL_NONE };
	const EGLint es3[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE };
	struct stage stage = { eglGetDisplay(EGL_DEFAULT_DISPLAY) };
	EGLConfig config;
	EGLint count;

	CHECK(eglInitialize(stage.display, NULL, NULL) && eglBindAPI(api));
	CHECK(eglChooseConfig(stage.display, wanted, &config, 1, &count) && count);
	stage.context = eglCreateContext(stage.display, config, shared_with,
					 api == EGL_OPENGL_API ? NULL : es3);
	stage.surface = eglCreatePbufferSurface(stage.display, config, size);
	CHECK(stage.context &&
	      eglMakeCurrent(stage.display, stage.surface, stage.surface, stage.context));
	return stage;
}

void
stage_swap(const struct stage *stage)
{
	CHECK(eglSwapBuffers(stage->display, stage->surface));
}

void
stage_close(const struct stage *stage)
{
	CHECK(eglMakeCurrent(stage->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
	CHECK(eglDestroyContext(stage->display, stage->context));
}

int
stage_play(struct stage *stage, const struct stage_scene *scenes, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(name, scenes[i].name) == 0) {
			*stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
			scenes[i].play();
			CHECK(glGetError() == GL_NO_ERROR);
			return 0;
		}
	}
	return 2;
}

/* The shader goes as soon as it can, as in many programs. */
static void
attach(GLuint program, GLenum type, const char *source)
{
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glDeleteShader(shader);
}

static GLuint
link_and_use(GLuint program)
{
	GLint is_linked = 0;

	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
	CHECK(is_linked);
	glUseProgram(program);
	return program;
}

GLuint
stage_link(int rounds)
{
	return stage_link_into(glCreateProgram(), rounds);
}

GLuint
stage_link_into(GLuint program, int rounds)
{
	char fragment[400];

	snprintf(fragment, sizeof(fragment),
		 "#version 300 es\n"
		 "// \"quoted\", and like a call of a trace:\n"
		 "/*\n7 @0 glNothing()\n*/\n"
		 "precision highp float;\n"
		 "out vec4 colour;\n"
		 "void main() {\n"
		 "  float x = gl_FragCoord.x;\n"
		 "  for (int i = 0; i < %d; i++) x = sin(x) + gl_FragCoord.y;\n"
		 "  colour = vec4(fract(x));\n"
		 "}\n",
		 rounds);
	attach(program, GL_VERTEX_SHADER,
	       "#version 300 es\n"
	       "void main() {\n"
	       "  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);\n"
	       "}\n");
	attach(program, GL_FRAGMENT_SHADER, fragment);
	return link_and_use(program);
}

GLuint
stage_link_compute(void)
{
	GLuint program = glCreateProgram();

	attach(program, GL_COMPUTE_SHADER,
	       "#version 430\nlayout(local_size_x = 8) in;\nvoid main() {}\n");
	return link_and_use(program);
}

GLuint
stage_make_texture(const char *label, int size)
{
	GLuint texture;

	glGenTextures(1, &texture);
	glBindTexture(GL_TEXTURE_2D, texture);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, size, size, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
	glObjectLabel(GL_TEXTURE, texture, -1, label);
	return texture;
}
