# Writes the man page from the records that make-manual lists.

function roff(text) {
  gsub(/\\/, "\\\\e", text)
  gsub(/-/, "\\\\-", text)
  gsub(/'/, "\\\\(aq", text)
  return "\\&" text
}

BEGIN {
  print ".TH RINGCHECK 1 \"\" \"" version "\" \"User Commands\""
  print ".nh\n.ad l"
  print ".SH NAME\nringcheck \\- model checker for message\\-passing protocols, and a distributed lock"
}

$1 == "command" {
  summaries = summaries ".TP\n.B " $2 "\n" roff($3) "\n"
  sections = sections ".SH \"RINGCHECK " toupper($2) "\"\n"
}
$1 == "usage" { synopsis = synopsis roff($2) "\n" }
$1 == "text" { sections = sections ".PP\n" roff($2) "\n" }
$1 == "group" && $2 != "Options" && $2 != "Positionals" { sections = sections ".SS " roff($2) "\n" }
$1 == "flag" {
  gsub(/,/, ", ", $2)
  sections = sections ".TP\n\\fB" roff($2) "\\fR \\fI" roff($3) "\\fR\n" roff($4) "\n"
}

END {
  printf ".SH SYNOPSIS\n.nf\n%s.fi\n.SH COMMANDS\n%s%s", synopsis, summaries, sections
  print ".SH \"SEE ALSO\"\n.BR flock (1)\n.PP\nThe full manual is in\n.IR /usr/share/doc/ringcheck ."
}
