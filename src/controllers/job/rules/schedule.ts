import { Refused } from '../../../runtime/problem.ts';
import { isNote, stalled } from '../../loop/step.ts';
import { scheduleOf } from '../../../snapshots/schedule.ts';
import type { Step, World } from '../world.ts';

/** A job whose schedule cannot be read is not running as declared. That changes its report, and nothing else. */
export function mindingSchedule({ resource, now }: World, step: Step): Step {
  if (isNote(step) || step.report.state !== 'ready' || step.report.reason !== 'Running') return step;
  const schedule = scheduleOf(resource, now);
  return schedule instanceof Refused ? { ...step, report: stalled(schedule) } : step;
}
