/* usage: state-pictures RECORDING. Writes the model's pictures as N.png, and a line of JSON each.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <perfquery/context.h>

#include "analysis/loop/loop.h"
#include "analysis/model/pictures.h"

static struct pq_context *context;

static int
open_input(struct view_input *input, struct pq_reader **out)
{
	return pq_reader_open(context, input->name, out);
}

static int
write_pictures(void *state)
{
	const struct model *model = ((struct visitor *)state)->model;
	const struct picture *picture;

	for (size_t i = 0; (picture = pictures_get(model->pictures, i)); i++) {
		char path[32], pass[PASS_NAME_BYTES];

		printf("{\"is_draw\": %d, \"scene\": %u, \"frame\": %u, \"pass\": \"%s\", "
		       "\"call\": %" PRIu64 ", \"target\": [%u, %u], \"is_depth\": %d, "
		       "\"changed\": %" PRIu64 ", \"bytes\": %zu, \"reason\": \"%s\"}\n",
		       picture->kind == PQ_PICTURE_DRAW, picture->frame->scene->number,
		       picture->frame->record.frame,
		       pass_get_name(&picture->pass, model->log, pass), picture->call,
		       picture->target_width, picture->target_height, picture->is_depth,
		       picture->changed_pixels, picture->size_bytes,
		       picture->reason ? picture->reason : "");
		snprintf(path, sizeof(path), "%zu.png", i);

		FILE *file = picture->png ? fopen(path, "w") : NULL;
		if (file && (!fwrite(picture->png, picture->size_bytes, 1, file) || fclose(file)))
			return -EIO;
	}
	return 0;
}

int
main(int argc, char **argv)
{
	static const struct view view = { .needs = MODEL_SCENES | MODEL_PICTURES,
					  .end = write_pictures };
	struct view_input input = { argv[1], open_input };

	if (argc != 2 || pq_context_create(NULL, &context))
		return 2;

	int ret = loop_run_view(&view, &(struct view_request){ context, &input }, NULL);
	pq_context_destroy(context);
	return ret != 0;
}
