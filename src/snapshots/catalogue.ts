/** The FlinkSavepoints of each job. They belong to its name, so they outlive it. */
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkSavepoint } from '../api/flink-savepoint.ts';
import { type Key, keyOf, type Store } from '../kube/store.ts';
import { readableLedgerOf } from '../ledger/savepoint.ts';

export const jobKeyOf = ({ metadata, spec }: FlinkSavepoint): Key => `${metadata.namespace}/${spec.jobName}`;

type Index = Map<Key, FlinkSavepoint[]>;

/** Every pass of every job asks, so the store is not searched each time. */
const indexes = new WeakMap<Store<FlinkSavepoint>, Index>();

function indexOf(store: Store<FlinkSavepoint>): Index {
  const index: Index = new Map();
  const add = (one: FlinkSavepoint): void => void index.set(jobKeyOf(one), [...(index.get(jobKeyOf(one)) ?? []), one]);
  const remove = (one: FlinkSavepoint): void => {
    const rest = index.get(jobKeyOf(one))?.filter(({ metadata }) => metadata.name !== one.metadata.name);
    if (rest?.length) index.set(jobKeyOf(one), rest);
    else index.delete(jobKeyOf(one));
  };
  for (const each of store.list()) add(each);
  store.onChange((now, before) => {
    if (before) remove(before);
    if (now) add(now);
  });
  indexes.set(store, index);
  return index;
}

export const savepointsOf = (store: Store<FlinkSavepoint>, job: FlinkJob): FlinkSavepoint[] =>
  (indexes.get(store) ?? indexOf(store)).get(keyOf(job)) ?? [];

export interface Taken {
  path: string;
  at: number;
}

/** Nothing unless it is complete and here to stay. Its time is that of the request, which precedes the run's stop. */
export function takenBy(savepoint: FlinkSavepoint): Taken | undefined {
  const { request, path } = readableLedgerOf(savepoint) ?? {};
  return request && path !== undefined && !savepoint.metadata.deletionTimestamp ? { path, at: request.at } : undefined;
}

export const newest = (all: (Taken | undefined)[]): Taken | undefined =>
  all.reduce((best, each) => (each && (!best || each.at > best.at) ? each : best), undefined);
