/*
 * usage: experiment-tiles WAY PICTURES [FRAMES]
 * Draws four tiles in a row, in one of the ways below. The first two are the shader "target" in
 * the scope "world/water": textured, blended, and placed by uniforms. The last two are the shader
 * "other". Around each it checks that GL's state and errors are what it made them.
 *
 * Each frame is read back. For each new picture it prints the frame, a hash, and for each tile the
 * colour of its middle and how many pixels are not the background's. It names each frame that
 * is unlike the first. It ends once PICTURES pictures have each come back four times; for 0, once
 * frames have been changed and no longer are; and in any case after FRAMES frames.
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "util/id-map.h"

#define SIDE 16
#define TILES 4
#define BACKGROUND 0xff000040u
#define RETURNS 4
#define CALM_FRAMES 150
#define AWAY_FRAMES 300
#define UNIT 2

#define CHECK(condition)                                                                           \
	((condition)                                                                               \
		 ? (void)0                                                                         \
		 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), _Exit(9)))

static const char *way;
static GLuint programs[2], vertex_programs[2], pipelines[2], list;

static bool
is(const char *name)
{
	return strcmp(way, name) == 0;
}

static bool
is_fixed(void)
{
	return is("fixed") || is("immediate") || is("lists");
}

static bool
is_es(void)
{
	return is("es2") || is("es3");
}

static bool
is_modern(void)
{
	return !is_fixed() && !is("es2");
}

static EGLSurface
open_context(EGLDisplay display)
{
	const EGLint wanted[] = { EGL_SURFACE_TYPE,
				  EGL_PBUFFER_BIT,
				  EGL_RENDERABLE_TYPE,
				  EGL_OPENGL_BIT,
				  EGL_RED_SIZE,
				  8,
				  EGL_BUFFER_SIZE,
				  32,
				  EGL_NONE };
	const EGLint size[] = { EGL_WIDTH, TILES * SIDE, EGL_HEIGHT, SIDE, EGL_NONE };
	const EGLint version[] = { EGL_CONTEXT_MAJOR_VERSION,
				   is("es2")   ? 2
				   : is("es3") ? 3
					       : 4,
				   EGL_NONE };
	EGLConfig config;
	EGLint count;

	CHECK(eglInitialize(display, NULL, NULL));
	CHECK(eglBindAPI(is_es() ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
	CHECK(eglChooseConfig(display, wanted, &config, 1, &count) && count);

	EGLContext context = eglCreateContext(display, config, NULL, is_fixed() ? NULL : version);
	EGLSurface surface = eglCreatePbufferSurface(display, config, size);
	CHECK(context && eglMakeCurrent(display, surface, surface, context));
	return surface;
}

static void
attach(GLuint program, GLenum type, const char *body)
{
	const char *texts[] = {
		is("es2") ? "#version 100\nprecision mediump float;\n#define OLD\n"
		: is_es() ? "#version 300 es\nprecision mediump float;\n"
			  : "#version 410\n",
		body,
	};
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, 2, texts, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glDeleteShader(shader);
}

static GLuint
link_program(const char *vertex, const char *fragment, const char *label)
{
	GLuint program = glCreateProgram(), shaders[2];
	GLint is_linked = 0, count = 0;

	if (vertex)
		attach(program, GL_VERTEX_SHADER, vertex);
	if (fragment)
		attach(program, GL_FRAGMENT_SHADER, fragment);
	if (is("pipeline"))
		glProgramParameteri(program, GL_PROGRAM_SEPARABLE, GL_TRUE);
	glBindAttribLocation(program, 3, "corner");
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
	CHECK(is_linked);
	glGetAttachedShaders(program, 2, &count, shaders);
	while (count--)
		glDetachShader(program, shaders[count]);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	if (vertex && is_modern())
		glUniformBlockBinding(program, glGetUniformBlockIndex(program, "Shape"), 5);
	return program;
}

static void
reload_as_binary(GLuint program)
{
	static char binary[1 << 18];
	GLsizei length = 0;
	GLenum format;

	glGetProgramBinary(program, sizeof(binary), &length, &format, binary);
	glProgramBinary(program, format, binary, length);
	glUniformBlockBinding(program, glGetUniformBlockIndex(program, "Shape"), 5);
}

static void
make_programs(void)
{
	static const char vertex[] =
		"#ifdef OLD\nattribute vec2 corner; uniform vec4 size;\n"
		"#else\nin vec2 corner; layout(std140) uniform Shape { vec4 size; };\n#endif\n"
		"#if __VERSION__ == 410\nout gl_PerVertex { vec4 gl_Position; };\n#endif\n"
		"uniform float places[2]; uniform mat2 turn;\n"
		"void main() {\n"
		"  vec2 at = turn * corner * size.xy + vec2(places[0] + places[1], -1);\n"
		"  gl_Position = vec4(at, 0, 1);\n}\n";
	static const char *const fragments[] = {
		"#ifdef OLD\n#define colour gl_FragColor\n#else\nout vec4 colour;\n#endif\n"
		"void main() { colour = vec4(1, 1, 0, 1); }\n",
		"#ifdef OLD\n#define colour gl_FragColor\n#define texture texture2D\n"
		"#else\nout vec4 colour;\n#endif\n"
		"uniform sampler2D image;\n"
		"void main() { colour = texture(image, vec2(0.3)); }\n",
	};
	static const char *const labels[] = { "other", "target" };

	for (size_t i = 0; i < 2; i++) {
		programs[i] = link_program(is("pipeline") ? NULL : vertex, fragments[i], labels[i]);
		vertex_programs[i] = is("pipeline") ? link_program(vertex, NULL, "") : programs[i];
		if (is("binary"))
			reload_as_binary(programs[i]);
		glUseProgram(programs[i]);
		glUniform1i(glGetUniformLocation(programs[i], "image"), UNIT);
		if (!is("pipeline"))
			continue;
		glGenProgramPipelines(1, &pipelines[i]);
		glUseProgramStages(pipelines[i], GL_VERTEX_SHADER_BIT, vertex_programs[i]);
		glUseProgramStages(pipelines[i], GL_FRAGMENT_SHADER_BIT, programs[i]);
		glActiveShaderProgram(pipelines[i], vertex_programs[i]);
	}
	glUseProgram(0);
}

/* It leaves a buffer bound, and pixels skipped, that would spoil anyone else's upload. */
static void
make_texture(void)
{
	const uint32_t texels[] = { 0x8000ff00, 0x8000ff00, 0x8000ff00, 0x8000ff00 };
	GLuint texture, sampler, buffer;

	glGenTextures(1, &texture);
	glActiveTexture(GL_TEXTURE0 + UNIT);
	glBindTexture(GL_TEXTURE_2D, texture);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
	if (is("es2") || is_fixed()) {
		glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
		return;
	}
	glGenSamplers(1, &sampler);
	glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
	glBindSampler(UNIT, sampler);
	glGenBuffers(1, &buffer);
	glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
	glPixelStorei(GL_UNPACK_SKIP_PIXELS, 100);
}

static void
set_up(void)
{
	static const float corners[] = { 0, 0, 1, 0, 0, 1, 1, 1 }, size[] = { 0.5f, 2, 0, 0 };
	GLuint array, buffers[2];

	if (is_modern()) {
		glGenVertexArrays(1, &array);
		glBindVertexArray(array);
	}
	glGenBuffers(2, buffers);
	glBindBuffer(GL_ARRAY_BUFFER, buffers[0]);
	glBufferData(GL_ARRAY_BUFFER, sizeof(corners), corners, GL_STATIC_DRAW);
	if (is_fixed()) {
		glVertexPointer(2, GL_FLOAT, 0, NULL);
		glEnableClientState(GL_VERTEX_ARRAY);
		glNewList(list = glGenLists(1), GL_COMPILE);
		glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
		glEndList();
	} else {
		glVertexAttribPointer(3, 2, GL_FLOAT, GL_FALSE, 0, NULL);
		glEnableVertexAttribArray(3);
		make_programs();
	}
	if (is_modern()) {
		glBindBufferBase(GL_UNIFORM_BUFFER, 5, buffers[1]);
		glBufferData(GL_UNIFORM_BUFFER, sizeof(size), size, GL_STATIC_DRAW);
	}
	make_texture();
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	glScissor(1, 2, 3, 4);
	glClearColor(0x40 / 255.0f, 0, 0, 1);
}

static void
place_tile(int tile)
{
	bool is_target = tile < 2;
	GLuint program = vertex_programs[is_target];

	(is_target ? glEnable : glDisable)(GL_BLEND);
	if (is_fixed()) {
		glActiveTexture(GL_TEXTURE0 + UNIT);
		(is_target ? glEnable : glDisable)(GL_TEXTURE_2D);
		glColor4f(1, 1, is_target, 1);
		glLoadIdentity();
		glTranslatef(-1 + 0.5f * (float)tile, -1, 0);
		glScalef(0.5f, 2, 1);
	} else {
		if (is("pipeline"))
			glBindProgramPipeline(pipelines[is_target]);
		else
			glUseProgram(program);
		glUniform1fv(glGetUniformLocation(program, "places"), 2,
			     (float[]){ -1, 0.5f * (float)tile });
		glUniformMatrix2fv(glGetUniformLocation(program, "turn"), 1, GL_FALSE,
				   (float[]){ 0, 1, 1, 0 });
		glUniform4f(glGetUniformLocation(program, "size"), 0.5f, 2, 0, 0);
	}
	glActiveTexture(GL_TEXTURE1);
}

static uint64_t
hash_state(void)
{
	GLint values[16] = { glIsEnabled(GL_BLEND), glIsEnabled(GL_SCISSOR_TEST) };

	glGetIntegerv(GL_SCISSOR_BOX, values + 2);
	glGetIntegerv(GL_CURRENT_PROGRAM, values + 6);
	glGetIntegerv(GL_ACTIVE_TEXTURE, values + 7);
	glGetIntegerv(GL_UNPACK_ALIGNMENT, values + 8);
	glActiveTexture(GL_TEXTURE0 + UNIT);
	glGetIntegerv(GL_TEXTURE_BINDING_2D, values + 9);
	if (!is("es2")) {
		glGetIntegerv(GL_SAMPLER_BINDING, values + 10);
		glGetIntegerv(GL_PIXEL_UNPACK_BUFFER_BINDING, values + 11);
		glGetIntegerv(GL_UNPACK_SKIP_PIXELS, values + 12);
	}
	if (!is_es()) {
		glGetIntegerv(GL_PROGRAM_PIPELINE_BINDING, values + 13);
		values[14] = glIsEnabledi(GL_BLEND, 1);
	}
	glActiveTexture((GLenum)values[7]);
	return hash_bytes(0, values, sizeof(values));
}

static void
draw(void)
{
	if (is("lists")) {
		glCallList(list);
	} else if (is("immediate")) {
		glBegin(GL_TRIANGLE_STRIP);
		for (int i = 0; i < 4; i++)
			glVertex2i(i % 2, i / 2);
		glEnd();
	} else {
		glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
	}
}

/* An error of the program's own is pending at every other draw. */
static void
draw_checked(int tile)
{
	static GLuint query;
	bool is_counted = is("query") && tile == 1;

	place_tile(tile);
	if (!is_es())
		glDisablei(GL_BLEND, 1);
	if (is_counted && !query)
		glGenQueries(1, &query);
	if (is_counted)
		glBeginQuery(GL_SAMPLES_PASSED, query);

	uint64_t state = hash_state();
	if (tile % 2)
		glLineWidth(-1);
	draw();
	CHECK(glGetError() == (tile % 2 ? GL_INVALID_VALUE : GL_NO_ERROR));
	CHECK(hash_state() == state && glGetError() == GL_NO_ERROR);
	if (is_counted)
		glEndQuery(GL_SAMPLES_PASSED);
}

static void
draw_frame(void)
{
	glClear(GL_COLOR_BUFFER_BIT);
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "world");
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "water");
	draw_checked(0);
	draw_checked(1);
	glPopDebugGroup();
	glPopDebugGroup();
	draw_checked(2);
	draw_checked(3);
}

/* From the first changed frame on, the target goes by another name for a while. */
static void
change_scene(long frames_since)
{
	if (frames_since == 0 || frames_since == AWAY_FRAMES)
		glObjectLabel(GL_PROGRAM, programs[1], -1, frames_since ? "target" : "away");
}

static void
print_picture(long frame, uint64_t hash, uint32_t pixels[SIDE][TILES * SIDE])
{
	printf("picture %ld %016" PRIx64, frame, hash);
	for (int tile = 0; tile < TILES; tile++) {
		int count = 0;

		for (int i = 0; i < SIDE * SIDE; i++)
			count += pixels[i / SIDE][tile * SIDE + i % SIDE] != BACKGROUND;
		printf(" %08" PRIx32 " %d", pixels[SIDE / 2][tile * SIDE + SIDE / 2], count);
	}
	puts("");
}

int
main(int argc, char **argv)
{
	CHECK(argc >= 3);
	way = argv[1];

	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLSurface surface = open_context(display);
	long left = strtol(argv[2], NULL, 10), frames = argc > 3 ? strtol(argv[3], NULL, 10) : -1;
	uint32_t pixels[SIDE][TILES * SIDE];
	struct id_map returns = { 0 };
	uint64_t first = 0, last = 0;
	long first_changed = 0, last_changed = 0;
	bool awaits_calm = !left;

	set_up();
	for (long frame = 0; (left || awaits_calm) && frame != frames; frame++) {
		if (awaits_calm && last_changed && frame > last_changed + CALM_FRAMES)
			break;
		draw_frame();
		glReadPixels(0, 0, TILES * SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);

		uint64_t hash = hash_bytes(0, pixels, sizeof(pixels));
		uint64_t count = id_map_get(&returns, hash);
		if (!count)
			print_picture(frame, hash, pixels);
		if (hash != last)
			left -= id_map_set(&returns, hash, count + 1) && count == RETURNS;
		last = hash;
		first = frame ? first : hash;
		if (hash != first) {
			printf("changed %ld\n", last_changed = frame);
			first_changed = first_changed ? first_changed : frame;
		}
		if (is("scenes") && first_changed)
			change_scene(frame - first_changed);
		fflush(stdout);
		usleep(8000);
		CHECK(eglSwapBuffers(display, surface));
	}
	id_map_clear(&returns);
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglTerminate(display);
	return 0;
}
