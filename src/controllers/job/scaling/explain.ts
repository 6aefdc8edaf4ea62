/** A decision's numbers, in words. */
import type { JobVertex } from '../../../flink/flink.ts';
import type { Limit } from '../../../ledger/scaling.ts';
import { shorten } from '../../../runtime/shorten.ts';
import type { Measurement, Rates } from './samples.ts';

export interface Change {
  vertex: JobVertex;
  from: number;
  to: number;
  /** What it would get with nothing in its way. */
  need: number;
  limit?: Limit;
  rates: Rates;
  targetRate: number;
}

const LIMITS: Record<Limit, string> = {
  Breaks: 'the job kept failing with more; mend that, then change resetNonce',
  Ineffective: 'its last scale-up did not help; look for a hot key or a slow service, then change resetNonce',
  KeyGroups: "the program's max parallelism allows no more",
  MaxParallelism: 'autoscaler.maxParallelism allows no more',
  QueueFull: 'the queue has no room for more',
};

const figure = (value: number): number => Number(value.toPrecision(3));

function sentence({ vertex, from, to, need, limit, rates, targetRate }: Change): string {
  const step = to === from ? `stays at ${to}` : `from ${from} to ${to}`;
  const load = `${Math.round(100 * (rates.busy ?? 0))}% busy with ${figure(rates.recordsIn)} of ${figure(targetRate)} records/s`;
  const ofPartitions = vertex.partitions === vertex.maxParallelism && `it reads only ${vertex.partitions} partitions`;
  if (ofPartitions && from > vertex.maxParallelism) return `${vertex.name} ${step}: ${ofPartitions}.`;
  const obstacle = limit && ((limit === 'KeyGroups' && ofPartitions) || LIMITS[limit]);
  return `${vertex.name} ${step}: ${load}${obstacle ? `; it needs ${need}, but ${obstacle}` : ''}.`;
}

export function explain(changes: Change[], measurement: Measurement): string {
  const backlog = Object.values(measurement).reduce((sum, rates) => sum + rates.backlog, 0);
  const sentences = changes.filter(({ from, to, limit }) => from !== to || limit).map(sentence);
  return shorten([...sentences, ...(backlog > 0 ? [`Backlog: ${Math.round(backlog)} records.`] : [])].join(' '), 900);
}
