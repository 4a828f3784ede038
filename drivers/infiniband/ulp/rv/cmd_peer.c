// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The commands on peers.  The ABI calls a peer a "conn", and a lane an "sconn". */
#include "cmd_ioctl.h"

struct rv_hold_call {
	struct rv_hold_request request;
	bool can_reply;
	void __user *arg;
};

static int rv_hold_probe(const struct rv_hold_request *request)
{
	const struct rv_hold_call *call = container_of(request, struct rv_hold_call, request);

	return call->can_reply ? 0 : rv_refuse(-EFAULT, BAD_REPLY);
}

static int rv_hold_reply(const struct rv_hold_request *request, u64 handle)
{
	const struct rv_hold_call *call = container_of(request, struct rv_hold_call, request);
	struct rv_conn_create_params_out out = { .handle = handle, .conn_handle = handle };

	return rv_reply_or_restart(call->arg, &out, sizeof(out));
}

int rv_cmd_conn_create(struct rv_file *file, const struct rv_conn_create_params_in *in,
		       void __user *arg)
{
	struct rv_hold_call call = {
		.request.ah = &in->ah,
		.request.rem_addr = in->rem_addr,
		.request.probe = rv_hold_probe,
		.request.confirm = rv_hold_reply,
		.can_reply = rv_can_reply(arg, in, sizeof(struct rv_conn_create_params_out)),
		.arg = arg,
	};
	int ret = rv_rank_hold_peer(&file->rank, &call.request);

	return rv_prepare_restart(ret, arg, in, sizeof(struct rv_conn_create_params_out));
}

int rv_cmd_conn_connect(struct rv_file *file, const struct rv_conn_connect_params_in *in,
			void __user *arg)
{
	return rv_rank_connect_peer(&file->rank, in->handle, &in->path);
}

int rv_cmd_conn_connected(struct rv_file *file, const struct rv_conn_connected_params_in *in,
			  void __user *arg)
{
	return rv_rank_peer_was_connected(&file->rank, in->handle);
}

int rv_cmd_conn_count(struct rv_file *file, const struct rv_conn_get_conn_count_params_in *in,
		      void __user *arg)
{
	struct rv_conn_get_conn_count_params_out out = {};

	return rv_rank_read_conn_count(&file->rank, in->handle, in->index, &out.count) ?:
	       rv_reply(arg, &out, sizeof(out));
}

int rv_cmd_conn_release(struct rv_file *file, const struct rv_conn_release_params *in,
			void __user *arg)
{
	if (in->flags)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	return rv_rank_release_peer(&file->rank, in->handle);
}

int rv_cmd_subscribe(struct rv_file *file, const struct rv_subscribe_params *in, void __user *arg)
{
	u32 allowed = in->events & RV_SUBSCRIBE_CONN ? RV_SUBSCRIBE_CONN | RV_SUBSCRIBE_CLOSE : 0;

	if (in->flags || in->events & ~allowed)
		return rv_refuse(-EINVAL, BAD_FLAGS);
	return rv_rank_subscribe(&file->rank, in->events, in->events & RV_SUBSCRIBE_CLOSE);
}
