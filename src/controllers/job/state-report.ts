/** Notes what has become of each operator's state, once a run has started from another revision's. This runs beside every rule. */
import { linesOf, MOST_LINES, reportInRecord, type StateReport, UNCHECKED } from '../../flink/verdicts.ts';
import { type Ledger, liveRun, pathOf, type Run, revisionOf, withFacts } from '../../ledger/job/model.ts';
import { recordOf } from '../../launch/restore.ts';
import { MiB } from '../../runtime/bytes.ts';
import { sleep } from '../../runtime/clock.ts';
import { unlessRefused } from '../../runtime/problem.ts';
import { type Action, ask, progress } from '../loop/step.ts';
import { withIncident } from './incidents.ts';
import { howToGetBack } from './restore-point.ts';
import type { Step, World } from './world.ts';

/** The JobManager writes its record in the background. One that cannot compile our classes writes none. */
const DELAYS = [0, 300, 2000];

const read = ({ ledger }: World, run: Run): Action<StateReport | undefined> => ({
  key: `read-state-report:${run.id}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const revision = revisionOf(ledger, run.revision);
    const { hdfs } = await ctx.clients(revision.spec.cluster);
    for (const delay of DELAYS) {
      await sleep(ctx.context.clock, delay);
      const report = reportInRecord((await hdfs.readText(recordOf(revision), 8 * MiB).catch(unlessRefused)) ?? '');
      if (report?.run === run.id) return report;
    }
    return undefined;
  },
});

/** A run that was allowed to drop state has had its snapshot kept. That stands only if it did, or may have. */
function settleDropped(ledger: Ledger, now: number, run: Run, report: StateReport | undefined): Ledger {
  const kept = ledger.dropped?.find(({ snapshot }) => snapshot.path === pathOf(run.from));
  const names = (report?.verdicts ?? []).filter(({ is }) => is === 'dropped').map(({ name }) => name);
  if (!kept || !report) return ledger;
  const others = ledger.dropped?.filter((each) => each !== kept);
  if (names.length === 0) return { ...ledger, dropped: others?.length ? others : undefined };
  const message = `The job starts without the state of ${names.join(', ')}. The whole state ${howToGetBack(ledger, run, kept)}`;
  return withIncident(ledger, run, now, { reason: 'StateDropped', message });
}

export function noteStateReport(world: World): Step | undefined {
  const { ledger, now } = world;
  const run = liveRun(ledger);
  if (run?.stateReport !== 'awaited' || run.processingSince === undefined) return undefined;
  return ask(world, read(world, run), progress('Running', 'Reading what has become of the state.'), (report) => {
    const lines = [...(report?.isChecked ? [] : [UNCHECKED]), ...(report ? linesOf(report, MOST_LINES) : [])];
    return settleDropped(withFacts(ledger, run, { stateReport: lines }), now, run, report);
  });
}
