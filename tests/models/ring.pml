/* `ringcheck --protocol ring --nodes N`, state for state. One d_step is one handler run. */
#ifndef N
#define N 10
#endif
#define IDLE 0
#define WAITING 1
#define INSIDE 2

typedef Node { unsigned phase : 2; bit token; bit token_in }
Node node[N];
byte inside;
bit started;
#define me node[_pid]

inline enter() { me.phase = INSIDE; inside++; assert(inside == 1) }
inline pass()  { me.token = 0; node[(_pid + 1) % N].token_in = 1 }

active [N] proctype member() {
  do
  :: d_step { !started && _pid == 0 -> started = 1; me.token = 1 }
  :: d_step { started && me.phase == IDLE -> if :: me.token -> enter() :: else -> me.phase = WAITING fi }
  :: d_step { me.phase == INSIDE -> me.phase = IDLE; inside--; pass() }
  :: d_step { me.token && me.phase == IDLE -> pass() }
  :: d_step { me.token_in ->
       me.token_in = 0; me.token = 1;
       if :: me.phase == WAITING -> enter() :: else fi }
  od
}
