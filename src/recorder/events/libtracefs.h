/* The functions of libtracefs and libtraceevent, which tracer_open() loads. */
#pragma once

#include <kbuffer.h>
#include <tracefs.h>

#include "util/on-demand.h"

/* clang-format off */
#define TRACEFS_FUNCTIONS(X) \
	X(kbuffer_alloc) \
	X(kbuffer_event_size) \
	X(kbuffer_free) \
	X(kbuffer_load_subbuffer) \
	X(kbuffer_missed_events) \
	X(kbuffer_next_event) \
	X(kbuffer_read_event) \
	X(kbuffer_timestamp) \
	X(tep_alloc) \
	X(tep_data_pid) \
	X(tep_data_type) \
	X(tep_find_field) \
	X(tep_free) \
	X(tep_get_field_raw) \
	X(tep_get_header_page_size) \
	X(tep_parse_format) \
	X(tep_parse_header_page) \
	X(tep_read_number_field) \
	X(tracefs_cpu_close) \
	X(tracefs_cpu_open) \
	X(tracefs_cpu_read) \
	X(tracefs_cpu_read_size) \
	X(tracefs_event_file_read) \
	X(tracefs_event_file_write) \
	X(tracefs_get_tracing_file) \
	X(tracefs_instance_create) \
	X(tracefs_instance_destroy) \
	X(tracefs_instance_file_read) \
	X(tracefs_instance_file_write) \
	X(tracefs_instance_free) \
	X(tracefs_put_tracing_file) \
	X(tracefs_set_tracing_dir) \
	X(tracefs_trace_off) \
	X(tracefs_trace_on)
/* clang-format on */

extern struct tracefs_functions {
	TRACEFS_FUNCTIONS(ON_DEMAND_MEMBER)
} libtracefs;
