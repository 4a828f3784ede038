// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The header against the numbers that existing PSM3 binaries have compiled in.
 * Needs no device.
 */
#include <rdma/rv_user_ioctls.h>
#include <stddef.h>
#include <sys/ioctl.h>

#include "kselftest_harness.h"

struct fact {
	const char *what;
	unsigned long seen;
	unsigned long expected;
};

#define VALUE(macro, value)	{ #macro, macro, value }
#define SIZE(type, bytes)	{ "size of " #type, sizeof(struct type), bytes }
/* An offset in the structure that TYPE names at the time. */
#define AT(field, offset)	{ NAME_OF(TYPE) "." #field, offsetof(struct TYPE, field), offset }
#define NAME_OF(type)		QUOTE(type)
#define QUOTE(type)		#type
/* REG_MEM alone differs between word sizes. */
#define BY_WORD(lp64, ilp32)	(sizeof(long) == 8 ? (lp64) : (ilp32))

static const struct fact commands[] = {
	VALUE(RV_IOCTL_CAPABILITY, 0xC0401BFC),
	VALUE(RV_IOCTL_QUERY_R2, 0x80401BFC),
	VALUE(RV_IOCTL_QUERY, 0x80401BFC),
	VALUE(RV_IOCTL_ATTACH, 0xC0A01BF1),
	VALUE(RV_IOCTL_ATTACH_R5, 0xC0981BF1),
	VALUE(RV_IOCTL_REG_MEM, BY_WORD(0xC0401BF3, 0xC0381BF3)),
	VALUE(RV_IOCTL_REG_MEM_R4, BY_WORD(0xC0381BF3, 0xC0301BF3)),
	VALUE(RV_IOCTL_REG_MEM_R1, BY_WORD(0xC0301BF3, 0xC0281BF3)),
	VALUE(RV_IOCTL_DEREG_MEM, 0x40201BF4),
	VALUE(RV_IOCTL_EVICT, 0xC0201BF6),
	VALUE(RV_IOCTL_GET_CACHE_STATS, 0x80701BF7),
	VALUE(RV_IOCTL_CONN_CREATE, 0xC0301BF8),
	VALUE(RV_IOCTL_CONN_CONNECT, 0x40481BF9),
	VALUE(RV_IOCTL_CONN_CONNECTED, 0x40081BFA),
	VALUE(RV_IOCTL_POST_RDMA_WR_IMMED, 0xC0501BFB),
	VALUE(RV_IOCTL_CONN_GET_STATS, 0xC1381BFD),
	VALUE(RV_IOCTL_GET_EVENT_STATS, 0x80301BFE),
	VALUE(RV_IOCTL_CONN_GET_CONN_COUNT, 0xC0101BFF),
	VALUE(RV_IOCTL_POST_BATCH, 0x40181BD0),
	VALUE(RV_IOCTL_SUBSCRIBE, 0x40081BD1),
	VALUE(RV_IOCTL_CONN_RELEASE, 0x40101BD2),
	VALUE(RV_IOCTL_HIT_TABLE, 0x40081BD3),
	VALUE(RV_IOCTL_HIT_RELEASE, 0x40081BD4),
};

static const struct fact constants[] = {
	VALUE(RV_MAGIC, 0x1B), VALUE(RV_ABI_VERSION_CURRENT, 0x10006),
	VALUE(RV_ABI_VER_MAJOR, 1), VALUE(RV_ABI_VER_MINOR, 6), VALUE(RV_ABI_VER_MAJOR_1, 1),
	VALUE(RV_ABI_VER_MINOR_1, 1), VALUE(RV_ABI_VER_MINOR_2, 2), VALUE(RV_ABI_VER_MINOR_3, 3),
	VALUE(RV_ABI_VER_MINOR_4, 4), VALUE(RV_ABI_VER_MINOR_5, 5),
	VALUE(RV_CAP_USER_MR, 1), VALUE(RV_CAP_EVICT, 2),
	VALUE(RV_RDMA_MODE_USER, 0), VALUE(RV_RDMA_MODE_KERNEL, 1), VALUE(RV_RDMA_MODE_MAX, 1),
	VALUE(RV_RDMA_MODE_MASK, 1), VALUE(RV_RDMA_MODE_UPSIZE_CPU, 0x20),
	VALUE(RV_MAX_DEV_NAME_LEN, 64), VALUE(RV_MAX_JOB_KEY_LEN, 16), VALUE(RV_MAX_NUM_CONN, 16),
	VALUE(RV_MAX_INDEX_BITS, 12), VALUE(RV_MAX_CQ_ENTRIES, 10000),
	VALUE(IBV_ACCESS_KERNEL, 0x80000000), VALUE(RV_EVICT_TYPE_SEARCH_EXACT, 1),
	VALUE(RV_EVICT_TYPE_SEARCH_RANGE, 2), VALUE(RV_EVICT_TYPE_AMOUNT, 3),
	VALUE(RV_CONN_STATS_AGGREGATE, 255), VALUE(RV_CONN_STAT_FLAG_SERVER, 1),
	VALUE(RV_CONN_STAT_FLAG_CLIENT, 2), VALUE(RV_CONN_STAT_FLAG_WAS_CONNECTED, 4),
	VALUE(RV_WC_RDMA_WRITE, 0), VALUE(RV_WC_RECV_RDMA_WITH_IMM, 1),
	VALUE(RV_RING_ALLOC_LEN(192), 12544),
};

static const struct fact attach_layouts[] = {
#define TYPE rv_query_params_out
	SIZE(rv_capability_params, 64), AT(major_rev, 0), AT(minor_rev, 2), AT(pad, 4),
	AT(capability, 8), AT(resv2, 16),
#undef TYPE
#define ATTACH_R5_FIELDS								\
	AT(dev_name, 0), AT(mr_cache_size, 64), AT(rdma_mode, 68), AT(port_num, 69),	\
	AT(num_conn, 70), AT(loc_addr, 72), AT(index_bits, 76), AT(loc_gid_index, 78),	\
	AT(loc_gid, 80), AT(job_key, 96), AT(job_key_len, 112), AT(pad, 116),		\
	AT(service_id, 120), AT(context, 128), AT(cq_entries, 136), AT(q_depth, 140),	\
	AT(reconnect_timeout, 144), AT(hb_interval, 148)
#define TYPE rv_attach_params_in
	SIZE(rv_attach_params_in, 160), ATTACH_R5_FIELDS, AT(fr_page_list_len, 152),
#undef TYPE
#define TYPE rv_attach_params_r5_in
	SIZE(rv_attach_params_r5_in, 152), ATTACH_R5_FIELDS,
#undef TYPE
#define TYPE rv_attach_params_out
	SIZE(rv_attach_params_out, 24), AT(rv_index, 0), AT(mr_cache_size, 4), AT(q_depth, 8),
	AT(reconnect_timeout, 12), AT(max_fmr_size, 16),
#undef TYPE
};

static const struct fact memory_layouts[] = {
#define REG_MEM_R1_FIELDS							\
	AT(ibv_pd_handle, 0), AT(cmd_fd_int, 4), AT(addr, 8), AT(length, 16),	\
	AT(access, 24), AT(pad, 28), AT(ulen, 32), AT(udata, BY_WORD(40, 36))
#define TYPE rv_mem_params_in
	SIZE(rv_mem_params_in, BY_WORD(64, 56)), REG_MEM_R1_FIELDS, AT(pad2, BY_WORD(48, 40)),
	AT(pad3, BY_WORD(56, 48)),
#undef TYPE
#define TYPE rv_mem_params_r4_in
	SIZE(rv_mem_params_r4_in, BY_WORD(56, 48)), REG_MEM_R1_FIELDS, AT(pad2, BY_WORD(48, 40)),
#undef TYPE
#define TYPE rv_mem_params_r1_in
	SIZE(rv_mem_params_r1_in, BY_WORD(48, 40)), REG_MEM_R1_FIELDS,
#undef TYPE
#define TYPE rv_mem_params_out
	SIZE(rv_mem_params_out, 24), AT(mr_handle, 0), AT(iova, 8), AT(lkey, 16), AT(rkey, 20),
#undef TYPE
#define TYPE rv_dereg_params_in
	SIZE(rv_dereg_params_in, 32), AT(mr_handle, 0), AT(addr, 8), AT(length, 16), AT(access, 24),
#undef TYPE
#define TYPE rv_evict_params_in
	SIZE(rv_evict_params_in, 32), AT(type, 0), AT(pad, 1), AT(search.addr, 8),
	AT(search.length, 16), AT(search.access, 24), AT(amount.bytes, 8), AT(amount.count, 16),
#undef TYPE
#define TYPE rv_evict_params_out
	SIZE(rv_evict_params_out, 16), AT(bytes, 0), AT(count, 8),
#undef TYPE
};

static const struct fact conn_layouts[] = {
#define TYPE rv_conn_create_params
	SIZE(rv_conn_create_params_in, 48), AT(in.ah, 0), AT(in.rem_addr, 32), AT(in.context, 40),
	SIZE(rv_conn_create_params_out, 16), AT(out.handle, 0), AT(out.conn_handle, 8),
#undef TYPE
#define TYPE rv_conn_connect_params_in
	SIZE(rv_conn_connect_params_in, 72), AT(handle, 0), AT(path, 8),
	SIZE(rv_conn_connected_params_in, 8),
#undef TYPE
#define TYPE rv_conn_get_conn_count_params
	SIZE(rv_conn_get_conn_count_params_in, 16), AT(in.handle, 0), AT(in.index, 8),
	SIZE(rv_conn_get_conn_count_params_out, 4), AT(out.count, 0),
#undef TYPE
#define TYPE rv_post_write_params
	SIZE(rv_post_write_params_in, 80), AT(in.handle, 0), AT(in.loc_addr, 8),
	AT(in.loc_mr_handle, 16), AT(in.loc_mr_addr, 24), AT(in.loc_mr_length, 32),
	AT(in.loc_mr_access, 40), AT(in.rkey, 44), AT(in.rem_addr, 48), AT(in.length, 56),
	AT(in.wr_id, 64), AT(in.immed, 72),
	SIZE(rv_post_write_params_out, 8), AT(out.sconn_index, 0), AT(out.conn_count, 4),
#undef TYPE
};

static const struct fact stats_layouts[] = {
#define TYPE rv_cache_stats_params_out
	SIZE(rv_cache_stats_params_out, 112), AT(cache_size, 0), AT(max_cache_size, 8),
	AT(limit_cache_size, 16), AT(count, 20), AT(max_count, 24), AT(inuse, 28),
	AT(max_inuse, 32), AT(inuse_bytes, 40), AT(max_inuse_bytes, 48), AT(max_refcount, 56),
	AT(hit, 64), AT(miss, 72), AT(full, 80), AT(failed, 88), AT(remove, 96), AT(evict, 104),
#undef TYPE
#define TYPE rv_conn_get_stats_params_in
	SIZE(rv_conn_get_stats_params_in, 16), AT(handle, 0), AT(index, 8),
#undef TYPE
#define TYPE rv_conn_get_stats_params_out
	SIZE(rv_conn_get_stats_params_out, 312), AT(index, 0), AT(flags, 1), AT(num_conn, 4),
	AT(req_error, 8), AT(req_recv, 12), AT(rep_error, 16), AT(rep_recv, 20), AT(rtu_recv, 24),
	AT(established, 28), AT(dreq_error, 32), AT(dreq_recv, 36), AT(drep_recv, 40),
	AT(timewait, 44), AT(mra_recv, 48), AT(rej_recv, 52), AT(lap_error, 56), AT(lap_recv, 60),
	AT(apr_recv, 64), AT(unexp_event, 68), AT(req_sent, 72), AT(rep_sent, 76),
	AT(rtu_sent, 80), AT(rej_sent, 84), AT(dreq_sent, 88), AT(drep_sent, 92),
	AT(wait_time, 96), AT(resolve_time, 104), AT(connect_time, 112), AT(connected_time, 120),
	AT(resolve, 128), AT(resolve_fail, 132), AT(conn_recovery, 136), AT(rewait_time, 144),
	AT(reresolve_time, 152), AT(reconnect_time, 160), AT(max_rewait_time, 168),
	AT(max_reresolve_time, 176), AT(max_reconnect_time, 184), AT(reresolve, 192),
	AT(reresolve_fail, 196), AT(post_write, 200), AT(post_write_fail, 208),
	AT(post_write_bytes, 216), AT(outstand_send_write, 224), AT(send_write_cqe, 232),
	AT(send_write_cqe_fail, 240), AT(recv_write_cqe, 248), AT(recv_write_bytes, 256),
	AT(recv_cqe_fail, 264), AT(post_hb, 272), AT(post_hb_fail, 280), AT(send_hb_cqe, 288),
	AT(send_hb_cqe_fail, 296), AT(recv_hb_cqe, 304),
#undef TYPE
#define TYPE rv_event_stats_params_out
	SIZE(rv_event_stats_params_out, 48), AT(send_write_cqe, 0), AT(send_write_cqe_fail, 8),
	AT(send_write_bytes, 16), AT(recv_write_cqe, 24), AT(recv_write_cqe_fail, 32),
	AT(recv_write_bytes, 40),
#undef TYPE
};

static const struct fact ring_layouts[] = {
#define TYPE rv_ring_header
	SIZE(rv_ring_header, 64), AT(head, 0), AT(tail, 4), AT(overflow_cnt, 8), AT(pad, 16),
	AT(entries, 64),
#undef TYPE
#define TYPE rv_event
	SIZE(rv_event, 65), VALUE(__alignof__(struct rv_event), 1), AT(event_type, 0),
	AT(wc.status, 1), AT(wc.resv1, 2), AT(wc.imm_data, 4), AT(wc.wr_id, 9),
	AT(wc.conn_handle, 17), AT(wc.byte_len, 25), AT(wc.resv2, 29),
#undef TYPE
};

static const struct fact batch_layouts[] = {
#define TYPE rv_batch_write
	SIZE(rv_batch_write, 56), AT(handle, 0), AT(mr_handle, 8), AT(loc_addr, 16),
	AT(rem_addr, 24), AT(wr_id, 32), AT(length, 40), AT(rkey, 44), AT(immed, 48), AT(flags, 52),
#undef TYPE
#define TYPE rv_batch_result
	SIZE(rv_batch_result, 8), AT(conn_count, 0), AT(error, 4), AT(sconn_index, 6),
#undef TYPE
#define TYPE rv_batch_params
	SIZE(rv_batch_params, 24), AT(writes, 0), AT(results, 8), AT(count, 16), AT(flags, 20),
#undef TYPE
};

static const struct fact gpu_facts[] = {
	VALUE(RV_IOCTL_GPU_PIN_MMAP, 0xC0201BF5), VALUE(RV_IOCTL_GPU_PIN_MMAP_R0, 0xC0181BF5),
	VALUE(RV_IOCTL_GPU_GET_CACHE_STATS, 0x81B01BEF),
	VALUE(RV_GPU_ABI_VERSION_CURRENT, 0x10005), VALUE(RV_GPU_ABI_VER_MAJOR_1, 1),
	VALUE(RV_GPU_ABI_VER_MINOR_0, 0), VALUE(RV_GPU_ABI_VER_MINOR_1, 1),
	VALUE(RV_GPU_ABI_VER_MINOR_2, 2),
	VALUE(RV_CAP_INTEL_GPU >> 61, 1), VALUE(RV_CAP_NVIDIA_GPU >> 61, 2),
	VALUE(RV_CAP_GPU_DIRECT >> 61, 4), VALUE(RV_CAP_GPU_MASK >> 61, 7),
	VALUE(RV_RDMA_MODE_GPU_ONLY, 2), VALUE(RV_RDMA_MODE_UPSIZE_GPU, 0x40),
	VALUE(RV_RDMA_MODE_GPU, 0x80), VALUE(IBV_ACCESS_IS_GPU_ADDR, 0x10000000),
	VALUE(RV_EVICT_TYPE_GPU_SEARCH_RANGE, 65), VALUE(RV_EVICT_TYPE_GPU_AMOUNT, 66),
#define TYPE rv_capability_params
	AT(gpu_major_rev, 4), AT(gpu_minor_rev, 6),
#undef TYPE
#define TYPE rv_attach_params
	AT(in.gpu_cache_size, 116), AT(out_gpu.rv_index, 0), AT(out_gpu.mr_cache_size, 4),
	AT(out_gpu.q_depth, 8), AT(out_gpu.reconnect_timeout, 12), AT(out_gpu.gpu_cache_size, 16),
	AT(out_gpu.max_fmr_size, 24),
#undef TYPE
#define TYPE rv_mem_params_in
	AT(ipc_handle, 28), AT(alloc_id, BY_WORD(48, 40)), AT(base_addr, BY_WORD(56, 48)),
#undef TYPE
#define TYPE rv_gpu_mem_params
	AT(in.gpu_buf_size, 0), AT(in.gpu_buf_addr, 8), AT(in.access, 16), AT(in.ipc_handle, 20),
	AT(in.alloc_id, 24), AT(out.host_buf_addr, 0), AT(out.phys_addr, 8),
#undef TYPE
#define TYPE rv_gpu_cache_stats_params_out
	AT(cache_size, 0), AT(max_cache_size, 32), AT(limit_cache_size, 64), AT(count, 68),
	AT(max_count, 84), AT(inuse, 100), AT(max_inuse, 116), AT(max_refcount, 132),
	AT(inuse_bytes, 152), AT(max_inuse_bytes, 184), AT(hit, 216), AT(miss, 256), AT(full, 280),
	AT(failed_pin, 304), AT(remove, 328), AT(evict, 360), AT(inval_mr, 392),
	AT(gpu_post_write_bytes, 424),
#undef TYPE
};

static void check_facts(struct __test_metadata *_metadata, const struct fact *facts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQ(facts[i].expected, facts[i].seen)
			TH_LOG("%s", facts[i].what);
	}
}

TEST(command_values_and_constants)
{
	check_facts(_metadata, commands, ARRAY_SIZE(commands));
	check_facts(_metadata, constants, ARRAY_SIZE(constants));
	EXPECT_STREQ("/dev/rv", RV_FILE_NAME);
}

TEST(sizes_and_offsets)
{
	check_facts(_metadata, attach_layouts, ARRAY_SIZE(attach_layouts));
	check_facts(_metadata, memory_layouts, ARRAY_SIZE(memory_layouts));
	check_facts(_metadata, conn_layouts, ARRAY_SIZE(conn_layouts));
	check_facts(_metadata, stats_layouts, ARRAY_SIZE(stats_layouts));
	check_facts(_metadata, ring_layouts, ARRAY_SIZE(ring_layouts));
	check_facts(_metadata, batch_layouts, ARRAY_SIZE(batch_layouts));
}

TEST(what_gpu_builds_need)
{
	check_facts(_metadata, gpu_facts, ARRAY_SIZE(gpu_facts));
}

TEST_HARNESS_MAIN
