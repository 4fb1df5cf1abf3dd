/*
 * The part of xe's interface that we use, which Debian 12's headers lack. Names are the kernel's
 * with pq_xe for drm_xe, and tests/kernels holds every size, offset and value against xe_drm.h.
 */
#pragma once

#include <drm.h>
#include <stdint.h>

#define PQ_IOCTL_XE_DEVICE_QUERY DRM_IOWR(0x40, struct pq_xe_device_query)
#define PQ_IOCTL_XE_GEM_CREATE DRM_IOWR(0x41, struct pq_xe_gem_create)
#define PQ_IOCTL_XE_GEM_MMAP_OFFSET DRM_IOWR(0x42, struct pq_xe_gem_mmap_offset)
#define PQ_IOCTL_XE_VM_CREATE DRM_IOWR(0x43, struct pq_xe_vm_create)
#define PQ_IOCTL_XE_VM_DESTROY DRM_IOW(0x44, struct pq_xe_vm_destroy)
#define PQ_IOCTL_XE_VM_BIND DRM_IOW(0x45, struct pq_xe_vm_bind)
#define PQ_IOCTL_XE_EXEC_QUEUE_CREATE DRM_IOWR(0x46, struct pq_xe_exec_queue_create)
#define PQ_IOCTL_XE_EXEC_QUEUE_DESTROY DRM_IOW(0x47, struct pq_xe_exec_queue_destroy)
#define PQ_IOCTL_XE_EXEC_QUEUE_GET_PROPERTY DRM_IOWR(0x48, struct pq_xe_exec_queue_get_property)
#define PQ_IOCTL_XE_EXEC DRM_IOW(0x49, struct pq_xe_exec)
#define PQ_IOCTL_XE_OBSERVATION DRM_IOW(0x4b, struct pq_xe_observation_param)
#define PQ_XE_OBSERVATION_IOCTL_ENABLE _IO('i', 0)
#define PQ_XE_OBSERVATION_IOCTL_DISABLE _IO('i', 1)
#define PQ_XE_OBSERVATION_IOCTL_STATUS _IO('i', 3)

enum {
	PQ_XE_DEVICE_QUERY_ENGINES = 0,
	PQ_XE_DEVICE_QUERY_GT_LIST = 3,
	PQ_XE_DEVICE_QUERY_GT_TOPOLOGY = 5,
	PQ_XE_DEVICE_QUERY_ENGINE_CYCLES = 6,
	PQ_XE_DEVICE_QUERY_OA_UNITS = 8,

	PQ_XE_ENGINE_CLASS_RENDER = 0,
	PQ_XE_ENGINE_CLASS_COPY = 1,
	PQ_XE_ENGINE_CLASS_COMPUTE = 4,

	PQ_XE_TOPO_DSS_GEOMETRY = 1,
	PQ_XE_TOPO_DSS_COMPUTE = 2,
	PQ_XE_TOPO_L3_BANK = 3,
	PQ_XE_TOPO_EU_PER_DSS = 4,
	PQ_XE_TOPO_SIMD16_EU_PER_DSS = 5,

	PQ_XE_GEM_CPU_CACHING_WB = 1,
	PQ_XE_VM_CREATE_FLAG_SCRATCH_PAGE = 1,
	PQ_XE_VM_CREATE_FLAG_LR_MODE = 2,
	PQ_XE_VM_BIND_OP_MAP = 0,
	PQ_XE_VM_BIND_OP_UNMAP = 1,
	PQ_XE_EXEC_QUEUE_GET_PROPERTY_BAN = 0,
	PQ_XE_SYNC_TYPE_SYNCOBJ = 0,
	PQ_XE_SYNC_FLAG_SIGNAL = 1,

	PQ_XE_OBSERVATION_OP_STREAM_OPEN = 0,
	PQ_XE_OBSERVATION_OP_ADD_CONFIG = 1,
	PQ_XE_OBSERVATION_OP_REMOVE_CONFIG = 2,
	PQ_XE_OA_UNIT_TYPE_OAG = 0,
	PQ_XE_OA_UNIT_TYPE_OAM = 1,
	PQ_XE_OA_UNIT_TYPE_OAM_SAG = 2,
	PQ_XE_OA_CAPS_OA_BUFFER_SIZE = 4,
	PQ_XE_OA_CAPS_WAIT_NUM_REPORTS = 8,
	PQ_XE_OA_CAPS_OAM = 16,
	PQ_XE_OA_PROPERTY_OA_UNIT_ID = 1,
	PQ_XE_OA_PROPERTY_SAMPLE_OA = 2,
	PQ_XE_OA_PROPERTY_OA_METRIC_SET = 3,
	PQ_XE_OA_PROPERTY_OA_FORMAT = 4,
	PQ_XE_OA_PROPERTY_OA_PERIOD_EXPONENT = 5,
	PQ_XE_OA_PROPERTY_EXEC_QUEUE_ID = 7,
	PQ_XE_OA_PROPERTY_OA_BUFFER_SIZE = 12,
	PQ_XE_OA_PROPERTY_WAIT_NUM_REPORTS = 13,
	PQ_XE_OASTATUS_BUFFER_OVERFLOW = 2,
	PQ_XE_OASTATUS_COUNTER_OVERFLOW = 4,
};

struct pq_xe_user_extension {
	uint64_t next_extension;
	uint32_t name, pad;
};

struct pq_xe_ext_set_property {
	struct pq_xe_user_extension base;
	uint32_t property, pad;
	uint64_t value, reserved[2];
};

struct pq_xe_device_query {
	uint64_t extensions;
	uint32_t query, size;
	uint64_t data, reserved[2];
};

struct pq_xe_engine_class_instance {
	uint16_t engine_class, engine_instance, gt_id, pad;
};

struct pq_xe_engine {
	struct pq_xe_engine_class_instance instance;
	uint64_t reserved[3];
};

struct pq_xe_query_engines {
	uint32_t num_engines, pad;
	struct pq_xe_engine engines[];
};

struct pq_xe_gt {
	uint16_t type, tile_id, gt_id, pad[3];
	uint32_t reference_clock;
	uint64_t near_mem_regions, far_mem_regions;
	uint16_t ip_ver_major, ip_ver_minor, ip_ver_rev, pad2;
	uint64_t reserved[7];
};

struct pq_xe_query_gt_list {
	uint32_t num_gt, pad;
	struct pq_xe_gt gt_list[];
};

struct pq_xe_query_topology_mask {
	uint16_t gt_id, type;
	uint32_t num_bytes;
	uint8_t mask[];
};

struct pq_xe_query_engine_cycles {
	struct pq_xe_engine_class_instance eci;
	int32_t clockid;
	uint32_t width;
	uint64_t engine_cycles, cpu_timestamp, cpu_delta;
};

struct pq_xe_oa_unit {
	uint64_t extensions;
	uint32_t oa_unit_id, oa_unit_type;
	uint64_t capabilities, oa_timestamp_freq;
	uint16_t gt_id, reserved1[3];
	uint64_t reserved[3], num_engines;
	struct pq_xe_engine_class_instance eci[];
};

struct pq_xe_query_oa_units {
	uint64_t extensions;
	uint32_t num_oa_units, pad;
	uint64_t oa_units[];
};

struct pq_xe_gem_create {
	uint64_t extensions, size;
	uint32_t placement, flags, vm_id, handle;
	uint16_t cpu_caching, pad[3];
	uint64_t reserved[2];
};

struct pq_xe_gem_mmap_offset {
	uint64_t extensions;
	uint32_t handle, flags;
	uint64_t offset, reserved[2];
};

struct pq_xe_vm_create {
	uint64_t extensions;
	uint32_t flags, vm_id;
	uint64_t reserved[2];
};

struct pq_xe_vm_destroy {
	uint32_t vm_id, pad;
	uint64_t reserved[2];
};

struct pq_xe_vm_bind_op {
	uint64_t extensions;
	uint32_t obj;
	uint16_t pat_index, pad;
	uint64_t obj_offset, range, addr;
	uint32_t op, flags, prefetch_mem_region_instance, pad2;
	uint64_t reserved[3];
};

struct pq_xe_vm_bind {
	uint64_t extensions;
	uint32_t vm_id, exec_queue_id, pad, num_binds;
	union {
		struct pq_xe_vm_bind_op bind;
		uint64_t vector_of_binds;
	};
	uint32_t pad2, num_syncs;
	uint64_t syncs, reserved[2];
};

struct pq_xe_exec_queue_create {
	uint64_t extensions;
	uint16_t width, num_placements;
	uint32_t vm_id, flags, exec_queue_id;
	uint64_t instances, reserved[2];
};

struct pq_xe_exec_queue_destroy {
	uint32_t exec_queue_id, pad;
	uint64_t reserved[2];
};

struct pq_xe_exec_queue_get_property {
	uint64_t extensions;
	uint32_t exec_queue_id, property;
	uint64_t value, reserved[2];
};

struct pq_xe_sync {
	uint64_t extensions;
	uint32_t type, flags;
	union {
		uint64_t addr;
		uint32_t handle;
	};
	uint64_t timeline_value, reserved[2];
};

struct pq_xe_exec {
	uint64_t extensions;
	uint32_t exec_queue_id, num_syncs;
	uint64_t syncs, address;
	uint16_t num_batch_buffer, pad[3];
	uint64_t reserved[2];
};

struct pq_xe_observation_param {
	uint64_t extensions, observation_type, observation_op, param;
};

struct pq_xe_oa_config {
	uint64_t extensions;
	char uuid[36];
	uint32_t n_regs;
	uint64_t regs_ptr;
};

struct pq_xe_oa_stream_status {
	uint64_t extensions, oa_status, reserved[3];
};
