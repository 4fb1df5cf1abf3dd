#include "cli/serve/http.h"

#include <dlfcn.h>

#include "cli/cli.h"

struct http_functions http;

bool
http_load(void)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool is_whole = library != NULL;

#define LOAD(name)                                                                                 \
	is_whole = is_whole && (http.name = __extension__(__typeof__(http.name))                   \
					dlsym(library, "MHD_" #name));
	HTTP_FUNCTIONS(LOAD)
	if (!is_whole)
		cli_say("serve needs libmicrohttpd: %s", dlerror());
	return is_whole;
}
