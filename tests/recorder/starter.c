/* usage: starter FUNCTION [NAME=VALUE...] PROGRAM ARG ARG. The program gets only those variables.
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	char *variables[16] = { NULL }, **words = argv + 2;
	const char *how = argv[1];
	int status = -1;
	pid_t pid;

	if (argc < 5 || argc > 16)
		return 2;
	for (size_t i = 0; strchr(*words, '='); i++)
		variables[i] = *words++;
	if (strcmp(how, "execve") == 0)
		execve(words[0], words, variables);
	else if (strcmp(how, "execvpe") == 0)
		execvpe(words[0], words, variables);
	else if (strcmp(how, "execle") == 0)
		execle(words[0], words[0], words[1], words[2], NULL, variables);
	else if (strcmp(how, "fexecve") == 0)
		fexecve(open(words[0], O_RDONLY), words, variables);
	else if (strcmp(how, "execveat") == 0)
		execveat(AT_FDCWD, words[0], words, variables, 0);
	else if (strncmp(how, "posix_spawn", 11) == 0 &&
		 !(how[11] ? posix_spawnp : posix_spawn)(&pid, words[0], NULL, NULL, words,
							 variables))
		return waitpid(pid, &status, 0) < 0 || status;

	environ = variables;
	if (strcmp(how, "execv") == 0)
		execv(words[0], words);
	else if (strcmp(how, "execvp") == 0)
		execvp(words[0], words);
	else if (strcmp(how, "execl") == 0)
		execl(words[0], words[0], words[1], words[2], NULL);
	else if (strcmp(how, "execlp") == 0)
		execlp(words[0], words[0], words[1], words[2], NULL);
	environ = NULL;
	return 1;
}
