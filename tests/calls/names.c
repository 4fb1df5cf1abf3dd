/* GL programs whose work is hard to give the right name: calls-names SCENE [COUNT] */
#include <pthread.h>

#include "stage.h"

#define REFUSED(call) ((call), CHECK(glGetError() != GL_NO_ERROR))

static struct stage stage;
static int count;

static void
draw(void)
{
	glDrawArrays(GL_TRIANGLES, 0, 3);
}

static GLuint
link_as(const char *label, int rounds)
{
	GLuint program = stage_link(rounds);

	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static void
push(const char *name)
{
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, name);
}

static GLuint
link_vertices(const char *source, bool feeds_back)
{
	const char *output = "gl_Position";
	GLuint program = glCreateProgram(), shader = glCreateShader(GL_VERTEX_SHADER);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glTransformFeedbackVaryings(program, feeds_back, &output, GL_INTERLEAVED_ATTRIBS);
	glLinkProgram(program);
	return program;
}

/* Six draws by "good", two by "feeder" and one by "last". */
static void
refused_programs(void)
{
	GLuint gone = link_as("gone", 2), other = link_as("other", 3), good = link_as("good", 1);
	GLuint feeder = link_vertices("void main() { gl_Position = vec4(0); }", true);

	REFUSED(glUseProgram(link_vertices("not a shader", false)));
	draw();
	REFUSED(glUseProgram(glCreateShader(GL_VERTEX_SHADER)));
	draw();
	glDeleteProgram(gone);
	REFUSED(glUseProgram(gone));
	draw();
	glBegin(GL_POINTS);
	glUseProgram(other);
	REFUSED(glEnd());
	draw();

	/* It lives for as long as it is in use. */
	glDeleteProgram(good);
	draw();
	glObjectLabel(GL_PROGRAM, feeder, -1, "feeder");
	glUseProgram(feeder);
	REFUSED(glUseProgram(good));
	glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, 1);
	glBufferData(GL_TRANSFORM_FEEDBACK_BUFFER, 1024, NULL, GL_STREAM_READ);
	glBeginTransformFeedback(GL_TRIANGLES);
	REFUSED(glUseProgram(other));
	draw();
	glEndTransformFeedback();
	draw();

	/* Feedback that never began is no obstacle. An error that was waiting still is afterwards.
	 */
	glBeginTransformFeedback(GL_TEXTURE_2D);
	link_as("last", 4);
	draw();
	CHECK(glGetError() == GL_INVALID_ENUM);
}

/* There, names must be generated. */
static void
use_core_profile(void)
{
	const EGLint core[] = { EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 3,
				EGL_NONE };
	EGLContext context = eglCreateContext(stage.display, NULL, EGL_NO_CONTEXT, core);
	GLuint array;

	CHECK(context && eglMakeCurrent(stage.display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
	glGenVertexArrays(1, &array);
	glBindVertexArray(array);
}

/* Four draws by "stage", all to the first framebuffer. */
static void
refused_pipelines(void)
{
	const char *source = "#version 410\nout gl_PerVertex { vec4 gl_Position; };"
			     "void main() { gl_Position = vec4(0); }";

	use_core_profile();

	GLuint separable = glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source);
	GLuint whole = link_as("whole", 1), pipeline, framebuffer;

	glUseProgram(0);
	glObjectLabel(GL_PROGRAM, separable, -1, "stage");
	glGenProgramPipelines(1, &pipeline);
	glBindProgramPipeline(pipeline);
	glUseProgramStages(pipeline, GL_VERTEX_SHADER_BIT, separable);
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
			       stage_make_texture("colour", 4), 0);
	REFUSED(glBindProgramPipeline(77));
	draw();
	REFUSED(glUseProgramStages(pipeline, GL_ALL_SHADER_BITS, whole));
	draw();
	REFUSED(glUseProgramStages(pipeline, 0x7fffffff, 0));
	REFUSED(glBindFramebuffer(GL_TEXTURE_2D, 0));
	draw();
	REFUSED(glBindFramebuffer(GL_FRAMEBUFFER, 77));
	draw();
}

/* Draws in "a", "a", none, the deepest scope that GL takes, and "n". */
static void
refused_groups(void)
{
	static char long_name[1 << 16];
	GLint most = 0;

	stage_link(1);
	push("a");
	REFUSED(glPushDebugGroup(GL_DEBUG_SOURCE_API, 0, -1, "wrong source"));
	memset(long_name, 'x', sizeof(long_name) - 1);
	REFUSED(push(long_name));
	draw();
	glBegin(GL_POINTS);
	glPopDebugGroup();
	REFUSED(glEnd());
	draw();
	glPopDebugGroup();
	REFUSED(glPopDebugGroup());
	draw();
	glGetIntegerv(GL_MAX_DEBUG_GROUP_STACK_DEPTH, &most);
	printf("%d\n", most - 1);
	for (int i = 1; i < most; i++)
		push("n");
	REFUSED(push("too deep"));
	draw();
	for (int i = 2; i < most; i++)
		glPopDebugGroup();
	draw();
}

static void
compile_list(GLuint list, GLuint program, GLuint afterwards)
{
	glNewList(list, GL_COMPILE);
	glUseProgram(program);
	glRectf(-1, -1, 1, 1);
	glUseProgram(afterwards);
	glEndList();
}

static void
lists(void)
{
	GLuint a = link_as("a", 1), b = link_as("b", 2), c = link_as("c", 3);

	/* By now it takes the short way, where there is one. */
	glRectf(-1, -1, 1, 1);
	compile_list(11, a, c);
	compile_list(12, b, 0);
	glNewList(13, GL_COMPILE);
	glCallList(12);
	glEndList();
	glNewList(14, GL_COMPILE);
	glRectf(-1, -1, 1, 1);
	glEndList();

	glCallList(11);
	glCallList(14);
	glCallList(13);
	glCallList(14);
	glListBase(10);
	glCallLists(3, GL_UNSIGNED_BYTE, "\1\2\1");
	compile_list(12, a, b);
	glCallLists(2, GL_2_BYTES, "\0\3\0\1");
	glDeleteLists(11, 1);
	glCallList(11);
}

/* Programs of one source draw 1 + 1, 3 and 4 + 1 times. Then the first gets another label. */
static void
twins(void)
{
	const char *const labels[] = { "sky", "sky", "sea", "", "" };
	const int draws[] = { 1, 1, 3, 4, 1 };
	GLuint programs[ARRAY_SIZE(labels)];

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		programs[i] = link_as(labels[i], 1);
	for (int frame = 0; frame < count; frame++) {
		for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
			glUseProgram(programs[i]);
			for (int j = 0; j < draws[i]; j++)
				draw();
		}
		stage_swap(&stage);
	}
	glUseProgram(programs[0]);
	glObjectLabel(GL_PROGRAM, programs[0], -1, "night");
	draw();
	stage_swap(&stage);
}

static void
draw_in(const char *outer, const char *inner, int draws)
{
	push(outer);
	if (inner)
		push(inner);
	while (draws--)
		draw();
	if (inner)
		glPopDebugGroup();
	glPopDebugGroup();
}

static void
slashes(void)
{
	stage_link(1);
	draw_in("ui", NULL, 1);
	draw_in("ui/font.png", NULL, 2);
	draw_in("ui/font.png", "a/b", 4);
	draw_in("ui", "icons", 8);
	draw_in("ui", "font.png/a", 16);
	stage_swap(&stage);
}

static void
upload(void)
{
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
}

static void
renew_texture(GLuint name)
{
	glDeleteTextures(1, &name);
	glBindTexture(GL_TEXTURE_2D, name);
	upload();
}

/* One texture name and one buffer name, for one object after another. */
static void
reuse(void)
{
	const GLuint name = 5;

	renew_texture(name);
	glObjectLabel(GL_TEXTURE, name, -1, "grass");
	glGenerateMipmap(GL_TEXTURE_2D);
	glObjectLabel(GL_TEXTURE, name, -1, "snow");
	upload();
	renew_texture(name);
	renew_texture(name);
	glObjectLabel(GL_TEXTURE, name, -1, "rock");
	glBindTexture(GL_TEXTURE_2D, 0);
	glGenerateTextureMipmap(name);
	for (int i = 0; i < 2; i++) {
		glBindBuffer(GL_ARRAY_BUFFER, name);
		glObjectLabel(GL_BUFFER, name, -1, i ? "walls" : "floor");
		glBufferData(GL_ARRAY_BUFFER, 16, NULL, GL_STATIC_DRAW);
		glDeleteBuffers(1, &name);
	}
	stage_swap(&stage);
}

static void *
make_calls(void *unused)
{
	eglGetError();
	return NULL;
}

/* In each of @count rounds, things come and go. Those of the start are used for a second
 * afterwards. */
static void
churn(void)
{
	GLuint program = link_as("lasting program", 1), texture = stage_make_texture("lasting", 8);
	char label[250];
	pthread_t thread;

	for (int round = 0; round < count; round++) {
		char *source;

		snprintf(label, sizeof(label), "passing %0200d", round);
		CHECK(asprintf(&source, "// %s\nvoid main() { gl_Position = vec4(0); }", label) >
		      0);
		glDeleteProgram(link_vertices(source, false));
		free(source);
		glDeleteTextures(1, &(GLuint){ stage_make_texture(label, 1) });
		CHECK(!pthread_create(&thread, NULL, make_calls, NULL) &&
		      !pthread_join(thread, NULL));
	}
	for (int frame = 0; frame < 30; frame++) {
		nanosleep(&(struct timespec){ .tv_nsec = 40 * NS_PER_MS }, NULL);
		glBindTexture(GL_TEXTURE_2D, texture);
		upload();
		glUseProgram(program);
		draw();
		stage_swap(&stage);
	}
}

int
main(int argc, char **argv)
{
	static const struct stage_scene scenes[] = {
		{ "refused-programs", refused_programs },
		{ "refused-pipelines", refused_pipelines },
		{ "refused-groups", refused_groups },
		{ "lists", lists },
		{ "twins", twins },
		{ "slashes", slashes },
		{ "reuse", reuse },
		{ "churn", churn },
	};

	count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
	return stage_play(&stage, scenes, ARRAY_SIZE(scenes), argv[argc > 1]);
}
