/* `paxos --nodes N --crashes CRASHES --restarts RESTARTS`, state for state, for up to 5 nodes and
 * one restart. One d_step is one handler run or one fault. */
#ifndef N
#define N 3
#endif
#ifndef CRASHES
#define CRASHES 1
#endif
#ifndef RESTARTS
#define RESTARTS 1
#endif
#define IDLE 0
#define PREPARING 1
#define ACCEPTING 2
/* A proposal is 2 * ballot + value - 1, where red is 0 and blue is 1. None is 0.
 * A message leaves out its ballot, which is its proposer's id plus 1. */
#define PREPARE 1
#define PROMISE 2      /* plus a proposal */
#define ACCEPT 7       /* plus a value */
#define ACCEPTED 9     /* plus a value */
#define SECOND_LIFE 16 /* added by a sender that has restarted */

typedef Acceptor { bit down; bit restarted; unsigned promised : 2; unsigned accepted : 3 }
typedef Proposer {
  bit proposed; unsigned stage : 2; unsigned answered : 5; unsigned answers : 3;
  unsigned highest : 3; unsigned chosen : 2 /* the value plus 1 */
}
Acceptor node[N];
Proposer proposer[2];
/* Up to four messages of five bits, the oldest lowest. Only links with a proposer at an end exist. */
int link[4 * N - 4];
byte crashes, restarts;
byte j, m;   /* scratch, zero between steps */

#define LINK(from, to) link[(from < 2 -> from * N + to : 2 * N + 2 * (from - 2) + to)]
#define USED(it) (it == 0 -> 0 : (it < 32 -> 5 : (it < 1024 -> 10 : (it < 32768 -> 15 : 20))))

inline send(p, q, message) {
  if
  :: !node[q].down ->
     LINK(p, q) = LINK(p, q) | (message + SECOND_LIFE * node[p].restarted) << USED(LINK(p, q))
  :: else
  fi
}
inline broadcast(p, message) { for (j : 0 .. N - 1) { send(p, j, message) }; j = 0 }
inline begin(p, next) {
  proposer[p].stage = next; proposer[p].answered = 0; proposer[p].answers = 0;
  proposer[p].highest = 0
}
inline count(p, q) {
  proposer[p].answered = proposer[p].answered | 1 << q; proposer[p].answers++
}
inline receive(p, q) {
  m = LINK(q, p) & 15; LINK(q, p) = LINK(q, p) >> 5;
  if
  :: m == PREPARE && q + 1 > node[p].promised ->
     node[p].promised = q + 1; send(p, q, PROMISE + node[p].accepted)
  :: m >= ACCEPT && m < ACCEPTED && q + 1 >= node[p].promised ->
     node[p].promised = q + 1; node[p].accepted = 2 * q + 1 + m - ACCEPT;
     send(p, q, ACCEPTED + m - ACCEPT)
  :: m >= PROMISE && m < ACCEPT && proposer[p % 2].stage == PREPARING ->
     count(p % 2, q);
     if :: m - PROMISE > proposer[p % 2].highest -> proposer[p % 2].highest = m - PROMISE :: else fi;
     if
     :: 2 * proposer[p % 2].answers > N ->
        m = ACCEPT + (proposer[p % 2].highest == 0 -> p : (proposer[p % 2].highest + 1) % 2);
        broadcast(p % 2, m); begin(p % 2, ACCEPTING)
     :: else
     fi
  :: m >= ACCEPTED && proposer[p % 2].stage == ACCEPTING ->
     count(p % 2, q);
     if
     :: 2 * proposer[p % 2].answers > N ->
        proposer[p % 2].chosen = m - ACCEPTED + 1; begin(p % 2, IDLE);
        assert((proposer[0].chosen | proposer[1].chosen) != 3)
     :: else
     fi
  :: else
  fi;
  m = 0
}
inline crash(p) {
  crashes++; node[p].down = 1;
  for (j : 0 .. (p < 2 -> N - 1 : 1)) { LINK(j, p) = 0 }; j = 0;
  if :: p < 2 -> begin(p % 2, IDLE) :: else fi
}

#define PROPOSER(p) \
  :: d_step { !node[p].down && !proposer[p].proposed -> \
       proposer[p].proposed = 1; proposer[p].stage = PREPARING; broadcast(p, PREPARE) }
#define FAULTS(p) \
  :: d_step { crashes < CRASHES && !node[p].down -> crash(p) } \
  :: d_step { restarts < RESTARTS && node[p].down -> \
       restarts++; node[p].down = 0; node[p].restarted = 1 }
#define ON_LINK(q, p) \
  :: d_step { LINK(q, p) -> receive(p, q) } \
  :: d_step { LINK(q, p) && (node[q].down || (node[q].restarted && \
                             !(LINK(q, p) >> (USED(LINK(q, p)) - 5) & SECOND_LIFE))) -> \
       LINK(q, p) = LINK(q, p) & (1 << (USED(LINK(q, p)) - 5)) - 1 }
#define ACCEPTOR(p) FAULTS(p) ON_LINK(0, p) ON_LINK(p, 0) ON_LINK(1, p) ON_LINK(p, 1)

active proctype all() {
end:
  do
  PROPOSER(0) PROPOSER(1) FAULTS(0) FAULTS(1)
  ON_LINK(0, 0) ON_LINK(0, 1) ON_LINK(1, 0) ON_LINK(1, 1)
  ACCEPTOR(2)
#if N > 3
  ACCEPTOR(3)
#endif
#if N > 4
  ACCEPTOR(4)
#endif
  od
}
