// SPDX-License-Identifier: GPL-2.0
/*
 * Hands out a lane's window to its QPs, in turns and at a pace. A QP that has to wait joins a
 * queue. Only the first in line is woken, and only that one needs a timer.
 */
#include "internal.h"
#include "tunables.h"

/* While others wait, a turn is this part of the window. */
#define TURNS_A_WINDOW		4
/* Bulk data gets at least one turn in this many. */
#define MAX_QUICK_TURNS		8
/* Pacing lets this many packets leave together, or more if they take little time. */
#define MIN_PACED_BURST		4
/* After a lull it lets this many, so that a short message does not wait. */
#define IDLE_BURST		16
#define TRICKLE_WINDOW		(4 * RXE_PACKET_PARTS)
/* A marked packet goes to a peer that has not answered one as this count, times 8 each time. */
#define FIRST_ECN_REPEAT	256

static struct rxe_share *rxe_turn_next(struct rxe_lane *lane)
{
	bool bulk = list_empty(&lane->waiting[RXE_QUICK]) ||
		    (lane->quick_turns >= MAX_QUICK_TURNS && !list_empty(&lane->waiting[RXE_BULK]));

	return list_first_entry_or_null(&lane->waiting[bulk ? RXE_BULK : RXE_QUICK],
					struct rxe_share, node);
}

static u32 rxe_turn_room(const struct rxe_lane *lane)
{
	u32 window = rxe_congestion_packets(&lane->cc);

	return window - min(window, lane->flight);
}

/* Wake the first in line if it can send, unless it is @self, which runs anyway. */
static void rxe_turn_pass(struct rxe_lane *lane, const struct rxe_share *self)
{
	struct rxe_share *next = rxe_turn_next(lane);

	if (!next || next == self || next->woken ||
	    (rxe_turn_room(lane) < next->needs && lane->flight && !lane->silent))
		return;
	next->woken = true;
	rxe_env_wake(&container_of(next, struct rxe_requester, share)->side);
}

static void rxe_turn_dequeue(struct rxe_share *share)
{
	if (share->waits)
		list_del(&share->node);
	share->waits = false;
	share->send_at = 0;
}

static void rxe_turn_charge(struct rxe_share *share, u32 packets)
{
	share->lane->flight += packets - share->charged;
	share->charged = packets;
	share->spare = 0;
}

/* Return the requester's packets that may be in the network. */
static u32 rxe_turn_flight(const struct rxe_requester *req)
{
	return max(psn_diff(req->next, psn_max(req->acked, req->share.gone)), 0);
}

static void rxe_turn_look(struct rxe_share *share)
{
	const struct rxe_congestion *cc = &share->lane->cc;

	share->outlook.window = rxe_congestion_packets(cc);
	share->outlook.rtt = cc->rtt.smooth;
	share->outlook.spread = cc->rtt.spread;
	share->outlook.min_rtt = cc->rtt.min;
	share->outlook.paced = rxe_rtt_is_long(&cc->rtt);
	share->outlook.ecn = share->peer->ecn == RXE_ECN_ANSWERS && rxe_tunable(ecn);
}

/**
 * rxe_turn_update() - charge a QP for what it has in the network, and pass on what room that frees
 * @conn: the QP, with its peer's lock held
 */
void rxe_turn_update(struct rxe_conn *conn)
{
	struct rxe_share *share = &conn->req.share;

	lockdep_assert_held(&share->peer->lock);
	rxe_turn_charge(share, rxe_turn_flight(&conn->req));
	rxe_turn_look(share);
	rxe_turn_pass(share->lane, share);
}

static void rxe_turn_vacate(struct rxe_share *share)
{
	rxe_turn_dequeue(share);
	rxe_turn_charge(share, 0);
	rxe_turn_pass(share->lane, NULL);
}

/**
 * rxe_turn_leave() - give up a QP's place and its part of the window, because it sends no more
 * @conn: the QP, which need not have a peer
 */
void rxe_turn_leave(struct rxe_conn *conn)
{
	struct rxe_share *share = &conn->req.share;

	rxe_assert_locked(&conn->req.side);
	if (!share->charged && !share->waits)
		return;
	spin_lock(&share->peer->lock);
	rxe_turn_vacate(share);
	spin_unlock(&share->peer->lock);
}

/*
 * Return true if each packet waits for its own time. A packet that an ACK releases finds the place
 * that has just come free, so in a crowd those who send by a timer would be locked out.
 */
static bool rxe_turn_trickles(const struct rxe_congestion *cc)
{
	return cc->window < RXE_PACKET_PARTS ||
	       (cc->window < TRICKLE_WINDOW && cc->window >= cc->threshold &&
		(cc->crowded_for || rxe_rtt_is_long(&cc->rtt)));
}

/* Return the time between two packets, or 0 if ACKs come soon enough to space them. */
static u64 rxe_turn_gap(const struct rxe_congestion *cc)
{
	u64 rtt = max(min(cc->rtt.smooth, cc->rtt.recent), cc->rtt.min) * RXE_PACKET_PARTS;

	if (unlikely(rxe_turn_trickles(cc)))
		return min_t(u64, div_u64(rtt, cc->window), RXE_MAX_PACKET_GAP);
	if (likely(!rxe_rtt_is_long(&cc->rtt)))
		return 0;
	/* The pace stays ahead of the window, so that the window can be used up and grow. */
	return div_u64(cc->window < cc->threshold ? rtt / 2 : rtt / 16 * 13, cc->window);
}

/* Return how many of @count packets may leave now, which is none or at least @least. */
static u32 rxe_turn_pace(struct rxe_requester *req, u32 count, u32 least, u64 gap)
{
	struct rxe_lane *lane = req->share.lane;
	u64 burst, credit, from, due, now = rxe_req_now(req);

	if (rxe_turn_trickles(&lane->cc)) {
		if (now < lane->paced_until) {
			req->share.send_at = lane->paced_until;
			return 0;
		}
		lane->paced_until = now + rxe_jitter(gap, rxe_env_random());
		return 1;
	}
	burst = max(MIN_PACED_BURST * gap, min_t(u64, RXE_PACED_BURST, lane->cc.rtt.smooth / 4));
	credit = lane->flight || req->next != req->oldest ? burst : max(burst, IDLE_BURST * gap);
	from = max(lane->paced_until, now - min(now, credit));
	due = from + min(count * gap, burst / 2);
	if (now < due) {
		req->share.send_at = due;
		return 0;
	}
	count = clamp_t(u64, div64_u64(now - from, gap), least, count);
	lane->paced_until = from + count * gap;
	return count;
}

/* Return the packets that @claim may send. If none, set *@needs to the room that it lacks. */
static u32 rxe_turn_decide(struct rxe_requester *req, const struct rxe_claim *claim, u32 *needs)
{
	struct rxe_share *share = &req->share;
	struct rxe_lane *lane = share->lane;
	u32 window = rxe_congestion_packets(&lane->cc), room = rxe_turn_room(lane);
	u32 most = claim->most, turn = window / TURNS_A_WINDOW ?: 1;
	const struct rxe_share *next = rxe_turn_next(lane);
	u64 gap = rxe_turn_gap(&lane->cc);

	*needs = min(claim->least, window);
	if (next && (next != share || !list_is_singular(&share->node))) {
		most = min(most, share->turn ?: turn);
		*needs = share->turn ? min(*needs, most) : most;
		/* To pass the queue is harmless while there is room for its first QP too. */
		if (next != share && !share->turn && (gap || room < most + next->needs))
			return 0;
	}
	if (unlikely(lane->silent) && req->next == req->oldest)
		return 1;
	if (room < *needs)
		return 0;
	most = min(most, room);
	/* Behind a hole no ACK holds new data back, so the pace must not be ahead of the window. */
	if (req->recovery.state == RXE_REPAIR)
		gap += gap / 4;
	most = gap ? rxe_turn_pace(req, most, *needs, gap) : most;
	if (most)
		share->turn = (share->turn ?: turn) - min(most, share->turn ?: turn);
	return most;
}

/* A peer that answers ECN's mark can be told only by sending it one. */
static bool rxe_turn_asks_ecn(struct rxe_peer *peer)
{
	if (likely(peer->ecn == RXE_ECN_ANSWERS || peer->acked < peer->ask_ecn_at) ||
	    !rxe_tunable(ecn))
		return false;
	peer->ecn = RXE_ECN_ASKED;
	peer->ask_ecn_at = max_t(u64, 8 * peer->acked, FIRST_ECN_REPEAT);
	return true;
}

/* Move a QP to the lane that it is about to fill. What was learnt of an idle lane has expired. */
static void rxe_turn_enter_lane(struct rxe_requester *req, struct rxe_lane *lane)
{
	struct rxe_share *share = &req->share;

	if (unlikely(share->lane != lane)) {
		rxe_turn_vacate(share);
		share->lane = lane;
		share->cuts = lane->cc.cuts;
		share->turn = 0;
	}
	if (!lane->flight && lane->cc.rtt.min && !rxe_turn_next(lane) &&
	    unlikely(rxe_req_now(req) > lane->heard_at + rxe_path_memory()))
		rxe_congestion_init(&lane->cc);
	rxe_share_note_cuts(req);
	rxe_turn_charge(share, rxe_turn_flight(req));
}

/* Where nothing is scarce, a run of small messages need not take the lock for each. */
static void rxe_turn_lend(struct rxe_share *share)
{
	u32 spare = min(rxe_turn_room(share->lane) - RXE_ACK_EVERY, RXE_MAX_SPARE);

	if (rxe_turn_gap(&share->lane->cc))
		return;
	rxe_turn_charge(share, share->charged + spare);
	share->spare = spare;
}

/**
 * rxe_turn_take() - ask for a part of the window
 * @conn: the QP, which calls rxe_turn_end() before its run ends
 * @claim: what it wants
 *
 * Return: the packets that it may send. After 0 it is woken, or must wake at its share's send_at.
 */
u32 rxe_turn_take(struct rxe_conn *conn, struct rxe_claim *claim)
{
	struct rxe_share *share = &conn->req.share;
	struct rxe_lane *lane = &share->peer->lanes[claim->inbound];
	u32 count, needs;

	rxe_assert_locked(&conn->req.side);
	spin_lock(&share->peer->lock);
	rxe_turn_enter_lane(&conn->req, lane);
	share->send_at = 0;
	count = rxe_turn_decide(&conn->req, claim, &needs);
	if (!count && !share->waits) {
		list_add_tail(&share->node, &lane->waiting[claim->quick ? RXE_QUICK : RXE_BULK]);
		share->waits = true;
		share->quick = claim->quick;
		/* It may now be first in line, and its turn, if it had one, is over. */
		share->turn = 0;
		share->send_at = 0;
		count = rxe_turn_decide(&conn->req, claim, &needs);
	}
	if (count) {
		if (share->waits)
			lane->quick_turns = share->quick ? min(lane->quick_turns + 1, U8_MAX) : 0;
		rxe_turn_dequeue(share);
		claim->ask_ecn = rxe_turn_asks_ecn(share->peer);
		rxe_turn_charge(share, share->charged + count);
	} else {
		share->needs = needs;
		share->woken = share->send_at;
	}
	share->asked = !count;
	/* A burst that waits only for pacing would have the window grow without ever being filled. */
	lane->cc.limited = (!count && (!share->send_at || rxe_turn_trickles(&lane->cc))) ||
			   2 * lane->flight >= rxe_congestion_packets(&lane->cc);
	claim->tight = rxe_turn_room(lane) < RXE_ACK_EVERY || rxe_turn_next(lane);
	if (claim->more && count && !claim->tight)
		rxe_turn_lend(share);
	rxe_turn_look(share);
	rxe_turn_pass(lane, share);
	spin_unlock(&share->peer->lock);
	return count;
}

/**
 * rxe_turn_end() - settle what a QP has used, and give up its place unless it has just asked
 * @conn: the QP, at the end of a run
 */
void rxe_turn_end(struct rxe_conn *conn)
{
	struct rxe_share *share = &conn->req.share;
	bool leaves = share->waits && !share->asked;

	rxe_assert_locked(&conn->req.side);
	share->turn = 0;
	share->spare = 0;
	share->asked = false;
	if (!leaves && share->charged == rxe_turn_flight(&conn->req))
		return;
	spin_lock(&share->peer->lock);
	if (leaves)
		rxe_turn_dequeue(share);
	rxe_turn_charge(share, rxe_turn_flight(&conn->req));
	rxe_turn_pass(share->lane, NULL);
	spin_unlock(&share->peer->lock);
}
