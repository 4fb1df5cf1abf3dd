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

bool
bracket_is_wanted(void)
{
	return capture_wants(CAPTURE_BRACKETS);
}

const struct capture_settings *
bracket_get_control(void)
{
	return capture_get_block()->is_listening ? &capture_get_block()->settings : NULL;
}

void
bracket_take_turn(void)
{
	const struct timespec nap = { 0, TURN_NAP_NS };
	uint32_t expected = TURN_FREE;

	if (__atomic_compare_exchange_n(&capture_get_block()->turn, &expected, TURN_TAKEN, false,
					__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	for (unsigned int naps = 0; __atomic_exchange_n(&capture_get_block()->turn, TURN_AWAITED,
							__ATOMIC_ACQUIRE) != TURN_FREE &&
				    naps < TURN_NAPS;)
		naps += syscall(SYS_futex, &capture_get_block()->turn, FUTEX_WAIT, TURN_AWAITED,
				&nap) &&
			errno != EAGAIN && errno != EINTR;
}

void
bracket_give_turn(void)
{
	if (__atomic_exchange_n(&capture_get_block()->turn, TURN_FREE, __ATOMIC_RELEASE) ==
	    TURN_AWAITED)
		syscall(SYS_futex, &capture_get_block()->turn, FUTEX_WAKE, 1);
}
