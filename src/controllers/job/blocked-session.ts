/** A job that its session can neither start nor end. A host of its own would just be ended, but a session has other jobs. */
import { type Run, revisionOf, withFacts } from '../../ledger/job/model.ts';
import { progress, RETRY, stalled, wait } from '../loop/step.ts';
import type { Step, World } from './world.ts';

/** Asks the FlinkSession for a new cluster. `trouble` is a sentence about the job. */
export function blockSession(world: World, run: Run, trouble: string, verdict?: Run['verdict']): Step {
  const { ledger } = world;
  if (!run.blocksSession)
    return { ledger: withFacts(ledger, run, { blocksSession: true, verdict: run.verdict ?? verdict }) };
  const name = revisionOf(ledger, run.revision).spec.session?.name;
  const where = run.hang ? ` ${run.hang.message}.` : '';
  const saying = (rest: string): string => `${trouble}${where} ${rest}`;
  if (name === undefined || run.from === 'missing')
    return wait(
      stalled({ reason: 'NotProgressing', message: saying(`Only the end of ${run.app} can free it.`) }),
      RETRY,
    );
  const moving = `FlinkSession ${name} moves its other jobs to a new cluster, and then ends ${run.app}.`;
  return wait(progress('NotProgressing', saying(moving)), RETRY);
}
