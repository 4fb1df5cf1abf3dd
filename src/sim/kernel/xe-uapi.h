/*
 * xe's interface as the simulator serves it. Names are the kernel's with sim_xe for drm_xe, and
 * tests/kernels holds every size, offset and value against xe_drm.h.
 */
#pragma once

#include <drm.h>
#include <stdint.h>

#define SIM_XE_OBSERVATION_IOCTL_ENABLE _IO('i', 0)
#define SIM_XE_OBSERVATION_IOCTL_DISABLE _IO('i', 1)
#define SIM_XE_OBSERVATION_IOCTL_STATUS _IO('i', 3)
#define SIM_XE_OBSERVATION_IOCTL_CONFIG _IO('i', 2)
#define SIM_XE_OBSERVATION_IOCTL_INFO _IO('i', 4)

enum {
	SIM_XE_DEVICE_QUERY,
	SIM_XE_GEM_CREATE,
	SIM_XE_GEM_MMAP_OFFSET,
	SIM_XE_VM_CREATE,
	SIM_XE_VM_DESTROY,
	SIM_XE_VM_BIND,
	SIM_XE_EXEC_QUEUE_CREATE,
	SIM_XE_EXEC_QUEUE_DESTROY,
	SIM_XE_EXEC_QUEUE_GET_PROPERTY,
	SIM_XE_EXEC,
	SIM_XE_WAIT_USER_FENCE,
	SIM_XE_OBSERVATION,
};

enum {
	SIM_XE_DEVICE_QUERY_ENGINES,
	SIM_XE_DEVICE_QUERY_MEM_REGIONS,
	SIM_XE_DEVICE_QUERY_CONFIG,
	SIM_XE_DEVICE_QUERY_GT_LIST,
	SIM_XE_DEVICE_QUERY_HWCONFIG,
	SIM_XE_DEVICE_QUERY_GT_TOPOLOGY,
	SIM_XE_DEVICE_QUERY_ENGINE_CYCLES,
	SIM_XE_DEVICE_QUERY_UC_FW_VERSION,
	SIM_XE_DEVICE_QUERY_OA_UNITS,
};

enum {
	SIM_XE_TOPO_DSS_GEOMETRY = 1,
	SIM_XE_TOPO_DSS_COMPUTE,
	SIM_XE_TOPO_L3_BANK,
	SIM_XE_TOPO_EU_PER_DSS,
	SIM_XE_TOPO_SIMD16_EU_PER_DSS,
};

enum {
	SIM_XE_VM_BIND_OP_MAP,
	SIM_XE_VM_BIND_OP_UNMAP,
	SIM_XE_VM_BIND_OP_MAP_USERPTR,
	SIM_XE_VM_BIND_OP_UNMAP_ALL,
	SIM_XE_VM_BIND_OP_PREFETCH,
};

enum {
	SIM_XE_OBSERVATION_OP_STREAM_OPEN,
	SIM_XE_OBSERVATION_OP_ADD_CONFIG,
	SIM_XE_OBSERVATION_OP_REMOVE_CONFIG,
};

enum {
	SIM_XE_OA_PROPERTY_OA_UNIT_ID = 1,
	SIM_XE_OA_PROPERTY_SAMPLE_OA,
	SIM_XE_OA_PROPERTY_OA_METRIC_SET,
	SIM_XE_OA_PROPERTY_OA_FORMAT,
	SIM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT,
	SIM_XE_OA_PROPERTY_OA_DISABLED,
	SIM_XE_OA_PROPERTY_EXEC_QUEUE_ID,
	SIM_XE_OA_PROPERTY_OA_ENGINE_INSTANCE,
	SIM_XE_OA_PROPERTY_NO_PREEMPT,
	SIM_XE_OA_PROPERTY_NUM_SYNCS,
	SIM_XE_OA_PROPERTY_SYNCS,
	SIM_XE_OA_PROPERTY_OA_BUFFER_SIZE,
	SIM_XE_OA_PROPERTY_WAIT_NUM_REPORTS,
};

enum {
	SIM_XE_ENGINE_CLASS_VM_BIND = 5,
	SIM_XE_GEM_CREATE_FLAG_SCANOUT = 2,
	SIM_XE_GEM_CREATE_FLAG_NEEDS_VISIBLE_VRAM = 4,
	SIM_XE_GEM_CPU_CACHING_WB = 1,
	SIM_XE_GEM_CPU_CACHING_WC = 2,
	SIM_XE_VM_CREATE_FLAG_SCRATCH_PAGE = 1,
	SIM_XE_VM_CREATE_FLAG_LR_MODE = 2,
	SIM_XE_VM_BIND_FLAG_NULL = 4,
	SIM_XE_SYNC_TYPE_SYNCOBJ = 0,
	SIM_XE_SYNC_TYPE_TIMELINE_SYNCOBJ = 1,
	SIM_XE_SYNC_TYPE_USER_FENCE = 2,
	SIM_XE_SYNC_FLAG_SIGNAL = 1,
	SIM_XE_UFENCE_WAIT_OP_LTE = 5,
	SIM_XE_UFENCE_WAIT_FLAG_ABSTIME = 1,
	SIM_XE_OA_CAPS_BASE = 1,
	SIM_XE_OA_CAPS_SYNCS = 2,
	SIM_XE_OA_CAPS_OA_BUFFER_SIZE = 4,
	SIM_XE_OA_CAPS_WAIT_NUM_REPORTS = 8,
	SIM_XE_OA_CAPS_OAM = 16,
	SIM_XE_OA_CAPS_OA_UNIT_GT_ID = 32,
	SIM_XE_OA_UNIT_TYPE_OAG = 0,
	SIM_XE_OA_UNIT_TYPE_OAM = 1,
	SIM_XE_OA_UNIT_TYPE_OAM_SAG = 2,
	SIM_XE_OASTATUS_REPORT_LOST = 1,
	SIM_XE_OASTATUS_BUFFER_OVERFLOW = 2,
};

struct sim_xe_mem_region {
	uint16_t mem_class, instance;
	uint32_t min_page_size;
	uint64_t total_size, used, cpu_visible_size, cpu_visible_used, reserved[6];
};

struct sim_xe_query_uc_fw_version {
	uint16_t uc_type, pad;
	uint32_t branch_ver, major_ver, minor_ver, patch_ver, pad2;
	uint64_t reserved;
};

struct sim_xe_oa_stream_info {
	uint64_t extensions, oa_buf_size, reserved[3];
};

struct sim_xe_user_extension {
	uint64_t next_extension;
	uint32_t name, pad;
};

struct sim_xe_ext_set_property {
	struct sim_xe_user_extension base;
	uint32_t property, pad;
	uint64_t value, reserved[2];
};

struct sim_xe_device_query {
	uint64_t extensions;
	uint32_t query, size;
	uint64_t data, reserved[2];
};

struct sim_xe_engine_class_instance {
	uint16_t engine_class, engine_instance, gt_id, pad;
};

struct sim_xe_engine {
	struct sim_xe_engine_class_instance instance;
	uint64_t reserved[3];
};

struct sim_xe_gt {
	uint16_t type, tile_id, gt_id, pad[3];
	uint32_t reference_clock;
	uint64_t near_mem_regions, far_mem_regions;
	uint16_t ip_ver_major, ip_ver_minor, ip_ver_rev, pad2;
	uint64_t reserved[7];
};

struct sim_xe_query_topology_mask {
	uint16_t gt_id, type;
	uint32_t num_bytes;
	uint8_t mask[];
};

struct sim_xe_query_engine_cycles {
	struct sim_xe_engine_class_instance eci;
	int32_t clockid;
	uint32_t width;
	uint64_t engine_cycles, cpu_timestamp, cpu_delta;
};

struct sim_xe_oa_unit {
	uint64_t extensions;
	uint32_t oa_unit_id, oa_unit_type;
	uint64_t capabilities, oa_timestamp_freq;
	uint16_t gt_id, reserved1[3];
	uint64_t reserved[3], num_engines;
	struct sim_xe_engine_class_instance eci[];
};

struct sim_xe_gem_create {
	uint64_t extensions, size;
	uint32_t placement, flags, vm_id, handle;
	uint16_t cpu_caching, pad[3];
	uint64_t reserved[2];
};

struct sim_xe_gem_mmap_offset {
	uint64_t extensions;
	uint32_t handle, flags;
	uint64_t offset, reserved[2];
};

struct sim_xe_vm_create {
	uint64_t extensions;
	uint32_t flags, vm_id;
	uint64_t reserved[2];
};

struct sim_xe_vm_destroy {
	uint32_t vm_id, pad;
	uint64_t reserved[2];
};

struct sim_xe_vm_bind_op {
	uint64_t extensions;
	uint32_t obj;
	uint16_t pat_index, pad;
	uint64_t obj_offset, range, addr;
	uint32_t op, flags, prefetch_mem_region_instance, pad2;
	uint64_t reserved[3];
};

struct sim_xe_vm_bind {
	uint64_t extensions;
	uint32_t vm_id, exec_queue_id, pad, num_binds;
	union {
		struct sim_xe_vm_bind_op bind;
		uint64_t vector_of_binds;
	};
	uint32_t pad2, num_syncs;
	uint64_t syncs, reserved[2];
};

struct sim_xe_exec_queue_create {
	uint64_t extensions;
	uint16_t width, num_placements;
	uint32_t vm_id, flags, exec_queue_id;
	uint64_t instances, reserved[2];
};

struct sim_xe_exec_queue_destroy {
	uint32_t exec_queue_id, pad;
	uint64_t reserved[2];
};

struct sim_xe_exec_queue_get_property {
	uint64_t extensions;
	uint32_t exec_queue_id, property;
	uint64_t value, reserved[2];
};

struct sim_xe_sync {
	uint64_t extensions;
	uint32_t type, flags;
	union {
		uint64_t addr;
		uint32_t handle;
	};
	uint64_t timeline_value, reserved[2];
};

struct sim_xe_exec {
	uint64_t extensions;
	uint32_t exec_queue_id, num_syncs;
	uint64_t syncs, address;
	uint16_t num_batch_buffer, pad[3];
	uint64_t reserved[2];
};

struct sim_xe_wait_user_fence {
	uint64_t extensions, addr;
	uint16_t op, flags;
	uint32_t pad;
	uint64_t value, mask;
	int64_t timeout;
	uint32_t exec_queue_id, pad2;
	uint64_t reserved[2];
};

struct sim_xe_observation_param {
	uint64_t extensions, observation_type, observation_op, param;
};

struct sim_xe_oa_config {
	uint64_t extensions;
	char uuid[36];
	uint32_t n_regs;
	uint64_t regs_ptr;
};

struct sim_xe_oa_stream_status {
	uint64_t extensions, oa_status, reserved[3];
};
