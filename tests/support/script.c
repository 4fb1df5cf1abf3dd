#include "script.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sim/common/protocol.h"
#include "util/util.h"

#define MAX_WORDS 32

static _Thread_local char logged[2048];

long
script_number(const char *word)
{
	return strtol(word, NULL, 0);
}

void
script_print(const char *members, ...)
{
	va_list args;

	va_start(args, members);
	vprintf(members, args);
	va_end(args);
	fputs(", ", stdout);
}

void
script_print_text(const char *text)
{
	putchar('"');
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		printf(*c < ' ' || strchr("\"\\", *c) ? "\\u%04x" : "%c", *c);
	putchar('"');
}

void
script_log(void *user, enum pq_log_level level, const char *message)
{
	snprintf(logged + strlen(logged), sizeof(logged) - strlen(logged), "%s\n", message);
}

void
script_control(const char *line)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *root = getenv(SIM_ROOT_VARIABLE);
	char answer[256] = "";

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SIM_CONTROL_SOCKET,
		 root ? root : "");

	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    send(fd, line, strlen(line), 0) < 0 || recv(fd, answer, sizeof(answer) - 1, 0) < 0 ||
	    strcmp(answer, "ok") != 0) {
		fprintf(stderr, "sim %s: %s\n", line, answer);
		exit(1);
	}
	close(fd);
}

static long
run_line(const struct script_command *commands, char *line)
{
	char *words[MAX_WORDS];
	char *rest;

	if (strncmp(line, "sim ", 4) == 0) {
		script_control(line + 4);
		return 0;
	}
	for (size_t i = 0; i < MAX_WORDS; i++) {
		char *word = strtok_r(i ? NULL : line, " \n", &rest);

		words[i] = word ? word : "";
	}
	if (strcmp(words[0], "sleep") == 0)
		return usleep(script_number(words[1]) * 1000);
	for (; commands->name; commands++) {
		if (strcmp(words[0], commands->name) == 0)
			return commands->run(words + 1);
	}
	fprintf(stderr, "unknown command: %s\n", words[0]);
	exit(2);
}

void
script_run(const struct script_command *commands)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		uint64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		uint64_t started_ns = monotonic_ns();

		logged[0] = '\0';
		putchar('{');

		long status = run_line(commands, line);
		if (logged[0]) {
			fputs("\"log\": ", stdout);
			script_print_text(logged);
			fputs(", ", stdout);
		}
		printf("\"status\": %ld, \"cpu_ns\": %" PRIu64 ", \"wall_ns\": %" PRIu64 "}\n",
		       status, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns,
		       monotonic_ns() - started_ns);
		fflush(stdout);
	}
}
