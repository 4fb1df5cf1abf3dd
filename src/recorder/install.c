#include "recorder/install.h"

#include <stdio.h>

bool
install_find_file(struct pq_context *context, const char *in_build, char found[PATH_MAX])
{
	char folder[PATH_MAX], path[2 * PATH_MAX];

	if (realpath("/proc/self/exe", folder)) {
		*strrchr(folder, '/') = '\0';
		snprintf(path, sizeof(path), "%s/%s", folder, in_build);
		if (realpath(path, found))
			return true;
		snprintf(path, sizeof(path), "%s/" PRIVATE_LIBDIR_FROM_BINDIR "/%s", folder,
			 basename(in_build));
		if (realpath(path, found))
			return true;
	}
	if (context)
		pq_log(context, PQ_LOG_ERROR,
		       "this installation lacks %s; was it left out of the build?",
		       basename(in_build));
	return false;
}
