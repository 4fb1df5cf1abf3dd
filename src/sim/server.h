/* Serves the programs' calls and the control socket. */
#pragma once

#include "sim/common/sim.h"

/* Makes the sockets. Call it before the command starts. */
void
sim_server_listen(struct sim *sim);

/* Serves until @stop_fd is readable. */
void
sim_server_run(struct sim *sim, int stop_fd);

/* Runs a line of the control language. Returns NULL, or a static string that says what is wrong. */
const char *
sim_control(struct sim *sim, const char *line);
