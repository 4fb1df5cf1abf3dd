/*
 * What the shim, preloaded into programs, says to the simulator. Each thread has a connection of
 * its own, so a blocked call blocks no other.
 *
 * An open file of the simulated kernel is a socket whose other end the simulator holds. Closing,
 * duplicating, inheriting and polling it therefore need no help. Its abstract name tells the shim
 * what it is. The simulator reads and writes the caller's memory as a kernel would.
 */
#pragma once

#include <stdint.h>

/* The folder with the socket, the clock and the fake /dev, /sys and /proc. */
#define SIM_ROOT_VARIABLE "PERFQUERY_SIM"
/* If set, the process is root to the simulated kernel, with CAP_PERFMON. */
#define SIM_CAPABLE_VARIABLE "PERFQUERY_SIM_CAPABLE"

#define SIM_KERNEL_SOCKET "kernel"
#define SIM_CONTROL_SOCKET "control"
#define SIM_CLOCK_FILE "clock" /* a uint64_t: how far simulated time is ahead of the host's */

/* Simulator's pid, file id, DRM minor or -1. */
#define SIM_FILE_NAME_FORMAT "perfquery-sim/%d/%u/%d"

#define SIM_DRM_MAJOR 226
#define SIM_RENDER_MINOR 128
#define SIM_ARGUMENT_BYTES 256

enum sim_operation {
	SIM_OPEN,     /* number: the minor */
	SIM_IOCTL,    /* number: the request; address: the argument, also copied to `argument` */
	SIM_READ,     /* address, size */
	SIM_MMAP,     /* address: the offset; size; number: 0 if it is private and for reading only.
			 The reply's descriptor is to be mapped. */
	SIM_SEEK,     /* address: the offset; number: from where */
	SIM_IDENTIFY, /* address: a pid; number: its descriptor. `argument` gets the link's text. */
	SIM_FDINFO,   /* the same; the reply's descriptor has the text of /proc/PID/fdinfo/N */
	SIM_MODULES,  /* the reply's descriptor has the text of /proc/modules */
	SIM_OPEN_PATH, /* argument: the path of a file of root's; number: the flags */
	SIM_MKDIR,     /* argument: the name of a tracefs instance */
	SIM_RMDIR,
};

/* Laid out alike for 32-bit and 64-bit programs. */
struct sim_request {
	uint32_t operation;
	uint32_t file;
	uint32_t number;
	uint8_t is_capable;
	uint8_t is_nonblocking;
	uint8_t pointer_bytes;
	uint8_t padding;
	uint64_t address;
	uint64_t size;
	uint8_t argument[SIM_ARGUMENT_BYTES];
};

enum sim_descriptor_use {
	SIM_FD_NONE,
	SIM_FD_RESULT,	 /* it is the call's result */
	SIM_FD_ARGUMENT, /* it goes into the argument, as an int at fd_offset */
	SIM_FD_MAP,	 /* it is mapped, and the address goes into the argument at fd_offset */
};

struct sim_reply {
	int64_t result; /* or a negative errno */
	uint64_t map_offset, map_size;
	uint32_t fd_use;
	uint32_t fd_offset;
	uint16_t is_cloexec;
	uint16_t is_not_inherited; /* a child lacks the mapping */
	uint32_t tokens; /* bytes to take from the file's socket, which made it poll as readable */
	uint8_t argument[SIM_ARGUMENT_BYTES];
};
