/** The options of Apache's operator and autoscaler that have a field here. docs/from-the-cli.md has the same table. */
import type { Settings } from '../flink/flink.ts';
import { parseDuration } from '../flink/settings.ts';
import { HOUR, MINUTE, SECOND } from '../runtime/clock.ts';

/** Gives nothing for a value that the field cannot have. */
type Convert = (text: string, key: string) => string | number | boolean | undefined;

const isTrue = (text: string): boolean => /^true$/i.test(text.trim());
const number: Convert = (text) => (Number.isFinite(Number(text)) ? Number(text) : undefined);
const either =
  (on: string, off?: string): Convert =>
  (text) =>
    isTrue(text) ? on : off;

const duration: Convert = (text, key) => {
  const millis = parseDuration(text, key);
  return millis % MINUTE === 0 && millis > 0 ? `${millis / MINUTE}m` : `${Math.ceil(millis / SECOND)}s`;
};

/** Cron can say only an interval that divides an hour or a day. Quartz's expressions begin with seconds. */
const schedule: Convert = (text, key) => {
  const [, ...fields] = text.trim().split(/\s+/);
  if (fields.length >= 5)
    return /^[*?]$/.test(fields[4] ?? '') ? fields.slice(0, 5).join(' ').replaceAll('?', '*') : undefined;
  const millis = parseDuration(text, key);
  if (millis === 24 * HOUR) return '0 0 * * *';
  if (millis % HOUR === 0 && (24 * HOUR) % millis === 0) return `0 */${millis / HOUR} * * *`;
  return millis % MINUTE === 0 && HOUR % millis === 0 ? `*/${millis / MINUTE} * * * *` : undefined;
};

/** Each key is without `kubernetes.operator.`, and a later row wins. */
export const COUNTERPARTS: [key: string, field: `${string}.${string}` | 'deletionPolicy', Convert][] = [
  ['job.autoscaler.enabled', 'autoscaler.mode', either('apply', 'off')],
  ['job.autoscaler.scaling.enabled', 'autoscaler.mode', either('apply', 'advise')],
  ['job.autoscaler.vertex.min-parallelism', 'autoscaler.minParallelism', number],
  ['job.autoscaler.vertex.max-parallelism', 'autoscaler.maxParallelism', number],
  ['job.autoscaler.target.utilization', 'autoscaler.targetUtilization', number],
  ['job.autoscaler.utilization.target', 'autoscaler.targetUtilization', number],
  ['job.autoscaler.metrics.window', 'autoscaler.window', duration],
  ['job.autoscaler.catch-up.duration', 'autoscaler.catchUp', duration],
  ['job.autoscaler.scale-up.grace-period', 'autoscaler.scaleDownDelay', duration],
  ['job.autoscaler.scale-down.interval', 'autoscaler.scaleDownDelay', duration],
  ['job.autoscaler.memory.tuning.enabled', 'sizing.mode', either('apply', 'advise')],
  ['periodic.savepoint.interval', 'savepoints.schedule', schedule],
  ['savepoint.history.max.count', 'savepoints.keep', number],
  ['savepoint.format.type', 'savepoints.formatType', (text) => text.trim().toLowerCase()],
  ['deployment.rollback.enabled', 'upgrade.rollback', isTrue],
  ['deployment.readiness.timeout', 'upgrade.stableTimeout', duration],
  ['job.savepoint-on-deletion', 'deletionPolicy', either('savepoint', 'cancel')],
  ['bluegreen.abort.grace-period', 'cutover.timeout', duration],
];

const OF_OPERATOR = /^kubernetes\.operator\.|^(?=job\.autoscaler\.)/;

export interface Translation {
  /** By the name of the field's parent, which is empty for the spec itself, and then by its own. */
  fields: Record<string, Record<string, unknown> | undefined>;
  /** Flink's own. */
  settings: Settings;
  notes: string[];
}

/** Each option of Apache's becomes a field or a note. */
export function translate(options: Settings): Translation {
  const entries = Object.entries(options);
  const given = new Map(
    entries.flatMap(([key, text]) => (OF_OPERATOR.test(key) ? [[key.replace(OF_OPERATOR, ''), { key, text }]] : [])),
  );
  const isScaled = isTrue(given.get('job.autoscaler.enabled')?.text ?? '');
  const fields: Translation['fields'] = {};
  const notes: string[] = [];
  for (const [name, field, convert] of COUNTERPARTS) {
    const { key, text = '' } = given.get(name) ?? {};
    given.delete(name);
    if (key === undefined) continue;
    const [child = '', parent = ''] = field.split('.').reverse();
    const value = convert(text, key);
    if (value === undefined) notes.push(`${key} is left out: ${field} cannot have its value.`);
    else if (isScaled || !name.startsWith('job.autoscaler.')) fields[parent] = { ...fields[parent], [child]: value };
    else if (name !== 'job.autoscaler.enabled') notes.push(`${key} is left out: the autoscaler is off.`);
  }
  return {
    fields,
    settings: Object.fromEntries(entries.filter(([key]) => !OF_OPERATOR.test(key))),
    notes: [...notes, ...[...given.values()].map(({ key }) => `${key} is left out: no field stands for it.`)],
  };
}
