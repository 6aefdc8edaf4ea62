/** Watches the jobs and sessions that the user may see, and tells a page what has changed since it last asked. */
import { absenceOf } from '../access/attendance.ts';
import { flinkJobKind } from '../api/flink-job.ts';
import { type FlinkRollout, flinkRolloutKind } from '../api/flink-rollout.ts';
import { GROUP } from '../api/resource.ts';
import { SILENT } from '../inspect/read-only.ts';
import { type Workload, WORKLOADS } from '../inspect/summary.ts';
import { isAllowed } from '../kube/access-review.ts';
import type { ApiServer } from '../kube/api-server.ts';
import { Cache } from '../kube/cache.ts';
import { collectionOf } from '../kube/collection.ts';
import { Watch } from '../kube/watch.ts';
import { SECOND, systemClock as clock } from '../runtime/clock.ts';
import { randomIds, sameJson } from '../runtime/ids.ts';
import { bestEffort } from '../runtime/observation.ts';
import { idOf, type RolloutRow, rolloutRowOf, type Row, rowOf } from './rows.ts';

export interface FleetChanges {
  /** Versions count anew in each process. */
  process: string;
  /** To ask with next time. */
  version: number;
  rows: Row[];
  removed: string[];
  /** All of them, newest first, if any has changed. */
  rollouts?: RolloutRow[];
  /** By the Lease of each operator that is not at work: since when. */
  absences: Record<string, string>;
  /** Absent: all. */
  namespaces?: string[];
  isSynced: boolean;
  /** Why the rows may be stale or missing. */
  failure?: string;
}

/** All namespaces for somebody who may list them all, and else the one of the kubeconfig. */
export async function visibleNamespaces(api: ApiServer): Promise<string[] | undefined> {
  const everywhere = await isAllowed(api, { verb: 'watch', group: GROUP, resource: flinkJobKind.plural });
  return everywhere ? undefined : [api.namespace];
}

/** How often the Leases are read while a page is open. */
const ATTENDANCE = 5 * SECOND;

export class Fleet {
  readonly #namespaces: string[] | undefined;
  readonly #watches: Watch<Workload>[];
  /** One without a row has been deleted. */
  readonly #entries = new Map<string, { version: number; row?: Row }>();
  readonly #process = randomIds();
  readonly #api: ApiServer;
  readonly #rollouts = new Cache<FlinkRollout>();
  #rolloutsVersion = 1;
  #absences: FleetChanges['absences'] = {};
  #attendedAt = 0;
  #version = 1;
  #isSynced = false;

  constructor(api: ApiServer, namespaces?: string[]) {
    [this.#api, this.#namespaces] = [api, namespaces];
    this.#rollouts.onChange(() => (this.#rolloutsVersion = ++this.#version));
    const ofRollouts = { ...collectionOf(flinkRolloutKind), isOptional: true };
    void new Watch({ api, clock, log: SILENT }, ofRollouts, this.#rollouts).synced;
    this.#watches = WORKLOADS.flatMap((kind) => {
      const cache = new Cache<Workload>();
      cache.onChange((now, before) => this.#note(now, before));
      return (namespaces ?? [undefined]).map(
        (namespace) =>
          new Watch(
            { api, clock, log: SILENT },
            { ...collectionOf(kind), namespace, isOptional: kind.isOptional },
            cache,
          ),
      );
    });
    void Promise.all(this.#watches.map(({ synced }) => synced)).then(() => (this.#isSynced = true));
  }

  since(version: number): FleetChanges {
    if (this.#isSynced && clock.now() > this.#attendedAt + ATTENDANCE) void this.#checkLeases();
    const rollouts = version < this.#rolloutsVersion ? this.#rollouts.list() : undefined;
    const changed = [...this.#entries].filter(([, entry]) => entry.version > version);
    return {
      process: this.#process,
      version: this.#version,
      rows: changed.flatMap(([, { row }]) => row ?? []),
      removed: changed.flatMap(([id, { row }]) => (row ? [] : id)),
      rollouts: rollouts
        ?.sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp))
        .map(rolloutRowOf),
      absences: this.#absences,
      namespaces: this.#namespaces,
      isSynced: this.#isSynced,
      failure: this.#watches.find(({ failure }) => failure)?.failure,
    };
  }

  /** A Kubernetes that does not answer shows in the watches. */
  async #checkLeases(): Promise<void> {
    this.#attendedAt = clock.now();
    const leases = new Set([...this.#entries.values()].flatMap(({ row }) => row?.lease ?? []));
    const found = [...leases].map(async (lease) => [lease, await bestEffort(absenceOf(this.#api, lease))]);
    this.#absences = Object.fromEntries((await Promise.all(found)).filter(([, absence]) => absence)) as Record<
      string,
      string
    >;
  }

  #note(now: Workload | undefined, before: Workload | undefined): void {
    const resource = now ?? before;
    if (!resource) return;
    const [id, row] = [idOf(resource), now && rowOf(now)];
    if (!sameJson(row, this.#entries.get(id)?.row)) this.#entries.set(id, { version: ++this.#version, row });
  }
}
