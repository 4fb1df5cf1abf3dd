/*
 * load ROUNDS: eight threads, each with a hardware context, share one device and one OA unit.
 * Prints how many measurements came out right. Meant for ThreadSanitizer.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "journey.h"
#include "util/util.h"

#define THREADS 8

static struct pq_context *context;
static struct pq_device *device;
static pthread_barrier_t start;
static long rounds;
static atomic_uint next_number, right_count;

/* Catalogs link their sets on first use, so all threads ask at once. */
static int
browse(void)
{
	struct pq_catalog *shared = pq_device_get_catalog(device), *own;
	const struct pq_metric_set *set;
	int ret = 0;

	for (size_t i = 0; !ret && i < pq_catalog_get_set_count(shared); i++)
		ret = pq_catalog_get_set(shared, i, &set);
	if (!ret)
		ret = pq_catalog_open(context, "hsw", &own);
	if (!ret)
		pq_catalog_close(own);
	return ret;
}

/* Half the threads need the OA unit, and take turns at it. Half have a drain thread as well. */
static int
measure_once(unsigned int number, long round)
{
	struct traveller traveller = { 0 };
	const char *set = (number + round) % 2 ? "Core" : "PipelineStatistics";

	int ret = traveller_start(&traveller, device, set,
				  number / 2 % 2 ? PQ_SAMPLER_DRAIN_THREAD : 0);
	for (int i = 0; !ret && i < 3; i++) {
		while ((ret = traveller_measure(&traveller, 4, 3 * (number + 1))) == -EBUSY)
			usleep(200);
		right_count += !ret;
	}
	traveller_stop(&traveller);
	return ret;
}

static void *
work(void *unused)
{
	unsigned int number = next_number++;

	pthread_barrier_wait(&start);

	int ret = browse();
	for (long round = 0; !ret && round < rounds; round++)
		ret = measure_once(number, round);
	if (ret)
		fprintf(stderr, "thread %u: %s\n", number,
			ret > 0 ? "wrong value" : strerror(-ret));
	return NULL;
}

int
main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	if (pq_context_create(NULL, &context) || pq_device_open(context, NULL, &device))
		return EXIT_FAILURE;
	pthread_barrier_init(&start, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, work, NULL))
			return EXIT_FAILURE;
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	pq_device_close(device);
	pq_context_destroy(context);
	printf("%u\n", right_count);
	return EXIT_SUCCESS;
}
