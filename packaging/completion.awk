# Writes the tables that completion.bash reads, from the records that make-manual lists.

$1 == "command" { command = $2; commands = commands " " command }
$1 == "flag" && $2 ~ /^-/ {
  count = split($2, names, ",")
  for (i = 1; i <= count; ++i) flags = flags "  ['" command " " names[i] "']='" $3 "'\n"
}

END {
  print "# bash completion for ringcheck, generated from its --help.\n"
  print "_ringcheck_commands='" substr(commands, 2) "'"
  print "# For each command and flag, what follows the flag."
  printf "declare -gA _ringcheck_flags=(\n%s)\n\n", flags
}
