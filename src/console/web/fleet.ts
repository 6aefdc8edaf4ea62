/** The page's copy of the fleet, and the search in it. */
import { useEffect, useState } from 'preact/hooks';
import { parseSelector, selects } from '../../runtime/labels.ts';
import { sharesOf } from '../../runtime/usage.ts';
import type { FleetChanges } from '../fleet.ts';
import type { Health, Row } from '../rows.ts';
import { ask, failureOf, type Polled, repeat } from './requests.ts';

/** `rows` has all of them, with what needs attention first. */
export type Fleet = Omit<FleetChanges, 'process' | 'version' | 'removed'> & {
  /** When the rows were last known to be current. */
  currentAt?: number;
};

export const HEALTHS: Record<Health, string> = {
  stalled: 'Stalled',
  degraded: 'Degraded',
  progressing: 'In progress',
  healthy: 'Healthy',
  resting: 'At rest',
};

const ORDER = Object.keys(HEALTHS);
const { compare } = new Intl.Collator('en', { numeric: true });
const byUrgency = (a: Row, b: Row): number =>
  ORDER.indexOf(a.health) - ORDER.indexOf(b.health) || compare(a.namespace, b.namespace) || compare(a.name, b.name);

/** A job in a session has that session's queue and Flink. A FlinkBlueGreenJob has its active side's, and holds what both sides do. */
export function completed(known: Map<string, Row>): Row[] {
  function complete(row: Row): Row {
    const { namespace, name, session, active } = row;
    const host = session && known.get(`flinksessions/${namespace}/${session}`);
    if (host) return { ...row, queue: row.queue ?? host.queue, distribution: host.distribution };
    const side = active && known.get(`flinkjobs/${namespace}/${name}-${active}`);
    if (!side) return row;
    const sides = ['blue', 'green'].map((each) => ({
      name,
      usage: known.get(`flinkjobs/${namespace}/${name}-${each}`)?.usage,
    }));
    return { ...complete(side), ...row, owner: undefined, usage: sharesOf(sides)[0] };
  }
  return [...known.values()].map(complete);
}

/** A side shows only on its owner's page. */
export const withoutSides = (rows: Row[]): Row[] => rows.filter(({ owner }) => owner === undefined);

export function useFleet(): Polled<Fleet> {
  const [state, setState] = useState<Polled<Fleet>>({});
  useEffect(() => {
    const known = new Map<string, Row>();
    let last: { process?: string; version: number; rows: Row[] } = { version: 0, rows: [] };
    async function update(): Promise<void> {
      const { process, version, removed, ...changes } = await ask<FleetChanges>(
        `fleet?since=${last.version}`,
        'GET',
        10_000,
      );
      if (last.version > 0 && process !== last.process) {
        known.clear();
        last = { version: 0, rows: [] };
        return update();
      }
      for (const id of removed) known.delete(id);
      for (const row of changes.rows) known.set(row.id, row);
      last = { process, version, rows: version === last.version ? last.rows : completed(known).sort(byUrgency) };
      const { rows } = last;
      setState(({ value }) => ({
        value: {
          ...changes,
          rows,
          rollouts: changes.rollouts ?? value?.rollouts,
          currentAt: changes.failure ? value?.currentAt : Date.now(),
        },
      }));
    }
    return repeat(500, () =>
      update().catch((error: unknown) => setState(({ value }) => ({ value, failure: failureOf(error) }))),
    );
  }, []);
  return state;
}

export const FACETS = ['namespace', 'phase', 'queue', 'distribution', 'currency'] as const;

/** What a filter calls a row that has no queue or distribution yet, and whose spec leaves that to the YarnCluster. */
const BY_DEFAULT = 'Unset';

const valueIn = (row: Row, field: Field): string | undefined =>
  row[field] ?? (field === 'queue' || field === 'distribution' ? BY_DEFAULT : undefined);

type Field = (typeof FACETS)[number] | 'cluster';

export const valuesOf = (rows: Row[], field: Field): string[] =>
  [...new Set(rows.map((row) => valueIn(row, field)))].filter((value) => value !== undefined).sort(compare);

/** What an empty list says. `namespaces` are those that the console watches. */
export function whyNone(query: Record<string, string | undefined>, namespaces: string[] | undefined): string {
  if (!parseSelector(query.labels ?? ''))
    return 'The labels are no selector. Write them as for kubectl, such as tier=gold,!test.';
  if (query.namespace && namespaces && !namespaces.includes(query.namespace))
    return `This console does not watch the namespace ${query.namespace}. Start it with \`flink-yarn ui -n ${query.namespace}\`.`;
  return 'Nothing matches these filters.';
}

export function matching(rows: Row[], query: Record<string, string | undefined>): Row[] {
  const words = (query.search ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  const facets = FACETS.filter((field) => query[field]);
  const selector = parseSelector(query.labels ?? '');
  return withoutSides(rows).filter((row) => {
    if (!facets.every((field) => valueIn(row, field) === query[field]) || !selector || !selects(selector, row.labels))
      return false;
    const text =
      `${row.namespace}/${row.name} ${row.application ?? ''} ${row.concern ?? ''} ${row.findings?.join(' ') ?? ''} ${row.nodes?.join(' ') ?? ''}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
