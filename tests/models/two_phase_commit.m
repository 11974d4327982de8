-- `two-phase-commit --links persistent --nodes N`: the same protocol as two_phase_commit.pml.
-- A delivery that would change nothing is left out.
const N: 6;
type Id: 1..N-1;
     State: enum { working, prepared, committed, aborted };
var state: array [Id] of State;
    voted: array [Id] of boolean;  -- its Prepared is on the link
    votes: array [Id] of boolean;  -- and the manager has had it
    decision: State;               -- the manager's, which also stands for its messages

startstate begin clear state; clear voted; clear votes; clear decision; end;

rule "manager commits" decision = working & forall p: Id do votes[p] end ==> begin
  decision := committed;
end;
rule "manager aborts" decision = working ==> begin decision := aborted; end;

ruleset p: Id do
  rule "prepare" state[p] = working ==> begin state[p] := prepared; voted[p] := true; end;
  rule "abort" state[p] = working ==> begin state[p] := aborted; end;
  rule "receive vote" decision = working & voted[p] & !votes[p] ==> begin votes[p] := true; end;
  rule "receive decision" decision != working & state[p] != decision ==> begin
    state[p] := decision;
  end;
end;

invariant "consistent"
  !((decision = committed | exists p: Id do state[p] = committed end)
    & (decision = aborted | exists p: Id do state[p] = aborted end));
