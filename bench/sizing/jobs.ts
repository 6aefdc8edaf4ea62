/** Jobs with a given load, and a look at their status. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import axios from 'axios';
import { eventually } from '../../sandbox/eventually.ts';
import { kubectl } from '../../sandbox/kubernetes.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import { Yarn } from '../../sandbox/yarn.ts';
import type { FlinkJobStatus } from '../../src/api/flink-job.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';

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

export const isWorking = ({ phase, job }: FlinkJobStatus): boolean => phase === 'Running' && job?.health === 'working';

/** The records that wait for the source, if it says. Flink fetches its metrics when it is first asked. */
export async function backlogOf({ jobManager, job }: FlinkJobStatus): Promise<number | undefined> {
  const url = `http://${jobManager?.address}:${jobManager?.restPort}/jobs/${job?.id}`;
  const { data } = await axios.get<{ vertices: { id: string }[] }>(url, { proxy: false });
  await sleep(2 * SECOND);
  const query = 'subtasks/metrics?get=Source__arrivals.pendingRecords';
  const found = await axios.get<{ sum: number }[]>(`${url}/vertices/${data.vertices[0]?.id}/${query}`, {
    proxy: false,
  });
  return found.data[0]?.sum;
}

/** Gives the status once that has been noted. */
export async function killTaskManager(sandbox: Sandbox, name: string): Promise<FlinkJobStatus> {
  const { application } = await statusOf(sandbox, name);
  const victim = new Yarn(sandbox).containers(application?.id ?? '').find(({ role }) => role === 'taskmanager');
  if (!victim) throw new Error(`${name} has no TaskManager.`);
  process.kill(victim.pid, 'SIGKILL');
  const noted = await untilStatus(sandbox, name, (status) => status.lastIncident, 5 * MINUTE);
  const isOver = (status: FlinkJobStatus): boolean =>
    isWorking(status) || status.lastIncident?.message !== noted.lastIncident?.message;
  await untilStatus(sandbox, name, isOver, 5 * MINUTE);
  return noted;
}
