/** How a run or a host ended, when no JobManager is left to ask. */
import type { ArchivedJob } from '../../../flink/archive.ts';
import { explainProgramError } from '../../../flink/errors.ts';
import { type ApplicationReport, hasEnded } from '../../../hadoop/yarn.ts';
import { knownCause } from '../../../launch/causes.ts';
import { causeOfExit, readArchives, readLogTail, readOutput, wasLost } from '../../../launch/exit.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import type { Run } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import type { Problem } from '../../../runtime/problem.ts';
import type { Action } from '../../loop/step.ts';
import { inPythonsWords } from '../driver.ts';
import { type Postmortem, postmortemOf, withDiagnosis } from '../postmortem.ts';

const NO_JOB: Problem = { reason: 'NoJobInProgram', message: 'The cluster ended before main() had started a job.' };
const PART_CANCELLED: Problem = {
  reason: 'JobCancelled',
  message:
    'One of its jobs was cancelled, and Flink does not say by whom. A main() does that itself if it closes a collect() before the end, or gives it a limit.',
};

async function exitOf(
  clients: TenantClients,
  host: Host,
  report: ApplicationReport | undefined,
  run?: Run,
): Promise<Postmortem> {
  const crashed = report?.finalStatus === 'FAILED' && !wasLost(report);
  const said = crashed && host.applicationMode ? `${await readLogTail(clients, report)}\n${report.diagnostics}` : '';
  const cause = explainProgramError(said);
  if (cause)
    return withDiagnosis({ outcome: 'refused', cause }, knownCause({ process: 'JobManager', output: cause.message }));
  const exit = await causeOfExit(clients, host.app, report);
  if (wasLost(report)) return { outcome: 'lost', ...exit };
  if (host.owned || !run) return { outcome: crashed ? 'failed' : 'killed', ...exit };
  // A session that crashes under a new run may be that run's doing. Counting it keeps that from going on for ever.
  return { outcome: crashed && !run.stable && !run.batch ? 'killed' : 'lost', ...exit };
}

export const diagnoseHostExit = (host: Host, report: ApplicationReport | undefined): Action<Postmortem> => ({
  key: `diagnose-exit:${host.app}`,
  changes: 'nothing',
  run: async (ctx) => exitOf(await ctx.clients(host.cluster), host, report),
});

function wholeProgram(
  parts: ArchivedJob[],
  host: Host,
  report: ApplicationReport | undefined,
  death: Postmortem,
): Postmortem {
  const jobs = parts.map(({ id, name, state, netRuntimeMs, accumulators }) => ({
    id,
    name,
    state,
    netRuntimeMs,
    accumulators,
  }));
  const result = { netRuntimeMs: jobs.reduce((sum, job) => sum + job.netRuntimeMs, 0), jobs };
  const failed = parts.find(({ state }) => state === 'FAILED');
  if (host.succeeded) return { outcome: 'succeeded', state: 'FINISHED', result };
  if (failed) return { ...postmortemOf(failed, failed), result };
  // Flink ends the application like this even if main() has returned.
  if (report?.state === 'FINISHED' && report.finalStatus === 'KILLED')
    return { outcome: 'killed', cause: PART_CANCELLED, result, mayHaveFinished: true };
  return { ...death, result, mayHaveFinished: !report };
}

/** For a run that has left no archive. */
function mayHaveFinished(run: Run, host: Host, report: ApplicationReport | undefined): boolean {
  const isUnrecorded = host.archive === undefined || !report;
  const mayBeBounded = run.batch ?? host.archive === undefined;
  return run.seenFinished ?? (isUnrecorded && (mayBeBounded || (report !== undefined && !hasEnded(report))));
}

async function endOf(
  clients: TenantClients,
  run: Run,
  { host, report, multiPart }: { host: Host; report?: ApplicationReport; multiPart: boolean },
): Promise<Postmortem> {
  const archived = await readArchives(clients, host, multiPart ? undefined : run.id);
  const isHostUp = report !== undefined && !hasEnded(report);
  const vanished: Problem = {
    reason: 'JobVanished',
    message: `The JobManager of ${host.app} no longer knows job ${run.id}.`,
  };
  const death: Postmortem = isHostUp ? { outcome: 'lost', cause: vanished } : await exitOf(clients, host, report, run);
  if (multiPart) return wholeProgram(archived, host, report, death);
  const [job] = archived;
  // A program that is refused for its second job has had its first cancelled.
  if (job && death.outcome !== 'refused')
    return { ...postmortemOf(job, job), neverStopped: job.checkpoints && !job.checkpoints.stoppedWith };
  // Flink 2 ends such a cluster as a success, and logs nothing.
  if (host.applicationMode && run.stage === 'intended' && report?.finalStatus === 'SUCCEEDED')
    return { outcome: 'refused', cause: NO_JOB };
  // A cluster of Flink's own client ends with its job, and tells YARN how that went.
  if (host.owned && !host.origin && report?.finalStatus === 'SUCCEEDED')
    return { outcome: 'succeeded', state: 'FINISHED' };
  return { ...death, mayHaveFinished: mayHaveFinished(run, host, report) };
}

export const diagnoseExit = (
  run: Run,
  host: Host,
  report: ApplicationReport | undefined,
  revision: Revision,
): Action<Postmortem> => ({
  key: `diagnose-exit:${run.id}:${run.since}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    const postmortem = await endOf(clients, run, { host, report, multiPart: revision.spec.program.multiPart });
    if (!postmortem.cause || !revision.spec.program.python) return postmortem;
    return { ...postmortem, cause: inPythonsWords(postmortem.cause, revision, await readOutput(clients, report)) };
  },
});
