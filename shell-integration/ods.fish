# ods in fish: the key, the prompt hook, and a wrapper that tells ods what this shell knows.
# Load it with: ods init fish | source

set -q _ods_key; or set -g _ods_key Ctrl+G
set -q _ods_key_code; or set -g _ods_key_code \cg

# Runs the binary. The first argument is its subcommand, and the rest is its whole command line.
function _ods_call
    set -lx _ODS_SHELL fish
    set -q _ods_last[1]
    and set -lx _ODS_LAST_COMMAND (string sub -l 16000 -- $_ods_last[1] | string collect)
    and set -lx _ODS_LAST_STATUS $_ods_last[2]
    if contains -- $argv[1] do fix
        set -fx _ODS_NAMES (functions --names | string join ' ' | string sub -l 30000)
        if test $argv[1] = do; and set -q _ods_learned[1]
            set -fx _ODS_LEARNED_TASK $_ods_learned[1]
            set -fx _ODS_LEARNED_COMMAND $_ods_learned[2]
            set -e _ods_learned
        end
    else if test "$argv[1]" = doctor
        set -l binding (bind --user -M $fish_bind_mode $_ods_key_code 2>/dev/null; or echo nothing)
        set -fx _ODS_KEY $_ods_key
        set -fx _ODS_KEY_OWNER (string replace -r '^bind (-M \S+ )?\S+ ' '' -- $binding | string match -v _ods_widget)
        set -fx _ODS_HOOKS (functions -q _ods_postexec; and echo 1; or echo 0)
    end
    command ods $argv[2..]
end

function _ods_add_to_history -a line
    set -l session fish
    set -q fish_history; and set session $fish_history
    if string match -qv '3.*' $version
        builtin history append -- $line
    else if test -n "$session" -a -z "$fish_private_mode"
        # Fish 3 can only be told through its history file.
        set -l escaped (string replace -a \\ \\\\ -- $line | string join '\n')
        printf '- cmd: %s\n  when: %s\n' $escaped (command date +%s) >>$__fish_user_data_dir/{$session}_history
        builtin history merge
    end
end

# It shares the caller's scope, so that a variable which an accepted command sets outlives it.
function ods --no-scope-shadowing
    set -l _ods_subcommand (_ods_find_subcommand $argv)
    if not contains -- "$_ods_subcommand" do fix
        _ods_call "$_ods_subcommand" $argv
        return
    end
    test $_ods_subcommand = fix; and set -g _ods_line ''
    set -l _ods_file (command mktemp -t ods.XXXXXXXX)
    _ODS_HANDOFF=$_ods_file _ods_call $_ods_subcommand $argv
    set -l _ods_status $status
    set -q _ods_file[1]; or return $_ods_status
    set -l _ods_handoff (command cat -- $_ods_file)
    command rm -f -- $_ods_file
    string match -qr '^r[au]n' -- "$_ods_handoff[1]"; or return $_ods_status
    set -g _ods_line (string join \n -- $_ods_handoff[2..] | string collect)
    _ods_add_to_history $_ods_line
    string match -q 'ran /*' -- $_ods_handoff[1]; and cd (string sub -s 5 -- $_ods_handoff[1])
    test $_ods_handoff[1] = run; or return $_ods_status
    eval $_ods_line
end

function _ods_find_subcommand
    argparse --ignore-unknown m/model= -- $argv 2>/dev/null
    string match -v -- '-*' $argv[1]
end

# `_ods_line` is set when the line was `ods fix` (empty), or stood for an accepted command (that command).
function _ods_postexec --on-event fish_postexec -a line
    set -l code $status
    set -q _ods_line; and set line $_ods_line
    if test -n "$line"
        set -g _ods_last $line $code
        if test $code = 0 -a -n "$_ods_suggested[1]"; and test "$line" = "$_ods_suggested[2]"
            set -g _ods_learned $_ods_suggested
        end
        # Going by the status leaves fish_command_not_found to whoever has it.
        test $code = 127; and echo "hint: press $_ods_key for a fix" >&2
    end
    set -e _ods_line
    set -e _ods_suggested
end

function _ods_widget
    set -l task (commandline | string collect)
    set -l suggestion
    # Ctrl+C stops ods; unobserved, it would also cancel this function before the line is drawn again.
    function _ods_observe_interrupt --on-signal INT
    end
    echo
    if string match -qr '^\?' -- "$task"
        _ods_call ask ask --no-stdin -- (string replace -r '^\? ?' '' -- $task | string collect --allow-empty) </dev/tty
        and commandline -r ''
    else if string match -qr '\S' -- "$task"
        set suggestion (_ods_call do do --print -- $task </dev/tty); or set suggestion
    else
        set task ''
        set suggestion (_ods_call fix fix --print </dev/tty); or set suggestion
    end
    functions -e _ods_observe_interrupt
    # A repaint first climbs to where the prompt began; this keeps it off what was just printed.
    string repeat -N -n (math (fish_prompt | count) + (commandline --line) - 2 | string replace -- -1 0) \n
    if set -q suggestion[1]
        set -g _ods_suggested $task (string join \n -- $suggestion | string collect)
        commandline -r -- $_ods_suggested[2]
    end
    commandline -f repaint
end

if status is-interactive
    for _ods_mode in default insert
        bind -M $_ods_mode $_ods_key_code _ods_widget
    end
end
