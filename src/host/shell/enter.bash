# shellcheck shell=bash
# Loads the state that the last command left, and arranges for this command's state to be saved.
# $1 is a private folder that holds "command" and "before"; "after" is written there.

__ods_folder=$1
set --

__ods_save() {
    builtin local __ods_status=$? __ods_name IFS=$' \t\n'
    if [[ -z ${__ods_saved-} ]]; then
        __ods_saved=1
        builtin set +euxv
        {
            builtin printf '%s\0' "$PWD"
            builtin compgen -v >|"$__ods_folder/names"
            while builtin read -r __ods_name; do
                case $__ods_name in
                    __ods_* | BASH* | COMP_* | EPOCH* | _ | DIRSTACK | EUID | FUNCNAME | GROUPS | HISTCMD | IFS) ;;
                    LINENO | OPTIND | PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID) ;;
                    GIT_CONFIG_PARAMETERS | GIT_OPTIONAL_LOCKS | PYTHONDONTWRITEBYTECODE | TMPDIR) ;;
                    *) builtin declare -p "$__ods_name" ;;
                esac
            done <"$__ods_folder/names"
            # Functions may use extended patterns, so shopt comes before them.
            builtin shopt -p
            builtin compgen -A function >|"$__ods_folder/names"
            while builtin read -r __ods_name; do
                [[ $__ods_name == __ods_* ]] || builtin declare -f "$__ods_name"
            done <"$__ods_folder/names"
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
