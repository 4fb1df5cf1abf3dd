/*
 * libmicrohttpd, loaded when `serve` starts. Linked in, its TLS libraries would double the time
 * that every other verb takes to start.
 */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

#define HTTP_FUNCTIONS(X)                                                                          \
	X(add_response_header)                                                                     \
	X(create_response_from_buffer)                                                             \
	X(destroy_response)                                                                        \
	X(lookup_connection_value) X(queue_response) X(start_daemon) X(stop_daemon)

#define HTTP_MEMBER(name) __typeof__(&MHD_##name) name;

struct http_functions {
	HTTP_FUNCTIONS(HTTP_MEMBER)
};

extern struct http_functions http;

/* Fills `http`. False, said, if the library is missing. */
bool
http_load(void);
