# ods in zsh: the key, the prompt hooks, and a wrapper that tells ods what this shell knows.
# Load it with: eval "$(ods init zsh)"

typeset -g _ods_key=${_ods_key-Ctrl+G} _ods_key_code=${_ods_key_code-'^G'}
typeset -g _ods_line _ods_last_command _ods_last_status _ods_task _ods_suggestion _ods_learned_task _ods_learned_command

# Runs the binary. $1 is its subcommand, and the rest is its whole command line.
function _ods_call {
  emulate -L zsh
  local -x _ODS_SHELL=zsh
  if [[ -n $_ods_last_command ]]; then
    local -x _ODS_LAST_COMMAND=${_ods_last_command[1,16000]} _ODS_LAST_STATUS=$_ods_last_status
  fi
  case $1 in
    do | fix)
      local names="${(k)aliases[(I)[^_]*]} ${(k)functions[(I)[^_]*]}"
      local -x _ODS_NAMES=${names[1,30000]}
      if [[ $1 == do && -n $_ods_learned_task ]]; then
        local -x _ODS_LEARNED_TASK=$_ods_learned_task _ODS_LEARNED_COMMAND=$_ods_learned_command
        _ods_learned_task=
      fi
      ;;
    doctor)
      local binding=$(bindkey -- $_ods_key_code)
      local -x _ODS_KEY=$_ods_key _ODS_KEY_OWNER=${${binding#*\" }:#_ods_widget} _ODS_HOOKS=0
      (( ${precmd_functions[(Ie)_ods_precmd]} && ${preexec_functions[(Ie)_ods_preexec]} )) && _ODS_HOOKS=1
      ;;
  esac
  command ods "${@[2,-1]}"
}

# No `emulate` here: an accepted command must run under the user's options, and may change them.
function ods {
  local _ods_word _ods_subcommand= _ods_previous= _ods_file _ods_handoff _ods_status=0
  for _ods_word in "$@"; do
    [[ $_ods_word == -* || $_ods_previous == (-m|--model) ]] || { _ods_subcommand=$_ods_word; break; }
    _ods_previous=$_ods_word
  done
  if [[ $_ods_subcommand != (do|fix) ]] || ! _ods_file=$(command mktemp "${TMPDIR:-/tmp}/ods.XXXXXXXX"); then
    _ods_call "$_ods_subcommand" "$@"
    return
  fi
  [[ $_ods_subcommand != fix ]] || _ods_line=
  {
    _ODS_HANDOFF=$_ods_file _ods_call "$_ods_subcommand" "$@" || _ods_status=$?
    _ods_handoff=$(<"$_ods_file")
  } always {
    command rm -f -- "$_ods_file"
  }
  [[ $_ods_handoff == r[au]n*$'\n'* ]] || return $_ods_status
  _ods_line=${_ods_handoff#*$'\n'}
  print -sr -- "$_ods_line"
  [[ $_ods_handoff != 'ran /'* ]] || builtin cd -- "${${_ods_handoff%%$'\n'*}#ran }"
  [[ $_ods_handoff == run* ]] || return $_ods_status
  eval -- "$_ods_line"
}

function _ods_preexec {
  _ods_line=${1:-$3}
}

function _ods_precmd {
  local code=$?
  emulate -L zsh
  if [[ -n $_ods_line ]]; then
    _ods_last_command=$_ods_line _ods_last_status=$code
    if (( code == 0 )) && [[ $_ods_line == "$_ods_suggestion" && -n $_ods_task ]]; then
      _ods_learned_task=$_ods_task _ods_learned_command=$_ods_line
    fi
    # Going by the status leaves command_not_found_handler to whoever has it.
    (( code != 127 )) || print -ru2 -- "hint: press $_ods_key for a fix"
  fi
  _ods_line= _ods_task=
}

function _ods_widget {
  emulate -L zsh
  # Ctrl+C is for ods alone. Here it would throw the line away, or redraw it before ods has left the screen.
  # Each subshell traps it instead, so that ods does not inherit it as ignored.
  trap '' INT
  local suggestion task=$BUFFER
  zle -I
  if [[ $task == \?* ]]; then
    (trap : INT; _ods_call ask ask --no-stdin -- "${${task#\?}# }" </dev/tty) && BUFFER=
    return 0
  elif [[ $task == *[^[:space:]]* ]]; then
    suggestion=$(trap : INT; _ods_call do do --print -- "$task" </dev/tty) || suggestion=
    _ods_learned_task=
  else
    task=
    suggestion=$(trap : INT; _ods_call fix fix --print </dev/tty) || suggestion=
  fi
  [[ -n $suggestion ]] || return 0
  _ods_task=$task _ods_suggestion=$suggestion
  BUFFER=$suggestion
  CURSOR=$#BUFFER
}

[[ ! -o interactive ]] || () {
  emulate -L zsh
  typeset -ga precmd_functions preexec_functions
  precmd_functions=(_ods_precmd ${precmd_functions:#_ods_precmd})
  preexec_functions=(_ods_preexec ${preexec_functions:#_ods_preexec})
  zle -N _ods_widget
  local keymap
  for keymap in emacs viins vicmd; do
    bindkey -M $keymap -- $_ods_key_code _ods_widget
  done
}
