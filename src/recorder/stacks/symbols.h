/* The functions and lines of one ELF file, from its own tables or a separate debug file. */
#pragma once

#include "util/util.h"

#define SYMBOLS_MAX_INLINED 32
#define SYMBOLS_MAX_TAIL_CALLS 4
#define SYMBOLS_NO_ADDRESS UINT64_MAX

struct symbols;

struct source_frame {
	char function[512]; /* "" if unknown */
	const char *file;   /* or NULL. It lasts as long as the symbols */
	const char *folder; /* that a relative one lies in; or NULL */
	uint32_t line;
};

/* @fd is lent. NULL if it is no ELF file, or memory ran out. */
struct symbols *
symbols_open(const char *path, int fd, bool wants_lines);

void
symbols_close(struct symbols *symbols);

/* The address that the file's tables use for one of its bytes. */
uint64_t
symbols_get_address(struct symbols *symbols, uint64_t file_offset);

/* The function at @address, after those that are inlined there. Returns how many: at least 1. */
size_t
symbols_look_up(struct symbols *symbols, uint64_t address,
		struct source_frame frames[SYMBOLS_MAX_INLINED]);

struct tail_call {
	uint64_t address;
	bool is_vague; /* the function has several; the address is of one */
};

/*
 * A function that ends with a jump to another leaves no frame. This finds those between the call
 * that ends at @address and the next frame of its stack, which is @inner_name or "", and is at
 * @inner_address if it is in this file. The outermost comes first. Returns how many.
 */
size_t
symbols_find_tail_calls(struct symbols *symbols, uint64_t address, const char *inner_name,
			uint64_t inner_address, struct tail_call calls[SYMBOLS_MAX_TAIL_CALLS]);
