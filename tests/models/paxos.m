-- `paxos --nodes N --crashes CRASHES --restarts RESTARTS`, state for state and step for step.
const N: 3; CRASHES: 1; RESTARTS: 1;
      -- A proposal is 2 * ballot + value - 1, where red is 0 and blue is 1. None is 0.
      -- A message leaves out its ballot, which is its proposer's id plus 1.
      PREPARE: 1; PROMISE: 2; ACCEPT: 7; ACCEPTED: 9;  -- plus a proposal, a value, a value
      LIFE: 11;                                        -- times this, the sender's earlier lives
type Id: 0..N-1;
     Proposal: 0..4;
     Message: 0..LIFE*(RESTARTS+1)-1;
     Link: record length: 0..4; slot: array [0..3] of Message; end;
     Node: record
       down: boolean;
       restarts: 0..RESTARTS;
       promised: 0..2;
       accepted: Proposal;
       from: array [Id] of Link;
     end;
     Proposer: record
       proposed: boolean;
       stage: enum { idle, preparing, accepting };
       answered: array [Id] of boolean;
       highest: Proposal;
       chosen: 0..2;  -- the value plus 1
     end;
var node: array [Id] of Node;
    proposer: array [0..1] of Proposer;
    crashes: 0..CRASHES;
    restarts: 0..RESTARTS;

procedure send(p: Id; q: Id; m: Message); begin
  if node[q].down then return; end;
  alias link: node[q].from[p] do
    link.slot[link.length] := m + LIFE * node[p].restarts;
    link.length := link.length + 1;
  end;
end;
procedure broadcast(p: Id; m: Message); begin
  for q: Id do send(p, q, m); end;
end;
procedure end_stage(p: Id); begin
  proposer[p].stage := idle; clear proposer[p].answered; proposer[p].highest := 0;
end;
function has_majority(p: Id): boolean; var n: 0..N; begin
  n := 0;
  for q: Id do if proposer[p].answered[q] then n := n + 1; end; end;
  return 2 * n > N;
end;

procedure receive(p: Id; q: Id; m: Message); begin
  if m = PREPARE then
    if q + 1 > node[p].promised then
      node[p].promised := q + 1; send(p, q, PROMISE + node[p].accepted);
    end;
  elsif m < ACCEPT then
    if proposer[p].stage != preparing then return; end;
    if m - PROMISE > proposer[p].highest then proposer[p].highest := m - PROMISE; end;
    proposer[p].answered[q] := true;
    if has_majority(p) then
      broadcast(p, ACCEPT + (proposer[p].highest = 0 ? p : (proposer[p].highest + 1) % 2));
      end_stage(p); proposer[p].stage := accepting;
    end;
  elsif m < ACCEPTED then
    if q + 1 >= node[p].promised then
      node[p].promised := q + 1; node[p].accepted := 2 * q + 1 + m - ACCEPT;
      send(p, q, ACCEPTED + m - ACCEPT);
    end;
  elsif proposer[p].stage = accepting then
    proposer[p].answered[q] := true;
    if has_majority(p) then proposer[p].chosen := m - ACCEPTED + 1; end_stage(p); end;
  end;
end;

startstate begin clear node; clear proposer; crashes := 0; restarts := 0; end;

ruleset p: 0..1 do
  rule "propose" !node[p].down & !proposer[p].proposed ==> begin
    proposer[p].proposed := true; proposer[p].stage := preparing; broadcast(p, PREPARE);
  end;
end;

ruleset p: Id do
  rule "crash" crashes < CRASHES & !node[p].down ==> begin
    crashes := crashes + 1; node[p].down := true; clear node[p].from;
    if p < 2 then end_stage(p); end;
  end;
  rule "restart" restarts < RESTARTS & node[p].down ==> begin
    restarts := restarts + 1; node[p].down := false; node[p].restarts := node[p].restarts + 1;
  end;
  ruleset q: Id do
    alias link: node[p].from[q] do
      rule "deliver" link.length > 0 ==> var m: Message; begin
        m := link.slot[0] % LIFE;
        for at: 0..2 do link.slot[at] := link.slot[at + 1]; end;
        link.slot[3] := 0; link.length := link.length - 1;
        receive(p, q, m);
      end;
      rule "lose" link.length > 0
          & (node[q].down | link.slot[link.length - 1] / LIFE < node[q].restarts) ==> begin
        link.length := link.length - 1; link.slot[link.length] := 0;
      end;
    end;
  end;
end;

invariant "agreement"
  proposer[0].chosen = 0 | proposer[1].chosen = 0 | proposer[0].chosen = proposer[1].chosen;
