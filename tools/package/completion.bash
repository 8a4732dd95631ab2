# Bash completion for gcpausesnoop. It works with or without the bash-completion package.
# shellcheck shell=bash

_gcpausesnoop_options() {
    echo -p --pid -c --cgroup -n --name -w --workload --json -v --verbose -V --version -h --help
    [[ $1 == report ]] || echo --runtime
    [[ $1 == list ]] || echo --slow --check --details --min --phases -q --quiet -o --output
    case $1 in
    report) echo --format --since --until ;;
    trace) echo -d --duration -i --interval --stall --stall-cycle --no-locks --lock-probe --append --listen ;;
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
        $1 =~ ^--(lock-probe|output|listen|format|since|until)$ ]]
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
    --runtime) _gcpausesnoop_offer_in_list "jvm dotnet" "$2" ;;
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
        trace,list | trace,report) action=$option ;;
        trace,--) _gcpausesnoop_offer_command $((i + 1)) "$current"; return ;;
        report,--) _gcpausesnoop_offer_paths -f -- "$current"; return ;;
        esac
    done

    if _gcpausesnoop_takes_value "$option"; then
        _gcpausesnoop_offer_value "$option" "$current"
    elif [[ $current == -* || $action == list ]]; then
        _gcpausesnoop_offer -W "$(_gcpausesnoop_options "$action")" -- "$current"
    elif [[ $action == report ]]; then
        _gcpausesnoop_offer_paths -f -- "$current"
    else
        _gcpausesnoop_offer -W "list report" -- "$current"
    fi
}

complete -F _gcpausesnoop gcpausesnoop
