#include "layer/batches/control.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TURN_NAP_NS 5000000
#define TURN_NAPS 10

enum turn {
	TURN_FREE,
	TURN_TAKEN,
	TURN_AWAITED,
};

static char *path;
static struct bracket_control *control;
static int control_fd = -1;
static struct stat identity;

/* The program may change its environment, so the path is copied before it starts. */
__attribute__((constructor)) static void
announce(void)
{
	const char *given = secure_getenv(BRACKET_VARIABLE);
	const uint32_t yes = 1;
	int saved = errno;

	int fd = given ? open(given, O_WRONLY | O_CLOEXEC) : -1;
	if (fd >= 0) {
		if (pwrite(fd, &yes, sizeof(yes), offsetof(struct bracket_control, has_layer)) > 0)
			path = strdup(given);
		close(fd);
	}
	errno = saved;
}

bool
bracket_is_wanted(void)
{
	return path;
}

/* The program may have closed our descriptor, and given its number to a file of its own. */
static bool
keep_open(void)
{
	struct stat status;

	if (control_fd >= 0 && fstat(control_fd, &status) == 0 &&
	    status.st_ino == identity.st_ino && status.st_dev == identity.st_dev)
		return true;
	control_fd = open(path, O_RDWR | O_CLOEXEC);
	return control_fd >= 0 && fstat(control_fd, &identity) == 0 &&
	       identity.st_size >= (off_t)sizeof(*control);
}

const struct bracket_control *
bracket_get_control(void)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (!keep_open() || fcntl(control_fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK)
		return NULL;
	if (!control) {
		void *map = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED,
				 control_fd, 0);

		control = map == MAP_FAILED ? NULL : map;
	}
	return control;
}

void
bracket_take_turn(void)
{
	const struct timespec nap = { 0, TURN_NAP_NS };
	uint32_t expected = TURN_FREE;

	if (__atomic_compare_exchange_n(&control->turn, &expected, TURN_TAKEN, false,
					__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	for (unsigned int naps = 0;
	     __atomic_exchange_n(&control->turn, TURN_AWAITED, __ATOMIC_ACQUIRE) != TURN_FREE &&
	     naps < TURN_NAPS;)
		naps += syscall(SYS_futex, &control->turn, FUTEX_WAIT, TURN_AWAITED, &nap) &&
			errno != EAGAIN && errno != EINTR;
}

void
bracket_give_turn(void)
{
	if (__atomic_exchange_n(&control->turn, TURN_FREE, __ATOMIC_RELEASE) == TURN_AWAITED)
		syscall(SYS_futex, &control->turn, FUTEX_WAKE, 1);
}
