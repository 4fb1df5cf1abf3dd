/* Prints its pid, then the number of each signal that comes, until SIGRTMIN or a minute's silence.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int
main(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d\n", getpid());
	for (int number; (number = sigtimedwait(&all, NULL, &(struct timespec){ 60 })) > 0;) {
		if (number == SIGRTMIN)
			return 0;
		printf("%d\n", number);
	}
	return 1;
}
