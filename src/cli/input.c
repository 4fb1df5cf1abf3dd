#include "cli/input.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/unpack.h"
#include "perfquery/recording/reader.h"
#include "perfquery/recording/writer.h"
#include "util/temporary.h"

/* So much of any pipe is copied, so that its header can be read twice. */
#define HEADER_COPY_BYTES (1 << 20)

#define PROGRESS_DELAY_NS (NS_PER_S / 2)
#define PROGRESS_PERIOD_NS (NS_PER_S / 5)

struct input {
	struct view_input base;
	struct pq_context *context;
	int fd;
	uint64_t position, size; /* the size is 0 for a pipe */
	int copy_fd;		 /* of a pipe's start, else -1 */
	uint64_t piped_bytes, copied_bytes;
	bool keeps_all;
	struct pq_warnings warnings;
	struct unpacker *unpacker;
	uint64_t progress_ns; /* when to show it next */
	bool shows_progress;
};

static void
clear_progress(struct input *input)
{
	if (input->shows_progress)
		fputs("\r\033[K", stderr);
	input->shows_progress = false;
}

/* The cursor goes back, so that whatever is printed next covers the line. */
static void
show_progress(struct input *input)
{
	if (input->progress_ns == UINT64_MAX || monotonic_ns() < input->progress_ns)
		return;
	input->progress_ns = monotonic_ns() + PROGRESS_PERIOD_NS;
	input->shows_progress = true;
	fprintf(stderr, "\r\033[Kread %.0f MiB", (double)input->position / (1 << 20));
	if (input->size)
		fprintf(stderr, " (%.0f %%)", 100 * (double)input->position / (double)input->size);
	fputc('\r', stderr);
}

static ptrdiff_t
read_pipe(struct input *input, void *buffer, size_t size_bytes)
{
	if (input->position != input->piped_bytes)
		return -ESPIPE;

	ssize_t length = TEMP_FAILURE_RETRY(read(input->fd, buffer, size_bytes));
	if (length < 0)
		return -errno;
	if (input->copied_bytes == input->piped_bytes &&
	    (input->keeps_all || input->copied_bytes < HEADER_COPY_BYTES)) {
		int ret = pq_write_all(input->copy_fd, buffer, length);

		if (ret) {
			cli_say("cannot copy the pipe to a temporary file; set TMPDIR");
			return ret;
		}
		input->copied_bytes += length;
	}
	input->piped_bytes += length;
	return length;
}

static ptrdiff_t
read_packed(void *user, void *buffer, size_t size_bytes)
{
	struct input *input = user;
	ptrdiff_t length;

	if (input->copy_fd >= 0 && input->position >= input->copied_bytes) {
		length = read_pipe(input, buffer, size_bytes);
	} else {
		length = TEMP_FAILURE_RETRY(pread(input->copy_fd >= 0 ? input->copy_fd : input->fd,
						  buffer, size_bytes, (off_t)input->position));
		length = length < 0 ? -errno : length;
	}
	if (length <= 0) {
		clear_progress(input);
		return length;
	}
	input->position += length;
	show_progress(input);
	return length;
}

static int
open_reader(struct view_input *base, struct pq_reader **out)
{
	struct input *input = (struct input *)base;
	struct pq_reader_options options = { sizeof(options), base->name, read_packed, input };
	uint8_t magic[4] = { 0 };

	input->position = 0;
	while (input->position < sizeof(magic) &&
	       read_packed(input, magic + input->position, sizeof(magic) - input->position) > 0)
		continue;
	input->position = 0;

	/* pzstd begins with a frame that is to be skipped. */
	bool is_zstd = memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0 ||
		       memcmp(magic, "\x50\x2a\x4d\x18", 4) == 0;
	if (is_zstd || memcmp(magic, "\x1f\x8b", 2) == 0) {
#ifdef HAVE_COMPRESSION
		unpacker_destroy(input->unpacker);

		int error = unpacker_create(&options, is_zstd, &input->unpacker);
		if (error)
			return error == -ENOMEM ? pq_fail_memory(input->context) : error;
		options.read = unpacker_read;
		options.user = input->unpacker;
#else
		return pq_fail(input->context, -ENOTSUP,
			       "%s is compressed, and this build lacks zlib and libzstd; pipe it "
			       "through %s",
			       base->name, is_zstd ? "zstdcat" : "zcat");
#endif
	}

	int ret = pq_reader_create(input->context, &options, out);
	if (!ret)
		(*out)->warnings = &input->warnings;
	return ret;
}

static int
prepare(struct input *input)
{
	struct stat status;

	if (input->fd < 0 || fstat(input->fd, &status))
		return cli_fail("cannot open %s: %s", input->base.name, strerror(errno));
	if (S_ISDIR(status.st_mode))
		return cli_fail("%s is a folder, not a recording", input->base.name);
	if (isatty(input->fd))
		return cli_fail("%s is a terminal, not a recording", input->base.name);
	if (S_ISREG(status.st_mode)) {
		input->size = status.st_size;
		return CLI_DONE;
	}
	input->copy_fd = pq_temporary_open_file();
	return input->copy_fd < 0
		       ? cli_fail("cannot make a temporary file: %s; set TMPDIR", strerror(errno))
		       : CLI_DONE;
}

struct view_input *
cli_input_open(struct cli *cli, const char *path, bool reads_once)
{
	struct input *input = malloc(sizeof(*input));
	bool is_stdin = strcmp(path, "-") == 0;

	if (!input) {
		cli_say("out of memory");
		return NULL;
	}
	*input = (struct input){
		.base = { is_stdin ? "the standard input" : path, open_reader, is_stdin },
		.context = cli->context,
		.copy_fd = -1,
		.keeps_all = !reads_once,
		.progress_ns =
			isatty(STDERR_FILENO) ? monotonic_ns() + PROGRESS_DELAY_NS : UINT64_MAX,
	};
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC);
	if (prepare(input) == CLI_DONE)
		return &input->base;
	cli_input_close(&input->base);
	return NULL;
}

void
cli_input_keep(struct view_input *input)
{
	((struct input *)input)->keeps_all = true;
}

void
cli_input_close(struct view_input *base)
{
	struct input *input = (struct input *)base;

	if (!input)
		return;
	clear_progress(input);
#ifdef HAVE_COMPRESSION
	unpacker_destroy(input->unpacker);
#endif
	if (input->fd >= 0)
		close(input->fd);
	if (input->copy_fd >= 0)
		close(input->copy_fd);
	free(input);
}
