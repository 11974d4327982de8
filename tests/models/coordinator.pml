/* `ringcheck --protocol coordinator --nodes N --engine symbolic`, state for state. There are no
 * timestamps, so any request in the queue may be served next. One atomic is one handler run. */
#ifndef N
#define N 4
#endif
#define IDLE 0
#define WAITING 1
#define INSIDE 2

typedef Node {
  unsigned phase : 2; bit queued; bit request_out; bit release_out; bit wait_in; bit grant_in
}
Node node[N];
byte inside;
bit lent;
byte j, best;   /* scratch: 0 between steps */
#define me node[_pid]
#define head node[0]

inline enter(who) { who.phase = INSIDE; inside++; assert(inside == 1) }
inline serve() {
  best = N;
  for (j : 0 .. N - 1) {
    if :: node[j].queued -> best = j :: !node[j].queued || best != N fi
  };
  lent = (best != N);
  if
  :: best == N
  :: best == 0 -> head.queued = 0; enter(head)
  :: else -> node[best].queued = 0; node[best].grant_in = 1
  fi;
  j = 0; best = 0
}

active proctype coordinator() {
  do
  :: atomic { head.phase == IDLE ->
       head.phase = WAITING; head.queued = 1; if :: !lent -> serve() :: else fi }
  :: atomic { head.phase == INSIDE -> head.phase = IDLE; inside--; serve() }
  od
}

active [N - 1] proctype client() {
  do
  :: d_step { me.phase == IDLE -> me.phase = WAITING; me.request_out = 1 }
  :: d_step { me.phase == INSIDE -> me.phase = IDLE; inside--; me.release_out = 1 }
  :: atomic { me.release_out -> me.release_out = 0; serve() }
  :: atomic { me.request_out && !me.release_out ->
       me.request_out = 0; me.queued = 1; if :: lent -> me.wait_in = 1 :: else -> serve() fi }
  :: d_step { me.wait_in -> me.wait_in = 0 }
  :: d_step { me.grant_in && !me.wait_in -> me.grant_in = 0; enter(me) }
  od
}
