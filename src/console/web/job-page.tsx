/** The page of a job, a FlinkBlueGreenJob or a session. */
import type { VNode } from 'preact';
import type { LiveStatus } from '../../inspect/live-status.ts';
import { span } from '../../runtime/words.ts';
import type { Details, SavepointRow } from '../details.ts';
import type { Row } from '../rows.ts';
import { Actions } from './actions.tsx';
import { Name } from './fleet-page.tsx';
import { linkTo, type Place } from './location.ts';
import { Logs } from './logs.tsx';
import { JobOverview, SessionOverview, useSamples } from './overview.tsx';
import { Ago, Card, Facts, Loaded, Next, Phase, Table } from './parts.tsx';
import { usePolled } from './requests.ts';
import { Timeline } from './timeline.tsx';

const TABS = { overview: 'Overview', timeline: 'Timeline', savepoints: 'Savepoints', logs: 'Logs' };

/** Reconciling and Stalled only repeat what Ready says, and so may the others. */
function State({ job: { status, health, waiting, next } }: { job: Details }): VNode {
  const all = (status?.conditions ?? []).filter(({ type }) =>
    ['Ready', 'Degraded', 'RolledBack', 'Outdated'].includes(type),
  );
  const shown = all.filter(({ message }, n) => all.findLastIndex((each) => each.message === message) === n);
  return (
    <section class={`card state ${health}`} aria-label="State">
      {waiting && <p role="status">{waiting}</p>}
      {shown.map(({ type, reason, message, lastTransitionTime }) => (
        <p key={type}>
          <strong>{type === 'Ready' || type === reason ? reason : `${type}: ${reason}`}</strong>{' '}
          <span class="dim">for {span(Date.now() - Date.parse(lastTransitionTime))}</span>
          <span class="prose">{message}</span>
        </p>
      ))}
      <Next step={next} />
    </section>
  );
}

function Savepoints({ job }: { job: Details }): VNode {
  const savepoints = usePolled<SavepointRow[]>(`${job.id}/savepoints`, 2000);
  const { lastSavepoint, job: run } = job.status ?? {};
  return (
    <Card title="Savepoints">
      <Facts values={{ 'Last savepoint': lastSavepoint?.path, 'This run started from': run?.restoredFrom }} />
      <Loaded from={savepoints}>
        {(rows) => (
          <Table
            heads={['FlinkSavepoint', 'Asked for', 'Phase', 'Where']}
            empty="This job has no FlinkSavepoint."
            rows={rows.map(({ name, createdAt, phase, detail }) => ({
              key: name,
              cells: [name, <Ago time={createdAt} />, phase, <span class="prose">{detail}</span>],
            }))}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Sides({ job, rows }: { job: Details; rows: Row[] }): VNode {
  const sides = rows.filter(({ namespace, owner }) => namespace === job.namespace && owner === job.name);
  return (
    <Card title="Sides">
      <Table
        heads={['FlinkJob', 'Role', 'Phase', 'Note', 'Created']}
        empty="It has no FlinkJob yet."
        rows={sides.map((row) => ({
          key: row.id,
          cells: [
            <Name row={row} />,
            row.name.endsWith(`-${job.active}`) ? 'Active' : job.phase === 'Upgrading' ? 'Next' : 'Leaving',
            <Phase row={row} />,
            <span class="prose">{row.concern}</span>,
            <Ago time={row.createdAt} />,
          ],
        }))}
      />
    </Card>
  );
}

function Views({ job, query, rows }: { job: Details; query: Place['query']; rows: Row[] }): VNode {
  // The plots go on collecting under every tab.
  const live = usePolled<LiveStatus>(`${job.id}/live`, 3000);
  const samples = useSamples(live.value);
  const tabs = Object.entries(TABS).filter(([each]) => !job.isSession || each === 'overview' || each === 'logs');
  const tab = tabs.find(([each]) => each === query.tab)?.[0] ?? 'overview';
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {tabs.map(([each, words]) => (
          <a key={each} href={linkTo(job.id, { tab: each })} aria-current={each === tab && 'page'}>
            {words}
          </a>
        ))}
      </nav>
      {tab === 'overview' &&
        (job.isSession ? (
          <SessionOverview session={job} live={live.value} rows={rows} />
        ) : (
          <JobOverview job={job} live={live} samples={samples} />
        ))}
      {tab === 'timeline' && <Timeline id={job.id} />}
      {tab === 'savepoints' && <Savepoints job={job} />}
      {tab === 'logs' && <Logs job={job} query={query} taskManagers={live.value?.taskManagers} />}
    </>
  );
}

const Title = ({ job }: { job: Details }): VNode => (
  <div class="title">
    <h1>
      <a class="dim" href={linkTo('', { namespace: job.namespace })}>
        {job.namespace}/
      </a>
      {job.name}
    </h1>
    <Phase row={job} />
    {job.owner && <a href={linkTo(`flinkbluegreenjobs/${job.namespace}/${job.owner}`)}>A side of {job.owner}</a>}
    <Actions job={job} />
  </div>
);

export function JobPage({ id, query, rows }: { id: string; query: Place['query']; rows: Row[] }): VNode {
  return (
    <Loaded from={usePolled<Details>(id, 1000)}>
      {(job) => (
        <>
          <Title job={job} />
          <State job={job} />
          {job.active ? <Sides job={job} rows={rows} /> : <Views job={job} query={query} rows={rows} />}
        </>
      )}
    </Loaded>
  );
}
