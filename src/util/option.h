/* A long option that a part of a program adds to a command line which it does not parse itself. */
#pragma once

#include <getopt.h>

struct extra_option {
	const char *name; /* without dashes; NULL ends a list */
	int has_arg;	  /* as for getopt_long() */
	const char *help; /* whole lines for --help */
};
