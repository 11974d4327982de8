-- The three shipped protocols with their recovery, state for state. The tests have Rumur count it
-- and compare the explorer's counts. docs/protocols.md explains the rules.
--
-- A finished run is legal, so run it with --deadlock-detection off; the last two invariants say
-- which finished runs are not. GRANT stands for the rings' TOKEN too.

const
  N: 3;         -- nodes, spares included
  SPARES: 0;
  K: 1;         -- requests per incarnation
  CRASHES: 2;
  RESTARTS: 1;
  MODE: 0;      -- 0 coordinator, 1 circulating ring, 2 on-demand ring
  CAP: 6;       -- channel capacity; overflow is an error, never a blocked send

type
  Pid: 0..N-1;
  Inc: 0..RESTARTS+1;           -- incarnations start at 1
  Epoch: 0..CRASHES+RESTARTS+SPARES;
  Num: 0..(N+RESTARTS)*K;       -- clocks, timestamps, fence counters
  Incs: array [Pid] of Inc;
  Places: array [Pid] of 0..N;  -- place in the ring list; 1 = head, 0 = absent
  Kind: enum { REQUEST, GRANT, RELEASE, WAIT, OK_INSIDE, OK, COORDINATOR, UPDATE, NEW };
  Msg: record
    kind: Kind; inc: Inc; epoch: Epoch; clock: Num;
    arg: Num;                   -- timestamp, fence counter or holder
    place: Places; down: Incs;  -- COORDINATOR only
  end;
  Channel: record len: 0..CAP; at: array [0..CAP-1] of Msg; end;
  Node: record
    up: boolean; used: 0..K;
    phase: enum { Idle, Waiting, Inside };
    -- view change
    member, frozen: boolean;
    epoch: Epoch;
    place: Places; ringInc: Incs;     -- the ring list
    down: Incs;                       -- incarnations up to this one are dead
    heard: array [Pid] of boolean;    -- NEW came from incarnation down+1
    missing: array [Pid] of boolean;  -- leader: reports still awaited
    holder: Pid;                      -- leader: who gets the token
    -- token layers
    token, asked, owed: boolean;
    seq, clock, ts: Num;
    queue: array [Pid] of Num;        -- coordinator: timestamp, or 0
  end;

var
  node: array [Pid] of Node;
  inc: Incs;                          -- latest incarnation of each slot
  net: array [Pid] of array [Pid] of Channel;
  crashes: 0..CRASHES; restarts: 0..RESTARTS;

------------------------------------------------------------------ network

function IsDead(p: Pid; i: Inc): boolean;
begin return i < inc[p] | !node[p].up; end;

-- Everything but NEW is addressed to one incarnation. What is addressed to a
-- dead one would be discarded on arrival, so it is discarded here.
procedure Send(p, q: Pid; kind: Kind; arg: Num);
begin
  if !node[q].up | (kind != NEW & node[p].ringInc[q] != inc[q]) then return; end;
  assert net[p][q].len < CAP "channel capacity";
  alias c: net[p][q]; m: c.at[c.len] do
    clear m;
    m.kind := kind; m.inc := inc[p]; m.arg := arg;
    m.epoch := node[p].epoch; m.clock := node[p].clock;
    if kind = COORDINATOR then m.place := node[p].place; m.down := node[p].down; end;
    c.len := c.len + 1;
  end;
end;

---------------------------------------------------------------- ring list

function Size(p: Pid): 0..N;
var s: 0..N;
begin
  s := 0;
  for q: Pid do if node[p].place[q] > 0 then s := s + 1; end; end;
  return s;
end;

function At(p: Pid; i: 1..N): Pid;
begin
  for q: Pid do if node[p].place[q] = i then return q; end; end;
  error "hole in the ring list";
end;

function Next(p: Pid): Pid;
begin return At(p, node[p].place[p] % Size(p) + 1); end;

function Prev(p: Pid): Pid;
begin return At(p, (node[p].place[p] + Size(p) - 2) % Size(p) + 1); end;

-- q is in p's list and p knows that this entry is dead.
function Gone(p, q: Pid): boolean;
begin return node[p].place[q] > 0 & node[p].ringInc[q] <= node[p].down[q]; end;

------------------------------------------------------------- token layers

procedure Enter(p: Pid);
begin
  alias n: node[p] do
    assert n.phase = Waiting "entry without a request";
    n.phase := Inside; n.ts := 0; n.seq := n.seq + 1;
  end;
end;

procedure Pass(p, q: Pid; kind: Kind);
begin
  Send(p, q, kind, node[p].seq);
  node[p].token := false; node[p].seq := 0;
end;

procedure CoordinatorLayer(p: Pid);
var best: 0..N;
begin
  alias n: node[p] do
    if n.place[p] > 1 then
      if n.token & n.phase != Inside then Pass(p, At(p, 1), RELEASE); end;
      if n.phase = Waiting & !n.asked then Send(p, At(p, 1), REQUEST, n.ts); n.asked := true; end;
      return;
    end;
    n.queue[p] := n.ts;
    if !n.token | n.phase = Inside then return; end;
    best := N;
    for q: Pid do
      if n.queue[q] > 0 & (best = N | n.queue[q] < n.queue[best]) then best := q; end;
    end;
    if best = N then return; end;
    n.queue[best] := 0;
    if best = p then Enter(p); else Pass(p, best, GRANT); end;
  end;
end;

function TimerArmed(p: Pid): boolean;
begin return MODE = 1 & !node[p].frozen & node[p].token & node[p].phase = Idle & Size(p) > 1; end;

procedure RingLayer(p: Pid);
begin
  alias n: node[p] do
    if n.token & n.phase = Waiting then
      Enter(p);
    elsif n.token & n.phase = Idle & n.owed then
      Pass(p, Next(p), GRANT); n.owed := false;
    end;
    if MODE = 2 & !n.token & !n.asked & (n.phase = Waiting | n.owed) then
      Send(p, Prev(p), REQUEST, 0); n.asked := true;
    end;
  end;
end;

-------------------------------------------------------------- view change

procedure Bury(p, q: Pid; i: Inc);
begin
  if i > node[p].down[q] then node[p].down[q] := i; node[p].heard[q] := false; end;
end;

procedure Freeze(p: Pid);
begin
  alias n: node[p] do
    n.frozen := true;
    n.token := false; n.seq := 0; n.asked := false; n.owed := false; clear n.queue;
  end;
end;

procedure Announce(p: Pid);
begin
  alias n: node[p] do
    n.epoch := n.epoch + 1; n.holder := p; Freeze(p);
    for q: Pid do
      n.missing[q] := q != p & n.place[q] > 0;
      if n.missing[q] then Send(p, q, COORDINATOR, 0); end;
    end;
  end;
end;

-- One move of the leader; false when there is none to make.
function Lead(p: Pid): boolean;
begin
  alias n: node[p] do
    if !n.member | exists q: Pid do n.place[q] > 0 & n.place[q] < n.place[p] & !Gone(p, q) end then
      return false;
    end;
    if exists q: Pid do Gone(p, q) end then
      for q: Pid do
        if Gone(p, q) then
          for r: Pid do if n.place[r] > n.place[q] then n.place[r] := n.place[r] - 1; end; end;
          n.place[q] := 0; n.ringInc[q] := 0;
        end;
      end;
      Announce(p);
      return true;
    end;
    if n.frozen then
      if exists q: Pid do n.missing[q] end then return false; end;
      for q: Pid do if q != p & n.place[q] > 0 then Send(p, q, UPDATE, n.holder); end; end;
      n.frozen := false; n.token := n.holder = p; n.holder := 0;
      return true;
    end;
    for q: Pid do
      if n.heard[q] & n.place[q] = 0 then
        n.place[q] := Size(p) + 1; n.ringInc[q] := n.down[q] + 1;
        Announce(p);
        return true;
      end;
    end;
    return false;
  end;
end;

-- Ends every handler.
procedure Settle(p: Pid);
begin
  while Lead(p) do end;
  if node[p].frozen then return; end;
  if MODE = 0 then CoordinatorLayer(p); else RingLayer(p); end;
end;

function Accepts(p, s: Pid; m: Msg): boolean;
begin
  return m.inc > node[p].down[s] &
         (m.kind = NEW | m.kind = COORDINATOR | m.epoch = node[p].epoch);
end;

procedure Receive(p, s: Pid; m: Msg);
begin
  alias n: node[p] do
    if m.clock > n.clock then n.clock := m.clock; end;
    switch m.kind
    case NEW:
      Bury(p, s, m.inc - 1);
      if !n.heard[s] & !n.member then Send(p, s, NEW, 0); end;
      n.heard[s] := true;
    case COORDINATOR:
      n.epoch := m.epoch; n.place := m.place;
      for q: Pid do
        Bury(p, q, m.down[q]);
        n.ringInc[q] := m.place[q] > 0 ? m.down[q] + 1 : 0;
      end;
      Freeze(p);
      if n.phase = Inside then Send(p, s, OK_INSIDE, 0);
      else Send(p, s, OK, n.ts); n.asked := n.ts > 0; end;
    case OK_INSIDE: n.missing[s] := false; n.holder := s;
    case OK:      n.missing[s] := false; n.queue[s] := m.arg;
    case UPDATE:
      n.member := true; n.frozen := false;
      if m.arg = p then n.token := true; end;
    case REQUEST:
      if MODE = 0 then
        assert n.queue[s] = 0 "queued twice";
        n.queue[s] := m.arg;
      else
        assert !n.owed "two requests on one link";
        n.owed := true;
      end;
    case GRANT:
      n.token := true; n.seq := m.arg; n.asked := false;
      if MODE = 0 then assert !n.frozen "grant while frozen"; Enter(p); end;
    case RELEASE: n.token := true; n.seq := m.arg;
    case WAIT:    assert n.phase = Waiting "WAIT without a request";
    end;
    Settle(p);
    if m.kind = REQUEST & n.queue[s] > 0 then Send(p, s, WAIT, 0); end;
  end;
end;

-------------------------------------------------------------------- steps

startstate begin
  clear node; clear net; crashes := 0; restarts := 0;
  clear inc;
  for p: 0..N-SPARES-1 do
    inc[p] := 1; node[p].up := true; node[p].member := true;
    for q: 0..N-SPARES-1 do node[p].place[q] := q + 1; node[p].ringInc[q] := 1; end;
  end;
  node[0].token := true;
end;

ruleset p: Pid do alias n: node[p] do
  -- One rule for both, because each call of Settle adds seconds to Rumur's translation.
  rule "request or release" (n.up & n.phase = Idle & n.used < K) | n.phase = Inside ==> begin
    if n.phase = Idle then
      n.used := n.used + 1; n.phase := Waiting;
      if MODE = 0 then n.clock := n.clock + 1; n.ts := n.clock; end;
    else
      n.phase := Idle;
      if TimerArmed(p) then Pass(p, Next(p), GRANT); end;
    end;
    Settle(p);
  end;

  rule "timer" TimerArmed(p) ==> begin Pass(p, Next(p), GRANT); end;

  rule "crash" n.up & crashes < CRASHES ==> begin
    crashes := crashes + 1; clear n;
    for s: Pid do clear net[s][p]; end;
  end;

  rule "restart or join" !n.up & (inc[p] = 0 | restarts < RESTARTS) ==> begin
    if inc[p] > 0 then restarts := restarts + 1; end;
    n.up := true; n.frozen := true; n.down[p] := inc[p]; inc[p] := inc[p] + 1;
    for q: Pid do if q != p then Send(p, q, NEW, 0); end; end;
  end;

  ruleset s: Pid do alias c: net[s][p] do
    rule "deliver" c.len > 0 ==> var m: Msg; begin
      m := c.at[0];
      for i: 0..CAP-2 do if i + 1 < c.len then c.at[i] := c.at[i+1]; end; end;
      c.len := c.len - 1; clear c.at[c.len];
      if Accepts(p, s, m) then Receive(p, s, m); end;
    end;

    rule "lose" c.len > 0 & IsDead(s, c.at[c.len-1].inc) ==> begin
      c.len := c.len - 1; clear c.at[c.len];
    end;

    -- A notice that tells the node nothing new would change nothing.
    ruleset i: 1..RESTARTS+1 do
      rule "notice" n.up & n.down[s] < i & i <= inc[s] & IsDead(s, i) ==> begin
        Bury(p, s, i); Settle(p);
      end;
    end;
  end; end;
end; end;

--------------------------------------------------------------- properties

-- Tokens held, plus tokens in flight that their receiver would accept. A node
-- that is inside, or that an UPDATE in flight names, counts as holding one.
function Tokens(): 0..2*N;
var t: 0..2*N; holds: boolean;
begin
  t := 0;
  for p: Pid do
    holds := node[p].token | node[p].phase = Inside;
    for s: Pid do for i: 0..CAP-1 do
      if i < net[s][p].len then alias m: net[s][p].at[i] do
        if Accepts(p, s, m) then
          if m.kind = GRANT | m.kind = RELEASE then t := t + 1; end;
          if m.kind = UPDATE & m.arg = p then holds := true; end;
        end;
      end; end;
    end; end;
    if holds then t := t + 1; end;
  end;
  return t;
end;

-- No notice is due and no view-change message is in flight. A cluster with no
-- live member left is excluded: it stays stopped by design.
function Calm(): boolean;
begin
  for p: Pid do for s: Pid do
    if node[p].up & node[p].down[s] < inc[s] - (node[s].up ? 1 : 0) then return false; end;
    for i: 0..CAP-1 do
      if i < net[s][p].len then
        switch net[s][p].at[i].kind case OK_INSIDE, OK, COORDINATOR, UPDATE, NEW: return false; end;
      end;
    end;
  end; end;
  return exists p: Pid do node[p].member end;
end;

invariant "mutual exclusion"
  forall p: Pid do forall q: Pid do
    p = q | node[p].phase != Inside | node[q].phase != Inside
  end end;

invariant "at most one valid token" Tokens() <= 1;

invariant "recovery ends with one token and one ring of all live nodes"
  Calm() -> Tokens() = 1 & forall p: Pid do node[p].up ->
    !node[p].frozen & forall q: Pid do
      node[p].ringInc[q] = (node[q].up ? inc[q] : 0) &
      (node[q].up -> node[p].epoch = node[q].epoch &
                     forall r: Pid do node[p].place[r] = node[q].place[r] end)
    end
  end;

invariant "no request is stranded"
  Calm() & forall p: Pid do
    node[p].phase != Inside & !TimerArmed(p) & forall s: Pid do net[s][p].len = 0 end
  end -> forall p: Pid do node[p].phase = Idle end;
