/*
 * usage: spooler COUNT [PAUSE_MS]. Four threads and a forked child each spool a name and COUNT
 * numbered records of many sizes. With no pause the process then kills itself.
 */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/spool.h"

static uint32_t count, pause_ms;

static void *
write_records(void *unused)
{
	static const char large[700000];

	pq_spool_add(PQ_RECORD_KEEP | (PQ_RECORD_FIRST_USER + 1), "name", 4, NULL, 0);
	for (uint32_t i = 0; i < count; i++) {
		if (!pq_spool_add(PQ_RECORD_FIRST_USER, &i, sizeof(i), large,
				  i == 1000 ? sizeof(large) : i % 90))
			abort();
		if (pause_ms)
			usleep(pause_ms * 1000);
	}
	return NULL;
}

int
main(int argc, char **argv)
{
	pthread_t threads[3];

	if (argc < 2)
		return 2;
	count = strtoul(argv[1], NULL, 10);
	pause_ms = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
	pq_spool_add_fact("from", "=1+1\033[2J\xff\"");
	if (fork() == 0) {
		write_records(NULL);
		_exit(0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, write_records, NULL);
	write_records(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	return pause_ms ? 0 : raise(SIGKILL);
}
