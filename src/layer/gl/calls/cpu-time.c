/* CPU time that no call shows: in the driver's own threads, and in the display server. */
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "layer/gl/calls/recorder.h"

typedef int (*create_function)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct watched {
	clockid_t clock;
	bool is_driver;
};

struct start {
	void *(*routine)(void *);
	void *argument;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct watched) threads;
static struct call_cpu_times ended; /* of the threads that are gone */
static clockid_t display_clock;	    /* 0 if there is none */
static pthread_key_t key;
static _Thread_local struct watched self;

static uint64_t
read_clock(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		return PQ_CALL_UNKNOWN;
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t
call_thread_cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static void
add_time(struct call_cpu_times *times, const struct watched *thread)
{
	uint64_t time_ns = read_clock(thread->clock);

	if (time_ns != PQ_CALL_UNKNOWN)
		*(thread->is_driver ? &times->driver_ns : &times->gl_threads_ns) += time_ns;
}

static void
stop_watching(void *unused)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < threads.count; i++) {
		if (threads.items[i].clock == self.clock) {
			add_time(&ended, &self);
			array_erase(&threads, i, 1);
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

static void
create_key(void)
{
	pthread_key_create(&key, stop_watching);
}

static void
watch_self(bool is_driver)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (self.clock || pthread_getcpuclockid(pthread_self(), &self.clock))
		return;
	self.is_driver = is_driver;
	pthread_once(&once, create_key);
	pthread_setspecific(key, &self);

	pthread_mutex_lock(&lock);
	/* What it did before it first called GL belongs to no frame. The sum may wrap, for now. */
	if (array_push(&threads, self) && !is_driver)
		ended.gl_threads_ns -= call_thread_cpu_ns();
	pthread_mutex_unlock(&lock);
}

void
call_cpu_add_gl_thread(void)
{
	watch_self(false);
}

static bool
matches_any(const char *text, const char *const *globs)
{
	while (*globs && fnmatch(*globs, text, 0) != 0)
		globs++;
	return *globs;
}

/* With only some functions wrapped, a thread's library is all that there is to go by. */
static bool
is_for_driver(void *(*routine)(void *))
{
	static const char *const drivers[] = { "*_dri.so",   "*/libgallium*", "*/libnvidia-*",
					       "*/libGLX_*", "*/libEGL_*",    NULL };
	const char *library = layer_get_library(LAYER_CAST(void *, routine));

	if (library == layer_get_library(&lock))
		return false;
	return matches_any(library, drivers) || self.is_driver ||
	       (call_this_thread && call_this_thread->is_inside);
}

static void *
run_driver_thread(void *data)
{
	struct start start = *(struct start *)data;

	free(data);
	watch_self(true);
	return start.routine(start.argument);
}

EXPORT int
pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
	       void *argument)
{
	create_function create =
		LAYER_CAST(create_function, layer_real_dlsym(RTLD_NEXT, "pthread_create"));
	struct start *start = is_for_driver(routine) ? malloc(sizeof(*start)) : NULL;

	if (!start)
		return create(thread, attributes, routine, argument);

	*start = (struct start){ routine, argument };
	int error = create(thread, attributes, run_driver_thread, start);
	if (error)
		free(start);
	return error;
}

static bool
is_display_socket(const char *path)
{
	static const char *const usual[] = { "*/.X11-unix/X*", "*/wayland-*", NULL };
	const char *wayland = secure_getenv("WAYLAND_DISPLAY");

	return matches_any(path, usual) ||
	       (wayland && *wayland && strcmp(basename(path), basename(wayland)) == 0);
}

/* The process at the other end, if @fd is the program's connection to X or Wayland; else 0. */
static pid_t
get_display_server(int fd)
{
	struct sockaddr_un address = { 0 };
	socklen_t address_size = sizeof(address) - 1;
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	if (getpeername(fd, (struct sockaddr *)&address, &address_size) ||
	    address.sun_family != AF_UNIX ||
	    !is_display_socket(address.sun_path + !address.sun_path[0]) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size))
		return 0;
	return peer.pid;
}

void
call_cpu_find_display_server(void)
{
	DIR *folder = opendir("/proc/self/fd");
	pid_t server = 0;
	clockid_t clock;

	if (!folder)
		return;
	for (const struct dirent *entry; !server && (entry = readdir(folder));)
		server = get_display_server((int)strtol(entry->d_name, NULL, 10));
	closedir(folder);

	pthread_mutex_lock(&lock);
	if (!display_clock && server && clock_getcpuclockid(server, &clock) == 0)
		display_clock = clock;
	pthread_mutex_unlock(&lock);
}

void
call_cpu_read(struct call_cpu_times *times)
{
	pthread_mutex_lock(&lock);
	*times = ended;
	array_for_each(thread, &threads)
		add_time(times, thread);
	times->display_ns = display_clock ? read_clock(display_clock) : PQ_CALL_UNKNOWN;
	pthread_mutex_unlock(&lock);
}

void
call_cpu_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	threads.count = 0;
	ended = (struct call_cpu_times){ 0 };
	self = (struct watched){ 0 };
	display_clock = 0;
}
