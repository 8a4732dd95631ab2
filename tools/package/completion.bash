# Bash completion for gcpausesnoop. It works with or without the bash-completion package.
# shellcheck shell=bash

_gcpausesnoop_options() {
    echo -p --pid -c --cgroup -n --name -w --workload -v --verbose -V --version -h --help
    [[ $1 == top ]] || echo --json
    [[ $1 == list ]] || echo --slow --check
    [[ $1 =~ trace|top|list ]] && echo --runtime
    [[ $1 =~ trace|top ]] && echo -d --duration --stall --stall-cycle --light --no-locks --lock-probe --append --listen
    [[ $1 =~ report|diff ]] && echo --since --until --at
    case $1 in
    trace) echo --details --min --phases -q --quiet -o --output -i --interval ;;
    report) echo --details --min --phases -q --quiet -o --output --format ;;
    top) echo -o --output ;;
    diff) echo --details ;;
    esac
}

_gcpausesnoop_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_gcpausesnoop_offer_paths() {
    compopt -o filenames 2>/dev/null
    _gcpausesnoop_offer "$@"
}

# Completes what follows the last comma.
_gcpausesnoop_offer_in_list() {
    local last=${2##*,}
    _gcpausesnoop_offer -P "${2%"$last"}" -W "$1" -- "$last"
}

_gcpausesnoop_offer_times() {
    [[ $1 =~ ^[0-9.]+ ]] || return 0
    _gcpausesnoop_offer -P "${BASH_REMATCH[0]}" -W "us ms s m h" -- "${1#"${BASH_REMATCH[0]}"}"
}

_gcpausesnoop_takes_value() {
    [[ $1 =~ ^-[pcnwdio]$ || $1 =~ ^--(pid|cgroup|name|workload|runtime|duration|interval|min|slow|stall|stall-cycle)$ ||
        $1 =~ ^--(lock-probe|output|listen|format|since|until|at)$ ]]
}

_gcpausesnoop_offer_value() {
    local pids
    case $1 in
    -p | --pid)
        pids=$(compgen -G '/proc/[0-9]*')
        _gcpausesnoop_offer_in_list "${pids//\/proc\//}" "$2"
        ;;
    -c | --cgroup) _gcpausesnoop_offer_paths -d -- "${2:-/sys/fs/cgroup/}" ;;
    -o | --output) _gcpausesnoop_offer_paths -f -- "$2" ;;
    --runtime) _gcpausesnoop_offer_in_list "jvm dotnet go node all" "$2" ;;
    --lock-probe) _gcpausesnoop_offer -W "sched futex" -- "$2" ;;
    --format) _gcpausesnoop_offer -W "text json html trace folded" -- "$2" ;;
    -d | --duration | -i | --interval | --min | --slow | --stall | --stall-cycle) _gcpausesnoop_offer_times "$2" ;;
    esac
}

# The words from index $1 on are another program's.
_gcpausesnoop_offer_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        _gcpausesnoop_offer -c -- "$2"
    else
        _gcpausesnoop_offer_paths -f -- "$2"
    fi
}

_gcpausesnoop() {
    local current=$2 action=trace option='' i
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        # Bash makes three words of --format=json.
        [[ ${COMP_WORDS[i]} == = ]] && continue
        if _gcpausesnoop_takes_value "$option"; then
            option=''
            continue
        fi
        option=${COMP_WORDS[i]}
        case $action,$option in
        trace,top | trace,list | trace,report | trace,diff) action=$option ;;
        trace,--) _gcpausesnoop_offer_command $((i + 1)) "$current"; return ;;
        report,-- | diff,--) _gcpausesnoop_offer_paths -f -- "$current"; return ;;
        esac
    done

    if _gcpausesnoop_takes_value "$option"; then
        _gcpausesnoop_offer_value "$option" "$current"
    elif [[ $current == -* || $action =~ list|top ]]; then
        _gcpausesnoop_offer -W "$(_gcpausesnoop_options "$action")" -- "$current"
    elif [[ $action =~ report|diff ]]; then
        _gcpausesnoop_offer_paths -f -- "$current"
    else
        _gcpausesnoop_offer -W "top list report diff" -- "$current"
    fi
}

complete -F _gcpausesnoop gcpausesnoop
