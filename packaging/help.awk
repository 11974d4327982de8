# Turns the --help of one command, as CLI11 lays it out, into the records that make-manual lists.

# A flag's help starts in column 31: beside it, or on the next line if the flag is too long.
function end_flag() {
  if (flag == "") return
  if (help == "") {
    help = substr(flag, 31)
    flag = substr(flag, 1, 30)
  }
  if (flag ~ / REQUIRED/) help = "Required. " help
  sub(/ (REQUIRED|Needs:|Excludes:).*/, "", flag)
  split(flag, words, " ")
  print "flag\t" words[1] "\t" words[2] "\t" help
  flag = help = ""
}

# The list of commands has its own records.
/^Commands/ { listing = 1 }
listing { listing = NF; next }

/^          / { help = substr($0, 31); next }
{ end_flag() }
!NF || /^  -h,--help/ { next }
/^Usage: / { print "usage\t" substr($0, 8); next }
/^ / { flag = $0; next }
/:$/ { sub(/:$/, ""); print "group\t" $0; next }
{ print "text\t" $0 }

END { end_flag() }
