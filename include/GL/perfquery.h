/*
 * GL_INTEL_performance_query and GL_AMD_performance_monitor, as perfquery serves them. Needs no
 * other GL header; to use both, include that one first. Get the functions from GetProcAddress.
 */
#ifndef GL_PERFQUERY_H
#define GL_PERFQUERY_H

#include <stdint.h>

#ifndef GL_INTEL_performance_query
#define GL_INTEL_performance_query 1
#define GL_PERFQUERY_SINGLE_CONTEXT_INTEL 0x00000000
#define GL_PERFQUERY_GLOBAL_CONTEXT_INTEL 0x00000001
#define GL_PERFQUERY_WAIT_INTEL 0x83FB
#define GL_PERFQUERY_FLUSH_INTEL 0x83FA
#define GL_PERFQUERY_DONOT_FLUSH_INTEL 0x83F9
#define GL_PERFQUERY_COUNTER_EVENT_INTEL 0x94F0
#define GL_PERFQUERY_COUNTER_DURATION_NORM_INTEL 0x94F1
#define GL_PERFQUERY_COUNTER_DURATION_RAW_INTEL 0x94F2
#define GL_PERFQUERY_COUNTER_THROUGHPUT_INTEL 0x94F3
#define GL_PERFQUERY_COUNTER_RAW_INTEL 0x94F4
#define GL_PERFQUERY_COUNTER_TIMESTAMP_INTEL 0x94F5
#define GL_PERFQUERY_COUNTER_DATA_UINT32_INTEL 0x94F8
#define GL_PERFQUERY_COUNTER_DATA_UINT64_INTEL 0x94F9
#define GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL 0x94FA
#define GL_PERFQUERY_COUNTER_DATA_DOUBLE_INTEL 0x94FB
#define GL_PERFQUERY_COUNTER_DATA_BOOL32_INTEL 0x94FC
#define GL_PERFQUERY_QUERY_NAME_LENGTH_MAX_INTEL 0x94FD
#define GL_PERFQUERY_COUNTER_NAME_LENGTH_MAX_INTEL 0x94FE
#define GL_PERFQUERY_COUNTER_DESC_LENGTH_MAX_INTEL 0x94FF
#define GL_PERFQUERY_GPA_EXTENDED_COUNTERS_INTEL 0x9500
typedef void (*PFNGLBEGINPERFQUERYINTELPROC)(unsigned int query_handle);
typedef void (*PFNGLCREATEPERFQUERYINTELPROC)(unsigned int query_id, unsigned int *query_handle);
typedef void (*PFNGLDELETEPERFQUERYINTELPROC)(unsigned int query_handle);
typedef void (*PFNGLENDPERFQUERYINTELPROC)(unsigned int query_handle);
typedef void (*PFNGLGETFIRSTPERFQUERYIDINTELPROC)(unsigned int *query_id);
typedef void (*PFNGLGETNEXTPERFQUERYIDINTELPROC)(unsigned int query_id,
						 unsigned int *next_query_id);
typedef void (*PFNGLGETPERFCOUNTERINFOINTELPROC)(
	unsigned int query_id, unsigned int counter_id, unsigned int counter_name_length,
	char *counter_name, unsigned int counter_desc_length, char *counter_desc,
	unsigned int *counter_offset, unsigned int *counter_data_size,
	unsigned int *counter_type_enum, unsigned int *counter_data_type_enum,
	uint64_t *raw_counter_max_value);
typedef void (*PFNGLGETPERFQUERYDATAINTELPROC)(unsigned int query_handle, unsigned int flags,
					       int data_size, void *data,
					       unsigned int *bytes_written);
typedef void (*PFNGLGETPERFQUERYIDBYNAMEINTELPROC)(char *query_name, unsigned int *query_id);
typedef void (*PFNGLGETPERFQUERYINFOINTELPROC)(unsigned int query_id,
					       unsigned int query_name_length, char *query_name,
					       unsigned int *data_size, unsigned int *no_counters,
					       unsigned int *no_instances, unsigned int *caps_mask);
#endif

#ifndef GL_AMD_performance_monitor
#define GL_AMD_performance_monitor 1
#define GL_COUNTER_TYPE_AMD 0x8BC0
#define GL_COUNTER_RANGE_AMD 0x8BC1
#define GL_UNSIGNED_INT64_AMD 0x8BC2
#define GL_PERCENTAGE_AMD 0x8BC3
#define GL_PERFMON_RESULT_AVAILABLE_AMD 0x8BC4
#define GL_PERFMON_RESULT_SIZE_AMD 0x8BC5
#define GL_PERFMON_RESULT_AMD 0x8BC6
typedef void (*PFNGLGETPERFMONITORGROUPSAMDPROC)(int *num_groups, int groups_size,
						 unsigned int *groups);
typedef void (*PFNGLGETPERFMONITORCOUNTERSAMDPROC)(unsigned int group, int *num_counters,
						   int *max_active_counters, int counter_size,
						   unsigned int *counters);
typedef void (*PFNGLGETPERFMONITORGROUPSTRINGAMDPROC)(unsigned int group, int buf_size, int *length,
						      char *group_string);
typedef void (*PFNGLGETPERFMONITORCOUNTERSTRINGAMDPROC)(unsigned int group, unsigned int counter,
							int buf_size, int *length,
							char *counter_string);
typedef void (*PFNGLGETPERFMONITORCOUNTERINFOAMDPROC)(unsigned int group, unsigned int counter,
						      unsigned int pname, void *data);
typedef void (*PFNGLGENPERFMONITORSAMDPROC)(int n, unsigned int *monitors);
typedef void (*PFNGLDELETEPERFMONITORSAMDPROC)(int n, unsigned int *monitors);
typedef void (*PFNGLSELECTPERFMONITORCOUNTERSAMDPROC)(unsigned int monitor, unsigned char enable,
						      unsigned int group, int num_counters,
						      unsigned int *counter_list);
typedef void (*PFNGLBEGINPERFMONITORAMDPROC)(unsigned int monitor);
typedef void (*PFNGLENDPERFMONITORAMDPROC)(unsigned int monitor);
typedef void (*PFNGLGETPERFMONITORCOUNTERDATAAMDPROC)(unsigned int monitor, unsigned int pname,
						      int data_size, unsigned int *data,
						      int *bytes_written);
#endif

/*
 * The last counter of every query and group: a 64-bit mask of enum pq_result_flag, from
 * <perfquery/result.h>. It is 0 when the other values are exact.
 */
#define GL_PERFQUERY_FLAGS_COUNTER_NAME "PerfqueryFlags"

#endif
