// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "dice.h"
#include "netlink.h"
#include "rank.h"
#include "stream.h"

#define FIRST_PORT	7410
#define LANES		4
/* Four ranks have more than the lanes have hardware slots, unless that would take seconds. */
#define MAX_IN_FLIGHT	(slowdown() > 1 ? 16 : 72)
#define NAP_MS		100
#define ASK_AGAIN_MS	500
/* Longer than any wait that the driver may impose. */
#define STALL_MS	(STREAM_RECONNECT_S * 1000 + 2 * patience_ms())

/* Each write has a slot of its own.  The last may be large, and span packets and pages. */
#define WHOLE_WINDOW	(~0ULL)
#define SLOT_BYTES	256
#define WINDOW_BYTES	(64 * KIB)
/* A page that is not registered lies on each side of a receive window. */
#define AREA_BYTES	(WINDOW_BYTES + 2 * PAGE)

/* The wait between these last writes doubles, so that some are left when a pause takes hold. */
#define RATIONED_WRITES	16
#define FIRST_RATION_MS	10

#define BIT64(n)	(1ULL << (n))
#define for_each_write(i, mask)							\
	for (__u64 __left = (mask); __left && ((i) = __builtin_ctzll(__left), true);	\
	     __left &= __left - 1)

/* The 23 bits of an immediate value below the receiver's index. */
#define LABEL_MASK	0x3f
#define LABEL(sender, life, number, write)					\
	((sender) << 20 | ((life) & LABEL_MASK) << 12 | ((number) & LABEL_MASK) << 6 | (write))
/* Tells a write that was posted twice from one that the transport has repeated. */
#define LABEL_OF_ATTEMPT(n)	(((n) & 3) << 18)
#define LABEL_ATTEMPT(immed)	((immed) >> 18 & 3)
#define LABEL_SENDER(immed)	((immed) >> 20 & (STREAM_MAX_RANKS - 1))
#define LABEL_LIFE(immed)	((immed) >> 12 & LABEL_MASK)
#define LABEL_NUMBER(immed)	((immed) >> 6 & LABEL_MASK)
#define LABEL_WRITE(immed)	((immed) % WINDOW_WRITES)

enum message_type { MSG_OPEN, MSG_GRANT, MSG_ASK, MSG_TELL };

/* A sender repeats OPEN until it gets GRANT, and ASK until it gets TELL. */
struct message {
	__u64 job_key;
	__u32 job_run;
	enum message_type type;
	__u32 from;
	__u32 serial;
	struct window_id window;
	struct window_id finished;	/* OPEN: all writes of this window have gone through */
	__u32 rkey, immed;		/* GRANT */
	__u64 iova;			/* GRANT */
	__u64 arrived;			/* TELL */
};

struct attempt {
	__u64 wr_id;
	__u32 conn_count;
	__u8 lane;
	__u8 number;
	bool must_fail;
};

/* The stream to one remote rank.  Each write of an open window is in one mask, or is done. */
struct outflow {
	struct window_mark *mark;
	void *buf;
	struct region source, target;
	__u32 immed;
	bool open;
	bool orphaned;			/* its receiver has died */
	__u64 unposted, posted, failed, asked;
	struct attempt attempts[WINDOW_WRITES];
	struct message request;
	bool awaits_reply;
	__u64 request_ms, progress_ms, post_ms;
};

/* The stream from one remote rank. */
struct inflow {
	struct window_mark *mark;
	void *home;			/* where windows are registered */
	void *area;			/* where the pages of the open one are now */
	struct region region;
	bool open;
	__u32 labels[WINDOW_WRITES];	/* of the latest arrivals */
	struct message request;		/* an OPEN that waits for the last receive events */
	__u64 request_ms;
};

struct streamer {
	const struct stream_job *job;
	unsigned int number;
	struct stream_board *board;
	struct rank rank;
	struct conn conn;
	int sock;
	__u64 serial;
	unsigned int in_flight, max_in_flight, turn;
	struct attempt latest;
	struct attempt culprit;		/* a write whose lane this rank broke, until that is back */
	struct outflow out[STREAM_MAX_RANKS];
	struct inflow in[STREAM_MAX_RANKS];
};

struct extent {
	size_t offset, length;
	__u32 seed;
};

bool same_window(const struct window_id *a, const struct window_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static __printf(3, 4) void complain(struct streamer *self, enum stream_count count,
				    const char *fmt, ...)
{
	char text[200];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	fprintf(stderr, "rank %u, life %u: %s\n", self->number, self->board->life, text);
	self->board->counts[count]++;
}

/* Returns whether a command succeeded.  Only the end of the job excuses a failure. */
static bool succeeded(struct streamer *self, int ret, const char *command)
{
	if (ret >= 0)
		return true;
	if (ret != -EIO && conn_count(&self->conn, 0) != -ENXIO)
		complain(self, COUNT_ERRORS, "%s: %s", command, strerror(-ret));
	self->board->state = STREAM_FAILED;
	return false;
}

/* Both ends work out where a write goes and what it holds. */
static struct extent write_extent(const struct window_id *id, unsigned int sender,
				  unsigned int receiver, unsigned int write)
{
	unsigned int dice = ((id->number * WINDOW_WRITES + write) * STREAM_MAX_RANKS + sender) *
			    STREAM_MAX_RANKS + receiver + id->sender_life * 0x9e3779b1;
	struct extent extent = { .seed = dice, .offset = write * SLOT_BYTES };
	size_t room = SLOT_BYTES;

	if (write == WINDOW_WRITES - 1 && one_in(&dice, 8))
		room = WINDOW_BYTES - extent.offset;
	extent.length = roll_between(&dice, 1, room);
	extent.offset += roll_between(&dice, 0, room - extent.length);
	return extent;
}

static void send_message(struct streamer *self, unsigned int to, struct message *msg)
{
	struct sockaddr_in addr = {
		.sin_family = AF_INET,
		.sin_port = htons(FIRST_PORT + to),
		.sin_addr = self->job->control_addr,
	};

	msg->job_key = self->job->key;
	msg->job_run = self->job->run;
	msg->from = self->number;
	sendto(self->sock, msg, sizeof(*msg), MSG_DONTWAIT, (struct sockaddr *)&addr, sizeof(addr));
}

static void on_arrival(struct streamer *self, const struct rv_event *event)
{
	__u32 immed = event->wc.imm_data;
	unsigned int sender = LABEL_SENDER(immed), write = LABEL_WRITE(immed);
	struct inflow *in = &self->in[sender];
	struct extent extent;
	void *data;

	if (sender >= self->job->ranks || event->wc.conn_handle != self->conn.event_handle) {
		complain(self, COUNT_CORRUPT, "receive event %#x was never sent", immed);
		return;
	}
	/* The writes of a killed sender may outlast it. */
	if (LABEL_LIFE(immed) != (in->mark->id.sender_life & LABEL_MASK))
		return;
	if (LABEL_NUMBER(immed) != (in->mark->id.number & LABEL_MASK) ||
	    in->mark->writes & BIT64(write)) {
		complain(self, COUNT_DUPLICATED, "write %#x arrived twice: attempts %u and %u",
			 immed, LABEL_ATTEMPT(in->labels[write]), LABEL_ATTEMPT(immed));
		return;
	}
	in->labels[write] = immed;

	extent = write_extent(&in->mark->id, sender, self->number, write);
	data = in->area + PAGE + extent.offset;
	if (event->wc.byte_len != extent.length ||
	    !pattern_matches(data, extent.length, extent.seed))
		complain(self, COUNT_CORRUPT, "write %#x has the wrong bytes", immed);
	/* Whatever is not zero when the window closes came late or went astray. */
	memset(data, 0, extent.length);
	in->mark->writes |= BIT64(write);
	self->board->counts[COUNT_WRITES]++;
	self->board->writes_from[sender]++;
}

static void close_inflow(struct streamer *self, struct inflow *in, bool finished)
{
	if (finished && !buf_is_zero(in->area, AREA_BYTES))
		complain(self, COUNT_CORRUPT, "bytes changed outside the writes of a window");
	succeeded(self, region_dereg(&in->region), "DEREG_MEM");
	if (in->area != in->home)
		buf_free(in->area, AREA_BYTES);
	else if (!finished)
		buf_replace(in->home, AREA_BYTES);
	in->area = in->home;
	in->open = false;
}

/* A write may complete at its sender before it shows in this rank's ring. */
static bool awaits_events(struct streamer *self, struct inflow *in)
{
	__u64 missing = ~in->mark->writes;
	unsigned int write;

	if (missing && now_ms() - in->request_ms < patience_ms())
		return true;
	for_each_write(write, missing)
		complain(self, COUNT_LOST, "write %u from rank %u succeeded but never arrived",
			 write, in->request.from);
	return false;
}

static void serve_open(struct streamer *self, struct inflow *in)
{
	struct message *msg = &in->request;

	msg->window.receiver_life = self->board->life;
	if (!same_window(&msg->window, &in->mark->id)) {
		bool finished = same_window(&msg->finished, &in->mark->id);

		if (in->open && finished && awaits_events(self, in))
			return;
		if (in->open)
			close_inflow(self, in, finished);
		in->open = succeeded(self, region_reg(&in->region, &self->rank, in->home + PAGE,
						      WINDOW_BYTES, ACCESS_RECV), "REG_MEM");
		if (!in->open)
			return;
		*in->mark = (struct window_mark){ .id = msg->window };
	}
	msg->type = MSG_GRANT;
	msg->rkey = in->region.rkey;
	msg->iova = in->region.iova;
	msg->immed = rank_immed(&self->rank, 0);
	send_message(self, msg->from, msg);
	in->request_ms = 0;
}

static void on_open(struct inflow *in, const struct message *msg)
{
	const struct window_id *now = &in->mark->id;

	if (msg->window.sender_life < now->sender_life ||
	    (msg->window.sender_life == now->sender_life && msg->window.number < now->number))
		return;
	in->request = *msg;
	in->request_ms = in->request_ms ?: now_ms();
}

static void on_completion(struct streamer *self, const struct rv_event *event)
{
	__u64 wr_id = event->wc.wr_id;
	struct outflow *out = &self->out[LABEL_SENDER(wr_id)];
	unsigned int write = LABEL_WRITE(wr_id);

	if (!(out->posted & BIT64(write)) || out->attempts[write].wr_id != wr_id) {
		complain(self, COUNT_DUPLICATED, "completion %#llx matches no posted write", wr_id);
		return;
	}
	out->posted &= ~BIT64(write);
	self->in_flight--;
	if (event->wc.status != WC_SUCCESS) {
		out->failed |= BIT64(write);
		self->board->counts[COUNT_CASUALTIES] += !out->attempts[write].must_fail;
		return;
	}
	if (out->attempts[write].must_fail)
		complain(self, COUNT_ERRORS, "a write with a wrong rkey succeeded");
	out->mark->writes |= BIT64(write);
}

static void take_events(struct streamer *self)
{
	enum stream_state *state = &self->board->state;
	struct rv_event event;

	while (rank_poll(&self->rank, &event)) {
		if (event.event_type == RV_WC_RDMA_WRITE)
			on_completion(self, &event);
		else if (event.event_type == RV_WC_RECV_RDMA_WITH_IMM)
			on_arrival(self, &event);
		else if (event.event_type == RV_EVENT_CONN_FAILED)
			succeeded(self, conn_connected(&self->conn) == -EIO ? -EIO : -EPROTO,
				  "CONN_CONNECTED after the failure event");
		else if (event.event_type != RV_EVENT_CONN_UP &&
			 event.event_type != RV_EVENT_CONN_DOWN)
			complain(self, COUNT_ERRORS, "unknown event %#x", event.event_type);
		else if (*state != STREAM_FAILED)
			*state = event.event_type == RV_EVENT_CONN_UP ? STREAM_UP :
									STREAM_RECOVERING;
	}
	if (self->rank.ring->overflow_cnt)
		complain(self, COUNT_LOST, "the ring has overflowed");
}

static void on_ask(struct streamer *self, struct message *msg)
{
	const struct window_mark *mark = self->in[msg->from].mark;

	/*
	 * The count has changed, so the event of a failed write is in the ring or never
	 * comes.  One that came later would meet its repetition and count as a duplicate.
	 * Events of writes that succeeded may still be in the backlog, but nobody asks for those.
	 */
	take_events(self);
	msg->type = MSG_TELL;
	msg->window = mark->id;
	msg->arrived = mark->writes;
	send_message(self, msg->from, msg);
}

static void on_grant(struct streamer *self, struct outflow *out, const struct message *msg)
{
	unsigned int write;

	*out->mark = (struct window_mark){ .id = msg->window };
	for_each_write(write, WHOLE_WINDOW) {
		struct extent extent = write_extent(&msg->window, self->number, msg->from, write);

		pattern_fill(out->buf + extent.offset, extent.length, extent.seed);
	}
	out->open = succeeded(self, region_reg(&out->source, &self->rank, out->buf, WINDOW_BYTES,
					       ACCESS_SEND), "REG_MEM");
	out->target = (struct region){ .iova = msg->iova, .rkey = msg->rkey };
	out->immed = msg->immed;
	out->unposted = WHOLE_WINDOW;
}

static void on_tell(struct streamer *self, struct outflow *out, const struct message *msg)
{
	__u64 arrived = out->asked & msg->arrived, missing = out->asked & ~msg->arrived;

	out->asked = 0;
	out->orphaned = !same_window(&msg->window, &out->mark->id);
	if (out->orphaned)
		return;
	out->mark->writes |= arrived;
	out->unposted |= missing;
	self->board->counts[COUNT_ARRIVED_ANYWAY] += __builtin_popcountll(arrived);
	self->board->counts[COUNT_RESUBMITTED] += __builtin_popcountll(missing);
}

static void on_reply(struct streamer *self, const struct message *msg)
{
	struct outflow *out = &self->out[msg->from];

	if (!out->awaits_reply || msg->serial != out->request.serial)
		return;
	out->awaits_reply = false;
	if (msg->type == MSG_GRANT)
		on_grant(self, out, msg);
	else
		on_tell(self, out, msg);
}

static void take_messages(struct streamer *self)
{
	struct message msg;

	while (recv(self->sock, &msg, sizeof(msg), MSG_DONTWAIT) == sizeof(msg)) {
		if (msg.job_key != self->job->key || msg.job_run != self->job->run ||
		    msg.from >= self->job->ranks)
			continue;
		if (msg.type == MSG_OPEN)
			on_open(&self->in[msg.from], &msg);
		else if (msg.type == MSG_ASK)
			on_ask(self, &msg);
		else
			on_reply(self, &msg);
	}
}

static void request(struct streamer *self, struct outflow *out, enum message_type type)
{
	out->request = (struct message){
		.type = type,
		.serial = ++self->serial,
		.window = { .sender_life = self->board->life, .number = out->mark->id.number + 1 },
		.finished = out->mark->id,
	};
	out->awaits_reply = true;
	out->request_ms = 0;
}

static bool post_write(struct streamer *self, unsigned int to, unsigned int write)
{
	struct outflow *out = &self->out[to];
	const struct window_id *id = &out->mark->id;
	struct extent extent = write_extent(id, self->number, to, write);
	struct attempt attempt = {
		.wr_id = ++self->serial << 32 | LABEL(to, 0, 0, write),
		.number = out->attempts[write].number + 1,
		.must_fail = self->board->done.wrong_rkeys < self->board->ordered.wrong_rkeys,
	};
	struct rv_post_write_params post;
	int ret;

	post = write_params(&self->conn, &out->source, &out->target,
			    out->immed | LABEL_OF_ATTEMPT(attempt.number) |
			    LABEL(self->number, id->sender_life, id->number, write),
			    attempt.wr_id);
	post.in.loc_addr += extent.offset;
	post.in.rem_addr += extent.offset;
	post.in.length = extent.length;
	if (attempt.must_fail)
		post.in.rkey ^= 0x80;
	ret = conn_post(&self->conn, &post);
	if (ret == -ENOMEM && self->board->ration & BIT64(to))
		self->board->counts[COUNT_PAUSES]++;
	if (ret == -EAGAIN || ret == -ENOMEM || !succeeded(self, ret, "POST"))
		return false;

	self->board->done.wrong_rkeys += attempt.must_fail;
	attempt.lane = post.out.sconn_index;
	attempt.conn_count = post.out.conn_count;
	if (attempt.must_fail)
		self->culprit = attempt;
	self->latest = attempt;
	out->attempts[write] = attempt;
	out->unposted &= ~BIT64(write);
	out->posted |= BIT64(write);
	self->in_flight++;
	return true;
}

/* Asks about the failed writes whose lanes have connected again. */
static void ask_after_recovery(struct streamer *self, struct outflow *out)
{
	int counts[LANES] = {};
	unsigned int write;

	for_each_write(write, out->failed) {
		const struct attempt *attempt = &out->attempts[write];
		int *count = &counts[attempt->lane];

		*count = *count ?: conn_count(&self->conn, attempt->lane);
		if (!succeeded(self, *count, "CONN_GET_CONN_COUNT"))
			return;
		if (*count != attempt->conn_count)
			out->asked |= BIT64(write);
	}
	out->failed &= ~out->asked;
	if (out->asked)
		request(self, out, MSG_ASK);
}

static bool is_saved(const struct streamer *self, unsigned int to)
{
	return self->board->save & BIT64(to) && self->out[to].unposted == WHOLE_WINDOW;
}

static bool may_post(const struct streamer *self, unsigned int to, unsigned int write, __u64 now)
{
	int rationed = write - (WINDOW_WRITES - RATIONED_WRITES);
	const struct outflow *out = &self->out[to];

	if (self->in_flight == self->max_in_flight || is_saved(self, to))
		return false;
	if (rationed < 0 || !(self->board->ration & BIT64(to)))
		return true;
	return !out->posted && now - out->post_ms >= FIRST_RATION_MS << rationed;
}

static void advance_outflow(struct streamer *self, unsigned int to, __u64 now)
{
	struct outflow *out = &self->out[to];
	unsigned int write;

	if (out->orphaned) {
		out->unposted = 0;
		out->failed = 0;
	}
	for_each_write(write, out->unposted) {
		if (!may_post(self, to, write, now) || !post_write(self, to, write))
			break;
		out->post_ms = now;
	}
	if (!out->awaits_reply)
		ask_after_recovery(self, out);

	if (!out->awaits_reply && !(out->unposted | out->posted | out->failed)) {
		if (out->open)
			succeeded(self, region_dereg(&out->source), "DEREG_MEM");
		out->open = false;
		out->orphaned = false;
		out->progress_ms = now;
		request(self, out, MSG_OPEN);
	}
	if (out->awaits_reply && now - out->request_ms > ASK_AGAIN_MS) {
		send_message(self, to, &out->request);
		out->request_ms = now;
	}
}

static void check_progress(struct streamer *self, unsigned int to, __u64 now)
{
	struct outflow *out = &self->out[to];
	unsigned int write;

	if (now - out->progress_ms < STALL_MS)
		return;
	for_each_write(write, out->posted)
		complain(self, COUNT_LOST, "write %u to rank %u on lane %u never completed",
			 write, to, out->attempts[write].lane);
	if (self->board->state != STREAM_FAILED)
		complain(self, COUNT_ERRORS, "stalled to rank %u: unposted %#llx, failed %#llx",
			 to, out->unposted, out->failed);
	out->progress_ms = now;
}

/*
 * Held regions must go on using the old pages, and the next windows the new
 * ones.  The old pages of a receive window move, so that they can be checked.
 */
static bool remap_open_windows(struct streamer *self)
{
	bool found = false;

	for (unsigned int i = 0; i < self->job->ranks; i++) {
		struct inflow *in = &self->in[i];

		if (self->out[i].open) {
			buf_replace(self->out[i].buf, WINDOW_BYTES);
			found = true;
		}
		if (in->open && in->area == in->home) {
			in->area = mremap(in->home, AREA_BYTES, AREA_BYTES,
					  MREMAP_MAYMOVE | MREMAP_FIXED, buf_alloc(AREA_BYTES));
			buf_replace(in->home, AREA_BYTES);
			found = true;
		}
	}
	return found;
}

/* The child never uses rv, but keeps the file and the ring until it is killed. */
static void fork_helper(struct streamer *self)
{
	pid_t pid = fork();

	if (pid < 0)
		complain(self, COUNT_ERRORS, "fork: %s", strerror(errno));
	if (pid)
		return;
	/* The rank's next life needs the port. */
	close(self->sock);
	self->board->rv_fd = self->rank.fd;
	self->board->helper = getpid();
	for (;;)
		pause();
}

/* Does what "rvctl reconnect" does, while writes of this rank are under way. */
static bool reconnect(struct streamer *self)
{
	int ret;

	if (!self->in_flight || self->board->state != STREAM_UP)
		return false;
	ret = peer_reconnect(file_number("rv-job:", "/proc/self/fdinfo/%d", self->rank.fd),
			     self->conn.handle);
	if (ret == -ENOTCONN || !succeeded(self, ret, "PEER_RECONNECT"))
		return false;
	self->culprit = self->latest;
	self->culprit.must_fail = true;
	return true;
}

static void watch_repair(struct streamer *self)
{
	struct attempt *culprit = &self->culprit;

	if (culprit->must_fail &&
	    conn_count(&self->conn, culprit->lane) > (int)culprit->conn_count) {
		culprit->must_fail = false;
		self->board->counts[COUNT_REPAIRS]++;
	}
}

static void advance(struct streamer *self)
{
	struct stream_board *board = self->board;
	bool draining = board->drain;
	__u64 now = now_ms();
	__u32 saved = 0;

	/* The streams take turns at being the first to post. */
	self->turn++;
	for (unsigned int n = 0; n < self->job->ranks; n++) {
		unsigned int i = (self->turn + n) % self->job->ranks;
		bool connected = board->state == STREAM_UP || board->state == STREAM_RECOVERING;

		if (connected && self->in[i].request_ms)
			serve_open(self, &self->in[i]);
		if (connected && !draining)
			advance_outflow(self, i, now);
		check_progress(self, i, now);
		saved |= is_saved(self, i) << i;
	}
	board->saved = saved;
	if (board->done.reconnects < board->ordered.reconnects)
		board->done.reconnects += reconnect(self);
	watch_repair(self);
	if (board->done.forks < board->ordered.forks) {
		board->done.forks++;
		fork_helper(self);
	}
	if (board->done.remaps < board->ordered.remaps)
		board->done.remaps += remap_open_windows(self);
	board->drained = draining && !self->in_flight;
}

static int join_job(struct streamer *self)
{
	struct sockaddr_in addr = {
		.sin_family = AF_INET,
		.sin_port = htons(FIRST_PORT + self->number),
	};
	struct rank *rank = &self->rank;

	self->sock = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(self->sock, (struct sockaddr *)&addr, sizeof(addr)))
		return -errno;

	rank_init(rank, &self->job->local);
	memcpy(rank->params.job_key, &self->job->key, sizeof(self->job->key));
	rank->params.job_key_len = sizeof(self->job->key);
	rank->params.num_conn = LANES;
	rank->params.reconnect_timeout = STREAM_RECONNECT_S;
	/* Retries run out after about two seconds, or four. */
	rank->packet_life_time = slowdown() > 1 ? 16 : 15;
	if (has_small_ring(self->number))
		rank->params.cq_entries = WINDOW_WRITES;
	return rank_start(rank) ?: rank_subscribe(rank, RV_SUBSCRIBE_CONN) ?:
	       conn_create(&self->conn, rank, &self->job->remote) ?: conn_connect(&self->conn);
}

void stream_run(const struct stream_job *job, unsigned int number, struct stream_board *board)
{
	struct streamer self = { .job = job, .number = number, .board = board };
	struct pollfd files[2];

	for (unsigned int i = 0; i < job->ranks; i++) {
		board->sent[i] = (struct window_mark){};
		board->received[i] = (struct window_mark){};
		self.out[i].mark = &board->sent[i];
		self.out[i].buf = buf_alloc(WINDOW_BYTES);
		self.out[i].progress_ms = now_ms();
		self.in[i].mark = &board->received[i];
		self.in[i].home = buf_alloc(AREA_BYTES);
		self.in[i].area = self.in[i].home;
	}
	self.max_in_flight = MAX_IN_FLIGHT;
	/* Replies to an earlier life must not match. */
	self.serial = board->life << 24;
	if (!succeeded(&self, join_job(&self), "joining the job"))
		return;

	files[0] = (struct pollfd){ .fd = self.rank.fd, .events = POLLIN };
	files[1] = (struct pollfd){ .fd = self.sock, .events = POLLIN };
	for (;;) {
		poll(files, 2, NAP_MS);
		if (files[0].revents & POLLHUP) {
			succeeded(&self, -ENXIO, "poll");
			files[0].fd = -1;
		}
		take_events(&self);
		if (files[1].revents)
			take_messages(&self);
		advance(&self);
	}
}
