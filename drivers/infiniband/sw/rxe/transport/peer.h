/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the RC QPs that go to one peer have in common. They share a congestion window, so a
 * thousand of them load a path as one does, and they take turns in it.
 */
#ifndef RXE_PEER_H
#define RXE_PEER_H

#include "congestion.h"
#include "psn.h"

struct rxe_conn;

/* A QP asks for an ACK after this many packets, and waits for no more room than that to send. */
#define RXE_ACK_EVERY	15U
/* A run of small messages is lent up to this many packets at a time. */
#define RXE_MAX_SPARE	32U

/* The queues of QPs that wait for a turn. */
enum { RXE_QUICK, RXE_BULK, RXE_NR_QUEUES };

/**
 * struct rxe_lane - one direction in which data travels between this host and a peer
 * @cc: its window
 * @flight: the packets that its QPs have in the network
 * @paced_until: the time up to which pacing has been used up
 * @now: the latest time that any of its QPs has read
 * @heard_at: when the peer last answered any of its QPs
 * @silent: the peer seems to be dead, so each QP may send a packet and find that out
 * @waiting: the shares that wait for a turn, oldest first
 * @quick_turns: the turns that %RXE_QUICK has had since %RXE_BULK had one
 * @reorder_quarters: the quarters of a round trip for which a hole may be only late
 * @losses: the losses since @reorder_quarters last changed
 * @too_soon: the resends in a row that were answered sooner than seemed possible
 */
struct rxe_lane {
	struct rxe_congestion cc;
	u32 flight;
	u64 paced_until;
	u64 now;
	u64 heard_at;
	bool silent;
	struct list_head waiting[RXE_NR_QUEUES];
	u8 quick_turns;
	u8 reorder_quarters;
	u8 losses;
	u8 too_soon;
};

/**
 * enum rxe_ecn - what is known of a peer's answer to ECN's mark
 * @RXE_ECN_UNKNOWN: it has given none
 * @RXE_ECN_ASKED: it has been sent a packet that this host marked itself
 * @RXE_ECN_ANSWERS: it has sent a CNP
 */
enum rxe_ecn {
	RXE_ECN_UNKNOWN,
	RXE_ECN_ASKED,
	RXE_ECN_ANSWERS,
};

/**
 * struct rxe_peer - the path from a device to one address
 * @lock: guards all of this, and the fields of each &struct rxe_share that say so
 * @keeps_early: the peer holds the packets that come behind a hole
 * @ecn: an &enum rxe_ecn
 * @acked: the packets that the peer has acknowledged
 * @ask_ecn_at: the value of @acked from which the next marked packet is due
 * @lanes: the one that requests fill, and the one that READ responses do
 */
struct rxe_peer {
	spinlock_t lock;
	bool keeps_early;
	u8 ecn;
	u64 acked;
	u64 ask_ecn_at;
	struct rxe_lane lanes[2];
};

/**
 * struct rxe_outlook - what a QP saw of its lane when it last held the peer's lock
 * @window: the window, in whole packets
 * @rtt: the smoothed round trip, or 0
 * @spread: its mean deviation
 * @min_rtt: the round trip with no queue, or 0
 * @soonest: no resend is answered in less than this
 * @queueing: how much of the round trip is a queue
 * @reorder_quarters: see &struct rxe_lane
 * @lossy: a packet has been lost lately
 * @very_lossy: more than one in fifty have
 * @paced: packets are spaced out in time
 * @keeps_early: see &struct rxe_peer
 * @ecn: the peer answers ECN's mark
 */
struct rxe_outlook {
	u32 window;
	u64 rtt;
	u64 spread;
	u64 min_rtt;
	u64 soonest;
	struct rxe_queueing queueing;
	u8 reorder_quarters;
	bool lossy;
	bool very_lossy;
	bool paced;
	bool keeps_early;
	bool ecn;
};

/**
 * struct rxe_share - a requester's part in its peer, guarded by the requester's lock
 * @peer: the peer of an RC QP on the wire, or NULL
 * @lane: the lane that it last sent in
 * @charged: its part of that lane's flight
 * @gone: packets before this PSN have left the network, although they may be unanswered
 * @cuts: the lane's cuts that it knows of
 * @cut_psn: the first PSN that was new after them
 * @timed_psn: the one packet that is being timed
 * @timed_at: when that packet left, or 0 if none is being timed
 * @unsampled_probes: the tail probes since its last sample
 * @turn: the packets that it may still send in this run, although others wait
 * @spare: the packets that it may send in this run without asking, which are part of @charged
 * @asked: it has been refused in this run, and wants to keep its place
 * @send_at: when pacing lets it send, if that is all that it waits for
 * @outlook: its copy of what the QPs have learnt
 * @waits: @node is in a queue
 * @quick: that queue is %RXE_QUICK
 * @node: its place in one of the lane's queues, under the peer's lock
 * @needs: the room that it waits for, under the peer's lock
 * @woken: it will run and ask again, under the peer's lock
 */
struct rxe_share {
	struct rxe_peer *peer;
	struct rxe_lane *lane;
	u32 charged;
	rxe_psn_t gone;
	u32 cuts;
	rxe_psn_t cut_psn;

	rxe_psn_t timed_psn;
	u64 timed_at;
	u8 unsampled_probes;

	u32 turn;
	u32 spare;
	bool asked;
	u64 send_at;
	struct rxe_outlook outlook;

	bool waits;
	bool quick;
	struct list_head node;
	u32 needs;
	bool woken;
};

/**
 * struct rxe_claim - a requester's wish to send
 * @most: the packets that it could send
 * @least: the fewest that are worth sending
 * @inbound: they are READ responses
 * @quick: they are a lone small request, or were sent before, and go ahead of bulk data
 * @more: more requests follow in this run
 * @ask_ecn: set if the one packet that is granted is to carry ECN's mark
 * @tight: set if the window is in short supply, so that the packets should ask for an ACK
 */
struct rxe_claim {
	u32 most;
	u32 least;
	bool inbound;
	bool quick;
	bool more;
	bool ask_ecn;
	bool tight;
};

/**
 * enum rxe_lesson - what a QP has found out, and the others can use
 * @RXE_PEER_KEEPS: the peer holds the packets that come behind a hole
 * @RXE_PEER_DISCARDS: it does not
 * @RXE_PATH_STALLED: packets were held up, and none was lost
 * @RXE_PATH_REORDERED: a packet that was taken for lost was only late
 * @RXE_PATH_FILLED_GAP: a READ response that was given up has come after all
 */
enum rxe_lesson {
	RXE_PEER_KEEPS,
	RXE_PEER_DISCARDS,
	RXE_PATH_STALLED,
	RXE_PATH_REORDERED,
	RXE_PATH_FILLED_GAP,
};

void rxe_peer_init(struct rxe_peer *peer);
void rxe_peer_join(struct rxe_conn *conn, struct rxe_peer *peer);

static inline void rxe_share_time(struct rxe_share *share, rxe_psn_t psn, u64 now)
{
	if (!share->timed_at) {
		share->timed_psn = psn;
		share->timed_at = now;
	}
}

/* An ACK that may answer a resent packet is no sample of the round trip (Karn's rule). */
static inline void rxe_share_resent(struct rxe_share *share)
{
	share->timed_at = 0;
}

#endif
