/* usage: vandal HOW. Does to the spool what no layer would, between two records that are good. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/spool.h"
#include "perfquery/recording/format.h"

static void
offer_ring(unsigned int seals)
{
	int fd = memfd_create("ring", MFD_ALLOW_SEALING);

	if (ftruncate(fd, sizeof(struct capture_ring) + 65536) || fcntl(fd, F_ADD_SEALS, seals) ||
	    capture_ask(&(struct capture_request){ CAPTURE_RING }, fd, NULL))
		abort();
	/* The answer comes once the recorder has taken the ring. */
	capture_ask(&(struct capture_request){ CAPTURE_WHO }, -1, &(int){ 0 });
	if (ftruncate(fd, 0) && !seals)
		abort();
}

static void
forge(void)
{
	static const uint32_t types[] = { PQ_RECORD_SAMPLE, PQ_RECORD_DEVICE, PQ_RECORD_FORMAT,
					  PQ_RECORD_SET,    PQ_RECORD_FACT,   PQ_RECORD_END };
	char bytes[256];

	memset(bytes, 0x7f, sizeof(bytes));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		pq_spool_add(types[i], bytes, sizeof(bytes), NULL, 0);
}

int
main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	int stream = -1;

	pq_spool_add_fact("before", "1");
	if (strcmp(how, "shrink-ring") == 0)
		offer_ring(0);
	else if (strcmp(how, "forge") == 0)
		forge();
	else if (strcmp(how, "escape") == 0)
		pq_spool_add(CAPTURE_MESSAGE_LOG, "a\033[2Jb", 6, NULL, 0);
	else if (strcmp(how, "stream") == 0)
		printf("%d\n",
		       capture_ask(&(struct capture_request){ CAPTURE_STREAM, 0, "RenderBasic" },
				   STDIN_FILENO, &stream));
	pq_spool_add_fact("after", "1");
	if (strcmp(how, "shrink-block") == 0 && truncate(capture_get_path(), 0) == 0)
		_exit(0);
	return stream >= 0;
}
