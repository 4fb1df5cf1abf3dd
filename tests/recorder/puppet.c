/*
 * A GL program that does as it is told: by its arguments, or without any by lines on its standard
 * input, each of which it answers with the number of its next frame.
 *
 *   frames N [MS]  N frames of DRAWS draws, with MS of sleep in the middle of each
 *   draws N, swaps N, enables N, finish, sleep MS, exit STATUS, abort
 *   crash          SIGSEGV inside glDebugMessageInsert
 *   hang           says "hanging", and stays inside that call
 *   worker         has another thread hang so
 */
#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define DRAWS 4

static EGLDisplay display;
static EGLSurface surface;
static long frame;
static sem_t is_hanging;

static void GL_APIENTRY
on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
	   const GLchar *message, const void *user)
{
	if (source != GL_DEBUG_SOURCE_APPLICATION)
		return;
	if (strcmp(message, "crash") == 0) {
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	if (strcmp(message, "hang") == 0)
		puts("hanging");
	sem_post(&is_hanging);
	for (;;)
		pause();
}

static void
insert(const char *message)
{
	glEnable(GL_DEBUG_OUTPUT);
	glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
	glDebugMessageCallback(on_message, NULL);
	glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_OTHER, 1,
			     GL_DEBUG_SEVERITY_HIGH, -1, message);
}

static EGLSurface
make_current(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES3_BIT, EGL_NONE };
	static const EGLint extent[] = { EGL_WIDTH, 16, EGL_HEIGHT, 16, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE };
	EGLConfig config;
	EGLint count;

	if (!eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		exit(99);

	EGLSurface made = eglCreatePbufferSurface(display, config, extent);
	if (!eglMakeCurrent(display, made, made, eglCreateContext(display, config, NULL, version)))
		exit(99);
	return made;
}

static void *
work(void *unused)
{
	make_current();
	insert("worker");
	return NULL;
}

static void
use_program(void)
{
	const char *sources[] = {
		"#version 300 es\nvoid main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID / "
		"2, "
		"0, 1); }\n",
		"#version 300 es\nout lowp vec4 color;\nvoid main() { color = vec4(0.5); }\n",
	};
	GLuint program = glCreateProgram();

	for (int i = 0; i < 2; i++) {
		GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);

		glShaderSource(shader, 1, &sources[i], NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
	}
	glLinkProgram(program);
	glObjectLabel(GL_PROGRAM, program, -1, "grey");
	glUseProgram(program);
}

static void
draw(long count)
{
	while (count--)
		glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void
swap(long count)
{
	for (; count--; frame++) {
		glFlush();
		eglSwapBuffers(display, surface);
	}
}

static void
obey(char *line)
{
	char *rest = line + strcspn(line, " \n");
	long first = strtol(rest, &rest, 10), second = strtol(rest, NULL, 10);
	pthread_t worker;

	line[strcspn(line, " \n")] = '\0';
	for (long i = 0; strcmp(line, "frames") == 0 && i < first; i++) {
		draw(DRAWS / 2);
		usleep(1000 * second);
		draw(DRAWS / 2);
		swap(1);
	}
	for (long i = 0; strcmp(line, "enables") == 0 && i < first; i++)
		glEnable(GL_BLEND);
	draw(strcmp(line, "draws") == 0 ? first : 0);
	swap(strcmp(line, "swaps") == 0 ? first : 0);
	if (strcmp(line, "finish") == 0)
		glFinish();
	else if (strcmp(line, "sleep") == 0)
		usleep(1000 * first);
	else if (strcmp(line, "exit") == 0)
		exit((int)first);
	else if (strcmp(line, "abort") == 0)
		abort();
	else if (strcmp(line, "crash") == 0 || strcmp(line, "hang") == 0)
		insert(line);
	else if (strcmp(line, "worker") == 0 && !pthread_create(&worker, NULL, work, NULL))
		sem_wait(&is_hanging);
}

int
main(int argc, char **argv)
{
	char line[64];

	/* Also as a script's background job, which ignores it. */
	signal(SIGINT, SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&is_hanging, 0, 0);
	display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	eglInitialize(display, NULL, NULL);
	surface = make_current();
	use_program();
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		obey(line);
		printf("%ld\n", frame);
	}
	glFinish();
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglTerminate(display);
	return 0;
}
