import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { History } from '../../inspect/history.ts';
import type { LogPart } from '../../inspect/log-text.ts';
import { count, span } from '../../runtime/words.ts';
import type { Details } from '../details.ts';
import type { Place } from './location.ts';
import { Choice, Empty, Loaded, Search } from './parts.tsx';
import { usePolled } from './requests.ts';

const MOST_LINES = 2000;

function Line({ text, search }: { text: string; search: string }): VNode {
  const at = search ? text.toLowerCase().indexOf(search) : -1;
  const tone = / (ERROR|FATAL) /.test(text) ? 'stalled' : / WARN /.test(text) ? 'degraded' : undefined;
  const end = at + search.length;
  return (
    <div class={tone}>
      {at < 0 ? (
        text
      ) : (
        <>
          {text.slice(0, at)}
          <mark>{text.slice(at, end)}</mark>
          {text.slice(end)}
        </>
      )}
    </div>
  );
}

function Lines({ parts, search }: { parts: LogPart[]; search: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const { found, shown } = useMemo(() => {
    const lines = parts.flatMap((part) => ('text' in part && part.text ? part.text.split('\n') : []));
    return {
      found: lines.length,
      shown: lines.slice(-MOST_LINES).map((text, n) => <Line key={n} text={text} search={search} />),
    };
  }, [parts, search]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [shown]);
  const remarks = parts.flatMap((part) => ('remark' in part ? part.remark.replace(/:$/, '.') : []));
  if (found === 0) return <Empty>{remarks.join(' ') || 'This file is empty.'}</Empty>;
  return (
    <>
      <div
        ref={box}
        class="log"
        tabIndex={0}
        role="region"
        aria-label="Log"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8)
        }
      >
        {shown}
      </div>
      <footer>
        <span>
          {found > MOST_LINES && `The last ${MOST_LINES} of `}
          {count(found, 'line')} shown.
        </span>
        <span>{remarks.join(' ')}</span>
      </footer>
    </>
  );
}

/** The value of `run` for the JobManager before this one. */
export const PREVIOUS = 'previous';

/** Those that have ended come after the live ones. The answer for one too many lists them all. */
const processesOf = (live: number, chosen: number): [string, string][] => [
  ['', 'JobManager'],
  ...Array.from({ length: Math.max(live, chosen) }, (_, n): [string, string] => [
    String(n + 1),
    `TaskManager ${n + 1}`,
  ]),
  [String(Math.max(live, chosen) + 1), 'One that has ended'],
];

function useRuns({ id, isSession }: Details): [string, string][] {
  const { entries = [] } = usePolled<History>(isSession ? id : `${id}/history`).value ?? {};
  return entries.flatMap((each): [string, string][] =>
    each.kind === 'run'
      ? [[each.job, `${each.occasion ?? 'Run'} ${each.job.slice(0, 8)}, ${span(Date.now() - each.at)} ago`]]
      : [],
  );
}

/** The text once the typing has paused, since each search reads the whole log. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), 300);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

export function Logs({
  job,
  query,
  taskManagers = 0,
}: {
  job: Details;
  query: Place['query'];
  taskManagers?: number;
}): VNode {
  const { taskmanager, stream = 'log', run, search = '', paused } = query;
  const [runs, sought] = [useRuns(job), useSettled(search)];
  const which: Record<string, string> = run === PREVIOUS ? { previous: 'true' } : run ? { run } : {};
  const asked = new URLSearchParams({ stream, search: sought, ...(taskmanager && { taskmanager }), ...which });
  const log = usePolled<LogPart[]>(`${job.id}/log?${asked.toString()}`, paused ? undefined : sought ? 5000 : 2000);
  return (
    <section class="card" aria-label="Logs">
      <div class="controls">
        <Search name="search" label="Search" value={search} hint="Text in the whole log" />
        <Choice
          name="run"
          label="Run"
          value={run}
          options={[['', 'Current'], [PREVIOUS, 'The previous JobManager'], ...runs]}
        />
        <Choice
          name="taskmanager"
          label="Process"
          value={taskmanager}
          options={processesOf(Math.min(taskManagers, 1000), Math.min(Number(taskmanager) || 0, 1000))}
        />
        <Choice
          name="stream"
          label="File"
          value={stream}
          options={[
            ['log', 'Log'],
            ['out', 'Standard output'],
            ['err', 'Standard error'],
          ]}
        />
        <Choice
          name="paused"
          label="New lines"
          value={paused}
          options={[
            ['', 'Follow'],
            ['true', 'Pause'],
          ]}
        />
      </div>
      <Loaded from={log}>{(parts) => <Lines parts={parts} search={sought.toLowerCase()} />}</Loaded>
    </section>
  );
}
