/*
 * usage: gl-load ROUNDS. Eight threads each make contexts, and count their own draws through
 * GL_INTEL_performance_query. Prints the number of results, each of which was right.
 */
#include <pthread.h>
#include <threads.h>

#include "stage.h"

#define THREADS 8
#define QUERIES_A_CONTEXT 3
#define GET(name) __typeof__(&name) name = (__typeof__(name))eglGetProcAddress(#name)

static long rounds;
static unsigned int result_count;
static EGLContext shared;

/* ThreadSanitizer does not see the C11 threads that Mesa starts, and crashes in them. */
__attribute__((visibility("default"))) int
thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
	return pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))start, argument)
		       ? thrd_error
		       : thrd_success;
}

static uint64_t
read_vertices(GLuint id, GLuint query)
{
	GET(glGetPerfCounterInfoINTEL);
	GET(glGetPerfQueryDataINTEL);
	GLuint offset = 0, size, type, data_type, written = 0;
	char data[4096], name[64] = "";
	GLuint64 value;

	for (GLuint counter = 1; strcmp(name, "N vertices submitted") != 0; counter++) {
		glGetPerfCounterInfoINTEL(id, counter, sizeof(name), name, 0, NULL, &offset, &size,
					  &type, &data_type, &value);
		CHECK(!glGetError());
	}
	glGetPerfQueryDataINTEL(query, GL_PERFQUERY_WAIT_INTEL, sizeof(data), data, &written);
	CHECK(written > offset);
	memcpy(&value, data + offset, sizeof(value));
	return value;
}

static void
count_draws(GLsizei vertices)
{
	GET(glGetFirstPerfQueryIdINTEL);
	GET(glCreatePerfQueryINTEL);
	GET(glBeginPerfQueryINTEL);
	GET(glEndPerfQueryINTEL);
	GLuint id, query;

	glGetFirstPerfQueryIdINTEL(&id);
	glCreatePerfQueryINTEL(id, &query);
	glBeginPerfQueryINTEL(query);
	glDrawArrays(GL_TRIANGLES, 0, vertices);
	glEndPerfQueryINTEL(query);
	CHECK(read_vertices(id, query) == (uint64_t)vertices);
	__atomic_fetch_add(&result_count, 1, __ATOMIC_RELAXED);
}

/* Every other context is destroyed while it is current, and goes on working. */
static void *
work(void *vertices)
{
	for (long round = 0; round < rounds; round++) {
		struct stage stage = stage_open(EGL_OPENGL_API, shared);

		stage_link(1);
		glViewport(0, 0, 4, 4);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		stage_swap(&stage);
		if (round % 2)
			CHECK(eglDestroyContext(stage.display, stage.context));
		for (int i = 0; i < QUERIES_A_CONTEXT; i++)
			count_draws(*(GLsizei *)vertices);
		if (round % 2)
			CHECK(eglReleaseThread());
		else
			stage_close(&stage);
	}
	return NULL;
}

int
main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	GLsizei vertices[THREADS];

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
	shared = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT).context;
	for (int i = 0; i < THREADS; i++) {
		vertices[i] = 3 * (i + 1);
		CHECK(pthread_create(&threads[i], NULL, work, &vertices[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%u\n", result_count);
	return 0;
}
