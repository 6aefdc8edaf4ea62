import { render, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { figure } from '../../runtime/words.ts';
import { ClusterPage } from './cluster-page.tsx';
import { FleetPage } from './fleet-page.tsx';
import { type Fleet, useFleet, withoutSides } from './fleet.ts';
import { JobPage } from './job-page.tsx';
import { linkTo, type Place, usePlace } from './location.ts';
import { Empty, Notice, TITLES } from './parts.tsx';
import { keepSecret, type Polled } from './requests.ts';
import { RolloutsPage } from './rollouts-page.tsx';

/** Why what is shown may be out of date. It stays in view. */
function Staleness({ fleet: { value, failure: lost } }: { fleet: Polled<Fleet> }): VNode {
  const { failure, absences = {}, currentAt, isSynced, rows = [] } = value ?? {};
  const since =
    currentAt === undefined ? '' : `\nWhat you see is from ${new Date(currentAt).toLocaleTimeString('en-GB')}.`;
  return (
    <div class="staleness">
      {lost && <Notice title={TITLES[lost.code] ?? 'Not available'}>{lost.message + since}</Notice>}
      {failure?.includes('is forbidden') ? (
        <Notice title="You may not see this">{`${failure}\nChoose your namespaces with \`flink-yarn ui -n NAME\`.`}</Notice>
      ) : (
        failure && <Notice title="Disconnected from Kubernetes">{failure + since}</Notice>
      )}
      {!isSynced && !failure && rows.length > 0 && (
        <Notice title="Still loading">{`These are the first ${figure(rows.length)} jobs and sessions.`}</Notice>
      )}
      {Object.entries(absences).map(([lease, absence]) => (
        <Notice key={lease} title="The operator is not at work">
          {absence}
        </Notice>
      ))}
    </div>
  );
}

const PAGES: Record<string, string | undefined> = { '': 'Fleet', rollouts: 'Rollouts', cluster: 'Cluster' };

function Page({ place: { path, query }, fleet }: { place: Place; fleet: Fleet }): VNode | null {
  const { rows, rollouts = [], isSynced, failure } = fleet;
  if (!isSynced && rows.length === 0) return failure ? null : <Empty>Loading…</Empty>;
  if (path === 'rollouts') return <RolloutsPage rollouts={rollouts} />;
  return path === 'cluster' ? (
    <ClusterPage rows={withoutSides(rows)} query={query} />
  ) : (
    <FleetPage fleet={fleet} query={query} />
  );
}

/** Whether all of the page may be out of date. A list greys the rows of an absent operator by itself. */
function isStale({ value, failure: lost }: Polled<Fleet>, path: string): boolean {
  const { failure, rows = [], absences = {} } = value ?? {};
  const isDisconnected = failure !== undefined && !failure.includes('is forbidden');
  return lost !== undefined || isDisconnected || (rows.find(({ id }) => id === path)?.lease ?? '') in absences;
}

function Console(): VNode {
  const [place, fleet] = [usePlace(), useFleet()];
  const { path, query } = place;
  const isJob = /^flink(jobs|bluegreenjobs|sessions)\/[a-z0-9-]+\/[a-z0-9][a-z0-9.-]*$/.test(path);
  const title = isJob ? path.replace(/^\w+\//, '') : (PAGES[path] ?? 'Fleet');
  useEffect(() => void (document.title = `${title} · Flink on YARN`), [title]);
  const { rows = [], namespaces } = fleet.value ?? {};
  return (
    <>
      <header>
        <strong>Flink on YARN</strong>
        <nav aria-label="Pages">
          {Object.entries(PAGES).map(([each, words]) => (
            <a key={each} href={linkTo(each)} aria-current={words === title && 'page'}>
              {words}
            </a>
          ))}
        </nav>
        <span class="dim">{fleet.value && (namespaces?.join(', ') ?? 'All namespaces')}</span>
      </header>
      <Staleness fleet={fleet} />
      <main class={isStale(fleet, path) ? 'stale' : undefined}>
        {isJob && <JobPage key={path} id={path} query={query} rows={rows} />}
        {!isJob &&
          (fleet.value ? <Page place={place} fleet={fleet.value} /> : !fleet.failure && <Empty>Loading…</Empty>)}
      </main>
    </>
  );
}

keepSecret();
render(<Console />, document.body);
