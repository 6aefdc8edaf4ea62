import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { LogPart } from '../../inspect/log-text.ts';
import { count } from '../../runtime/words.ts';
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
    const all = parts.flatMap((part) => ('text' in part && part.text ? part.text.split('\n') : []));
    const lines = all.filter((line) => line.toLowerCase().includes(search));
    return {
      found: lines.length,
      shown: lines.slice(-MOST_LINES).map((text, n) => <Line key={n} text={text} search={search} />),
    };
  }, [parts, search]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [shown]);
  if (found === 0) return <Empty>{search ? 'No line has this text.' : 'This file is empty.'}</Empty>;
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
          {count(found, 'line')}
        </span>
        {parts.map((part) => 'remark' in part && <span key={part.remark}>{part.remark.replace(/:$/, '.')}</span>)}
      </footer>
    </>
  );
}

/** The page cannot know how many TaskManagers there have been. The answer for one too many says so. */
const processesUpTo = (last: number): [string, string][] => [
  ['', 'JobManager'],
  ...Array.from({ length: last }, (_, n): [string, string] => [String(n + 1), `TaskManager ${n + 1}`]),
];

export function Logs({ id, query }: { id: string; query: Place['query'] }): VNode {
  const { taskmanager, stream = 'log', run, search = '', paused } = query;
  const asked = new URLSearchParams({ stream, ...(taskmanager && { taskmanager }), ...(run && { run }) });
  const log = usePolled<LogPart[]>(`${id}/log?${asked.toString()}`, paused ? undefined : 2000);
  return (
    <section class="card" aria-label="Logs">
      <div class="controls">
        <Search name="search" label="Search" value={search} hint="Only lines with this text" />
        <Choice
          name="run"
          label="Run"
          value={run}
          options={[['', 'Current'], ...(run ? [[run, run.slice(0, 8)] as [string, string]] : [])]}
        />
        <Choice
          name="taskmanager"
          label="Process"
          value={taskmanager}
          options={processesUpTo(Math.min(Number(taskmanager) || 0, 1000) + 8)}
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
      <Loaded from={log}>{(parts) => <Lines parts={parts} search={search.toLowerCase()} />}</Loaded>
    </section>
  );
}
