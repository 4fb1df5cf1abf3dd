/* Messages of a fixed size on a SOCK_SEQPACKET socket, each of which may carry a descriptor. */
#pragma once

#include <stddef.h>

/* @fd is -1 for none. Raises no SIGPIPE. Returns 0 or a negative errno. */
int
pq_message_send(int socket, const void *data, size_t size_bytes, int fd);

/*
 * Waits for up to @timeout_ms. Returns 0, -EAGAIN if nothing came, -EPIPE if the peer has gone or
 * sent another size, or another negative errno. *fd is -1 unless one came with a whole message.
 */
int
pq_message_receive(int socket, void *data, size_t size_bytes, int *fd, int timeout_ms);
