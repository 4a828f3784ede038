// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The layouts that existing programs were built with. */
#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <rdma/rv_user_ioctls.h>

#define RV_SIZE(type, size)		static_assert(sizeof(struct type) == (size))
#define RV_AT(type, member, offset)	static_assert(offsetof(struct type, member) == (offset))

/* REG_MEM has two members of this size, after all that the driver reads. */
#define RV_WORDS (2 * sizeof(long))

RV_SIZE(rv_capability_params, 64);
RV_AT(rv_capability_params, major_rev, 0);
RV_AT(rv_capability_params, minor_rev, 2);
RV_AT(rv_capability_params, gpu_major_rev, 4);
RV_AT(rv_capability_params, gpu_minor_rev, 6);
RV_AT(rv_capability_params, capability, 8);
RV_AT(rv_capability_params, resv2, 16);

RV_SIZE(rv_attach_params_in, 160);
RV_AT(rv_attach_params_in, dev_name, 0);
RV_AT(rv_attach_params_in, mr_cache_size, 64);
RV_AT(rv_attach_params_in, rdma_mode, 68);
RV_AT(rv_attach_params_in, port_num, 69);
RV_AT(rv_attach_params_in, num_conn, 70);
RV_AT(rv_attach_params_in, loc_addr, 72);
RV_AT(rv_attach_params_in, index_bits, 76);
RV_AT(rv_attach_params_in, loc_gid_index, 78);
RV_AT(rv_attach_params_in, loc_gid, 80);
RV_AT(rv_attach_params_in, job_key, 96);
RV_AT(rv_attach_params_in, job_key_len, 112);
RV_AT(rv_attach_params_in, gpu_cache_size, 116);
RV_AT(rv_attach_params_in, service_id, 120);
RV_AT(rv_attach_params_in, context, 128);
RV_AT(rv_attach_params_in, cq_entries, 136);
RV_AT(rv_attach_params_in, q_depth, 140);
RV_AT(rv_attach_params_in, reconnect_timeout, 144);
RV_AT(rv_attach_params_in, hb_interval, 148);
RV_AT(rv_attach_params_in, fr_page_list_len, 152);

RV_SIZE(rv_attach_params_r5_in, 152);
RV_AT(rv_attach_params_r5_in, service_id, 120);
RV_AT(rv_attach_params_r5_in, hb_interval, 148);

RV_SIZE(rv_attach_params_out, 24);
RV_AT(rv_attach_params_out, mr_cache_size, 4);
RV_AT(rv_attach_params_out, q_depth, 8);
RV_AT(rv_attach_params_out, reconnect_timeout, 12);
RV_AT(rv_attach_params_out, max_fmr_size, 16);

RV_SIZE(rv_attach_params_out_gpu, 32);
RV_AT(rv_attach_params_out_gpu, gpu_cache_size, 16);
RV_AT(rv_attach_params_out_gpu, max_fmr_size, 24);

RV_SIZE(rv_attach_params_out_dmabuf, 48);
RV_AT(rv_attach_params_out_dmabuf, max_host_region, 32);

RV_SIZE(rv_mem_params_in, 48 + RV_WORDS);
RV_AT(rv_mem_params_in, cmd_fd_int, 4);
RV_AT(rv_mem_params_in, addr, 8);
RV_AT(rv_mem_params_in, length, 16);
RV_AT(rv_mem_params_in, access, 24);
RV_AT(rv_mem_params_in, ipc_handle, 28);
RV_AT(rv_mem_params_in, ulen, 32);
RV_AT(rv_mem_params_in, alloc_id, 32 + RV_WORDS);
RV_AT(rv_mem_params_in, base_addr, 40 + RV_WORDS);

RV_SIZE(rv_mem_params_r4_in, 40 + RV_WORDS);
RV_AT(rv_mem_params_r4_in, access, 24);

RV_SIZE(rv_mem_params_r1_in, 32 + RV_WORDS);
RV_AT(rv_mem_params_r1_in, access, 24);

RV_SIZE(rv_mem_params_out, 24);
RV_AT(rv_mem_params_out, iova, 8);
RV_AT(rv_mem_params_out, lkey, 16);
RV_AT(rv_mem_params_out, rkey, 20);

RV_SIZE(rv_dereg_params_in, 32);
RV_AT(rv_dereg_params_in, addr, 8);
RV_AT(rv_dereg_params_in, length, 16);
RV_AT(rv_dereg_params_in, access, 24);

RV_SIZE(rv_evict_params_in, 32);
RV_AT(rv_evict_params_in, search.addr, 8);
RV_AT(rv_evict_params_in, search.length, 16);
RV_AT(rv_evict_params_in, search.access, 24);
RV_AT(rv_evict_params_in, amount.bytes, 8);
RV_AT(rv_evict_params_in, amount.count, 16);

RV_SIZE(rv_evict_params_out, 16);
RV_AT(rv_evict_params_out, count, 8);

RV_SIZE(rv_cache_stats_params_out, 112);
RV_AT(rv_cache_stats_params_out, limit_cache_size, 16);
RV_AT(rv_cache_stats_params_out, max_inuse, 32);
RV_AT(rv_cache_stats_params_out, inuse_bytes, 40);
RV_AT(rv_cache_stats_params_out, max_refcount, 56);
RV_AT(rv_cache_stats_params_out, hit, 64);
RV_AT(rv_cache_stats_params_out, evict, 104);

RV_SIZE(rv_gpu_mem_params, 32);
RV_SIZE(rv_gpu_mem_params_r0, 24);
RV_SIZE(rv_gpu_cache_stats_params_out, 432);

RV_SIZE(rv_conn_create_params_in, 48);
RV_AT(rv_conn_create_params_in, rem_addr, 32);
RV_AT(rv_conn_create_params_in, context, 40);

RV_SIZE(rv_conn_create_params_out, 16);
RV_AT(rv_conn_create_params_out, conn_handle, 8);

RV_SIZE(rv_conn_connect_params_in, 72);
RV_AT(rv_conn_connect_params_in, path, 8);

RV_SIZE(rv_conn_connected_params_in, 8);

RV_SIZE(rv_conn_get_conn_count_params_in, 16);
RV_AT(rv_conn_get_conn_count_params_in, index, 8);

RV_SIZE(rv_conn_get_conn_count_params_out, 4);

RV_SIZE(rv_conn_get_stats_params_in, 16);
RV_AT(rv_conn_get_stats_params_in, index, 8);

RV_SIZE(rv_conn_get_stats_params_out, 312);
RV_AT(rv_conn_get_stats_params_out, num_conn, 4);
RV_AT(rv_conn_get_stats_params_out, req_error, 8);
RV_AT(rv_conn_get_stats_params_out, req_sent, 72);
RV_AT(rv_conn_get_stats_params_out, wait_time, 96);
RV_AT(rv_conn_get_stats_params_out, resolve, 128);
RV_AT(rv_conn_get_stats_params_out, rewait_time, 144);
RV_AT(rv_conn_get_stats_params_out, reresolve, 192);
RV_AT(rv_conn_get_stats_params_out, post_write, 200);
RV_AT(rv_conn_get_stats_params_out, outstand_send_write, 224);
RV_AT(rv_conn_get_stats_params_out, send_write_cqe, 232);
RV_AT(rv_conn_get_stats_params_out, post_hb, 272);

RV_SIZE(rv_event_stats_params_out, 48);
RV_AT(rv_event_stats_params_out, recv_write_cqe, 24);

RV_SIZE(rv_post_write_params_in, 80);
RV_AT(rv_post_write_params_in, loc_addr, 8);
RV_AT(rv_post_write_params_in, loc_mr_handle, 16);
RV_AT(rv_post_write_params_in, loc_mr_addr, 24);
RV_AT(rv_post_write_params_in, loc_mr_length, 32);
RV_AT(rv_post_write_params_in, loc_mr_access, 40);
RV_AT(rv_post_write_params_in, rkey, 44);
RV_AT(rv_post_write_params_in, rem_addr, 48);
RV_AT(rv_post_write_params_in, length, 56);
RV_AT(rv_post_write_params_in, wr_id, 64);
RV_AT(rv_post_write_params_in, immed, 72);

RV_SIZE(rv_post_write_params_out, 8);
RV_AT(rv_post_write_params_out, conn_count, 4);

RV_SIZE(rv_batch_write, 56);
RV_AT(rv_batch_write, length, 40);
RV_AT(rv_batch_write, flags, 52);

RV_SIZE(rv_batch_result, 8);
RV_AT(rv_batch_result, error, 4);
RV_AT(rv_batch_result, sconn_index, 6);

RV_SIZE(rv_batch_params, 24);
RV_AT(rv_batch_params, count, 16);

RV_SIZE(rv_subscribe_params, 8);

RV_SIZE(rv_conn_release_params, 16);

RV_SIZE(rv_hit_entry, 40);
RV_AT(rv_hit_entry, mr_handle, 8);
RV_AT(rv_hit_entry, lkey, 32);

RV_SIZE(rv_hit_counts, 16);

RV_SIZE(rv_hit_table_params, 8);

RV_SIZE(rv_hit_release_params, 8);

RV_SIZE(rv_ring_header, 64);
RV_AT(rv_ring_header, tail, 4);
RV_AT(rv_ring_header, overflow_cnt, 8);
RV_AT(rv_ring_header, entries, 64);

RV_SIZE(rv_event, 65);
RV_AT(rv_event, wc.status, 1);
RV_AT(rv_event, wc.imm_data, 4);
RV_AT(rv_event, wc.wr_id, 9);
RV_AT(rv_event, wc.conn_handle, 17);
RV_AT(rv_event, wc.byte_len, 25);
