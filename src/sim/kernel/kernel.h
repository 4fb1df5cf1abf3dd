/* The simulated kernel: devices, open files, and the calls that programs make on them. */
#pragma once

#include "sim/common/protocol.h"
#include "sim/gpu/gpu.h"

/* A handler's answer when the call must sleep. It is run again whenever something changes. */
#define SIM_BLOCK (-1000)

struct sim_call;
struct sim_file;

struct sim_file_ops {
	const char
		*inode_name; /* as given to anon_inode_getfd(); NULL leaves it a socket in /proc */
	int64_t (*ioctl)(struct sim_call *call);
	int64_t (*read)(struct sim_call *call);
	int64_t (*mmap)(struct sim_call *call);
	int64_t (*seek)(struct sim_call *call);
	bool (*is_readable)(const struct sim_file *file);
	void (*release)(struct sim_file *file);
};

struct sim_file {
	uint32_t id;
	int socket;
	pid_t pid; /* of the opener */
	int minor; /* -1 unless it is a node */
	struct sim_device *device;
	const struct sim_file_ops *ops;
	void *data;
	bool has_token; /* a byte waits in the socket, so it polls as readable */
};

struct sim_call {
	struct sim *sim;
	pid_t pid;
	struct sim_file *file;
	struct sim_device *device; /* the file's */
	struct sim_request request;
	struct sim_reply reply; /* its `argument` is the ioctl's, to read and to change */
	int reply_fd;		/* closed once sent */
	uint64_t started_ns;
	uint64_t deadline_ns; /* of a blocked call */
};

#define sim_argument(call) ((void *)(call)->reply.argument)

/* One kernel driver. */
struct sim_driver {
	const char *name;
	int version_major, version_minor;
	const char *paranoid_file;	/* under the root */
	const char *frequency_files[4]; /* under the card: min, max, requested, actual */
	const char *forcewake_file;	/* in debugfs */
	bool (*supports)(const struct sim_model *model);
	void (*populate)(struct sim_device *device); /* its other files; may be NULL */
	void (*open)(struct sim_file *file);
	void (*release)(struct sim_file *file);
	int64_t (*ioctl)(struct sim_call *call);
	void (*show_usage)(const struct sim_file *file, FILE *out); /* its part of fdinfo */
	void (*trace_job)(const struct sim_device *device, const struct sim_job *job,
			  enum sim_job_phase phase);
};

struct sim_config {
	uint64_t id;
	char uuid[37];
	ARRAY_OF(struct sim_register) registers;
};

/* A value that the kernel writes into a program's memory once a fence has signalled. */
struct sim_user_fence {
	struct sim_fence *fence;
	struct sim_buffer *place;
	uint64_t value;
};

struct sim_device {
	struct sim_gpu gpu;
	const struct sim_driver *driver;
	char pci_address[16];
	char card_folder[96]; /* under the root */
	bool is_unplugged, is_asleep;
	unsigned int requested_mhz;
	struct sim_buffer *registers; /* once a program has opened them */
	unsigned int forcewake_count;
	uint64_t next_mmap_offset, next_placed_address;
	ARRAY_OF(struct sim_user_fence) user_fences;

	ARRAY_OF(struct sim_config) configs;
	uint64_t last_config_id;
	struct sim_stream *stream;
	bool oa_is_held; /* by a program outside the simulation */
};

extern const struct sim_driver sim_i915_driver, sim_xe_driver;

/* Adds a GPU, with its files. */
struct sim_device *
sim_device_create(struct sim *sim, const struct sim_model *model, const struct sim_driver *driver);

/* Brings the files in sysfs up to date with the frequencies and the power state. */
void
sim_device_publish(const struct sim_device *device);

void
sim_device_set_asleep(struct sim_device *device, bool is_asleep);

/* Those that are due. */
void
sim_device_write_user_fences(struct sim_device *device);

/* Writes a file under the root, and makes its folders. */
PRINTF_LIKE(4)
void
sim_tree_write(const struct sim *sim, const char *folder, const char *name, const char *format,
	       ...);

/* The first character of a file under the root, or EOF. */
int
sim_tree_peek(const struct sim *sim, const char *folder, const char *name);

/* The number that such a file starts with, or 0. */
uint64_t
sim_tree_read_number(const struct sim *sim, const char *folder, const char *name);

/* Removes a file or folder under the root, or with "" and "" the root. */
void
sim_tree_remove(const struct sim *sim, const char *folder, const char *name);

/* Whether the caller lacks privilege while the paranoid sysctl is set. */
bool
sim_call_is_denied(const struct sim_call *call);

/* These return 0 or -EFAULT. */
int
sim_copy_in(const struct sim_call *call, void *to, uint64_t from, size_t size_bytes);
int
sim_copy_out(const struct sim_call *call, uint64_t to, const void *from, size_t size_bytes);

/* Stops at the first page that cannot be written. Returns how many bytes came before it. */
size_t
sim_copy_out_some(const struct sim_call *call, uint64_t to, const void *from, size_t size_bytes);

/* An array of the caller's, to be freed; NULL if it cannot be read. */
void *
sim_copy_array(const struct sim_call *call, uint64_t from, size_t count, size_t item_bytes);

/* Makes a file whose descriptor the reply carries as its result. @minor is -1 unless a node. */
struct sim_file *
sim_file_create(struct sim_call *call, const struct sim_file_ops *ops, void *data, int minor);

/* Puts the reply's descriptor into this member of the ioctl's argument instead. */
void
sim_return_fd_in(struct sim_call *call, const void *member);

/* NULL once it is closed. */
struct sim_file *
sim_file_find(uint32_t id);

size_t
sim_file_count_nodes(const struct sim_device *device);

/* The file behind one of the caller's descriptors, or NULL. */
struct sim_file *
sim_file_from_fd(const struct sim_call *call, int fd);

/* SIM_BLOCK until @deadline_ns, and -ETIME from then on. */
int64_t
sim_block_until(struct sim_call *call, uint64_t deadline_ns);
