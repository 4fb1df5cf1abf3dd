/* perfquery-cli serve: samples on the main thread, and answers scrapes on libmicrohttpd's. */
#include "cli/serve/serve.h"

#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "util/on-demand.h"

/* clang-format off */
#define HTTP_FUNCTIONS(X) \
	X(MHD_add_response_header) \
	X(MHD_create_response_from_buffer) \
	X(MHD_destroy_response) \
	X(MHD_get_connection_info) \
	X(MHD_lookup_connection_value) \
	X(MHD_queue_response) \
	X(MHD_start_daemon) \
	X(MHD_stop_daemon)
/* clang-format on */

struct http {
	HTTP_FUNCTIONS(ON_DEMAND_MEMBER)
};

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT "9746"
#define DEFAULT_INTERVAL_NS (5 * NS_PER_S)

#define MAX_CONNECTIONS 256u
#define IDLE_TIMEOUT_S 20u
#define REQUEST_BYTES ((size_t)16384) /* libmicrohttpd refuses headers that do not fit */

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"
#define OPEN_METRICS "application/openmetrics-text"

struct choices {
	struct cli_monitor_choices monitor;
	const char *host, *port;
};

/* The open connections, the oldest first. Only libmicrohttpd's thread uses them. */
struct connections {
	const struct http *http;
	int fds[MAX_CONNECTIONS];
	size_t count;
};

/*
 * A timeout cannot free a place, since a client need only send a byte now and then. But a scrape is
 * over in a moment, so when all places are taken the oldest connection gives way to the new one.
 */
static void
on_connection(void *user, struct MHD_Connection *connection, void **state,
	      enum MHD_ConnectionNotificationCode event)
{
	struct connections *open = user;
	int fd = open->http->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		for (size_t i = open->count; i--;) {
			if (open->fds[i] == fd)
				array_cut(open->fds, &open->count, i, 1, sizeof(fd));
		}
		return;
	}
	if (open->count == MAX_CONNECTIONS) {
		shutdown(open->fds[0], SHUT_RDWR);
		array_cut(open->fds, &open->count, 0, 1, sizeof(fd));
	}
	open->fds[open->count++] = fd;
}

static enum MHD_Result
respond(const struct serve *serve, struct MHD_Connection *connection, unsigned int status,
	const char *type, const char *text)
{
	struct MHD_Response *response = serve->http->MHD_create_response_from_buffer(
		strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	serve->http->MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		serve->http->MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = serve->http->MHD_queue_response(connection, status, response);
	serve->http->MHD_destroy_response(response);
	return result;
}

static const char *
get_header(const struct serve *serve, struct MHD_Connection *connection, const char *name)
{
	const char *value =
		serve->http->MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

	return value ? value : "";
}

/* Whether the media range that @text starts with is @range. */
static bool
is_range(const char *text, const char *range)
{
	return strcspn(text, ";, \t") == strlen(range) && !strncasecmp(text, range, strlen(range));
}

/* The highest weight that an Accept header gives @range, or -1 if it does not name it. */
static double
get_weight(const char *accept, const char *range)
{
	double highest = -1;

	while (*(accept += strspn(accept, ", \t"))) {
		bool is_wanted = is_range(accept, range);
		double weight = 1;

		while (*(accept += strcspn(accept, ";,")) == ';') {
			accept += strspn(accept, "; \t");
			if (strncasecmp(accept, "q=", 2) == 0)
				weight = strtod(accept + 2, NULL);
		}
		if (is_wanted)
			highest = MAX(highest, weight);
	}
	return highest;
}

/* Only a client that names OpenMetrics gets it. For the text, the most specific range counts. */
static bool
prefers_open_metrics(const char *accept)
{
	double open_metrics = get_weight(accept, OPEN_METRICS);
	double text = get_weight(accept, "text/plain");

	if (text < 0)
		text = get_weight(accept, "text/*");
	if (text < 0)
		text = get_weight(accept, "*/*");
	return open_metrics > 0 && open_metrics >= text;
}

static enum MHD_Result
respond_with_metrics(struct serve *serve, struct MHD_Connection *connection)
{
	bool is_open_metrics =
		prefers_open_metrics(get_header(serve, connection, MHD_HTTP_HEADER_ACCEPT));
	enum MHD_Result result = MHD_NO;
	char *text = NULL;
	size_t size;

	FILE *file = open_memstream(&text, &size);
	if (!file)
		return MHD_NO;
	pthread_mutex_lock(&serve->lock);
	serve_write_metrics(serve, is_open_metrics, file);
	pthread_mutex_unlock(&serve->lock);
	if (!fclose(file))
		result = respond(serve, connection, MHD_HTTP_OK,
				 is_open_metrics ? OPEN_METRICS "; version=1.0.0; charset=utf-8"
						 : PROMETHEUS_TEXT,
				 text);
	free(text);
	return result;
}

/* It answers as soon as the headers are in, so a body is never read. */
static enum MHD_Result
on_request(void *user, struct MHD_Connection *connection, const char *url, const char *method,
	   const char *version, const char *upload,
	   size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
	   void **state)
{
	struct serve *serve = user;
	const char *length = get_header(serve, connection, MHD_HTTP_HEADER_CONTENT_LENGTH);

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(serve, connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
			       "Use GET.\n");
	if (length[strspn(length, "0")] ||
	    *get_header(serve, connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
		return respond(serve, connection, 413, PLAIN_TEXT, "A scrape has no body.\n");
	if (strcmp(url, "/metrics") != 0)
		return respond(serve, connection,
			       strcmp(url, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
			       "perfquery's metrics are at /metrics.\n");
	return respond_with_metrics(serve, connection);
}

static int
bind_socket(const struct addrinfo *address)
{
	const int on = 1;
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;

	int ret = -errno;
	close(fd);
	return ret;
}

static int
open_listener(struct pq_context *context, const struct choices *choices)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	int error = getaddrinfo(choices->host, choices->port, &hints, &found);
	if (error)
		return pq_fail(context, -EINVAL, "cannot listen on %s: %s", choices->host,
			       gai_strerror(error));

	int fd = bind_socket(found);
	freeaddrinfo(found);
	if (fd < 0)
		return pq_fail(context, fd,
			       "cannot listen on %s port %s: %s; choose another with --listen",
			       choices->host, choices->port, strerror(-fd));
	return fd;
}

static void
announce(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (!getsockname(fd, (struct sockaddr *)&address, &size) &&
	    !getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			 NI_NUMERICHOST | NI_NUMERICSERV))
		cli_say(address.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics"
						      : "serving http://%s:%s/metrics",
			host, port);
}

/* Says why OA counters are missing, each time that the reason changes. */
static void
report_trouble(const struct pq_monitor_gpu *gpu, struct serve_gpu *totals)
{
	const struct pq_monitor_counters *counters = &gpu->counters;

	if (counters->is_measured)
		totals->trouble[0] = '\0';
	if (!counters->is_kept_out || strcmp(totals->trouble, counters->reason) == 0)
		return;
	memcpy(totals->trouble, counters->reason, sizeof(totals->trouble));
	cli_say("%s: no OA counters, will try again: %s", gpu->pci_address, counters->reason);
}

static int
sample(struct serve *serve)
{
	pthread_mutex_lock(&serve->lock);
	int ret = pq_monitor_sample(&serve->monitor);
	serve_add_interval(serve);
	pthread_mutex_unlock(&serve->lock);
	for (size_t i = 0; i < serve->monitor.gpus.count; i++)
		report_trouble(&serve->monitor.gpus.items[i], &serve->gpus[i]);
	return ret;
}

static int
sample_until_signal(struct serve *serve, const sigset_t *signals)
{
	for (int ret = 0; !ret;) {
		long timeout_ms = pq_monitor_get_timeout_ms(&serve->monitor);
		const struct timespec timeout = { timeout_ms / 1000,
						  timeout_ms % 1000 * (long)NS_PER_MS };

		if (sigtimedwait(signals, NULL, &timeout) > 0)
			return 0;
		if (timeout_ms)
			pq_monitor_drain(&serve->monitor);
		else
			ret = sample(serve);
	}
	return -EIO;
}

static int
run_server(struct serve *serve, const struct choices *choices)
{
	struct http *http = serve->http;
	sigset_t signals;

	if (!cli_has_library(ON_DEMAND_LOAD("libmicrohttpd.so.12", HTTP_FUNCTIONS, *http)))
		return pq_fail(serve->monitor.context, -ELIBACC, "cannot start the HTTP server");
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);

	int fd = open_listener(serve->monitor.context, choices);
	if (fd < 0)
		return fd;
	if (sample(serve)) {
		close(fd);
		return -EIO;
	}

	/* At its own limit libmicrohttpd accepts nobody, so that must lie above ours. */
	struct connections connections = { http };
	struct MHD_Daemon *server = http->MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, serve,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CONNECTIONS,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, &connections,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		REQUEST_BYTES, MHD_OPTION_END);
	if (!server)
		return pq_fail(serve->monitor.context, -EIO, "cannot start the HTTP server");
	announce(fd);

	int ret = sample_until_signal(serve, &signals);
	http->MHD_stop_daemon(server);
	return ret;
}

static void
parse_address(char *text, struct choices *choices)
{
	char *colon = strrchr(text, ':');

	choices->port = colon ? colon + 1 : text;
	cli_parse_number("the port of --listen", choices->port, 0, UINT16_MAX);
	if (!colon || colon == text)
		return;

	bool has_brackets = text[0] == '[' && colon[-1] == ']';
	*(colon - has_brackets) = '\0';
	choices->host = text + has_brackets;
}

static int
parse(struct cli *cli, int argc, char **argv, struct pq_monitor *monitor, struct choices *choices)
{
	static const struct option options[] = {
		{ "listen", required_argument, NULL, 'l' },
		CLI_MONITOR_OPTIONS,
		{ 0 },
	};

	monitor->interval_ns = DEFAULT_INTERVAL_NS;
	monitor->paces_scans = true;
	for (int option;
	     (option = cli_next_option(cli, argc, argv, CLI_MONITOR_LETTERS, options)) != -1;) {
		if (option == 'l')
			parse_address(optarg, choices);
		else if (cli_monitor_set_option(cli, monitor, &choices->monitor, option, optarg))
			return -EINVAL;
	}
	if (optind < argc)
		cli_usage_error("serve takes only options, not \"%s\"", argv[optind]);
	return 0;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct http http;
	struct serve serve = { .lock = PTHREAD_MUTEX_INITIALIZER, .http = &http };
	struct choices choices = { .host = DEFAULT_HOST, .port = DEFAULT_PORT };

	int ret = pq_monitor_init(&serve.monitor);
	if (!ret)
		ret = parse(cli, argc, argv, &serve.monitor, &choices);
	if (!ret)
		ret = pq_monitor_find_gpus(&serve.monitor, choices.monitor.device);
	if (!ret && (choices.monitor.set || choices.monitor.counters))
		ret = pq_monitor_choose_set(&serve.monitor, choices.monitor.set,
					    choices.monitor.counters);
	if (!ret)
		ret = serve_start_totals(&serve, choices.monitor.counters);
	if (!ret)
		ret = run_server(&serve, &choices);
	if (ret)
		cli_say("%s", serve.monitor.message);
	serve_release_totals(&serve);
	pq_monitor_release(&serve.monitor);
	return ret ? CLI_FAILED : CLI_DONE;
}

const struct cli_verb cli_verb_serve = {
	"serve",
	"expose the GPUs' metrics to Prometheus",
	"usage: perfquery-cli serve [--listen ADDR:PORT] [OPTION...]\n\n"
	"Serves busy time, frequency and memory as OpenMetrics at /metrics. It takes the OA unit,\n"
	"which serves one program at a time, only with -s or -e.\n\n"
	"  --listen ADDR:PORT       default " DEFAULT_HOST ":" DEFAULT_PORT
	"; a port alone stays on loopback\n"
	"  -s, --set NAME           also the OA counters of this set\n"
	"  -e, --counters NAME,...  also these OA counters, which one set must hold\n"
	"  -I, --interval MS        time between samples (default 5000)\n"
	"  --device GPU             a PCI address or node (default: every Intel GPU)\n"
	"  --xml FILE               add the sets of your own file\n"
	"  --proc DIR               the host's /proc, from inside a container\n\n"
	"examples:\n"
	"  perfquery-cli serve\n"
	"  perfquery-cli serve --listen 0.0.0.0:9746 -e GpuBusy,EuActive\n",
	run,
};
