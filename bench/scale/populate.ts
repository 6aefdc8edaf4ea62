/** Launching thousands of jobs would take most of a run. So the operator launches one, and the rest are its copies. */
import { randomBytes } from 'node:crypto';
import PQueue from 'p-queue';
import { eventually } from '../../sandbox/eventually.ts';
import type { FlinkJob } from '../../src/api/flink-job.ts';
import { workFolder } from '../../src/ledger/hosting.ts';
import { journalFormat, ledgerOf } from '../../src/ledger/job/codec.ts';
import { digestOf } from '../../src/ledger/journal.ts';
import { HOUR } from '../../src/runtime/clock.ts';
import { isReady, type Name, nameOf, pathTo } from './fleet.ts';
import { holding } from './model/hdfs.ts';
import type { Application } from './model/yarn.ts';
import { applicationOf, type Stage } from './stage.ts';

/** Enough to fill the ledger's history, so that it is as large as after years of work. */
const UPGRADES = 12;

export interface Original {
  job: FlinkJob;
  configMap: { metadata: Name & { labels: object; ownerReferences: object[] }; data: object };
  application: Application;
}

const configMapsIn = (namespace: string): string => `/api/v1/namespaces/${namespace}/configmaps`;

function isAtRest(job: FlinkJob | undefined): boolean {
  const ledger = isReady(job) && ledgerOf(job);
  return (
    ledger &&
    !ledger.needsPrune &&
    !ledger.probation &&
    ledger.hosts.length === 1 &&
    ledger.journal.digest === digestOf(journalFormat, ledger)
  );
}

/** Gives the job a saved day of peaks, so that it has advice on memory. A stopped operator stays stopped. */
export async function withAdvice({ operator, fleet, hdfs }: Stage, { job, ...original }: Original): Promise<Original> {
  if (!job.status?.sizing) return { job, ...original };
  const [ledger, until] = [ledgerOf(job), Date.now() - HOUR];
  const peak = { live: 60, native: 320, children: 0, metaspace: 75, managed: 0, network: 2 };
  const day = { from: until - 24 * HOUR, until, jobManager: peak, taskManager: peak, heapState: 0, diskState: 2 };
  const content = holding(Buffer.from(JSON.stringify({ format: 1, periods: [day] })));
  for (const each of ledger.stateFolders) hdfs.write(`${workFolder(ledger, each)}/memory/${until}.json`, content);
  await operator.start();
  await fleet.until(
    job.metadata,
    'advised',
    (each) => isAtRest(each) && each?.status?.sizing?.taskManager !== undefined,
  );
  await operator.stop();
  return { ...original, job: await fleet.api.send({ path: pathTo(job.metadata) }) };
}

/** Leaves the operator stopped. */
export async function launchOriginal(stage: Stage, upgrades = UPGRADES): Promise<Original> {
  const { operator, fleet } = stage;
  const name = nameOf(0);
  await operator.start();
  await fleet.create(name);
  await fleet.until(name, 'Ready', isReady);
  for (let n = 0; n < upgrades; n += 1) await fleet.upgrade(name);
  await fleet.until(name, 'at rest', isAtRest);
  await operator.stop();
  return {
    job: await fleet.api.send({ path: pathTo(name) }),
    configMap: await fleet.api.send({ path: `${configMapsIn(name.namespace)}/${name.name}-flink-client` }),
    application: applicationOf(stage, name),
  };
}

/** Copies the resource, its ConfigMap, its application and its folder, under other names, ids and addresses. */
async function copy({ fleet, yarn, hdfs }: Stage, original: Original, name: Name): Promise<void> {
  const { job, configMap, application: model } = original;
  const { metadata } = await fleet.create({ ...name, finalizers: job.metadata.finalizers }, job.spec);
  const application = yarn.accept(yarn.newId());
  await yarn.boot(application);

  const [was, is] = [model, application].map(({ rest }) => rest?.address.split(':') ?? []);
  const substitutes = new Map([
    [job.metadata.namespace, name.namespace],
    [job.metadata.name, name.name],
    [job.metadata.uid, metadata.uid],
    [`observedGeneration":${job.metadata.generation}`, `observedGeneration":${metadata.generation}`],
    [`"generation":${job.metadata.generation}`, `"generation":${metadata.generation}`],
    [job.status?.job?.id, randomBytes(16).toString('hex')],
    [model.id.replace('application_', ''), application.id.replace('application_', '')],
    [model.node, application.node],
    [was?.[0], is?.[0]],
    [was?.[1], is?.[1]],
  ]);
  const words = new RegExp(
    `(?<![\\da-f])(${[...substitutes.keys()].join('|').replaceAll('.', '\\.')})(?![\\da-f])`,
    'g',
  );
  const renamed = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value).replace(words, (word) => substitutes.get(word) ?? word)) as T;

  for (const each of model.jobManager.jobs.values())
    application.jobManager.put({ ...renamed(each), since: each.since - HOUR });
  for (const [id, jar] of model.jobManager.jars) application.jobManager.jars.set(id, jar);
  for (const { folder } of ledgerOf(job).stateFolders) hdfs.copy(folder, renamed(folder), renamed);

  const twin = { ...job, metadata, status: renamed(job.status) };
  const ledger = ledgerOf(twin);
  const status = {
    ...twin.status,
    ledger: journalFormat.encode({
      ...ledger,
      journal: { ...ledger.journal, digest: digestOf(journalFormat, ledger) },
    }),
  };
  await fleet.api.send({ method: 'PUT', path: `${pathTo(name)}/status`, body: { ...twin, status } });
  const { labels, ownerReferences } = configMap.metadata;
  const body = renamed({ metadata: { name: configMap.metadata.name, labels, ownerReferences }, data: configMap.data });
  await fleet.api.send({ method: 'POST', path: configMapsIn(name.namespace), body });
}

/** Adds copies until there are so many jobs. The operator must be stopped. */
export async function populate(stage: Stage, original: Original, size: number): Promise<void> {
  const { jobs } = stage.fleet;
  const names = Array.from({ length: size }, (_, n) => nameOf(n)).slice(jobs.list().length);
  await new PQueue({ concurrency: 16 }).addAll(names.map((name) => () => copy(stage, original, name)));
  await eventually(() => jobs.list().filter(isReady).length === size);
}
