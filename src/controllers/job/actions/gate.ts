/** What is done to a host in application mode behind a gate. */
import { explainProgramError, rootCause } from '../../../flink/errors.ts';
import type { StateReport } from '../../../flink/verdicts.ts';
import { gateReport, isGateReady, openGate } from '../../../launch/gate.ts';
import { pathOf, type Run } from '../../../ledger/job/model.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import type { Launchable } from '../../hosts/actions.ts';
import type { Action } from '../../loop/step.ts';
import type { World } from '../world.ts';
import { follow } from './commands.ts';
import type { Reachable } from './jars.ts';
import { withVertexNames } from './load.ts';
import { stateRequestOf } from './state-request.ts';

/** Waits for the gate's checks. If one fails, Flink shows that as a failed job with the id of the run to come. */
export const checkGate = (
  world: World,
  host: Launchable & Reachable,
  job: string,
): Action<StateReport | undefined> => ({
  key: `check-gate:${host.app}`,
  changes: 'nothing',
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    const flink = clients.flink(host.address);
    const isChecking = async (): Promise<boolean> => {
      if (await isGateReady(clients.hdfs, host.origin)) return false;
      const hasFailed = (await flink.jobs()).some(({ id, state }) => id === job && state === 'FAILED');
      const trace = hasFailed ? (await flink.result(job))?.failure : undefined;
      if (trace === undefined) return true;
      const { reason, message } = explainProgramError(trace) ?? { reason: 'MainThrew', message: rootCause(trace) };
      throw await withVertexNames(ctx, world, new Refused(reason, message));
    };
    if (!(await follow(ctx, 250, isChecking))) throw new NotYet('Preflight', `${host.app} is checking the program.`);
    return gateReport(clients.hdfs, host.origin);
  },
});

export const open = (world: World, host: Launchable, run: Run): Action<void> => ({
  key: `open-gate:${host.app}`,
  changes: 'anything',
  async run(ctx) {
    const { hdfs } = await ctx.clients(host.cluster);
    const ofState = await stateRequestOf(ctx, world, run.revision, run);
    await openGate(hdfs, host.origin, { ...run, restoreFrom: pathOf(run.from) }, ofState);
  },
});
