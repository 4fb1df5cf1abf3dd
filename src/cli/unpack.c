#include "cli/unpack.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "cli/cli.h"
#include "util/on-demand.h"

#define GZIP_WINDOW_BITS (15 + 16)

#define ZLIB_FUNCTIONS(X) X(inflate) X(inflateEnd) X(inflateInit2_) X(inflateReset)
#define ZSTD_FUNCTIONS(X)                                                                          \
	X(ZSTD_createDStream) X(ZSTD_decompressStream) X(ZSTD_freeDStream) X(ZSTD_isError)

struct unpacker {
	struct pq_reader_options source;
	struct {
		ZLIB_FUNCTIONS(ON_DEMAND_MEMBER)
	} zlib;
	struct {
		ZSTD_FUNCTIONS(ON_DEMAND_MEMBER)
	} libzstd;
	ZSTD_DStream *zstd; /* NULL for gzip */
	z_stream gzip;
	bool is_between_members;
	ZSTD_inBuffer in;
	unsigned char packed[65536];
};

int
unpacker_create(const struct pq_reader_options *source, bool is_zstd, struct unpacker **out)
{
	struct unpacker *unpacker = calloc(1, sizeof(*unpacker));
	int ret = -ENOMEM;

	if (!unpacker)
		return ret;
	unpacker->source = *source;
	unpacker->in.src = unpacker->packed;
	if (!cli_has_library(
		    is_zstd ? ON_DEMAND_LOAD("libzstd.so.1", ZSTD_FUNCTIONS, unpacker->libzstd)
			    : ON_DEMAND_LOAD("libz.so.1", ZLIB_FUNCTIONS, unpacker->zlib)))
		ret = -ELIBACC;
	else if (is_zstd ? (unpacker->zstd = unpacker->libzstd.ZSTD_createDStream()) != NULL
			 : unpacker->zlib.inflateInit2_(&unpacker->gzip, GZIP_WINDOW_BITS,
							ZLIB_VERSION, sizeof(z_stream)) == Z_OK)
		ret = 0;
	if (ret)
		free(unpacker);
	*out = ret ? NULL : unpacker;
	return ret;
}

void
unpacker_destroy(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->zstd)
		unpacker->libzstd.ZSTD_freeDStream(unpacker->zstd);
	else
		unpacker->zlib.inflateEnd(&unpacker->gzip);
	free(unpacker);
}

/* A gzip file may have several members, and zeros after the last. */
static bool
step_gzip(struct unpacker *unpacker, ZSTD_outBuffer *out)
{
	ZSTD_inBuffer *in = &unpacker->in;
	z_stream *gzip = &unpacker->gzip;

	while (unpacker->is_between_members && in->pos < in->size && !unpacker->packed[in->pos])
		in->pos++;
	if (unpacker->is_between_members && in->pos == in->size)
		return true;
	gzip->next_in = unpacker->packed + in->pos;
	gzip->avail_in = in->size - in->pos;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;

	int status = unpacker->zlib.inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	unpacker->is_between_members = status == Z_STREAM_END;
	if (status == Z_STREAM_END)
		status = unpacker->zlib.inflateReset(gzip);
	return status == Z_OK || status == Z_BUF_ERROR;
}

ptrdiff_t
unpacker_read(void *user, void *buffer, size_t size_bytes)
{
	struct unpacker *unpacker = user;
	ZSTD_outBuffer out = { buffer, size_bytes, 0 };

	for (;;) {
		if (unpacker->zstd ? unpacker->libzstd.ZSTD_isError(
					     unpacker->libzstd.ZSTD_decompressStream(
						     unpacker->zstd, &out, &unpacker->in))
				   : !step_gzip(unpacker, &out))
			return -EBADMSG;
		if (out.pos)
			return (ptrdiff_t)out.pos;
		if (unpacker->in.pos < unpacker->in.size)
			continue;

		ptrdiff_t length = unpacker->source.read(unpacker->source.user, unpacker->packed,
							 sizeof(unpacker->packed));
		if (length <= 0)
			return length;
		unpacker->in = (ZSTD_inBuffer){ unpacker->packed, length, 0 };
	}
}
