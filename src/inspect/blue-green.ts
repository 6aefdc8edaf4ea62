/** What applying a FlinkBlueGreenJob would do, from the forecast for its active side. */
import { type FlinkBlueGreenJob, minHealthyOf, nameOfSide, otherThan } from '../api/flink-blue-green-job.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { carriesState, needsSwitch, specForActive } from '../controllers/blue-green/edits.ts';
import { dangerOfOverlap, whyNoOverlap } from '../controllers/blue-green/overlap.ts';
import { ledgerOf } from '../ledger/blue-green.ts';
import { digest, sameJson } from '../runtime/ids.ts';
import { figure } from '../runtime/words.ts';
import { type Forecast, held } from './forecast.ts';
import { newResource } from './read-only.ts';

export async function forecastBlueGreen(
  resource: FlinkBlueGreenJob,
  jobs: FlinkJob[],
  forecastJob: (job: FlinkJob) => Promise<Forecast>,
): Promise<Forecast> {
  const {
    apiVersion,
    metadata,
    spec: { template, cutover },
  } = resource;
  const ledger = ledgerOf(resource);
  const { active, next, rejected } = ledger;
  if (rejected?.spec === digest(resource.spec)) return held({ state: 'stalled', ...rejected.cause });
  if (next?.template === digest(template.spec)) return { effect: 'wait', note: 'The switch to it is under way.' };
  const name = nameOfSide(metadata.name, active.side);
  const [live, spec] = [jobs.find((job) => job.metadata.name === name), specForActive(template.spec, ledger)];
  const base =
    live ?? newResource({ apiVersion, kind: flinkJobKind.kind }, { name, namespace: metadata.namespace }, spec);
  const generation = base.metadata.generation + Number(!sameJson(spec, base.spec));
  // Whatever the active side would refuse, the other would too.
  const found = await forecastJob({ ...base, spec, metadata: { ...base.metadata, generation } });
  const notes = (...all: (string | false | undefined)[]): string | undefined =>
    [next && 'The switch that is under way is given up.', ...all].filter(Boolean).join(' ') || undefined;
  if (!live || !needsSwitch(template.spec, live) || found.effect === 'refused' || found.effect === 'unknown')
    return { ...found, note: notes(found.note) };
  const noOverlap = whyNoOverlap(resource.spec, live);
  if (noOverlap) return { ...found, note: notes(noOverlap, found.note) };
  return {
    effect: 'switch',
    from: carriesState(template.spec, ledger)
      ? `a savepoint of ${name}, which runs on`
      : (spec.job.initialSavepointPath ?? 'empty'),
    note: notes(
      `${nameOfSide(metadata.name, otherThan(active.side))} starts beside ${name}, and both write the same records.`,
      `${name} stops once at most ${figure(cutover.maxPendingRecords)} records wait for the new side and that has worked for ${minHealthyOf(resource.spec)}. It has ${cutover.timeout} more to get there.`,
      dangerOfOverlap(resource.spec, live)?.message,
    ),
  };
}
