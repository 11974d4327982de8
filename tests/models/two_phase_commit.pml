/* `two-phase-commit --links persistent --nodes N`, state for state, for up to 13 nodes. Sets of
 * resource managers are bits. A delivery that would change nothing is left out, which saves SPIN
 * most of its transitions. */
#ifndef N
#define N 6
#endif
#define ALL ((1 << (N - 1)) - 1)
#define WORKING 0
#define COMMITTED 1
#define ABORTED 2

/* A resource manager is prepared if it has voted and not decided. The manager's decision also
 * stands for its messages. */
short voted, committed, aborted, votes;
byte decision;

#define CONSISTENT assert(!((committed || decision == COMMITTED) && (aborted || decision == ABORTED)))
#define RESOURCE_MANAGER(me) \
  :: d_step { !((voted | committed | aborted) & me) -> voted = voted | me } \
  :: d_step { !((voted | committed | aborted) & me) -> aborted = aborted | me; CONSISTENT } \
  :: d_step { decision == WORKING && (voted & ~votes & me) -> votes = votes | me } \
  :: d_step { decision == COMMITTED && !(committed & me) -> \
       committed = committed | me; aborted = aborted & ~me; CONSISTENT } \
  :: d_step { decision == ABORTED && !(aborted & me) -> \
       aborted = aborted | me; committed = committed & ~me; CONSISTENT }

active proctype all() {
end:
  do
  :: d_step { decision == WORKING && votes == ALL -> decision = COMMITTED; CONSISTENT }
  :: d_step { decision == WORKING -> decision = ABORTED; CONSISTENT }
  RESOURCE_MANAGER(1)
#if N > 2
  RESOURCE_MANAGER(2)
#endif
#if N > 3
  RESOURCE_MANAGER(4)
#endif
#if N > 4
  RESOURCE_MANAGER(8)
#endif
#if N > 5
  RESOURCE_MANAGER(16)
#endif
#if N > 6
  RESOURCE_MANAGER(32)
#endif
#if N > 7
  RESOURCE_MANAGER(64)
#endif
#if N > 8
  RESOURCE_MANAGER(128)
#endif
#if N > 9
  RESOURCE_MANAGER(256)
#endif
#if N > 10
  RESOURCE_MANAGER(512)
#endif
#if N > 11
  RESOURCE_MANAGER(1024)
#endif
#if N > 12
  RESOURCE_MANAGER(2048)
#endif
  od
}
