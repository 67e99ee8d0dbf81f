# shellcheck shell=bash
# Loads the state that the last command left, and arranges for this command's state to be saved.
# $1 is a private folder that holds "command" and "before"; "after" is written there.

__ods_folder=$1
set --

__ods_save() {
    builtin local __ods_status=$? __ods_name __ods_names __ods_kept IFS=$' \t\n'
    if [[ -z ${__ods_saved-} ]]; then
        __ods_saved=1
        builtin set +euxv
        {
            builtin printf '%s\0' "$PWD"
            # Through a file, because a pipe would cost a process.
            builtin compgen -v >|"$__ods_folder/names"
            builtin read -r -d '' -a __ods_names <"$__ods_folder/names"
            __ods_kept=()
            for __ods_name in "${__ods_names[@]}"; do
                case $__ods_name in
                    __ods_* | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | EPOCHREALTIME | EPOCHSECONDS) ;;
                    _ | DIRSTACK | EUID | FUNCNAME | GROUPS | HISTCMD | IFS) ;;
                    LINENO | OPTIND | PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID) ;;
                    GIT_CONFIG_PARAMETERS | GIT_OPTIONAL_LOCKS | PYTHONDONTWRITEBYTECODE | TMPDIR) ;;
                    *) __ods_kept+=("$__ods_name") ;;
                esac
            done
            builtin declare -p "${__ods_kept[@]}"
            # Functions may use extended patterns, so shopt comes before them.
            builtin shopt -s -p
            builtin unset -f __ods_save
            builtin trap - EXIT
            builtin declare -f
            builtin alias -p
            builtin umask -p
            # Options that would end or garble later commands, such as errexit, last for one command only.
            builtin shopt -po allexport noclobber noglob pipefail
            builtin printf '\0'
        } >|"$__ods_folder/after"
    fi
    builtin return "$__ods_status"
} 2>/dev/null

IFS= read -r -d '' __ods_command <"$__ods_folder/command"
shopt -s expand_aliases
trap __ods_save EXIT
