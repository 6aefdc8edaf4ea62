import type { FlinkBlueGreenJob } from '../api/flink-blue-green-job.ts';
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkRollout } from '../api/flink-rollout.ts';
import type { FlinkSavepoint } from '../api/flink-savepoint.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import type { Flow } from '../flink/flink.ts';
import type { Spool } from '../flink/spool.ts';
import type { Core, Store } from '../kube/store.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Ids } from '../runtime/ids.ts';
import type { Log } from '../runtime/log.ts';
import type { LaunchLimiters } from './admission/launch-limiter.ts';
import type { Sightings } from './hosts/sightings.ts';
import type { Profile } from './job/sizing/profile.ts';
import type { Tenants } from './tenants.ts';

/** All that the controllers can reach. The simulation supplies the same with models behind it. */
export interface Context {
  clock: Clock;
  ids: Ids;
  log: Log;
  core: Core;
  tenants: Tenants;
  spool: Spool;
  jobs: Store<FlinkJob>;
  blueGreenJobs: Store<FlinkBlueGreenJob>;
  sessions: Store<FlinkSession>;
  savepoints: Store<FlinkSavepoint>;
  clusters: Store<YarnCluster>;
  rollouts: Store<FlinkRollout>;
  /** The namespaces that the stores cover. Absent: all. */
  namespaces?: string[];
  /** Where the operator keeps its keys. Absent in a rehearsal. */
  ownNamespace?: string;
  /** The Lease that this operator holds, as `namespace/name`, if it has one. */
  lease?: string;
  /** Absent in a rehearsal, which launches nothing. */
  launchLimiters?: LaunchLimiters;
  /** Absent in a rehearsal, which does not poll. */
  sightings?: Sightings;
  /** By the uid of each FlinkJob. Absent in a rehearsal too. */
  profiles?: Map<string, Profile>;
  /** Told what changes too often for a FlinkJob's status: when its run last completed a checkpoint, and its flow. */
  meter?: {
    checkpointed(uid: string, run: string, at: number): void;
    measured(uid: string, run: string, flow: Flow): void;
  };
}

export interface Controller {
  stop(): Promise<void>;
}
