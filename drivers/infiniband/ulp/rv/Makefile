# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
obj-$(CONFIG_INFINIBAND_RV) += rv.o

# From the bottom up: a file calls only those that are listed before it.
rv-y := base_module.o base_trace.o
rv-$(CONFIG_INFINIBAND_RV_FAULT_INJECTION) += base_fault.o
rv-y += base_provider.o base_pd.o base_device.o
rv-y += base_pace.o base_account.o base_budget.o base_gid.o
rv-y += base_cgroup.o base_history.o base_job.o
rv-$(CONFIG_INFINIBAND_RV_KUNIT_TEST) += base_kunit_pace.o

rv-y += mem_limbo.o mem_mr_provider.o mem_regqp.o mem_mr_fast.o
rv-$(CONFIG_INFINIBAND_RV_USER_MR) += mem_mr_uverbs.o
rv-y += mem_mr.o mem_hits.o
rv-y += mem_trace.o mem_index.o mem_reap.o mem_cache.o mem_reclaim.o mem_pages.o mem_miss.o
rv-$(CONFIG_INFINIBAND_RV_GPU) += mem_gpu_trace.o mem_mr_dmabuf.o mem_gpu_map.o mem_gpu.o
rv-$(CONFIG_INFINIBAND_RV_KUNIT_TEST) += mem_kunit.o

rv-y += event_trace.o event_ring.o

rv-y += conn_wire.o conn_path.o conn_state.o conn_timing.o
rv-$(CONFIG_INFINIBAND_RV_KUNIT_TEST) += conn_kunit_wire.o conn_kunit_path.o conn_kunit_state.o
rv-y += conn_trace.o conn_io_trace.o conn_flow_trace.o
rv-y += conn_cq.o conn_inbox.o conn_replay.o conn_io.o conn_receive.o
rv-y += conn_qp.o conn_route.o conn_cm.o
rv-y += conn_lane.o conn_health.o conn_peer.o conn_listen.o conn_holder.o
rv-$(CONFIG_INFINIBAND_RV_KUNIT_TEST) += conn_kunit_drain.o conn_kunit_replay.o

rv-y += rank_trace.o rank_post.o rank.o

rv-$(CONFIG_INFINIBAND_RV_GPU) += cmd_gpu.o
rv-y += cmd_abi.o cmd_attach.o cmd_mem.o cmd_peer.o cmd_post.o cmd_stats.o cmd_ioctl.o cmd_file.o
rv-y += cmd_netlink_put.o cmd_netlink.o

rv-y += main.o

# define_trace.h includes the headers of tracepoints again, by their bare names.
ccflags-y += -I$(src)
