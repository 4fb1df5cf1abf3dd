/* A game with one planted stall. The tests find their lines by the comments that end them. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../calls/stage.h"

#define APART __attribute__((noinline))
#define STALL_MS 150
#define ATLAS_SIZE 2048

static pthread_mutex_t world = PTHREAD_MUTEX_INITIALIZER;
static sem_t load_wanted, world_taken;
static volatile unsigned int sink;
static GLuint plain, water;
static void *pixels;

static uint64_t
cpu_now_ms(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID) / NS_PER_MS;
}

/* clang-format off */
#define CHURN() for (int i = 0; i < 500000; i++) sink = sink * 3 + 1
#define WORK(ms) for (uint64_t end = cpu_now_ms() + (ms); cpu_now_ms() < end;) CHURN()
#define UPLOAD(width, height) \
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA16F, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels)
/* clang-format on */

static APART void
find_paths(void)
{
	WORK(STALL_MS); /* find_paths */
}

static inline __attribute__((always_inline)) void
collect_garbage(void)
{
	WORK(STALL_MS); /* collect_garbage */
}

static APART void
save_game(void)
{
	usleep(STALL_MS * 1000); /* save_game */
}

static APART void
read_world(void)
{
	pthread_mutex_lock(&world); /* read_world */
	sink++;
	pthread_mutex_unlock(&world);
}

static void *
load_level(void *unused)
{
	while (!sem_wait(&load_wanted)) {
		pthread_mutex_lock(&world);
		sem_post(&world_taken);
		WORK(STALL_MS); /* load_level */
		pthread_mutex_unlock(&world);
	}
	return NULL;
}

/* It ends the program as a user would who has waited long enough. */
static void *
hoard_world(void *unused)
{
	pthread_mutex_lock(&world);
	sem_post(&world_taken);
	usleep(1500000); /* hoard_world */
	_exit(3);
}

static APART void
upload_atlas(void)
{
	for (int i = 0; i < 8; i++)
		UPLOAD(ATLAS_SIZE, ATLAS_SIZE / 4); /* upload_atlas */
}

/* Counts %edi down to 0. */
static APART void
run_script(void)
{
	static const uint8_t code[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*script)(int rounds);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");
	CHECK(map && memory != MAP_FAILED);
	fprintf(map, "%lx %zx script: a;b\n", (unsigned long)memory, sizeof(code));
	fclose(map);
	puts(path);
	memcpy(memory, code, sizeof(code));
	memcpy(&script, &memory, sizeof(script));
	for (uint64_t end = cpu_now_ms() + STALL_MS; cpu_now_ms() < end;)
		script(1000000);
}

static APART void
update(const char *stall, int frame)
{
	if (!strcmp(stall, "steady"))
		WORK(20); /* update */
	if (frame < 30 || frame % 15)
		return;
	if (!strcmp(stall, "spin") || !strcmp(stall, "two"))
		find_paths();
	if (!strcmp(stall, "inlined"))
		collect_garbage(); /* calls collect_garbage */
	if (!strcmp(stall, "sleep"))
		save_game();
	if (!strcmp(stall, "upload"))
		upload_atlas();
	if (!strcmp(stall, "script"))
		run_script();
	if (!strcmp(stall, "hang"))
		CHECK(!pthread_create(&(pthread_t){ 0 }, NULL, hoard_world, NULL));
	if (!strcmp(stall, "lock"))
		sem_post(&load_wanted);
	if (!strcmp(stall, "lock") || !strcmp(stall, "hang")) {
		sem_wait(&world_taken);
		read_world();
	}
	sink++;
}

/* It ends with a jump, so it is on no stack. */
static APART void
draw_lake(void)
{
	glUseProgram(water);
	glDrawArrays(GL_TRIANGLES, 0, 3); /* draw_lake */
}

/* Three draws of the lake's shader, which only their stacks tell from it. */
static APART void
draw_sea(void)
{
	for (int i = 0; i < 3; i++)
		glDrawArrays(GL_TRIANGLES, 0, 3); /* draw_sea */
	sink++;
}

/* The same shader again, through another function. */
static APART void
draw_pond(void)
{
	glDrawArraysInstanced(GL_TRIANGLES, 0, 3, 1); /* draw_pond */
	sink++;
}

static APART void
draw_sky(void)
{
	glUseProgram(plain);
	glDrawArrays(GL_TRIANGLES, 0, 3); /* draw_sky */
	sink++;
}

static APART void *
play(void *arguments)
{
	char **argv = arguments;
	const struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	const char *stall = argv[1];
	pthread_t loader;

	plain = stage_link(1);
	water = stage_link(2);
	pixels = calloc(ATLAS_SIZE, ATLAS_SIZE);
	stage_make_texture("atlas", 4);
	glViewport(0, 0, 8, 8);
	CHECK(!sem_init(&load_wanted, 0, 0) && !sem_init(&world_taken, 0, 0) &&
	      !pthread_create(&loader, NULL, load_level, NULL));
	for (int frame = 0; frame < strtol(argv[2], NULL, 10); frame++) {
		update(stall, frame);
		if (!strcmp(stall, "two") && frame > 30 && frame % 15 == 5)
			save_game();
		draw_sky();
		if (!strcmp(stall, "draws")) {
			draw_lake();
			draw_sea();
			draw_pond();
		}
		usleep(strcmp(stall, "draws") ? 4000 : 0);
		stage_swap(&stage);
	}
	fflush(stdout);
	_exit(0);
}

/* With a third argument, another thread draws and this one ends. */
int
main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 3)
		play(argv);
	CHECK(!pthread_create(&thread, NULL, play, argv));
	pthread_exit(NULL);
}
