/** Tells of what a spec has that will not do what its author expects. `validate` says the same. */
import type { FlinkJob } from '../api/flink-job.ts';
import type { Resource } from '../api/resource.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import { remarkOnRounded, roundedIn } from '../flink/settings.ts';
import { remarksOn } from '../launch/remarks.ts';
import type { Context } from './context.ts';

/** So that a pasted file of options does not flood the Events. */
const MOST_REMARKS = 10;

export const remarksOnCluster = ({ spec }: YarnCluster): string[] => [
  ...roundedIn(spec).map(remarkOnRounded),
  ...[spec, ...spec.tenants].flatMap((layer) => remarksOn(layer)),
];

export function announceRemarks({ core }: Context, about: Resource, remarks: string[]): void {
  const more = remarks.length > MOST_REMARKS ? ['flink-yarn validate lists the rest.'] : [];
  const message = [...remarks.slice(0, MOST_REMARKS), ...more].join('\n');
  if (message) core.emit(about, { type: 'Warning', reason: 'IneffectiveSetting', message });
}

type Observed = FlinkJob | FlinkSession | YarnCluster;

/** True once for each generation, when the operator first reports on it. */
export function isNewlyObserved<R extends Observed>(now: R | undefined, before: R | undefined): now is R {
  if (!now || !before || now.metadata.deletionTimestamp) return false;
  const { generation } = now.metadata;
  return now.status?.observedGeneration === generation && before.status?.observedGeneration !== generation;
}
