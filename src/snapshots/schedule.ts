import { Cron } from 'croner';
import type { FlinkJob } from '../api/flink-job.ts';
import { SECOND } from '../runtime/clock.ts';
import { messageOf, Refused } from '../runtime/problem.ts';

export interface Schedule {
  /** The latest of its times that has come. */
  last?: number;
  next: number;
}

function read(expression: string, now: number): Schedule {
  if (/^(CRON_)?TZ=/i.test(expression)) throw new Error('it is always in UTC, and takes no time zone');
  // The library would take this for a date.
  if (expression.includes(':')) throw new Error('a cron expression has no colon');
  const cron = new Cron(expression, { utcOffset: 0, sloppyRanges: true });
  const next = cron.nextRun(new Date(now));
  if (!next) throw new Error('no date matches it');
  const [last] = cron.previousRuns(1, new Date(now - (now % SECOND) + SECOND));
  return { last: last?.getTime(), next: next.getTime() };
}

/** A job's schedule as of now, or what is wrong with it. Nothing if it has none. */
export function scheduleOf({ spec }: FlinkJob, now: number): Schedule | Refused | undefined {
  const expression = spec.savepoints.schedule?.trim().replace(/\s+/g, ' ');
  try {
    return expression === undefined ? undefined : read(expression, now);
  } catch (error) {
    const cause = messageOf(error).replace(/^Cron\w*: |\.$/g, '');
    return new Refused(
      'InvalidSchedule',
      `savepoints.schedule "${expression}" takes no savepoints: ${cause}. ` +
        'Give the minute, hour, day, month and weekday, such as "0 * * * *" for every hour.',
    );
  }
}
