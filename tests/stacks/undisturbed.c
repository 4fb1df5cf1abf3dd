/*
 * Keeps entering and leaving the system calls that a signal or a stop would break off, and fails if
 * one is. It handles every signal, and fails if it gets any but those that it sends itself.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../calls/stage.h"

#define BLOCK_BYTES (256 << 10)

static volatile sig_atomic_t own_count;
static uint8_t block[BLOCK_BYTES];

static void
take_signal(int number)
{
	CHECK(number == SIGUSR1);
	own_count++;
}

/* Nothing is lost, and nothing comes twice. */
static void *
read_blocks(void *fd)
{
	uint8_t bytes[16384];
	size_t at = 0;

	for (ssize_t length; (length = read(*(int *)fd, bytes, sizeof(bytes))) > 0;) {
		for (ssize_t i = 0; i < length; i += 61)
			CHECK(bytes[i] == block[(at + i) % BLOCK_BYTES]);
		at += length;
	}
	return NULL;
}

static void
make_calls(int epoll, int pipe, int socket)
{
	struct iovec halves[] = { { block, 1000 }, { block + 1000, BLOCK_BYTES - 1000 } };
	const struct timespec moment = { 0, 1000 };
	int count = own_count;
	sigset_t none;

	sigemptyset(&none);
	for (int i = 0; i < 4; i++) {
		CHECK(epoll_pwait2(epoll, &(struct epoll_event){ 0 }, 1, &moment, NULL) == 0);
		CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
	}
	CHECK(ppoll(NULL, 0, &moment, NULL) == 0);
	CHECK(nanosleep(&moment, NULL) == 0);
	CHECK(write(pipe, block, BLOCK_BYTES) == BLOCK_BYTES);
	CHECK(writev(pipe, halves, 2) == BLOCK_BYTES);
	CHECK(send(socket, block, BLOCK_BYTES, 0) == BLOCK_BYTES);
	CHECK(sendmsg(socket, &(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 }, 0) ==
	      BLOCK_BYTES);
	CHECK(!raise(SIGUSR1) && own_count == count + 1);
}

int
main(int argc, char **argv)
{
	const struct stage stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	int epoll = epoll_create1(0), pipes[2], sockets[2];
	uint64_t end_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + strtoul(argv[1], NULL, 10) * NS_PER_MS;
	pthread_t reader;

	for (size_t i = 0; i < BLOCK_BYTES; i++)
		block[i] = (uint8_t)(i * 7 + i / 4096);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = take_signal }, NULL);
	CHECK(!pipe(pipes) && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	CHECK(!pthread_create(&reader, NULL, read_blocks, pipes) &&
	      !pthread_create(&reader, NULL, read_blocks, sockets));
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
		for (int i = 0; i < 10; i++)
			make_calls(epoll, pipes[1], sockets[1]);
		glClear(GL_COLOR_BUFFER_BIT);
		stage_swap(&stage);
	}
	_exit(0);
}
