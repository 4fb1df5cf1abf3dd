/*
 * The program's events. For an instrumented launch it is given that of the read of the slots, which
 * answers for the kernel's. So by the time it can know that a launch is done, the results are here.
 */
#pragma once

#include "opencl/layer.h"

/* The event to hand out for a launch, with a reference of its own. @read may be NULL. */
cl_event
event_for_program(cl_event ran, cl_event read);

/* The kernel's own event if the program was given @event in its place, else @event. */
cl_event
event_get_original(cl_event event);

/* Negative if the command failed. */
cl_int
event_get_status(cl_event event);
