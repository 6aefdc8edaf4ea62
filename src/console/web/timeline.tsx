import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { History } from '../../inspect/history.ts';
import type { HistoryEntry } from '../../ledger/history.ts';
import { span } from '../../runtime/words.ts';
import { linkTo } from './location.ts';
import { PREVIOUS } from './logs.tsx';
import { Card, Empty, Loaded, Notice } from './parts.tsx';
import { usePolled } from './requests.ts';

const PAGE = 100;

const dated = (time: number): string =>
  new Date(time).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'medium' });

function Run({ id, run }: { id: string; run: HistoryEntry & { kind: 'run' } }): VNode {
  const { job, generation, changes = [], operators = [], restoredFrom, at, endedAt, outcome, message } = run;
  return (
    <div>
      <strong>
        {run.occasion ?? 'Run'}
        {generation !== undefined && `, generation ${generation}`}
      </strong>{' '}
      <span class="dim">{endedAt === undefined ? 'current' : `${outcome} after ${span(endedAt - at)}`}</span>{' '}
      <a href={linkTo(id, { tab: 'logs', run: job })}>Logs of {job.slice(0, 8)}</a>
      {changes.map((change) => (
        <code key={change} class="prose">
          {change}
        </code>
      ))}
      {message && <span class="prose">{message}</span>}
      {restoredFrom && <span class="prose dim">From {restoredFrom}</span>}
      {operators.map((line) => (
        <span key={line} class="prose dim">
          {line}
        </span>
      ))}
    </div>
  );
}

const Event = ({ id, entry }: { id: string; entry: Exclude<HistoryEntry, { kind: 'run' }> }): VNode => (
  <div>
    <strong>{entry.reason}</strong>{' '}
    {entry.kind === 'incident' && entry.count > 1 && (
      <span class="dim">
        {entry.count} times, until {dated(entry.lastAt)}
      </span>
    )}
    {entry.reason === 'JobManagerRestarted' && (
      <a href={linkTo(id, { tab: 'logs', run: PREVIOUS })}>The previous log</a>
    )}
    <span class="prose">{entry.message}</span>
  </div>
);

const TONES = { run: 'healthy', incident: 'stalled', scaling: 'progressing' };

export function Timeline({ id }: { id: string }): VNode {
  const history = usePolled<History>(`${id}/history`, 10_000);
  const [most, setMost] = useState(PAGE);
  return (
    <Card title="Runs, upgrades and incidents">
      <Loaded from={history}>
        {({ entries, leftOut }) => (
          <>
            {leftOut && <Notice title="Only the newest entries are shown">{leftOut}</Notice>}
            {entries.length === 0 && <Empty>This job has not run yet.</Empty>}
            <ol class="timeline">
              {entries.slice(0, most).map((entry, n) => (
                <li key={n} class={TONES[entry.kind]}>
                  <time class="dim">{dated(entry.at)}</time>
                  {entry.kind === 'run' ? <Run id={id} run={entry} /> : <Event id={id} entry={entry} />}
                </li>
              ))}
            </ol>
            {entries.length > most && (
              <button type="button" onClick={() => setMost(most + PAGE)}>
                Show older
              </button>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
