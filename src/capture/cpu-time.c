#include "capture/cpu-time.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "perfquery/recording/call-records.h"

struct watched {
	clockid_t clock;
	bool is_driver;
	uint64_t contention_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct watched) threads;
static struct capture_cpu_times ended; /* of the threads that are gone */
static clockid_t display_clock;	       /* 0 if there is none */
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

static void
add_time(struct capture_cpu_times *times, const struct watched *thread)
{
	uint64_t time_ns = read_clock(thread->clock);

	if (time_ns != PQ_CALL_UNKNOWN)
		*(thread->is_driver ? &times->driver_ns : &times->calling_threads_ns) += time_ns;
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

void
capture_cpu_watch_thread(bool is_driver)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (self.clock || pthread_getcpuclockid(pthread_self(), &self.clock))
		return;
	self.is_driver = is_driver;
	pthread_once(&once, create_key);
	pthread_setspecific(key, &self);

	pthread_mutex_lock(&lock);
	/* What it did before it made its first call belongs to no frame. The sum may wrap, for now.
	 */
	if (array_push(&threads, self) && !is_driver)
		ended.calling_threads_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	pthread_mutex_unlock(&lock);
}

bool
capture_cpu_is_driver_thread(void)
{
	return self.is_driver;
}

static bool
is_display_socket(const char *path)
{
	const char *wayland = secure_getenv("WAYLAND_DISPLAY");

	return !fnmatch("*/.X11-unix/X*", path, 0) || !fnmatch("*/wayland-*", path, 0) ||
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
capture_cpu_find_display_server(void)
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
capture_cpu_read(struct capture_cpu_times *times)
{
	pthread_mutex_lock(&lock);
	*times = ended;
	array_for_each(thread, &threads)
		add_time(times, thread);
	times->display_ns = display_clock ? read_clock(display_clock) : PQ_CALL_UNKNOWN;
	pthread_mutex_unlock(&lock);
}

uint64_t
capture_cpu_take_contention_ns(void)
{
	char text[80] = "", *rest;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return PQ_CALL_UNKNOWN;
	(void)!read(fd, text, sizeof(text) - 1);
	close(fd);

	/* The time that it ran, and then that for which it waited. A kernel may count neither. */
	uint64_t before_ns = self.contention_ns;
	if (!strtoull(text, &rest, 10))
		return PQ_CALL_UNKNOWN;
	self.contention_ns = strtoull(rest, NULL, 10);
	return self.contention_ns - before_ns;
}

void
capture_cpu_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	threads.count = 0;
	ended = (struct capture_cpu_times){ 0 };
	self = (struct watched){ 0 };
	display_clock = 0;
}
