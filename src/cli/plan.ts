import { type FlinkSession, flinkSessionKind } from '../api/flink-session.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import { reportOf } from '../controllers/loop/tasks.ts';
import { linesOf, type StateReport } from '../flink/verdicts.ts';
import { NotYet, Refused } from '../runtime/problem.ts';
import { type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import { SelfService } from '../access/self-service.ts';
import { contextOf } from '../inspect/read-only.ts';
import { connector } from '../operator/connect.ts';
import { refuseAny } from '../manifests/mistakes.ts';
import { type FileOptions, readManifests } from '../manifests/read.ts';
import { type Admitted, admitAll, titleOf } from '../manifests/review.ts';
import { applied } from '../manifests/applied.ts';
import { forecastBlueGreen } from '../inspect/blue-green.ts';
import { lookingOnly } from '../inspect/dry-run.ts';
import { type Forecast, forecastFor, held } from '../inspect/forecast.ts';
import { maskedForecast } from '../inspect/masking.ts';
import { favoursLastState } from '../inspect/pause.ts';
import { isBlueGreen, isJob, type JobOrSession, type Workload, WORKLOADS } from '../inspect/summary.ts';
import { size } from '../runtime/words.ts';
import { preflight } from './preflight.ts';
import { facts, type Format, paint, print, printData, remark } from './terminal.ts';

type Options = FileOptions & KubeOptions & { output?: Format; preflight?: boolean };

const HEADLINES: Record<Forecast['effect'], string> = {
  none: paint('green', 'nothing restarts'),
  start: paint('green', 'would start'),
  adopt: paint('green', 'would adopt a running job, with no restart'),
  rescale: paint('yellow', 'would rescale in place, with no savepoint and no new run'),
  restart: paint('yellow', 'would restart'),
  switch: paint('yellow', 'would switch to its other side, with no pause'),
  stop: paint('yellow', 'would stop'),
  wait: paint('yellow', 'would wait'),
  refused: paint('red', 'would be refused, and whatever runs now is left running'),
  unknown: paint('red', 'cannot be planned just now'),
};

const PATHS = {
  'in-place': 'in place: the same Flink cluster runs the new job',
  handover: 'handover: a new Flink cluster is ready before the old one is let go',
  'stop-first': 'stop first: nothing runs until a new Flink cluster is up',
};

const STOPS = { savepoint: 'stops with a savepoint', cancel: 'is cancelled' };

const STATES: Record<string, string> = {
  empty: 'no state',
  savepoint: 'that savepoint',
  checkpoint: "the old run's newest checkpoint",
};

function pauseIn({ pause, path, stop }: Forecast): string | undefined {
  if (!pause) return undefined;
  const start = path === 'stop-first' ? ', plus the start of the new cluster' : '';
  const both = `about ${pause.savepoint} s with a savepoint and ${pause.lastState} s with last-state, for ${size(pause.stateBytes)} of state${start}`;
  const advice = 'job.upgradeMode: last-state would be much shorter. It repeats about a second of records.';
  return stop === 'savepoint' && favoursLastState(pause) ? `${both}\n${advice}` : both;
}

const describe = (title: string, { effect, path, stop, from, pause, operators, note }: Forecast): string[] => [
  `${paint('bold', title)}: ${HEADLINES[effect]}`,
  ...facts({
    Path: path && PATHS[path],
    'Old run': stop && STOPS[stop],
    'Starts from': from && (STATES[from] ?? from),
    State: operators?.join('\n'),
    Pause: pauseIn({ effect, path, stop, pause }),
    [effect === 'refused' || effect === 'unknown' ? 'Cause' : 'Note']: note,
  }),
];

/** The job's own YarnClusters, each as the files would leave it. */
async function clustersFor(kube: Kubernetes, names: string[], admitted: Admitted[]): Promise<YarnCluster[]> {
  const live = (await Promise.all([...new Set(names)].map((name) => kube.clusters(name)))).flat();
  const edited = admitted
    .filter(({ resource }) => resource.kind === 'YarnCluster')
    .map((item) =>
      applied(
        item,
        live.find(({ metadata }) => metadata.name === item.resource.metadata.name),
      ),
    );
  return [...edited, ...live];
}

async function forecast(kube: Kubernetes, item: Admitted, admitted: Admitted[], options: Options): Promise<Forecast> {
  const { namespace, name } = item.resource.metadata;
  const all = await kube.in(namespace).workloads({});
  const live = all.find(({ kind, metadata }) => kind === item.resource.kind && metadata.name === name);
  if (live?.metadata.deletionTimestamp)
    return { effect: 'wait', note: 'It is being deleted. Apply it once it has gone.' };
  const resource = applied(item, live);
  const asking = { all, admitted, options };
  if (!isBlueGreen(resource)) return forecastHosted(kube, resource, asking);
  return forecastBlueGreen(resource, all.filter(isJob), (job) => forecastHosted(kube, job, asking));
}

function passed(found: Forecast, report: StateReport | undefined): Forecast {
  const carriesState = found.effect === 'restart' && found.from !== 'empty';
  const doubt = carriesState && !report?.isChecked ? 'Whether each operator keeps its state could not be checked.' : '';
  const note = ['The preflight has passed.', doubt, found.note].filter(Boolean).join(' ');
  return { ...found, note, ...(report?.verdicts.length && { operators: linesOf(report) }) };
}

function forecastHosted(
  kube: Kubernetes,
  resource: JobOrSession,
  { all, admitted, options }: { all: Workload[]; admitted: Admitted[]; options: Options },
): Promise<Forecast> {
  const { namespace, name } = resource.metadata;
  const [jobs, sessions] = [
    all.filter(isJob),
    all.filter((each): each is FlinkSession => each.kind === flinkSessionKind.kind),
  ];
  const live = [...jobs, ...sessions].find(({ kind, metadata }) => kind === resource.kind && metadata.name === name);

  async function directly(): Promise<Forecast> {
    const clusters = await clustersFor(kube, [resource.spec.cluster, (live ?? resource).spec.cluster], admitted);
    const snapshot = { clusters, jobs, sessions };
    const looking = contextOf(kube.core, lookingOnly(connector(kube.core)), snapshot);
    const found = await maskedForecast(looking, resource, forecastFor(looking, resource));
    if (!isJob(resource) || !options.preflight || !['start', 'restart'].includes(found.effect)) return found;
    if (!resource.spec.job.sql)
      remark(`Running the main() of ${name}. Its job does not start, but all else that it does is real.`);
    const tried = preflight(contextOf(kube.core, connector(kube.core), snapshot), resource).then(
      (report) => passed(found, report),
      (error: unknown) => (error instanceof NotYet ? { ...found, note: error.message } : held(reportOf(error))),
    );
    return maskedForecast(looking, resource, tried);
  }

  // Self-service starts no JobManager, and takes no YarnCluster from its caller.
  if (options.preflight || admitted.some((each) => each.resource.kind === 'YarnCluster')) return directly();
  return new SelfService(kube.in(namespace)).orDirectly((service) => service.plan(resource), directly);
}

export async function run(options: Options): Promise<void> {
  const reading = await readManifests(options);
  const kube = new Kubernetes(options);
  const [admitted, mistakes] = admitAll(reading, kube.namespace);
  refuseAny(mistakes);
  const plannable = admitted.filter(({ resource }) => WORKLOADS.some(({ kind }) => kind === resource.kind));
  if (plannable.length === 0) throw new Refused('NoManifests', 'The files hold no FlinkJob or FlinkSession to plan.');
  const forecasts = [];
  for (const item of plannable) {
    const found = await forecast(kube, item, admitted, options);
    forecasts.push({ resource: titleOf(item.resource), ...found });
    if (!options.output) print(...describe(titleOf(item.resource), found));
    if (found.effect === 'refused' || found.effect === 'unknown') process.exitCode = 1;
  }
  if (options.output) printData(options.output, forecasts);
}
