/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The interface of /dev/rv.  Documentation/infiniband/rv.rst has the rules of
 * each command and its errors.
 *
 * Commands 0xF1 to 0xFF keep the layouts that PSM3 binaries were built with.
 * Where their argument has an "in" and an "out" member, the reply overwrites
 * the request, and their padding is ignored.  Commands 0xD0 to 0xDF are
 * announced by capability bits, and their flags must be zero.
 *
 * "GPU memory" is any dma-buf.  What concerns it applies only to a file that has
 * attached with RV_RDMA_MODE_GPU or RV_RDMA_MODE_GPU_ONLY, and its fields lie in
 * what is padding to other programs.  RV_CAP_NVIDIA_GPU is never announced.
 */
#ifndef _UAPI_RDMA_RV_USER_IOCTLS_H
#define _UAPI_RDMA_RV_USER_IOCTLS_H

#include <linux/types.h>
#include <rdma/rdma_user_ioctl.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

#define RV_FILE_NAME		"/dev/rv"
#define RV_MAGIC		RDMA_IOCTL_MAGIC

/* PSM3 picks its commands by the version, so additions leave it alone. */
#define RV_ABI_VER_MAJOR	1
#define RV_ABI_VER_MINOR	6
#define RV_ABI_VERSION(major, minor) (((major) << 16) | (minor))
#define RV_ABI_VERSION_CURRENT	RV_ABI_VERSION(RV_ABI_VER_MAJOR, RV_ABI_VER_MINOR)

/* libfabric 1.18 to 2.4 test these names to learn what the header offers. */
#define RV_ABI_VER_MAJOR_1	1
#define RV_ABI_VER_MINOR_1	1
#define RV_ABI_VER_MINOR_2	2
#define RV_ABI_VER_MINOR_3	3
#define RV_ABI_VER_MINOR_4	4
#define RV_ABI_VER_MINOR_5	5

#define RV_GPU_ABI_VER_MAJOR	1
#define RV_GPU_ABI_VER_MINOR	5
#define RV_GPU_ABI_VERSION(major, minor) (((major) << 16) | (minor))
#define RV_GPU_ABI_VERSION_CURRENT RV_GPU_ABI_VERSION(RV_GPU_ABI_VER_MAJOR, RV_GPU_ABI_VER_MINOR)

/* Older releases of libfabric test these likewise. */
#define RV_GPU_ABI_VER_MAJOR_1	1
#define RV_GPU_ABI_VER_MINOR_0	0
#define RV_GPU_ABI_VER_MINOR_1	1
#define RV_GPU_ABI_VER_MINOR_2	2

#define RV_CAP_USER_MR		(1UL << 0)	/* regions in the caller's own PD */
#define RV_CAP_EVICT		(1UL << 1)	/* RV_IOCTL_EVICT */
#define RV_CAP_POST_BATCH	(1ULL << 32)	/* RV_IOCTL_POST_BATCH */
#define RV_CAP_POLL		(1ULL << 33)	/* poll() and epoll */
#define RV_CAP_CONN_EVENTS	(1ULL << 34)	/* RV_IOCTL_SUBSCRIBE */
#define RV_CAP_CONN_RELEASE	(1ULL << 35)	/* RV_IOCTL_CONN_RELEASE */
#define RV_CAP_HIT_TABLE	(1ULL << 36)	/* RV_IOCTL_HIT_TABLE and _HIT_RELEASE */
#define RV_CAP_DMABUF		(1ULL << 40)	/* some device takes RV_RDMA_MODE_GPU */
#define RV_CAP_INTEL_GPU	(1ULL << 61)	/* GPU memory by dma-buf descriptor */
#define RV_CAP_NVIDIA_GPU	(1ULL << 62)	/* GPU memory by address alone */
#define RV_CAP_GPU_DIRECT	(1ULL << 63)	/* GPU memory, in one of those two ways */
#define RV_CAP_GPU_MASK		(RV_CAP_INTEL_GPU | RV_CAP_NVIDIA_GPU | RV_CAP_GPU_DIRECT)

/**
 * struct rv_capability_params - argument of RV_IOCTL_CAPABILITY
 * @major_rev: the caller's ABI version on entry, the driver's on return
 * @minor_rev: see @major_rev
 * @gpu_major_rev: the same for the GPU ABI; zero on return without RV_CAP_GPU_DIRECT
 * @gpu_minor_rev: see @gpu_major_rev
 * @pad: those two as one word
 * @capability: RV_CAP_* on return.  On entry, only RV_CAP_USER_MR and RV_CAP_HIT_TABLE count.
 * @resv2: returned as zero
 *
 * RV_CAP_HIT_TABLE is announced only to a caller that sets it and zeroes @resv2, so
 * that one which does not know the bit gets the answer that it was written for.
 *
 * PSM3 cannot do without GPU memory once it was offered, and has named no device
 * yet.  So RV_CAP_GPU_DIRECT and RV_CAP_INTEL_GPU are announced only if every
 * device takes RV_RDMA_MODE_GPU, and only to a caller of ABI 1.5 or later that
 * does not ask for RV_CAP_USER_MR.  Other programs go by RV_CAP_DMABUF.
 */
struct rv_capability_params {
	__u16 major_rev;
	__u16 minor_rev;
	union {
		__u32 pad;
		struct {
			__u16 gpu_major_rev;
			__u16 gpu_minor_rev;
		};
	};
	__aligned_u64 capability;
	__aligned_u64 resv2[6];
};

#define RV_IOCTL_CAPABILITY	_IOWR(RV_MAGIC, 0xFC, struct rv_capability_params)
#define RV_IOCTL_QUERY_R2	_IOR(RV_MAGIC, 0xFC, struct rv_capability_params)

/* The names used before ABI 1.3. */
#define RV_IOCTL_QUERY		RV_IOCTL_QUERY_R2
#define rv_query_params_out	rv_capability_params

#define RV_RDMA_MODE_USER	0	/* a cache of regions in the caller's PD */
#define RV_RDMA_MODE_KERNEL	1	/* a job, its connections and a ring */
#define RV_RDMA_MODE_GPU_ONLY	2	/* CPU mappings of GPU memory, and nothing else */
#define RV_RDMA_MODE_UPSIZE_CPU	0x20	/* flag: the larger default cache */
#define RV_RDMA_MODE_UPSIZE_GPU	0x40	/* flag: the larger default cache of GPU memory */
#define RV_RDMA_MODE_GPU	0x80	/* flag: GPU memory too */

/* The ABI gives these two another value in libfabric's GPU builds.  Nothing else differs there. */
#if defined(INTEL_GPU_DIRECT) || defined(NVIDIA_GPU_DIRECT)
#define RV_RDMA_MODE_MAX	2
#define RV_RDMA_MODE_MASK	3
#else
#define RV_RDMA_MODE_MAX	1
#define RV_RDMA_MODE_MASK	1
#endif

#define RV_MAX_DEV_NAME_LEN	IB_DEVICE_NAME_MAX
#define RV_MAX_JOB_KEY_LEN	16
#define RV_MAX_NUM_CONN		16
#define RV_MAX_INDEX_BITS	12
#define RV_MAX_CQ_ENTRIES	10000

/**
 * struct rv_attach_params_in - request of RV_IOCTL_ATTACH
 * @dev_name: name of the RDMA device, NUL-terminated
 * @mr_cache_size: MiB that this file may keep registered; 0 for the default
 * @rdma_mode: RV_RDMA_MODE_*; USER mode ignores all that follows
 * @port_num: port of the device, from 1
 * @num_conn: QPs for each remote port; 0 for the default
 * @pad0: ignored
 * @loc_addr: the port's LID, or the low 32 bits of its IP address; host order
 * @index_bits: how many top bits of an immediate value select its receiver
 * @pad1: ignored
 * @loc_gid_index: where the port's GID table holds @loc_gid
 * @loc_gid: source GID
 * @job_key: tells the jobs of one user apart
 * @job_key_len: bytes of @job_key that count
 * @pad2: ignored
 * @gpu_cache_size: with RV_RDMA_MODE_GPU, @mr_cache_size for GPU memory
 * @pad: ignored
 * @service_id: CM service ID, host order; 0 for the default
 * @context: ignored
 * @cq_entries: size of the event ring, which holds one event less; 0 for none
 * @q_depth: writes in flight to each remote port; 0 for the default
 * @reconnect_timeout: seconds allowed for a repair; 0 turns repairs off
 * @hb_interval: milliseconds between heartbeats; 0 turns them off
 * @fr_page_list_len: ignored
 * @pad3: ignored
 */
struct rv_attach_params_in {
	char dev_name[RV_MAX_DEV_NAME_LEN];
	__u32 mr_cache_size;
	__u8 rdma_mode;
	__u8 port_num;
	__u8 num_conn;
	__u8 pad0;
	__u32 loc_addr;
	__u8 index_bits;
	__u8 pad1;
	__u16 loc_gid_index;
	__u8 loc_gid[16];
	__u8 job_key[RV_MAX_JOB_KEY_LEN];
	__u8 job_key_len;
	__u8 pad2[3];
	union {
		__u32 pad;
		__u32 gpu_cache_size;
	};
	__aligned_u64 service_id;
	__aligned_u64 context;
	__u32 cq_entries;
	__u32 q_depth;
	__u32 reconnect_timeout;
	__u32 hb_interval;
	__u32 fr_page_list_len;
	__u32 pad3;
};

/* The request of ABI 1.0 to 1.5. */
struct rv_attach_params_r5_in {
	char dev_name[RV_MAX_DEV_NAME_LEN];
	__u32 mr_cache_size;
	__u8 rdma_mode;
	__u8 port_num;
	__u8 num_conn;
	__u8 pad0;
	__u32 loc_addr;
	__u8 index_bits;
	__u8 pad1;
	__u16 loc_gid_index;
	__u8 loc_gid[16];
	__u8 job_key[RV_MAX_JOB_KEY_LEN];
	__u8 job_key_len;
	__u8 pad2[3];
	union {
		__u32 pad;
		__u32 gpu_cache_size;
	};
	__aligned_u64 service_id;
	__aligned_u64 context;
	__u32 cq_entries;
	__u32 q_depth;
	__u32 reconnect_timeout;
	__u32 hb_interval;
};

/**
 * struct rv_attach_params_out - reply of RV_IOCTL_ATTACH
 * @rv_index: what senders put in an immediate's top bits to reach this file
 * @mr_cache_size: the value in force
 * @q_depth: the value in force
 * @reconnect_timeout: the value in force
 * @max_fmr_size: bytes in the largest region, after rounding to pages
 */
struct rv_attach_params_out {
	__u32 rv_index;
	__u32 mr_cache_size;
	__u32 q_depth;
	__u32 reconnect_timeout;
	__aligned_u64 max_fmr_size;
};

/*
 * The reply if the request had RV_RDMA_MODE_GPU.  Its max_fmr_size is the size of
 * the pieces in which to register a large allocation: the cache holds at least four.
 */
struct rv_attach_params_out_gpu {
	__u32 rv_index;
	__u32 mr_cache_size;
	__u32 q_depth;
	__u32 reconnect_timeout;
	__u32 gpu_cache_size;
	__u32 pad;
	__aligned_u64 max_fmr_size;
};

/**
 * struct rv_attach_params_out_dmabuf - the whole of that reply
 * @gpu: the part that PSM3 knows
 * @max_host_region: bytes in the largest region of the process's own pages
 * @max_dmabuf_region: bytes in the largest region of a dma-buf
 */
struct rv_attach_params_out_dmabuf {
	struct rv_attach_params_out_gpu gpu;
	__aligned_u64 max_host_region;
	__aligned_u64 max_dmabuf_region;
};

struct rv_attach_params {
	union {
		struct rv_attach_params_in in;
		struct rv_attach_params_out out;
		struct rv_attach_params_out_gpu out_gpu;
		struct rv_attach_params_out_dmabuf out_dmabuf;
	};
};

struct rv_attach_params_r5 {
	union {
		struct rv_attach_params_r5_in in;
		struct rv_attach_params_out out;
		struct rv_attach_params_out_gpu out_gpu;
	};
};

#define RV_IOCTL_ATTACH		_IOWR(RV_MAGIC, 0xF1, struct rv_attach_params)
#define RV_IOCTL_ATTACH_R5	_IOWR(RV_MAGIC, 0xF1, struct rv_attach_params_r5)

/* An access bit beside those of libibverbs: register in the job's PD. */
#define IBV_ACCESS_KERNEL	0x80000000
/* Another: the range is in a dma-buf.  It needs IBV_ACCESS_KERNEL and RV_RDMA_MODE_GPU. */
#define IBV_ACCESS_IS_GPU_ADDR	0x10000000

/**
 * struct rv_mem_params_in - request of RV_IOCTL_REG_MEM
 * @ibv_pd_handle: the caller's PD, as in struct ibv_pd
 * @cmd_fd_int: the uverbs descriptor of that PD, as in struct ibv_context
 * @addr: first byte
 * @length: bytes
 * @access: IBV_ACCESS_*
 * @ipc_handle: a dma-buf descriptor for the whole allocation
 * @pad: ignored
 * @ulen: bytes at @udata
 * @udata: what the device's driver expects with a registration
 * @alloc_id: tells apart the allocations that one address has had
 * @pad2: ignored
 * @base_addr: the address of the allocation's first byte
 * @pad3: ignored
 *
 * With IBV_ACCESS_KERNEL, the PD, @cmd_fd_int and @udata are unused.  Only with
 * IBV_ACCESS_IS_GPU_ADDR do @ipc_handle, @alloc_id and @base_addr count.
 *
 * The range then starts at @addr - @base_addr in the dma-buf.  These addresses are
 * only names, for later commands and for remote writers, so @base_addr can be any
 * multiple of the page size, even 0.  A hit needs the same dma-buf, @base_addr and
 * @alloc_id.  A miss ends the hits on all that has had the dma-buf's addresses and
 * differs in one of these.  A post from such a region must give its handle.
 */
struct rv_mem_params_in {
	__u32 ibv_pd_handle;
	__u32 cmd_fd_int;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 access;
	union {
		__u32 pad;
		__u32 ipc_handle;
	};
	__kernel_size_t ulen;
	void *udata;
	union {
		__aligned_u64 pad2;
		__aligned_u64 alloc_id;
	};
	union {
		__aligned_u64 pad3;
		__aligned_u64 base_addr;
	};
};

/* The request of ABI 1.2 to 1.4. */
struct rv_mem_params_r4_in {
	__u32 ibv_pd_handle;
	__u32 cmd_fd_int;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 access;
	union {
		__u32 pad;
		__u32 ipc_handle;
	};
	__kernel_size_t ulen;
	void *udata;
	union {
		__aligned_u64 pad2;
		__aligned_u64 alloc_id;
	};
};

/* The request of ABI 1.0 and 1.1. */
struct rv_mem_params_r1_in {
	__u32 ibv_pd_handle;
	__u32 cmd_fd_int;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 access;
	union {
		__u32 pad;
		__u32 ipc_handle;
	};
	__kernel_size_t ulen;
	void *udata;
};

/**
 * struct rv_mem_params_out - reply of RV_IOCTL_REG_MEM
 * @mr_handle: names the region in later commands; never 0
 * @iova: the address at which a remote writer finds the requested first byte
 * @lkey: local key
 * @rkey: remote key
 */
struct rv_mem_params_out {
	__aligned_u64 mr_handle;
	__aligned_u64 iova;
	__u32 lkey;
	__u32 rkey;
};

struct rv_mem_params {
	union {
		struct rv_mem_params_in in;
		struct rv_mem_params_out out;
	};
};

struct rv_mem_params_r4 {
	union {
		struct rv_mem_params_r4_in in;
		struct rv_mem_params_out out;
	};
};

struct rv_mem_params_r1 {
	union {
		struct rv_mem_params_r1_in in;
		struct rv_mem_params_out out;
	};
};

#define RV_IOCTL_REG_MEM	_IOWR(RV_MAGIC, 0xF3, struct rv_mem_params)
#define RV_IOCTL_REG_MEM_R4	_IOWR(RV_MAGIC, 0xF3, struct rv_mem_params_r4)
#define RV_IOCTL_REG_MEM_R1	_IOWR(RV_MAGIC, 0xF3, struct rv_mem_params_r1)

/**
 * struct rv_dereg_params_in - argument of RV_IOCTL_DEREG_MEM
 * @mr_handle: as returned by RV_IOCTL_REG_MEM
 * @addr: first byte of a range within the region
 * @length: bytes in that range
 * @access: as registered
 * @pad: ignored
 */
struct rv_dereg_params_in {
	__aligned_u64 mr_handle;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 access;
	__u32 pad;
};

#define RV_IOCTL_DEREG_MEM	_IOW(RV_MAGIC, 0xF4, struct rv_dereg_params_in)

#define RV_EVICT_TYPE_SEARCH_EXACT	1	/* one region that contains the range */
#define RV_EVICT_TYPE_SEARCH_RANGE	2	/* all regions that overlap it */
#define RV_EVICT_TYPE_AMOUNT		3	/* the oldest, until both targets are met */
#define RV_EVICT_TYPE_GPU_SEARCH_RANGE	65	/* the same two, for GPU memory */
#define RV_EVICT_TYPE_GPU_AMOUNT	66

struct rv_evict_params_in {
	__u8 type;
	__u8 pad[7];
	union {
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 access;
			__u32 pad;
		} search;
		struct {
			__aligned_u64 bytes;
			__u32 count;
			__u32 pad;
		} amount;
	};
};

struct rv_evict_params_out {
	__aligned_u64 bytes;
	__u32 count;
	__u32 pad;
};

struct rv_evict_params {
	union {
		struct rv_evict_params_in in;
		struct rv_evict_params_out out;
	};
};

#define RV_IOCTL_EVICT		_IOWR(RV_MAGIC, 0xF6, struct rv_evict_params)

/**
 * struct rv_cache_stats_params_out - reply of RV_IOCTL_GET_CACHE_STATS
 * @cache_size: bytes in the cache
 * @max_cache_size: high-water mark of @cache_size
 * @limit_cache_size: the limit, in MiB
 * @count: regions in the cache
 * @max_count: high-water mark of @count
 * @inuse: regions that are held or are the source of a write
 * @max_inuse: high-water mark of @inuse
 * @pad0: zero
 * @inuse_bytes: bytes in those regions
 * @max_inuse_bytes: high-water mark of @inuse_bytes
 * @max_refcount: most holders and writes that one region has had
 * @pad1: zero
 * @hit: registrations served from the cache
 * @miss: registrations that added a region
 * @full: registrations refused for lack of room
 * @failed: registrations that failed to pin or register
 * @remove: regions invalidated by a change to the address space
 * @evict: regions evicted
 */
struct rv_cache_stats_params_out {
	__aligned_u64 cache_size;
	__aligned_u64 max_cache_size;
	__u32 limit_cache_size;
	__u32 count;
	__u32 max_count;
	__u32 inuse;
	__u32 max_inuse;
	__u32 pad0;
	__aligned_u64 inuse_bytes;
	__aligned_u64 max_inuse_bytes;
	__u32 max_refcount;
	__u32 pad1;
	__aligned_u64 hit;
	__aligned_u64 miss;
	__aligned_u64 full;
	__aligned_u64 failed;
	__aligned_u64 remove;
	__aligned_u64 evict;
};

#define RV_IOCTL_GET_CACHE_STATS _IOR(RV_MAGIC, 0xF7, struct rv_cache_stats_params_out)

/**
 * struct rv_gpu_mem_params_in - request of RV_IOCTL_GPU_PIN_MMAP
 * @gpu_buf_size: bytes in the allocation
 * @gpu_buf_addr: its first byte
 * @access: IBV_ACCESS_*
 * @ipc_handle: a dma-buf descriptor for it
 * @alloc_id: tells apart the allocations that one address has had
 */
struct rv_gpu_mem_params_in {
	__aligned_u64 gpu_buf_size;
	__aligned_u64 gpu_buf_addr;
	__u32 access;
	__u32 ipc_handle;
	__aligned_u64 alloc_id;
};

/* The request of GPU ABI 1.0. */
struct rv_gpu_mem_params_r0_in {
	__aligned_u64 gpu_buf_size;
	__aligned_u64 gpu_buf_addr;
	__u32 access;
	__u32 ipc_handle;
};

/**
 * struct rv_gpu_mem_params_out - reply of RV_IOCTL_GPU_PIN_MMAP
 * @host_buf_addr: where the CPU finds the allocation
 * @phys_addr: unused, as no physical address is revealed
 */
struct rv_gpu_mem_params_out {
	__aligned_u64 host_buf_addr;
	__aligned_u64 phys_addr;
};

struct rv_gpu_mem_params {
	union {
		struct rv_gpu_mem_params_in in;
		struct rv_gpu_mem_params_out out;
	};
};

struct rv_gpu_mem_params_r0 {
	union {
		struct rv_gpu_mem_params_r0_in in;
		struct rv_gpu_mem_params_out out;
	};
};

#define RV_IOCTL_GPU_PIN_MMAP	_IOWR(RV_MAGIC, 0xF5, struct rv_gpu_mem_params)
#define RV_IOCTL_GPU_PIN_MMAP_R0 _IOWR(RV_MAGIC, 0xF5, struct rv_gpu_mem_params_r0)

/*
 * The counters of &struct rv_cache_stats_params_out, for GPU memory.  A name
 * that ends in _reg counts the entries that have only a key, _mmap those with
 * only a CPU mapping, and _both the rest.  In a hit_add the pages were pinned
 * already, and the key or the mapping is new.
 */
struct rv_gpu_cache_stats_params_out {
	__aligned_u64 cache_size;
	__aligned_u64 cache_size_reg;
	__aligned_u64 cache_size_mmap;
	__aligned_u64 cache_size_both;
	__aligned_u64 max_cache_size;
	__aligned_u64 max_cache_size_reg;
	__aligned_u64 max_cache_size_mmap;
	__aligned_u64 max_cache_size_both;
	__u32 limit_cache_size;
	__u32 count;
	__u32 count_reg;
	__u32 count_mmap;
	__u32 count_both;
	__u32 max_count;
	__u32 max_count_reg;
	__u32 max_count_mmap;
	__u32 max_count_both;
	__u32 inuse;
	__u32 inuse_reg;
	__u32 inuse_mmap;
	__u32 inuse_both;
	__u32 max_inuse;
	__u32 max_inuse_reg;
	__u32 max_inuse_mmap;
	__u32 max_inuse_both;
	__u32 max_refcount;
	__u32 max_refcount_reg;
	__u32 max_refcount_mmap;
	__u32 max_refcount_both;
	__u32 pad;
	__aligned_u64 inuse_bytes;
	__aligned_u64 inuse_bytes_reg;
	__aligned_u64 inuse_bytes_mmap;
	__aligned_u64 inuse_bytes_both;
	__aligned_u64 max_inuse_bytes;
	__aligned_u64 max_inuse_bytes_reg;
	__aligned_u64 max_inuse_bytes_mmap;
	__aligned_u64 max_inuse_bytes_both;
	__aligned_u64 hit;
	__aligned_u64 hit_reg;
	__aligned_u64 hit_add_reg;
	__aligned_u64 hit_mmap;
	__aligned_u64 hit_add_mmap;
	__aligned_u64 miss;
	__aligned_u64 miss_reg;
	__aligned_u64 miss_mmap;
	__aligned_u64 full;
	__aligned_u64 full_reg;
	__aligned_u64 full_mmap;
	__aligned_u64 failed_pin;
	__aligned_u64 failed_reg;
	__aligned_u64 failed_mmap;
	__aligned_u64 remove;
	__aligned_u64 remove_reg;
	__aligned_u64 remove_mmap;
	__aligned_u64 remove_both;
	__aligned_u64 evict;
	__aligned_u64 evict_reg;
	__aligned_u64 evict_mmap;
	__aligned_u64 evict_both;
	__aligned_u64 inval_mr;
	__aligned_u64 post_write;
	__aligned_u64 post_write_bytes;
	__aligned_u64 gpu_post_write;
	__aligned_u64 gpu_post_write_bytes;
};

#define RV_IOCTL_GPU_GET_CACHE_STATS _IOR(RV_MAGIC, 0xEF, struct rv_gpu_cache_stats_params_out)

/**
 * struct rv_conn_create_params_in - request of RV_IOCTL_CONN_CREATE
 * @ah: address of the remote port
 * @rem_addr: the loc_addr with which that port attached
 * @pad: ignored
 * @context: ignored
 */
struct rv_conn_create_params_in {
	struct ib_uverbs_ah_attr ah;
	__u32 rem_addr;
	__u32 pad;
	__aligned_u64 context;
};

/**
 * struct rv_conn_create_params_out - reply of RV_IOCTL_CONN_CREATE
 * @handle: names the connection in this file's later commands; never 0
 * @conn_handle: names it in events
 */
struct rv_conn_create_params_out {
	__aligned_u64 handle;
	__aligned_u64 conn_handle;
};

struct rv_conn_create_params {
	union {
		struct rv_conn_create_params_in in;
		struct rv_conn_create_params_out out;
	};
};

#define RV_IOCTL_CONN_CREATE	_IOWR(RV_MAGIC, 0xF8, struct rv_conn_create_params)

struct rv_conn_connect_params_in {
	__aligned_u64 handle;
	struct ib_user_path_rec path;
};

#define RV_IOCTL_CONN_CONNECT	_IOW(RV_MAGIC, 0xF9, struct rv_conn_connect_params_in)

/* The command returns 1 once every QP has connected, and 0 before. */
struct rv_conn_connected_params_in {
	__aligned_u64 handle;
};

#define RV_IOCTL_CONN_CONNECTED	_IOW(RV_MAGIC, 0xFA, struct rv_conn_connected_params_in)

/**
 * struct rv_post_write_params_in - request of RV_IOCTL_POST_RDMA_WR_IMMED
 * @handle: the connection
 * @loc_addr: first byte of the source
 * @loc_mr_handle: the source's region; 0 to find it by the next three fields
 * @loc_mr_addr: first byte of a range within that region
 * @loc_mr_length: bytes in that range
 * @loc_mr_access: the region's access, as registered
 * @rkey: key of the destination's region
 * @rem_addr: IOVA of the destination
 * @length: bytes to write
 * @wr_id: comes back in the completion event
 * @immed: goes to the receiver whose rv_index is in its top bits; host order
 * @pad: ignored
 */
struct rv_post_write_params_in {
	__aligned_u64 handle;
	__aligned_u64 loc_addr;
	__aligned_u64 loc_mr_handle;
	__aligned_u64 loc_mr_addr;
	__aligned_u64 loc_mr_length;
	__u32 loc_mr_access;
	__u32 rkey;
	__aligned_u64 rem_addr;
	__aligned_u64 length;
	__aligned_u64 wr_id;
	__u32 immed;
	__u32 pad;
};

/**
 * struct rv_post_write_params_out - reply of RV_IOCTL_POST_RDMA_WR_IMMED
 * @sconn_index: which of the connection's QPs carries the write
 * @pad: zero
 * @conn_count: how often that QP had connected at the time
 */
struct rv_post_write_params_out {
	__u8 sconn_index;
	__u8 pad[3];
	__u32 conn_count;
};

struct rv_post_write_params {
	union {
		struct rv_post_write_params_in in;
		struct rv_post_write_params_out out;
	};
};

#define RV_IOCTL_POST_RDMA_WR_IMMED _IOWR(RV_MAGIC, 0xFB, struct rv_post_write_params)

#define RV_CONN_STATS_AGGREGATE		255

#define RV_CONN_STAT_FLAG_SERVER	1
#define RV_CONN_STAT_FLAG_CLIENT	2
#define RV_CONN_STAT_FLAG_WAS_CONNECTED	4

/**
 * struct rv_conn_get_stats_params_in - request of RV_IOCTL_CONN_GET_STATS
 * @handle: a connection, or 0 for all of the file's connections
 * @index: one of its QPs, or RV_CONN_STATS_AGGREGATE
 * @pad: ignored
 */
struct rv_conn_get_stats_params_in {
	__aligned_u64 handle;
	__u8 index;
	__u8 pad[7];
};

/* Over several QPs, counters are summed and times (microseconds) are maxima. */
struct rv_conn_get_stats_params_out {
	__u8 index;
	__u8 flags;
	__u16 pad0;
	__u32 num_conn;

	/* Events from the connection manager */
	__u32 req_error;
	__u32 req_recv;
	__u32 rep_error;
	__u32 rep_recv;
	__u32 rtu_recv;
	__u32 established;
	__u32 dreq_error;
	__u32 dreq_recv;
	__u32 drep_recv;
	__u32 timewait;
	__u32 mra_recv;
	__u32 rej_recv;
	__u32 lap_error;
	__u32 lap_recv;
	__u32 apr_recv;
	__u32 unexp_event;

	/* Messages handed to it */
	__u32 req_sent;
	__u32 rep_sent;
	__u32 rtu_sent;
	__u32 rej_sent;
	__u32 dreq_sent;
	__u32 drep_sent;

	/* The first connection, and the time spent connected */
	__aligned_u64 wait_time;
	__aligned_u64 resolve_time;
	__aligned_u64 connect_time;
	__aligned_u64 connected_time;
	__u32 resolve;
	__u32 resolve_fail;

	/* Repairs: the total of each phase, and its longest share of one repair */
	__u32 conn_recovery;
	__u32 pad1;
	__aligned_u64 rewait_time;
	__aligned_u64 reresolve_time;
	__aligned_u64 reconnect_time;
	__aligned_u64 max_rewait_time;
	__aligned_u64 max_reresolve_time;
	__aligned_u64 max_reconnect_time;
	__u32 reresolve;
	__u32 reresolve_fail;

	/* Writes */
	__aligned_u64 post_write;
	__aligned_u64 post_write_fail;
	__aligned_u64 post_write_bytes;
	__u32 outstand_send_write;
	__u32 pad2;
	__aligned_u64 send_write_cqe;
	__aligned_u64 send_write_cqe_fail;
	__aligned_u64 recv_write_cqe;
	__aligned_u64 recv_write_bytes;
	__aligned_u64 recv_cqe_fail;

	/* Heartbeats */
	__aligned_u64 post_hb;
	__aligned_u64 post_hb_fail;
	__aligned_u64 send_hb_cqe;
	__aligned_u64 send_hb_cqe_fail;
	__aligned_u64 recv_hb_cqe;
};

struct rv_conn_get_stats_params {
	union {
		struct rv_conn_get_stats_params_in in;
		struct rv_conn_get_stats_params_out out;
	};
};

#define RV_IOCTL_CONN_GET_STATS	_IOWR(RV_MAGIC, 0xFD, struct rv_conn_get_stats_params)

/* What has entered the ring.  Bytes count successful writes only. */
struct rv_event_stats_params_out {
	__aligned_u64 send_write_cqe;
	__aligned_u64 send_write_cqe_fail;
	__aligned_u64 send_write_bytes;
	__aligned_u64 recv_write_cqe;
	__aligned_u64 recv_write_cqe_fail;
	__aligned_u64 recv_write_bytes;
};

#define RV_IOCTL_GET_EVENT_STATS _IOR(RV_MAGIC, 0xFE, struct rv_event_stats_params_out)

struct rv_conn_get_conn_count_params_in {
	__aligned_u64 handle;
	__u8 index;
	__u8 pad[7];
};

/* How often the QP has become connected. */
struct rv_conn_get_conn_count_params_out {
	__u32 count;
};

struct rv_conn_get_conn_count_params {
	union {
		struct rv_conn_get_conn_count_params_in in;
		struct rv_conn_get_conn_count_params_out out;
	};
};

#define RV_IOCTL_CONN_GET_CONN_COUNT _IOWR(RV_MAGIC, 0xFF, struct rv_conn_get_conn_count_params)

#define RV_MAX_BATCH		256

/**
 * struct rv_batch_write - one write of RV_IOCTL_POST_BATCH
 * @handle: the connection
 * @mr_handle: the source's region
 * @loc_addr: first byte of the source
 * @rem_addr: IOVA of the destination
 * @wr_id: comes back in the completion event
 * @length: bytes to write
 * @rkey: key of the destination's region
 * @immed: goes to the receiver whose rv_index is in its top bits; host order
 * @flags: must be zero
 */
struct rv_batch_write {
	__aligned_u64 handle;
	__aligned_u64 mr_handle;
	__aligned_u64 loc_addr;
	__aligned_u64 rem_addr;
	__aligned_u64 wr_id;
	__u32 length;
	__u32 rkey;
	__u32 immed;
	__u32 flags;
};

/**
 * struct rv_batch_result - what became of one &struct rv_batch_write
 * @conn_count: how often the write's QP had connected at the time
 * @error: 0, or the positive errno with which this write was refused
 * @sconn_index: which of the connection's QPs carries the write
 * @reserved: zero
 */
struct rv_batch_result {
	__u32 conn_count;
	__u16 error;
	__u8 sconn_index;
	__u8 reserved;
};

/**
 * struct rv_batch_params - argument of RV_IOCTL_POST_BATCH
 * @writes: pointer to @count &struct rv_batch_write
 * @results: pointer to @count &struct rv_batch_result
 * @count: 1 to RV_MAX_BATCH
 * @flags: must be zero
 *
 * Writes are taken in order until one is refused.  The command returns how
 * many were accepted; if that is n < @count, results[n].error says why, and
 * later results are zero.  If none was accepted, it fails with that errno.
 */
struct rv_batch_params {
	__aligned_u64 writes;
	__aligned_u64 results;
	__u32 count;
	__u32 flags;
};

#define RV_IOCTL_POST_BATCH	_IOW(RV_MAGIC, 0xD0, struct rv_batch_params)

#define RV_SUBSCRIBE_CONN	(1U << 0)	/* RV_EVENT_CONN_UP, _DOWN and _FAILED */
#define RV_SUBSCRIBE_CLOSE	(1U << 8)	/* with that, RV_EVENT_CONN_CLOSED too */

/**
 * struct rv_subscribe_params - argument of RV_IOCTL_SUBSCRIBE
 * @events: RV_SUBSCRIBE_*; replaces the previous choice
 * @flags: must be zero
 */
struct rv_subscribe_params {
	__u32 events;
	__u32 flags;
};

#define RV_IOCTL_SUBSCRIBE	_IOW(RV_MAGIC, 0xD1, struct rv_subscribe_params)

/**
 * struct rv_conn_release_params - argument of RV_IOCTL_CONN_RELEASE
 * @handle: the connection that this file gives up
 * @flags: must be zero
 */
struct rv_conn_release_params {
	__aligned_u64 handle;
	__aligned_u64 flags;
};

#define RV_IOCTL_CONN_RELEASE	_IOW(RV_MAGIC, 0xD2, struct rv_conn_release_params)

#define RV_MAX_HIT_ENTRIES	4096

/* Where mmap() finds the two arrays of a hit table. */
#define RV_HIT_ENTRIES_OFFSET	0x10000000
#define RV_HIT_COUNTS_OFFSET	0x20000000

/* The entry that shows a region, if the table is that long. */
#define RV_HIT_ENTRY_OF(mr_handle) ((__u32)(mr_handle))

#define RV_HIT_VALID		(1U << 0)	/* the region may be taken */
#define RV_HIT_WATCHED		(1U << 1)	/* the driver waits for its release */

/**
 * struct rv_hit_entry - a cached region of the job's PD; only the driver writes this
 * @state: RV_HIT_*; ignore other bits
 * @access: as registered
 * @mr_handle: names the region in a post
 * @addr: its first byte, which is also the IOVA of that byte
 * @length: its bytes
 * @lkey: local key
 * @rkey: remote key
 *
 * With this and the &struct rv_hit_counts of the same number, a process holds a
 * region as RV_IOCTL_REG_MEM would, without a system call.
 *
 * To take it, add 1 to holds, pass a full barrier, and load @state with acquire
 * order.  If that has RV_HIT_VALID, the other members stay as they are until the
 * release; only now check that they serve the request, and add 1 to hits.  If it
 * is not valid or does not serve, release it.
 *
 * To release it, subtract 1 from holds with release order, pass a full barrier, and
 * load @state.  If that has RV_HIT_WATCHED and no hold is left, call
 * RV_IOCTL_HIT_RELEASE.  RV_IOCTL_DEREG_MEM is not for these holds.
 *
 * Before the driver ends a region, it clears RV_HIT_VALID and sets RV_HIT_WATCHED,
 * passes a full barrier, and loads holds.  So either the driver sees the hold and
 * keeps the region, or the process sees that it came too late.  When a mapping
 * changes, that happens before its pages go.
 */
struct rv_hit_entry {
	__u32 state;
	__u32 access;
	__aligned_u64 mr_handle;
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 lkey;
	__u32 rkey;
};

/**
 * struct rv_hit_counts - the use of an entry; only the process writes this, atomically
 * @holds: how often it is taken and not yet released
 * @hits: how often it has served a request, whatever its region was.  The driver
 *	adds this to its statistics, and evicts other regions first while it grows.
 */
struct rv_hit_counts {
	__aligned_u64 holds;
	__aligned_u64 hits;
};

/**
 * struct rv_hit_table_params - argument of RV_IOCTL_HIT_TABLE
 * @entries: the length of both arrays, 1 to RV_MAX_HIT_ENTRIES
 * @flags: must be zero
 */
struct rv_hit_table_params {
	__u32 entries;
	__u32 flags;
};

#define RV_IOCTL_HIT_TABLE	_IOW(RV_MAGIC, 0xD3, struct rv_hit_table_params)

/**
 * struct rv_hit_release_params - argument of RV_IOCTL_HIT_RELEASE
 * @entry: the entry whose holds the driver is to load again; a needless call is harmless
 * @flags: must be zero
 */
struct rv_hit_release_params {
	__u32 entry;
	__u32 flags;
};

#define RV_IOCTL_HIT_RELEASE	_IOW(RV_MAGIC, 0xD4, struct rv_hit_release_params)

/**
 * enum rv_event_type - what a ring entry reports
 * @RV_WC_RDMA_WRITE: a write of this file has completed
 * @RV_WC_RECV_RDMA_WITH_IMM: a write for this file has arrived
 * @RV_EVENT_CONN_UP: all of a connection's QPs are connected
 * @RV_EVENT_CONN_DOWN: one of them broke and is being repaired
 * @RV_EVENT_CONN_FAILED: one of them has failed for good
 * @RV_EVENT_CONN_CLOSED: the other side has closed.  Without RV_SUBSCRIBE_CLOSE,
 *	this is reported as RV_EVENT_CONN_FAILED.
 *
 * The last four need RV_SUBSCRIBE_CONN and fill only conn_handle.
 */
enum rv_event_type {
	RV_WC_RDMA_WRITE = 0,
	RV_WC_RECV_RDMA_WITH_IMM = 1,
	RV_EVENT_CONN_UP = 0x40,
	RV_EVENT_CONN_DOWN = 0x41,
	RV_EVENT_CONN_FAILED = 0x42,
	RV_EVENT_CONN_CLOSED = 0x43,
};

/**
 * struct rv_event - one ring entry, of 65 bytes and without alignment
 * @event_type: &enum rv_event_type
 * @wc: the details
 * @wc.status: enum ibv_wc_status of a completed write; otherwise 0
 * @wc.resv1: zero
 * @wc.imm_data: immediate value of an arrived write, host order; otherwise 0
 * @wc.resv0: zero
 * @wc.wr_id: as given for a completed write; otherwise 0
 * @wc.conn_handle: the connection
 * @wc.byte_len: length of the write
 * @wc.resv2: zero
 * @pad: zero
 */
struct rv_event {
	__u8 event_type;
	struct {
		__u8 status;
		__u16 resv1;
		__u32 imm_data;
		__u8 resv0;
		__u64 wr_id;
		__u64 conn_handle;
		__u32 byte_len;
		__u32 resv2;
	} __attribute__((packed)) wc;
	__u8 pad[32];
} __attribute__((packed));

/**
 * struct rv_ring_header - the start of the file's mapping
 * @head: next entry to read; written by the process
 * @tail: next entry to fill; written by the driver
 * @overflow_cnt: always zero, as a full ring delays events and drops none
 * @pad: zero
 * @entries: cq_entries events
 *
 * Load @tail with acquire order, copy entries[head], and store the next @head
 * with release order.  The indexes wrap at cq_entries; equal means empty.
 * PSM3 spins on plain loads of them, which is why they are volatile.
 */
struct rv_ring_header {
	volatile __u32 head;
	volatile __u32 tail;
	volatile __aligned_u64 overflow_cnt;
	__aligned_u64 pad[6];
	struct rv_event entries[];
};

#define RV_RING_ALLOC_LEN(n) \
	((__u32)(sizeof(struct rv_ring_header) + (n) * sizeof(struct rv_event)))

#endif /* _UAPI_RDMA_RV_USER_IOCTLS_H */
