-- `raft --nodes N --terms TERMS --entries ENTRIES --links persistent`, state for state without symmetry reduction.
const N: 3; TERMS: 1; ENTRIES: 1;
type Id: scalarset(N);
     Term: 0..TERMS;
     Current: 1..TERMS;
     Index: 0..ENTRIES;
     Link: record  -- Whether each message has been sent, by its fields.
       ask_vote: array [Current] of array [Index] of array [Term] of boolean;
       vote: array [Current] of boolean;
       append: array [Current] of array [Index] of array [Term] of array [Term] of array [Index] of boolean;
       appended: array [Current] of array [boolean] of array [Index] of boolean;
     end;
     Node: record
       term: Term;
       voted_for: array [Id] of boolean;
       size: Index;
       log: array [Index] of Term;  -- 0 at index 0 and beyond the size
       role: enum { follower, candidate, leader };
       commit: Index;
       votes: array [Id] of boolean;
       next: array [Id] of 0..ENTRIES+1;
       match: array [Id] of Index;
       from: array [Id] of Link;
     end;
var node: array [Id] of Node;

function least(a: Index; b: Index): Index; begin return a < b ? a : b; end;
function agree_up_to(p: Id; q: Id; n: Index): boolean; begin
  return node[p].size >= n & node[q].size >= n & forall i: Index do i > n | node[p].log[i] = node[q].log[i] end;
end;
procedure observe(p: Id; seen: Term); begin
  if seen <= node[p].term then return; end;
  node[p].term := seen; node[p].role := follower;
  clear node[p].voted_for; clear node[p].votes; clear node[p].next; clear node[p].match;
end;

startstate begin clear node; end;

ruleset p: Id do alias me: node[p] do
  rule "time-out" me.role != leader & me.term < TERMS ==> begin
    observe(p, me.term + 1); me.role := candidate; me.voted_for[p] := true;
    for q: Id do if q != p then node[q].from[p].ask_vote[me.term][me.size][me.log[me.size]] := true; end; end;
  end;
  rule "submit" me.role = leader & me.size < ENTRIES ==> begin
    me.size := me.size + 1; me.log[me.size] := me.term;
  end;

  ruleset q: Id do
    rule "replicate" me.role = leader & q != p ==> var prev: Index; begin
      prev := me.next[q] - 1;
      node[q].from[p].append[me.term][prev][me.log[prev]][prev < me.size ? me.log[prev + 1] : 0][me.commit] := true;
    end;

    ruleset term: Current do
      ruleset index: Index; last: Term do
        rule "AskVote" me.from[q].ask_vote[term][index][last] ==> begin
          observe(p, term);
          if term < me.term | last < me.log[me.size] | (last = me.log[me.size] & index < me.size)
             | exists r: Id do r != q & me.voted_for[r] end then return; end;
          me.voted_for[q] := true; node[q].from[p].vote[term] := true;
        end;
      end;

      rule "Vote" me.from[q].vote[term] & term = me.term & me.role = candidate ==> var n: 0..N; begin
        me.votes[q] := true; n := 1;
        for r: Id do if me.votes[r] then n := n + 1; end; end;
        if 2 * n <= N then return; end;
        me.role := leader; clear me.votes;
        for r: Id do if r != p then me.next[r] := me.size + 1; end; end;
      end;

      ruleset prev: Index; prev_term: Term; entry: Term; commit: Index do
        rule "Append" me.from[q].append[term][prev][prev_term][entry][commit] ==> var last: Index; begin
          observe(p, term);
          if term < me.term | me.role = leader then return; end;
          me.role := follower; clear me.votes;
          if prev > me.size | me.log[prev] != prev_term then node[q].from[p].appended[term][false][0] := true; return; end;
          last := entry = 0 ? prev : prev + 1;
          if entry != 0 & me.log[last] != entry then
            for i: Index do if i > last then me.log[i] := 0; end; end;
            me.size := last; me.log[last] := entry;
          end;
          if least(commit, last) > me.commit then me.commit := least(commit, last); end;
          node[q].from[p].appended[term][true][last] := true;
        end;
      end;

      ruleset ok: boolean; match: Index do
        rule "Appended" me.from[q].appended[term][ok][match] & term = me.term & me.role = leader ==> var n: 0..N; begin
          if ok & match > me.match[q] then me.match[q] := match; end;
          me.next[q] := ok | me.next[q] <= me.match[q] + 1 ? me.match[q] + 1 : me.next[q] - 1;
          for i: Index do
            n := 1;
            for r: Id do if r != p & me.match[r] >= i then n := n + 1; end; end;
            if i > me.commit & i <= me.size & 2 * n > N & me.log[i] = term then me.commit := i; end;
          end;
        end;
      end;
    end;
  end;
end; end;

invariant "election-safety, log-matching, leader-completeness and state-machine-safety"
  forall p: Id do forall q: Id do p = q | (
    (node[p].role != leader | node[q].role != leader | node[p].term != node[q].term)
    & forall i: Index do node[p].log[i] = 0 | node[p].log[i] != node[q].log[i] | agree_up_to(p, q, i) end
    & (node[p].role != leader | node[p].term < node[q].term | agree_up_to(p, q, node[q].commit))
    & agree_up_to(p, q, least(node[p].commit, node[q].commit))) end end;
