#include "analysis/model/call-texts.h"

#include <errno.h>

#include "analysis/model/call-log.h"
#include "util/array.h"

struct source {
	ARRAY_OF(char) text;
};

const char call_texts_empty[] = "";

/* Each string is followed by a second, which only a split path does not leave empty. */
const char *
call_texts_intern(struct call_texts *texts, const char *bytes, size_t size_bytes, bool is_split)
{
	size_t length = strnlen(bytes, size_bytes);
	if (!length)
		return call_texts_empty;

	is_split &= length < size_bytes;

	const char *joints = is_split ? bytes + length + 1 : "";
	size_t joint_count = is_split ? strnlen(joints, size_bytes - length - 1) : 0;
	uint64_t key = hash_bytes(0, bytes, length);
	char *text;
	for (; (text = id_map_get_pointer(&texts->strings, key)); key++) {
		if (!strncmp(text, bytes, length) && !text[length] &&
		    !strncmp(text + length + 1, joints, joint_count) &&
		    !text[length + 1 + joint_count])
			return text;
	}
	text = id_map_obtain(&texts->strings, key, length + joint_count + 2);
	if (text)
		memcpy(text + length + 1, joints, joint_count);
	return text ? memcpy(text, bytes, length) : NULL;
}

size_t
call_scope_next_end(const char *path, size_t end)
{
	const char *joint = path + strlen(path) + 1;
	size_t at = 0;

	for (; path[at]; at++) {
		if (path[at] == '/' && (!*joint || *joint++ == '/') && at > end)
			break;
	}
	return at;
}

int
call_texts_add_source(struct call_texts *texts, uint64_t shader, size_t offset, const char *bytes,
		      size_t size_bytes)
{
	size_t length = strnlen(bytes, size_bytes);
	struct source *source = id_map_obtain(&texts->sources, shader, sizeof(*source));
	if (!source)
		return -ENOMEM;

	/* Every process that links the same sources writes them. */
	if (offset != source->text.count)
		return 0;
	if (!array_reserve(&source->text, length + 1))
		return -ENOMEM;
	memcpy(source->text.items + source->text.count, bytes, length);
	source->text.count += length;
	source->text.items[source->text.count] = '\0';
	return 0;
}

const char *
call_texts_get_source(const struct call_texts *texts, uint64_t shader)
{
	const struct source *source = id_map_get_pointer(&texts->sources, shader);

	return source ? source->text.items : NULL;
}

static void
destroy_source(void *source)
{
	free(((struct source *)source)->text.items);
	free(source);
}

void
call_texts_release(struct call_texts *texts)
{
	id_map_destroy_all(&texts->strings, free);
	id_map_destroy_all(&texts->sources, destroy_source);
}
