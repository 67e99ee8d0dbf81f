# ods in bash: the key, the prompt hook, and a wrapper that tells ods what this shell knows.
# Load it with: eval "$(ods init bash)"
# shellcheck shell=bash

: "${_ods_key=Ctrl+G}" "${_ods_key_code=\\C-g}" "${_ods_version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))}"
: "${_ods_last_entry=}" "${_ods_last_status=}" "${_ods_seen=}" "${_ods_trace=}" "${_ods_fixing=}" "${_ods_armed=}"
: "${_ods_task=}" "${_ods_suggestion=}" "${_ods_learned_task=}" "${_ods_learned_command=}"

# Prints a history entry's text. $1 is its number, or a line of `history`. Call it in a subshell: it cuts the history.
function _ods_entry_text {
  local entry=$1
  if [[ $entry != *[!0-9]* ]]; then
    builtin history -d "$((entry + 1))--1" 2>/dev/null || :
    entry=$(HISTTIMEFORMAT='' builtin history 1)
  fi
  printf %s "${entry#*[0-9][ *] }"
}

# Prints what the key is bound to, unless that is ods.
function _ods_key_owner {
  local line
  while IFS= read -r line; do
    line=${line/#\"\\M-/\"\\e}
    [[ $line == "\"$_ods_key_code\""* ]] || continue
    [[ $line == *_ods_widget* || $line == *'\C-x\C-^'* ]] || printf %s "${line#* }"
    return 0
  done <<<"$(bind -p 2>/dev/null; bind -s 2>/dev/null; bind -X 2>/dev/null)"
  printf nothing
}

# Runs the binary. $1 is its subcommand, and the rest is its whole command line.
function _ods_call {
  local text
  local -x _ODS_SHELL=bash
  if [[ $_ods_last_entry ]]; then
    text=$(_ods_entry_text "$_ods_last_entry")
    local -x _ODS_LAST_COMMAND="${text:0:16000}" _ODS_LAST_STATUS="$_ods_last_status"
  fi
  case $1 in
    do | fix)
      text=$(compgen -a -A function -X '_*')
      text=${text:0:30000}
      local -x _ODS_NAMES="${text//$'\n'/ }"
      if [[ $1 == "do" && $_ods_learned_task ]]; then
        local -x _ODS_LEARNED_TASK="$_ods_learned_task" _ODS_LEARNED_COMMAND="$_ods_learned_command"
        _ods_learned_task=''
      fi
      ;;
    doctor)
      text=$(_ods_key_owner)
      local -x _ODS_KEY="$_ods_key" _ODS_KEY_OWNER="$text" _ODS_HOOKS=0
      [[ ${PROMPT_COMMAND[*]-} != *_ods_precmd* ]] || _ODS_HOOKS=1
      ;;
  esac
  shift
  command ods "$@"
}

function ods {
  local _ods_word _ods_subcommand='' _ods_previous='' _ods_file _ods_handoff _ods_status=0
  for _ods_word; do
    [[ $_ods_word == -* || $_ods_previous == -m || $_ods_previous == --model ]] || { _ods_subcommand=$_ods_word; break; }
    _ods_previous=$_ods_word
  done
  if [[ $_ods_subcommand != "do" && $_ods_subcommand != fix ]] || ! _ods_file=$(command mktemp "${TMPDIR:-/tmp}/ods.XXXXXXXX"); then
    _ods_call "$_ods_subcommand" ${1+"$@"}
    return
  fi
  [[ $_ods_subcommand != fix ]] || _ods_fixing=1
  _ODS_HANDOFF=$_ods_file _ods_call "$_ods_subcommand" "$@" || _ods_status=$?
  _ods_handoff=$(<"$_ods_file")
  command rm -f -- "$_ods_file"
  [[ $_ods_handoff == r[au]n*$'\n'* ]] || return "$_ods_status"
  _ods_fixing=''
  # The first `history -s` on a line replaces that line's own entry, so that entry goes back in first.
  builtin history -s -- "$(_ods_entry_text "$(HISTTIMEFORMAT='' builtin history 1)")"
  builtin history -s -- "${_ods_handoff#*$'\n'}"
  if [[ $_ods_handoff == 'ran /'* ]]; then
    _ods_handoff=${_ods_handoff%%$'\n'*}
    builtin cd -- "${_ods_handoff#ran }" || return
  fi
  [[ $_ods_handoff == run* ]] || return "$_ods_status"
  eval -- "${_ods_handoff#*$'\n'}"
}

function _ods_precmd {
  local status=$? trace="${#PIPESTATUS[@]} $_" entry=$((${HISTCMD:-1} - 1))
  # A number costs no process, but is of no use where entries get renumbered or, before 5.1, HISTCMD is not set here.
  if ((_ods_version < 501)) || [[ ${HISTCONTROL-} == *erasedups* || ${PROMPT_COMMAND[*]-} == *'history -'[cr]* ]]; then
    entry=$(HISTTIMEFORMAT='' builtin history 1)
  fi
  if [[ $_ods_armed ]]; then
    _ods_read_yanked_line
    _ods_trace=''
    return "$status"
  elif [[ -z $_ods_seen || $_ods_fixing ]]; then
    # The first prompt follows no command, and `ods fix` is not one to fix.
    :
  elif [[ $entry != "$_ods_seen" ]]; then
    _ods_last_entry=$entry _ods_last_status=$status
    if [[ $_ods_task && $status == 0 && $(_ods_entry_text "$entry") == "$_ods_suggestion" ]]; then
      _ods_learned_task=$_ods_task _ods_learned_command=$_ods_suggestion
    fi
    # Going by the status leaves command_not_found_handle to whoever has it.
    [[ $status != 127 ]] || printf 'hint: press %s for a fix\n' "$_ods_key" >&2
  elif [[ $_ods_trace && $trace != "$_ods_trace" ]]; then
    # Something ran and was kept out of the history, as under ignorespace: the newest entry is not it.
    _ods_last_entry=''
  elif [[ $status != 130 && $entry == "$_ods_last_entry" ]]; then
    # The same command again, under ignoredups. 130 is Ctrl+C at the prompt.
    _ods_last_status=$status
  fi
  _ods_seen=${entry:-none} _ods_trace=$trace _ods_fixing='' _ods_task=''
  return "$status"
}

# Turns the typed line $1 into the next one, in the caller's `line`.
function _ods_convert {
  local suggestion='' task=$1 on_interrupt
  line=$1
  # Ctrl+C stops ods; untrapped, it would also throw the line away.
  on_interrupt=$(trap -p INT)
  trap : INT
  if [[ $task == \?* ]]; then
    task=${task#\?}
    if _ods_call ask ask --no-stdin -- "${task# }" </dev/tty; then line=''; fi
  elif [[ $task == *[![:space:]]* ]]; then
    suggestion=$(_ods_call "do" "do" --print -- "$task" </dev/tty) || suggestion=''
    _ods_learned_task=''
  else
    suggestion=$(_ods_call fix fix --print </dev/tty) || suggestion=''
    task=''
  fi
  eval "${on_interrupt:-trap - INT}"
  [[ -z $suggestion ]] || line=$suggestion _ods_task=$task _ods_suggestion=$suggestion
}

function _ods_widget {
  local line
  # Bash has wiped the line from the screen by now.
  [[ -z $READLINE_LINE ]] || printf 'ods: %s\n' "$READLINE_LINE" >&2
  _ods_convert "$READLINE_LINE"
  # The point counts bytes in bash 4 and characters in 5. Past the end is taken as the end.
  [[ $line == "$READLINE_LINE" ]] || READLINE_LINE=$line READLINE_POINT=$((${#line} * 4))
}

# Bash 3.2 has no READLINE_LINE, so there the key is a macro. It cuts the line, arms the prompt hook and enters the
# now empty line. The hook starts a `read`, into which the macro pastes. Then the macro presses a spare key twice: once
# to end the `read`, once to type the result. The typed words never reach the shell's parser.
function _ods_read_yanked_line {
  local line
  _ods_armed=''
  _ods_set_spare_key '\C-v\C-_\C-j'
  IFS= read -e -r -d $'\037' -p 'ods: ' line
  _ods_convert "${line% }"
  line=${line//\\/\\\\}
  line=${line//\"/\\\"}
  line=${line//$'\n'/\\C-v\\C-j}
  _ods_set_spare_key "${line//$'\t'/\\C-v\\C-i}"
}

function _ods_arm {
  _ods_armed=1
  # Should the hook not run, the spare key only disarms it, and the pasted words stay in the line.
  _ods_set_spare_key '\C-x\C-a'
}

function _ods_set_spare_key {
  bind -m emacs "\"\\C-x\\C-_\": \"$1\""
  bind -m vi-insert "\"\\C-x\\C-_\": \"$1\""
}

function _ods_bind {
  local keymap macro='\C-x\C-] \C-x\034\C-x\C-^\C-j\C-x\C-y\C-x\C-_\C-x\C-_'
  if ((_ods_version >= 400)); then
    for keymap in emacs vi-insert vi-command; do
      # Passing $_ on keeps it as it was.
      bind -m "$keymap" -x "\"$_ods_key_code\": _ods_widget \"\$_\""
    done
    return
  fi
  for keymap in emacs vi-insert; do
    bind -m "$keymap" '"\C-x\C-]": end-of-line' '"\C-x\034": unix-line-discard' '"\C-x\C-y": yank'
    bind -m "$keymap" -x '"\C-x\C-^": _ods_arm'
    bind -m "$keymap" -x '"\C-x\C-a": _ods_armed='
    bind -m "$keymap" "\"$_ods_key_code\": \"$macro\""
  done
  bind -m vi-command "\"$_ods_key_code\": \"A$macro\""
}

if [[ $- == *i* ]]; then
  # First, while $? is still the command's.
  # shellcheck disable=SC2178 # where it is an array, this sets its first element
  [[ ${PROMPT_COMMAND[*]-} == *_ods_precmd* ]] || PROMPT_COMMAND=_ods_precmd$'\n'${PROMPT_COMMAND-}
  [[ ! -o emacs && ! -o vi ]] || _ods_bind
fi
