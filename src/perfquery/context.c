#include "perfquery/context-private.h"

#include <unistd.h>

#include "oa-metrics/catalog.h"
#include "oa-metrics/reader.h"
#include "oa-metrics/xml.h"

int
pq_context_create(const struct pq_context_options *options, struct pq_context **out)
{
	struct pq_context_options copy;

	if (!copy_sized(&copy, sizeof(copy), options))
		return -EINVAL;

	struct pq_context *context = calloc(1, sizeof(*context));
	if (!context)
		return -ENOMEM;
	context->options = copy;
	pthread_mutex_init(&context->lock, NULL);
	*out = context;
	return 0;
}

static void
destroy_file(struct pq_metric_file *file)
{
	oa_builder_release(&file->builder);
	free(file);
}

void
pq_context_destroy(struct pq_context *context)
{
	if (!context)
		return;
	array_for_each(file, &context->files)
		destroy_file(*file);
	array_for_each(fd, &context->claim_fds)
		close(*fd);
	free(context->claim_fds.items);
	free(context->files.items);
	free(context->units.items);
	pthread_mutex_destroy(&context->lock);
	free(context);
}

void
pq_log(struct pq_context *context, enum pq_log_level level, const char *format, ...)
{
	char message[1024];
	va_list args;

	if (!context->options.log)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	context->options.log(context->options.log_user, level, message);
}

int
pq_copy_options(struct pq_context *context, const char *object, void *to, size_t to_size,
		const void *from)
{
	if (copy_sized(to, to_size, from))
		return 0;
	return pq_fail(context, -EINVAL,
		       "the %s's options lack their size, or ask for more than this release has",
		       object);
}

static int
check_and_keep(struct pq_context *context, struct pq_metric_file *file, struct oa_error *warning,
	       struct oa_error *error)
{
	size_t count = context->files.count + 2;
	const struct oa_tables **layers = calloc(count, sizeof(*layers));

	if (!layers)
		return oa_fail_memory(error);
	layers[0] = &oa_builtin_tables;
	for (size_t i = 0; i < context->files.count; i++)
		layers[i + 1] = &context->files.items[i]->tables;
	layers[count - 1] = &file->tables;

	int ret = oa_tables_check(layers, count, warning, error);
	free(layers);
	if (!ret && !array_push(&context->files, file))
		return oa_fail_memory(error);
	return ret;
}

int
pq_context_load_xml_data(struct pq_context *context, const char *name, const void *data,
			 size_t size_bytes)
{
	struct pq_metric_file *file = calloc(1, sizeof(*file));
	struct oa_error warning = { "" }, error;

	if (!file)
		return pq_fail_memory(context);

	int ret = oa_read_metrics(&file->builder, name, data, size_bytes, &error);
	if (!ret && file->builder.platforms.count)
		ret = oa_fail(&error, -EINVAL,
			      "%s: <platform> can only be added to the build's xml/platforms.xml",
			      name);
	if (!ret && oa_builder_finish(&file->builder, &file->tables))
		ret = oa_fail_memory(&error);
	if (!ret) {
		pthread_mutex_lock(&context->lock);
		ret = check_and_keep(context, file, &warning, &error);
		pthread_mutex_unlock(&context->lock);
	}
	if (!ret && *warning.message)
		pq_log(context, PQ_LOG_WARNING, "%s", warning.message);
	if (!ret)
		return 0;
	destroy_file(file);
	return pq_fail(context, ret, "%s", error.message);
}

int
pq_context_load_xml(struct pq_context *context, const char *path)
{
	struct oa_error error;
	char *data;
	size_t size;

	int ret = oa_xml_slurp(path, &data, &size, &error);
	if (ret)
		return pq_fail(context, ret, "%s", error.message);
	ret = pq_context_load_xml_data(context, path, data, size);
	free(data);
	return ret;
}
