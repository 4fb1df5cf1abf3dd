/* The thumbnails of passes and draws. */
#include "analysis/model/pictures.h"
#include "analysis/html/parts.h"

static void
write_base64(struct json *json, const char *key, const uint8_t *data, size_t size_bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	json_begin(json, key, '"');
	for (size_t at = 0; at < size_bytes; at += 3) {
		size_t count = MIN(3, size_bytes - at);
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			pen_put_char(json->pen,
				     (char)(i > count ? '=' : digits[bits >> (18 - 6 * i) & 63]));
	}
	json_end(json, '"');
}

static void
write_picture(struct page *page, const struct picture *picture)
{
	struct json *json = page->json;
	char name[PASS_NAME_BYTES];

	json_begin(json, NULL, '{');
	json_uint(json, "process", picture->frame->record.process);
	json_uint(json, "frame", picture->frame->record.frame);
	json_uint(json, "scene",
		  picture->frame->scene ? picture->frame->scene->number : UINT64_MAX);
	json_text(json, "pass", pass_get_name(&picture->pass, page->model->log, name));
	json_uint(json, "call", picture->call);
	json_cell(json, "ofDraw", cell_bool(picture->kind == PQ_PICTURE_DRAW));
	json_cell(json, "depth", cell_bool(picture->is_depth));
	json_uint(json, "width", picture->target_width);
	json_uint(json, "height", picture->target_height);
	json_uint(json, "changed", picture->changed_pixels);
	if (picture->png)
		write_base64(json, "png", picture->png, picture->size_bytes);
	else
		json_text(json, "reason", picture->reason);
	json_end(json, '}');
}

void
page_write_pictures(struct page *page)
{
	const struct picture *picture;

	json_begin(page->json, "pictures", '[');
	for (size_t i = 0; (picture = pictures_get(page->model->pictures, i)); i++)
		write_picture(page, picture);
	json_end(page->json, ']');
}

const struct frame *
page_find_pictured_frame(const struct page *page, const struct scene *scene)
{
	const struct picture *picture;

	for (size_t i = 0; (picture = pictures_get(page->model->pictures, i)); i++) {
		if (picture->frame->scene == scene)
			return picture->frame;
	}
	return NULL;
}
