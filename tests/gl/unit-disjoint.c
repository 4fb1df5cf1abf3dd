/* GL_EXT_disjoint_timer_query, on a made-up driver: reading its flag clears it. */
#include <perfquery/gl.h>
#include <setjmp.h>
#include <stdarg.h>

#include "util/util.h"

#include <cmocka.h>

#define GL_EXTENSIONS 0x1f03
#define GL_GPU_DISJOINT_EXT 0x8fbb

static struct {
	int is_disjoint;
	uint64_t now_ns, stamps[64];
	unsigned int query_count;
} driver;

static const char *
get_string(unsigned int name)
{
	return name == GL_EXTENSIONS ? "GL_EXT_disjoint_timer_query" : "OpenGL ES 2.0";
}

static void
get_integer(unsigned int name, int *value)
{
	assert_int_equal(name, GL_GPU_DISJOINT_EXT);
	*value = driver.is_disjoint;
	driver.is_disjoint = false;
}

static void
flush(void)
{
}

static void
gen_queries(int count, unsigned int *queries)
{
	*queries = ++driver.query_count;
}

static void
delete_queries(int count, const unsigned int *queries)
{
}

static void
query_counter(unsigned int query, unsigned int target)
{
	driver.stamps[query] = driver.now_ns += 1000;
}

/* A time is also a true answer to whether it is available. */
static void
get_query_object(unsigned int query, unsigned int name, uint64_t *value)
{
	*value = driver.stamps[query];
}

static pq_gl_function
get_proc_address(const char *name)
{
	static const struct {
		const char *name;
		pq_gl_function function;
	} functions[] = {
		{ "glGetString", (pq_gl_function)get_string },
		{ "glGetIntegerv", (pq_gl_function)get_integer },
		{ "glFlush", flush },
		{ "glGenQueriesEXT", (pq_gl_function)gen_queries },
		{ "glDeleteQueriesEXT", (pq_gl_function)delete_queries },
		{ "glQueryCounterEXT", (pq_gl_function)query_counter },
		{ "glGetQueryObjectui64vEXT", (pq_gl_function)get_query_object },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (strcmp(name, functions[i].name) == 0)
			return functions[i].function;
	}
	return NULL;
}

struct user {
	struct pq_context *context;
	struct pq_sampler *sampler;
	struct pq_query *outer, *inner;
	struct pq_result *result;
	size_t time_index;
};

static struct user
open_user(void)
{
	const struct pq_gl_options options = { sizeof(options), get_proc_address };
	const struct pq_metric_set *set;
	struct user user;

	assert_int_equal(pq_context_create(NULL, &user.context), 0);
	assert_int_equal(pq_sampler_create_gl(user.context, &options, &user.sampler), 0);
	assert_int_equal(pq_catalog_get_set(pq_sampler_get_catalog(user.sampler), 0, &set), 0);
	assert_int_equal(pq_metric_set_find_counter(set, "GpuTime", &user.time_index), 0);
	assert_int_equal(pq_query_create(user.sampler, set, &user.outer), 0);
	assert_int_equal(pq_query_create(user.sampler, set, &user.inner), 0);
	assert_int_equal(pq_result_create(set, &user.result), 0);
	return user;
}

static void
close_user(const struct user *user)
{
	pq_result_destroy(user->result);
	pq_query_destroy(user->outer);
	pq_query_destroy(user->inner);
	pq_sampler_destroy(user->sampler);
	pq_context_destroy(user->context);
}

static bool
ends_with_a_time(const struct user *user, struct pq_query *query)
{
	uint64_t ns;

	assert_int_equal(pq_query_end(query), 0);
	assert_int_equal(pq_query_wait(query, user->result), 0);
	return pq_result_get_uint64(user->result, user->time_index, &ns) == 0;
}

static bool
can_time(const struct user *user)
{
	assert_int_equal(pq_query_begin(user->inner), 0);
	return ends_with_a_time(user, user->inner);
}

static void
test_every_sampler_hears_of_it(void **state)
{
	const struct user first = open_user(), second = open_user();

	assert_int_equal(pq_query_begin(second.outer), 0);
	driver.is_disjoint = true;
	assert_false(can_time(&first));
	assert_false(ends_with_a_time(&second, second.outer));
	assert_true(can_time(&first) && can_time(&second));
	close_user(&first);
	close_user(&second);
}

static void
test_a_query_around_it_has_no_time(void **state)
{
	const struct user user = open_user();

	assert_int_equal(pq_query_begin(user.outer), 0);
	assert_true(can_time(&user));
	driver.is_disjoint = true;
	assert_false(can_time(&user));
	assert_false(ends_with_a_time(&user, user.outer));
	close_user(&user);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_sampler_hears_of_it),
		cmocka_unit_test(test_a_query_around_it_has_no_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
