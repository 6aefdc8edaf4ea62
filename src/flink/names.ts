import type { Settings } from './flink.ts';

/** A Flink release as one comparable number: 1.20 is 1020. */
export const release = (major: number, minor: number): number => major * 1000 + minor;

export const OLDEST_RELEASE = release(1, 18);

const ADAPTIVE = 'jobmanager.adaptive-scheduler';

/** Old name → current name, under the first supported release that reads the current one. */
const RENAMED: [since: number, names: Record<string, string>][] = [
  [
    OLDEST_RELEASE,
    {
      'env.java.opts': 'env.java.opts.all',
      'high-availability': 'high-availability.type',
      'recovery.mode': 'high-availability.type',
      'high-availability.zookeeper.path.namespace': 'high-availability.cluster-id',
      'recovery.zookeeper.path.namespace': 'high-availability.cluster-id',
      'high-availability.zookeeper.storageDir': 'high-availability.storageDir',
      'recovery.zookeeper.storageDir': 'high-availability.storageDir',
      'restart-strategy': 'restart-strategy.type',
      'state.backend': 'state.backend.type',
      'state.backend.fs.checkpointdir': 'execution.checkpointing.dir',
      'savepoints.state.backend.fs.dir': 'execution.checkpointing.savepoint-dir',
      'execution.checkpointing.unaligned': 'execution.checkpointing.unaligned.enabled',
      'execution.checkpointing.alignment-timeout': 'execution.checkpointing.aligned-checkpoint-timeout',
      'execution.buffer-timeout': 'execution.buffer-timeout.interval',
      'pipeline.operator-chaining': 'pipeline.operator-chaining.enabled',
      'taskmanager.memory.size': 'taskmanager.memory.managed.size',
      'taskmanager.network.memory.fraction': 'taskmanager.memory.network.fraction',
      'taskmanager.network.memory.min': 'taskmanager.memory.network.min',
      'taskmanager.network.memory.max': 'taskmanager.memory.network.max',
      'task.cancellation-interval': 'task.cancellation.interval',
      'yarn.per-job-cluster.include-user-jar': 'yarn.classpath.include-user-jar',
      'yarn.ship-directories': 'yarn.ship-files',
    },
  ],
  [
    release(1, 20),
    {
      'state.checkpoints.dir': 'execution.checkpointing.dir',
      'state.savepoints.dir': 'execution.checkpointing.savepoint-dir',
      'state.checkpoints.num-retained': 'execution.checkpointing.num-retained',
      'state.checkpoints.create-subdir': 'execution.checkpointing.create-subdir',
      'state.checkpoint-storage': 'execution.checkpointing.storage',
      'state.backend.incremental': 'execution.checkpointing.incremental',
      'state.backend.local-recovery': 'execution.state-recovery.from-local',
      'state.storage.fs.memory-threshold': 'execution.checkpointing.data-inline-threshold',
      'state.storage.fs.write-buffer-size': 'execution.checkpointing.write-buffer-size',
      'execution.savepoint.path': 'execution.state-recovery.path',
      'execution.savepoint.ignore-unclaimed-state': 'execution.state-recovery.ignore-unclaimed-state',
      'execution.savepoint-restore-mode': 'execution.state-recovery.claim-mode',
    },
  ],
  [
    release(2, 0),
    {
      [`${ADAPTIVE}.resource-stabilization-timeout`]: `${ADAPTIVE}.submission.resource-stabilization-timeout`,
      [`${ADAPTIVE}.resource-wait-timeout`]: `${ADAPTIVE}.submission.resource-wait-timeout`,
      [`${ADAPTIVE}.scaling-interval.min`]: `${ADAPTIVE}.executing.cooldown-after-rescaling`,
    },
  ],
];

const RENAMES = RENAMED.flatMap(([since, names]) =>
  Object.entries(names).map(([old, current]) => ({ since, old, current })),
);

const CURRENT = new Map(RENAMES.map(({ old, current }) => [old, current]));

export const currentName = (key: string): string => CURRENT.get(key) ?? key;

const nameIn = (reader: number, key: string): string =>
  RENAMES.find(({ current, since }) => current === key && reader < since)?.old ?? key;

/** Where both spellings are present the current one wins, as it does in Flink. */
function rename<T>(settings: Record<string, T>, name: (key: string) => string): Record<string, T> {
  const entries = Object.entries(settings).filter(
    ([key]) => key === currentName(key) || !Object.hasOwn(settings, currentName(key)),
  );
  return Object.fromEntries(entries.map(([key, value]) => [name(currentName(key)), value]));
}

export const withCurrentNames = (settings: Settings): Settings => rename(settings, (key) => key);

export const withNamesOf = <T>(reader: number, settings: Record<string, T>): Record<string, T> =>
  rename(settings, (key) => nameIn(reader, key));

/** For a cluster of unknown version. Old names alone would not do: they lose to the cluster's own current ones. */
export const withEveryName = (settings: Settings): Settings => ({
  ...withNamesOf(OLDEST_RELEASE, settings),
  ...withCurrentNames(settings),
});
