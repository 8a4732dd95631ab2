// The data that contents.c writes. Records are as in docs/records.md, with only the fields that the page reads.

type Numbers = Record<string, number>;
type LaneName = "finding" | "pause" | "stall" | "cycle" | "alloc_stall" | "lost";

interface Thread {
    tid?: number; name?: string; stack?: string[]; lines?: (number | null)[]; stack_truncated?: boolean;
    blocked_in?: string; path?: string; count?: number;
}

interface Phase {
    name: string; ns: number; workers_ns?: (number | null)[]; min_ns?: number; max_ns?: number;
    counts?: Numbers; phases?: Phase[];
}

interface Bucket { le_ns: number; count: number }
interface Tally {
    kind?: string; cause?: string; flag?: string; phase?: string; within?: string;
    count: number; total_ns: number; max_ns?: number;
}

interface Excerpt { time: string; host?: string; pid?: number; name?: string; workload?: string; shortened?: boolean }

interface Attach extends Excerpt {
    runtime?: string; runtime_version?: string; collector?: string; cgroup?: string; container_id?: string;
    unit?: string; container_name?: string; pod?: string; pod_namespace?: string;
    missing?: {feature: string, reason: string}[]; reason?: string;
}

/** A pause, cycle, allocation stall or stall. */
interface Detail extends Excerpt {
    type: LaneName; process?: number;
    total_ns?: number; elapsed_ns?: number; elapsed_is_lower_bound?: boolean; ttsp_ns?: number;
    op?: string; kind?: string; cause?: string; gc_id?: number; generation?: string; outcome?: string;
    what?: string; phase?: string; lock?: string; unfinished?: boolean;
    flags?: string[]; phases?: Phase[];
    heap_before_bytes?: number; heap_after_bytes?: number; promoted_bytes?: number;
    user_ns?: number; sys_ns?: number; cpu_ns?: number; gc_cpu_cores?: number;
    pauses?: number; pause_total_ns?: number;
    why?: {verdict: string, text?: string, parts_ns?: Numbers, thread?: Thread};
    requester?: Thread; thread?: Thread; threads?: Thread[]; threads_omitted?: number; waiter?: Thread; holder?: Thread;
}

interface Finding extends Excerpt {
    finding: string; state: string; severity: string; elapsed_ns?: number; text: string; cure?: string;
    threads: Thread[]; waiter?: Thread;
}

interface ContendedLock extends Excerpt {
    lock?: string; kind?: string; taken_in?: string; logging?: boolean; log?: string; cure?: string;
    waits?: number; waiters?: number; waiters_is_lower_bound?: boolean;
    total_ns: number; max_ns?: number; histogram: Bucket[];
    waiter?: Thread; holder?: Thread;
}

interface Summary extends Excerpt {
    traced_ns?: number; pauses?: number; unfinished_pauses?: number; total_ns?: number; in_window_ns?: number;
    p50_ns?: number; p99_ns?: number; p999_ns?: number; max_ns?: number;
    histogram: Bucket[]; verdicts_ns?: Numbers; by_flag?: Tally[]; lost_events?: number;
    allocated_bytes?: number; promoted_bytes?: number; lock_wait_ns?: number;
    cycles?: Tally; aborted_cycles?: Tally; alloc_stalls?: Tally;
    unwatched?: {feature: string, reason: string}[];
}

/** Times are from the process's `begin_us`. Verdicts, titles and kinds are places in `words`, or -1. */
interface Lane {
    marks: [us: number, ns: number, verdict: number, title: number, kind: number][];
    bins: [us: number, max_ns: number, verdict: number, count: number, total_ns: number][];
    bin_us: number;
}

interface Process {
    id: number; begin_us: number; end_us: number;
    summary: Summary; attach?: Attach; detach_reason?: string; lost?: Numbers;
    /** Of the records that were read, whatever the page kept. */
    counts: Partial<Record<LaneName, number>>; lock_count: number; finding_count: number;
    /** These hold what there was room for. */
    findings: Finding[]; locks: ContendedLock[]; details: Detail[];
    lanes?: Partial<Record<LaneName, Lane>>;
    tables?: {by_cause?: Tally[], by_phase?: Tally[], shortened?: boolean};
}

interface Contents {
    version: string; words: string[]; lost: Numbers;
    process_count: number; skip_count: number; pause_count: number; stopped_ns: number;
    skips: Attach[]; worst_pauses: Detail[]; processes: Process[]; fleet?: Summary;
}

// What the page makes of it.

/** An event, or a bin of them, whose `ns` and `verdict` are those of its longest. */
interface Mark {
    lane: LaneName; begin_us: number; end_us: number; ns: number;
    verdict?: string; title?: string; kind?: string;
    detail?: Detail; finding?: Finding; bin?: {count: number, total_ns: number}; row?: number;
}

interface Span { begin_us: number; end_us: number }
/** `event` is the key of the mark that is selected on the timeline, and `open` has those of the open rows. */
interface View {
    process?: Process; zoom?: Span; event?: string; open: string[];
    sort?: string; reversed: boolean; filter: string;
}

/** `orders` are the words for its first order and for the reverse. */
interface Column {
    key: string; heading: string; orders: [string, string]; descends?: boolean;
    value: (process: Process) => number | string | undefined;
}

/** The ends of a logarithmic axis, as powers of ten. */
interface Powers { least: number; most: number }
type Child = Node | string | undefined | false;
