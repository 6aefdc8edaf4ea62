/** Jobs with a given load, and a look at their status. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../sandbox/eventually.ts';
import { kubectl } from '../../sandbox/kubernetes.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import type { FlinkJobStatus } from '../../src/api/flink-job.ts';
import { SECOND } from '../../src/runtime/clock.ts';

export interface Spec {
  job: object;
  files?: object[];
  flinkConfiguration?: Record<string, string>;
}

export type Load = (sandbox: Sandbox, name: string) => Spec;

/** From now on, so many records a second arrive for the job. */
export function setRate({ dir }: Sandbox, name: string, rate: number): string {
  const file = join(dir, 'logs', `${name}.arrivals`);
  appendFileSync(file, `${Date.now()} ${rate}\n`);
  return file;
}

/** `shape` has the options of test/jobs/throttled/Shaped.java. */
export const shaped =
  (rate: number, shape: string, parallelism = 1, flinkConfiguration = {}): Load =>
  (sandbox, name) => ({
    job: {
      jarURI: 'hdfs:///jobs/shaped.jar',
      parallelism,
      args: [setRate(sandbox, name, rate), ...shape.split(' ').filter(Boolean)],
    },
    flinkConfiguration: { 'taskmanager.numberOfTaskSlots': '4', ...flinkConfiguration },
  });

export const script =
  (...statements: string[]): Load =>
  () => ({ job: { sql: { script: statements.join(';\n') } } });

export const ROCKSDB = { 'state.backend.type': 'rocksdb', 'execution.checkpointing.incremental': 'true' };

export async function statusOf({ kubernetes }: Sandbox, name: string): Promise<FlinkJobStatus> {
  return JSON.parse(
    (await kubectl(kubernetes, ['get', 'flinkjob', name, '-o=jsonpath={.status}'])) || '{}',
  ) as FlinkJobStatus;
}

export const untilStatus = (
  sandbox: Sandbox,
  name: string,
  isMet: (status: FlinkJobStatus) => unknown,
  timeoutMs: number,
): Promise<FlinkJobStatus> =>
  eventually(
    () => statusOf(sandbox, name),
    (status) => Boolean(isMet(status)),
    { what: `${name}: ${isMet.toString()}`, timeoutMs, intervalMs: 5 * SECOND },
  );
