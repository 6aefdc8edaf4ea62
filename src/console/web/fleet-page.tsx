import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { savingOf, totalWaste } from '../../runtime/waste.ts';
import { count, figure, memory } from '../../runtime/words.ts';
import type { Row } from '../rows.ts';
import { FACETS, type Fleet, HEALTHS, matching, valuesOf, whyNone } from './fleet.ts';
import { linkTo, type Place, refine } from './location.ts';
import { Ago, Choice, Empty, optionsOf, Phase, Search, Table } from './parts.tsx';
import { OpenRollouts } from './rollouts-page.tsx';

const PAGE = 50;
const LABELS = {
  namespace: 'Namespace',
  phase: 'Phase',
  queue: 'Queue',
  distribution: 'Flink',
  currency: 'Application',
};

export const Name = ({ row }: { row: Row }): VNode => (
  <a class="name" href={linkTo(row.id)}>
    <span class="dim">{row.namespace}/</span>
    {row.name}
    {row.isSession && <span class="tag">session</span>}
    {row.active && <span class="tag">blue/green</span>}
  </a>
);

const Tiles = ({ rows, chosen, isStale }: { rows: Row[]; chosen?: string; isStale: boolean }): VNode => (
  <div class={isStale ? 'tiles stale' : 'tiles'}>
    {Object.entries(HEALTHS).map(([health, words]) => {
      const number = rows.filter((row) => row.health === health).length;
      return (
        <button
          key={health}
          type="button"
          class={number > 0 ? health : ''}
          aria-pressed={chosen === health}
          onClick={() => refine({ health: chosen === health ? '' : health })}
        >
          <strong>{figure(number)}</strong> {words}
        </button>
      );
    })}
  </div>
);

/** Its first two lines, which open to the whole. */
const Note = ({ row: { concern, findings = [] } }: { row: Row }): VNode => (
  <>
    {concern && (
      <details class="concern">
        <summary>{concern}</summary>
      </details>
    )}
    {[...new Set(findings)].map((reason) => (
      <span key={reason} class="badge degraded">
        {reason}
      </span>
    ))}
  </>
);

function Savings({ rows }: { rows: Row[] }): VNode | null {
  const known = rows.flatMap(({ waste }) => waste ?? []);
  const { held, used = 0, advised } = totalWaste(known);
  return known.length > 0 ? (
    <span>
      With advice: {count(known.length, 'job')}, {memory(held)} held, {memory(used)} used, {memory(advised)} advised
    </span>
  ) : null;
}

export function FleetPage({ fleet, query }: { fleet: Fleet; query: Place['query'] }): VNode {
  const { rows, rollouts = [], absences, namespaces } = fleet;
  const most = Number(query.most) || PAGE;
  const facets = useMemo(() => FACETS.map((field) => ({ field, values: valuesOf(rows, field) })), [rows]);
  const found = useMemo(() => matching(rows, query), [rows, query]);
  const chosen = query.health ? found.filter(({ health }) => health === query.health) : found;
  if (rows.length === 0) return <Empty>There is no job or session yet. Apply a FlinkJob, and it shows here.</Empty>;
  return (
    <>
      <h1 class="unseen">Fleet</h1>
      <Tiles rows={found} chosen={query.health} isStale={found.some(({ lease = '' }) => lease in absences)} />
      <OpenRollouts rollouts={rollouts} />
      <div class="controls">
        <Search name="search" label="Search" value={query.search} hint="Name, id, node or cause" />
        <Search name="labels" label="Labels" value={query.labels} hint="tier=gold" />
        {facets.map(({ field, values }) => (
          <Choice
            key={field}
            name={field}
            label={LABELS[field]}
            value={query[field]}
            options={[['', 'All'], ...optionsOf(values)]}
          />
        ))}
      </div>
      <section class="card fleet" aria-label="Jobs and sessions">
        <Table
          heads={['Name', 'Phase', 'Note', 'Queue', 'Flink', 'Memory', 'Created']}
          empty={whyNone(query, namespaces)}
          rows={chosen.slice(0, most).map((row) => ({
            key: row.id,
            isStale: (row.lease ?? '') in absences,
            cells: [
              <Name row={row} />,
              <Phase row={row} />,
              <Note row={row} />,
              row.queue,
              <span>
                {row.distribution ?? row.version}
                {row.outdated && <span class="tag">outdated</span>}
              </span>,
              row.usage && (
                <span class="figures">
                  {memory(row.usage.memoryMB)}
                  {row.waste && savingOf(row.waste) !== 0 && (
                    <span class="dim">{memory(row.waste.advised)} advised</span>
                  )}
                </span>
              ),
              <Ago time={row.createdAt} />,
            ],
          }))}
        />
      </section>
      <footer>
        <span role="status">
          Showing {figure(Math.min(most, chosen.length))} of {figure(chosen.length)}
        </span>
        {chosen.length > most && (
          <button type="button" onClick={() => refine({ most: String(most + 4 * PAGE) })}>
            Show more
          </button>
        )}
        <Savings rows={chosen} />
        {Object.keys(query).length > 0 && <a href="#/">Clear the filters</a>}
      </footer>
    </>
  );
}
