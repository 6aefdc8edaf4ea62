/** Takes in what a run has recorded of itself: its revision's traits, and what has become of another revision's state. This runs beside every rule. */
import { linesOf, MOST_LINES, reportInRecord, type StateReport, UNCHECKED } from '../../flink/verdicts.ts';
import { traitsInRecord } from '../../launch/traits.ts';
import {
  type Ledger,
  liveRun,
  pathOf,
  revisionOf,
  type Run,
  traitsOf,
  withFacts,
  withRevision,
} from '../../ledger/job/model.ts';
import { recordOf } from '../../launch/restore.ts';
import type { Traits } from '../../ledger/traits.ts';
import { MiB } from '../../runtime/bytes.ts';
import { sleep } from '../../runtime/clock.ts';
import { unlessRefused } from '../../runtime/problem.ts';
import { type Action, ask, progress } from '../loop/step.ts';
import { withIncident } from './incidents.ts';
import { howToGetBack } from './restore-point.ts';
import type { Step, World } from './world.ts';

/** The JobManager writes its record in the background. One that cannot compile our classes writes none. */
const DELAYS = [0, 300, 2000];

const read = ({ ledger }: World, run: Run): Action<{ report?: StateReport; traits?: Traits }> => ({
  key: `read-state-report:${run.id}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const revision = revisionOf(ledger, run.revision);
    const { hdfs } = await ctx.clients(revision.spec.cluster);
    for (const delay of DELAYS) {
      await sleep(ctx.context.clock, delay);
      const record = (await hdfs.readText(recordOf(revision), 8 * MiB).catch(unlessRefused)) ?? '';
      const report = reportInRecord(record);
      if (report?.run === run.id) return { report, traits: traitsInRecord(record) };
    }
    return {};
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
  if (!run || (run.processingSince === undefined && !run.failures)) return undefined;
  if (run.stateReport !== 'awaited' && revisionOf(ledger, run.revision).traits !== 'awaited') return undefined;
  return ask(world, read(world, run), progress('Running', "Reading the run's record."), ({ report, traits }) => {
    const noted = withRevision(ledger, run.revision, { traits: traits ?? traitsOf(ledger, run) });
    if (run.stateReport !== 'awaited') return noted;
    const lines = [...(report?.isChecked ? [] : [UNCHECKED]), ...(report ? linesOf(report, MOST_LINES) : [])];
    return settleDropped(withFacts(noted, run, { stateReport: lines }), now, run, report);
  });
}
