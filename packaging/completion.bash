_ringcheck() {
  local word=$2 flag=$3 command=${COMP_WORDS[1]} choices='' key
  COMPREPLY=()
  [[ $command == -* ]] && command=check
  # Bash splits --flag=value into three words.
  [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
  local value=${_ringcheck_flags["$command $flag"]-}

  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    [[ $flag == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  elif ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
    choices=$_ringcheck_commands
  elif [[ $value == NAME && $flag == --protocol ]]; then
    choices=$("$1" list | awk '/^Properties/ { exit } /^ / { print $1 }')
  elif [[ $value == NAME && $flag == --property ]]; then
    choices=$("$1" list | awk '/^Properties/ { on = 1 } on && /^ / { print $1 }')
  elif [[ $value == GROUP ]]; then
    choices=$(compgen -g)
  elif [[ -n $value ]]; then
    # A word in capitals stands for a value, and one in lower case for itself.
    for key in ${value//|/ }; do
      [[ $key == "${key,,}" ]] && choices+=" $key"
    done
  elif [[ $word == -* ]]; then
    choices=--help
    for key in "${!_ringcheck_flags[@]}"; do
      [[ $key == "$command "* ]] && choices+=" ${key#* }"
    done
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# Where there is nothing else to offer, file names are.
complete -o default -F _ringcheck ringcheck
