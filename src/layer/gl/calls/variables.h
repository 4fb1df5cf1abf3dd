/* The environment through which `record --calls` directs the call recorder. */
#pragma once

#define CALLS_LIBRARY "libperfquery-calls.so"

/* Globs of function names, separated by commas. Nothing is recorded unless it is set. */
#define CALLS_VARIABLE "PERFQUERY_CALLS"

/* These are on if they are set. */
#define CALLS_NO_GPU_VARIABLE "PERFQUERY_CALLS_NO_GPU"
#define CALLS_PIXELS_VARIABLE "PERFQUERY_CALLS_PIXELS"
#define CALLS_THREAD_CPU_VARIABLE "PERFQUERY_CALLS_THREAD_CPU"
#define CALLS_REPLAY_VARIABLE "PERFQUERY_CALLS_REPLAY"
#define CALLS_EARLIER_PASS_VARIABLE "PERFQUERY_CALLS_EARLIER_PASS"

/* The metric set to count for each draw. */
#define CALLS_SET_VARIABLE "PERFQUERY_CALLS_SET"

/* If set, a driver that lacks that set counts Portable: the program may use another GPU. */
#define CALLS_FALLBACK_VARIABLE "PERFQUERY_CALLS_FALLBACK"
