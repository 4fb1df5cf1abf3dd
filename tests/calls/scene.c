/* GL programs for the call profiler's tests and benchmarks: calls-scene SCENE [COUNT] */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stage.h"

#define GL_GPU_DISJOINT_EXT 0x8fbb

static struct stage stage;
static int count;

static void
draw(int times)
{
	for (int i = 0; i < times; i++)
		glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void
draw_frames(int frames)
{
	for (int frame = 0; frame < frames; frame++) {
		draw(1);
		stage_swap(&stage);
	}
}

static uint64_t
cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* Two textures, a buffer and a draw in each frame. */
static void
uploads(void)
{
	static const char pixels[32 * 16 * 4];
	const GLuint textures[] = { stage_make_texture("font", 32),
				    stage_make_texture("atlas", 32) };

	glViewport(0, 0, 8, 8);
	stage_link(1);
	glBindBuffer(GL_ARRAY_BUFFER, 5);
	for (int frame = 0; frame < count; frame++) {
		for (size_t i = 0; i < ARRAY_SIZE(textures); i++) {
			glBindTexture(GL_TEXTURE_2D, textures[i]);
			glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 32, 16, GL_RGBA, GL_UNSIGNED_BYTE,
					pixels);
		}
		glBufferData(GL_ARRAY_BUFFER, 100, pixels, GL_STREAM_DRAW);
		draw_frames(1);
	}
}

/* Prints each heavy draw's wall time to glFinish. */
static void
heavy(void)
{
	stage_link(count);
	for (int frame = 0; frame < 6; frame++) {
		glFinish();

		uint64_t start_ns = monotonic_ns();
		draw(1);
		glFinish();
		printf("%" PRIu64 "\n", monotonic_ns() - start_ns);
		stage_swap(&stage);
	}
}

/* Prints all that a program could notice of the profiler's queries. */
static void
queries(void)
{
	GLuint names[2], samples, buffer;
	GLuint64 elapsed_ns;
	GLint bound, stored[4] = { 0 };
	uint8_t pixel[4];

	stage_link(3);
	glGenQueries(2, names);
	glGenBuffers(1, &buffer);
	draw(1);
	glBeginQuery(GL_TIME_ELAPSED, names[0]);
	glBeginQuery(GL_SAMPLES_PASSED, names[1]);
	draw(2);
	glEndQuery(GL_SAMPLES_PASSED);
	glEndQuery(GL_TIME_ELAPSED);
	glGetQueryObjectui64v(names[0], GL_QUERY_RESULT, &elapsed_ns);
	glGetQueryObjectuiv(names[1], GL_QUERY_RESULT, &samples);
	printf("samples %u, timed %d, error %x\n", samples, elapsed_ns > 0, glGetError());

	glBindBuffer(GL_QUERY_BUFFER, buffer);
	glBufferData(GL_QUERY_BUFFER, sizeof(stored), stored, GL_STATIC_READ);
	glEnable(0);
	errno = EDOM;
	glViewport(0, 0, STAGE_SIZE, STAGE_SIZE);
	printf("errno %d\n", errno);
	draw_frames(2);
	glReadPixels(9, 9, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
	glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
	glGetBufferSubData(GL_QUERY_BUFFER, 0, sizeof(stored), stored);
	printf("bound %d, stored %d, pixel %d, error %x\n", bound, stored[0], pixel[0],
	       glGetError());
	printf("then %x\n", glGetError());
}

static GLuint
count_samples(GLuint query, int draws)
{
	GLuint samples = 0;
	GLint current = 0;

	CHECK(!glIsQuery(query));
	glBeginQuery(GL_SAMPLES_PASSED, query);
	draw(draws);
	glGetQueryiv(GL_SAMPLES_PASSED, GL_CURRENT_QUERY, &current);
	glEndQuery(GL_SAMPLES_PASSED);
	glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
	CHECK((GLuint)current == query && glIsQuery(query));
	return samples;
}

/* Query names that were never generated: those that the driver has given out, and will. */
static void
made_up_names(void)
{
	GLuint samples, generated;
	GLuint64 before_ns, after_ns;

	stage_link(1);
	glViewport(0, 0, 4, 4);
	glNewList(1, GL_COMPILE);
	glBeginQuery(GL_SAMPLES_PASSED, 70);
	glRectf(-1, -1, 1, 1);
	glEndQuery(GL_SAMPLES_PASSED);
	glEndList();
	draw(1);
	for (int frame = 0; frame < 3; frame++) {
		for (GLuint query = 1; query <= 30; query++) {
			glDeleteQueries(1, &query);
			CHECK(count_samples(query, (int)query % 3) == query % 3 * 16);
		}
		stage_swap(&stage);
	}
	glGenQueries(1, &generated);
	CHECK(generated > 30);
	glDeleteQueries(1, &generated);

	glQueryCounter(41, GL_TIMESTAMP);
	glBeginConditionalRender(3, GL_QUERY_WAIT);
	CHECK(count_samples(40, 1) == 0);
	glEndConditionalRender();
	glQueryCounter(42, GL_TIMESTAMP);
	glGetQueryObjectui64v(41, GL_QUERY_RESULT, &before_ns);
	glGetQueryObjectui64v(42, GL_QUERY_RESULT, &after_ns);
	CHECK(before_ns && after_ns > before_ns);
	glUseProgram(0);
	glCallList(1);
	glGetQueryObjectuiv(70, GL_QUERY_RESULT, &samples);
	CHECK(samples == 16 && glGetError() == GL_NO_ERROR);

	/* Here it is an error. */
	stage = stage_open(EGL_OPENGL_ES_API, EGL_NO_CONTEXT);
	stage_link(1);
	draw(1);
	glBeginQuery(GL_ANY_SAMPLES_PASSED, 1);
	CHECK(glGetError() == GL_INVALID_OPERATION);
}

static void
quad(void)
{
	glBegin(GL_QUADS);
	glVertex2f(-1, -1);
	glVertex2f(0, -1);
	glVertex2f(0, 1);
	glVertex2f(-1, 1);
	glEnd();
}

static void
lists(void)
{
	GLuint program = stage_link(1);

	glUseProgram(0);
	quad();
	glNewList(1, GL_COMPILE);
	quad();
	glUseProgram(program);
	glEndList();
	stage_swap(&stage);

	glNewList(2, GL_COMPILE_AND_EXECUTE);
	quad();
	glEndList();
	stage_swap(&stage);

	glCallList(1);
	draw_frames(1);
}

static void
kinds(void)
{
	GLuint framebuffer, texture = stage_make_texture("target", 16);
	GLuint cheap = stage_link(1), dear = stage_link(50), compute = stage_link_compute();

	glObjectLabel(GL_PROGRAM, dear, 4, "dear, and no more");
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
	for (int frame = 0; frame < count; frame++) {
		glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "world");
		glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
		glClear(GL_COLOR_BUFFER_BIT);
		glUseProgram(cheap);
		draw(2);
		glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "=\"light\"\033");
		glUseProgram(compute);
		glDispatchCompute(4, 1, 1);
		glPopDebugGroup();
		glPopDebugGroup();
		glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
		glBlitFramebuffer(0, 0, 16, 16, 0, 0, 16, 16, GL_COLOR_BUFFER_BIT, GL_NEAREST);
		glUseProgram(dear);
		draw_frames(1);
	}
}

static GLuint
make_stage(GLenum type, const char *label, const char *body)
{
	const char *parts[] = { "#version 430\n", body };
	GLuint program = glCreateShaderProgramv(type, ARRAY_SIZE(parts), parts);

	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

/* One pipeline, whose stages change between draws. */
static void
pipelines(void)
{
	const char *red = "out vec4 c; void main() { c = vec4(1, 0, 0, 1); }";
	const char *blue = "out vec4 c; void main() { c = vec4(0, 0, 1, 1); }";
	const char *green = "#version 430\nout vec4 c; void main() { c = vec4(0, 1, 0, 1); }";
	const GLuint fragments[] = { make_stage(GL_FRAGMENT_SHADER, "red", red),
				     make_stage(GL_FRAGMENT_SHADER, "blue", blue) };
	GLuint vertex = make_stage(GL_VERTEX_SHADER, "dot",
				   "out gl_PerVertex { vec4 gl_Position; };"
				   "void main() { gl_Position = vec4(0, 0, 0, 1); }");
	GLuint compute = make_stage(GL_COMPUTE_SHADER, "idle",
				    "layout(local_size_x = 8) in; void main() {}");
	GLuint pipeline, shader = glCreateShader(GL_FRAGMENT_SHADER);

	glGenProgramPipelines(1, &pipeline);
	glUseProgramStages(pipeline, GL_ALL_SHADER_BITS, vertex);
	glBindProgramPipeline(pipeline);
	for (int i = 0; i < 2 * count; i++) {
		glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, fragments[i % 2]);
		draw(1);
	}

	/* Each of the two kinds of work has only its own stages. A program overrides them. */
	glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, compute);
	glDispatchCompute(1, 1, 1);
	glDispatchCompute(1, 1, 1);
	draw(1);
	glUseProgram(compute);
	glDispatchCompute(1, 1, 1);
	glUseProgram(0);
	draw(1);

	/* A stage is linked anew while it is in use. */
	glShaderSource(shader, 1, &green, NULL);
	glCompileShader(shader);
	glAttachShader(fragments[1], shader);
	glLinkProgram(fragments[1]);
	draw(1);
	glObjectLabel(GL_PROGRAM_PIPELINE, pipeline, -1, "grass");
	glDeleteProgramPipelines(1, &pipeline);
	draw_frames(1);
}

static GLuint
load_binary(const char *label, GLenum format, const char *bytes, GLsizei size)
{
	GLuint program = glCreateProgram();

	glObjectLabel(GL_PROGRAM, program, -1, label);
	glProgramBinary(program, format, bytes, size);
	return program;
}

/* Each of two binaries is loaded twice. A third is refused, as after an upgrade of the driver. */
static void
binaries(void)
{
	static char bytes[1 << 20];
	GLsizei size = 0;
	GLenum format = 0;

	for (int rounds = 1; rounds <= 2; rounds++) {
		glGetProgramBinary(stage_link(rounds), sizeof(bytes), &size, &format, bytes);
		for (int i = 0; i < 2; i++) {
			glUseProgram(load_binary(rounds == 1 ? "one" : "two", format, bytes, size));
			draw(rounds);
		}
	}
	memset(bytes, 0, (size_t)size);
	stage_link_into(load_binary("rebuilt", format, bytes, size), 1);
	draw_frames(1);
}

/* A program whose new link fails draws on as it was, and cannot be put in use again. */
static void
relink(void)
{
	const char *broken = "not a shader";
	GLuint program = stage_link(1), shader = glCreateShader(GL_FRAGMENT_SHADER);

	draw(1);
	glShaderSource(shader, 1, &broken, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glLinkProgram(program);
	draw(2);
	stage_link(2);
	glUseProgram(program);
	CHECK(glGetError() == GL_INVALID_OPERATION);
	draw_frames(1);
}

static void *
draw_on_thread(void *program)
{
	struct stage own = stage_open(EGL_OPENGL_API, stage.context);

	glViewport(0, 0, 8, 8);
	glUseProgram(*(GLuint *)program);
	draw(count);
	stage_close(&own);
	return NULL;
}

/* Two threads draw with a shared program. A context apart has another under the same name. */
static void
threads(void)
{
	GLuint program = stage_link(1);
	pthread_t workers[2];

	glFinish();
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		CHECK(pthread_create(&workers[i], NULL, draw_on_thread, &program) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		pthread_join(workers[i], NULL);
	stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	CHECK(stage_link(2) == program);
	draw_frames(1);
}

/* Runs of draws, of which the long ones fill more than a batch. Some have a dispatch before them.
 */
static void *
draw_runs(void *is_second)
{
	pthread_t second;
	struct stage own = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	const GLuint programs[] = { stage_link(1), stage_link(2) };
	GLuint compute = *glGetString(GL_VERSION) < '4' ? 0 : stage_link_compute();

	glViewport(0, 0, 1, 1);
	for (int run = 0; run < 12; run++) {
		if (compute && run % 4 == 1) {
			glFinish();
			glUseProgram(compute);
			glDispatchCompute(1, 1, 1);
		}
		for (int i = 0; i < (run == 6 ? count + !!is_second : run % 3 + 1); i++) {
			glUseProgram(programs[i % 2]);
			draw(1);
		}
		glFlush();
		if (!run && !is_second) {
			glFinish();
			CHECK(pthread_create(&second, NULL, draw_runs, &count) == 0);
		}
	}
	stage_swap(&own);
	stage_close(&own);
	if (!is_second)
		pthread_join(second, NULL);
	return NULL;
}

/* A second thread joins in, with a context of its own, and draws once more than the first. */
static void
runs(void)
{
	draw_runs(NULL);
}

/* Frame 10 sleeps between calls. Frames end without a swap. */
static void
idle(void)
{
	void (*end_frame)(void) = eglGetProcAddress("glFrameTerminatorGREMEDY");
	GLint extensions;

	glGetIntegerv(GL_NUM_EXTENSIONS, &extensions);
	CHECK(strstr((const char *)glGetStringi(GL_EXTENSIONS, extensions - 1),
		     "frame_terminator"));
	CHECK(strstr((const char *)glGetString(GL_EXTENSIONS), "GL_GREMEDY_frame_terminator "));
	for (int frame = 0; frame < 20; frame++) {
		glClear(GL_COLOR_BUFFER_BIT);
		if (frame == 10)
			nanosleep(&(struct timespec){ .tv_nsec = 300 * NS_PER_MS }, NULL);
		end_frame();
	}
}

static void
crash(void)
{
	stage_link(1);
	draw_frames(count);
	draw(1);
	raise(SIGKILL);
}

static void
say_goodbye(void)
{
	puts("goodbye");
}

static void
forks(void)
{
	int status;

	atexit(say_goodbye);
	stage_link(1);
	draw_frames(count);
	if (!fork()) {
		eglGetError();
		exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	draw_frames(count);
}

/* The process runs another program that draws. */
static void
restart(void)
{
	stage_link(1);
	draw_frames(count);
	CHECK(execl("/proc/self/exe", "calls-scene", "uploads", "2", NULL) == 0);
}

/* The context is put aside after each draw, and then destroyed. */
static void
put_aside(void)
{
	stage_link(1);
	for (int i = 0; i < count; i++) {
		CHECK(eglMakeCurrent(stage.display, stage.surface, stage.surface, stage.context));
		draw(1);
		CHECK(eglMakeCurrent(stage.display, EGL_NO_SURFACE, EGL_NO_SURFACE,
				     EGL_NO_CONTEXT));
	}
	stage_close(&stage);
}

/* The context is destroyed while it is current and the program's query is open. */
static void
destroy(void)
{
	GLuint query;

	stage_link(1);
	glGenQueries(1, &query);
	glBeginQuery(GL_TIME_ELAPSED, query);
	draw(count);
	CHECK(eglDestroyContext(stage.display, stage.context));
	draw(1);
	stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
}

/* Prints the disjoint flag after each frame. */
static void
disjoint(void)
{
	stage = stage_open(EGL_OPENGL_ES_API, EGL_NO_CONTEXT);
	stage_link(1);
	for (int frame = 0; frame < count; frame++) {
		GLint is_disjoint;

		draw(1);
		glFinish();
		stage_swap(&stage);
		glFinish();
		glGetIntegerv(GL_GPU_DISJOINT_EXT, &is_disjoint);
		printf("%d", is_disjoint);
	}
}

/* Prints the CPU time of this thread for each of @count operations, and the peak memory. */
static void
measure(void (*operate)(int index))
{
	struct rusage usage;

	operate(0);
	glFinish();

	uint64_t start_ns = cpu_ns();
	for (int i = 1; i <= count; i++)
		operate(i);
	glFinish();
	getrusage(RUSAGE_SELF, &usage);
	printf("%.1f ns, %ld KiB\n", (double)(cpu_ns() - start_ns) / count, usage.ru_maxrss);
}

static void
set_colour(int index)
{
	glClearColor((float)(index & 1), 0, 0, 1);
	if (index % 10000 == 0)
		stage_swap(&stage);
}

static void
draw_once(int index)
{
	draw(1);
}

static void
draw_in_frames(int index)
{
	draw(1);
	if (index % 500 == 0)
		stage_swap(&stage);
}

static void
cheap_calls(void)
{
	measure(set_colour);
}

static void
never_swap(void)
{
	glViewport(0, 0, 1, 1);
	stage_link(1);
	measure(draw_once);
}

static void
small_draws(void)
{
	glViewport(0, 0, 1, 1);
	stage_link(1);
	measure(draw_in_frames);
}

int
main(int argc, char **argv)
{
	static const struct stage_scene scenes[] = {
		{ "uploads", uploads },
		{ "heavy", heavy },
		{ "queries", queries },
		{ "made-up-names", made_up_names },
		{ "lists", lists },
		{ "kinds", kinds },
		{ "pipelines", pipelines },
		{ "binaries", binaries },
		{ "relink", relink },
		{ "threads", threads },
		{ "runs", runs },
		{ "idle", idle },
		{ "crash", crash },
		{ "fork", forks },
		{ "restart", restart },
		{ "put-aside", put_aside },
		{ "destroy", destroy },
		{ "disjoint", disjoint },
		{ "cheap-calls", cheap_calls },
		{ "never-swap", never_swap },
		{ "small-draws", small_draws },
	};

	count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 3;
	return stage_play(&stage, scenes, ARRAY_SIZE(scenes), argv[argc > 1]);
}
