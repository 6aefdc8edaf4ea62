/** Notices when somebody removes the files that a running job would need to heal, and puts back what can be. */
import { stagingFolder } from '../../../launch/launch-context.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Stored } from '../../../ledger/revision.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import type { Problem } from '../../../runtime/problem.ts';
import type { Context } from '../../context.ts';
import type { Poll } from '../../loop/pollers.ts';
import { type Action, failureOf, valueOf } from '../../loop/step.ts';
import { restoreCopies } from '../actions/resolve.ts';
import type { World } from '../world.ts';

type Verdict = 'whole' | 'no journal' | 'no copy' | 'no staging';

/** Lives long in a poll, so it holds little more than names. */
interface Files {
  cluster: string;
  journal: string;
  staging?: string;
  copies: Stored[];
}

function filesOf(ledger: Ledger, run: Run): Files {
  const { spec, jar, files } = revisionOf(ledger, run.revision);
  const origin = hostOf(ledger, run.app)?.origin;
  return {
    cluster: spec.cluster,
    journal: `${ledger.stateFolders[0]?.folder}/runs/${ledger.journal.n}`,
    staging: origin && stagingFolder(origin),
    copies: [...(jar ? [jar] : []), ...Object.values(files)],
  };
}

async function verdictOn({ hdfs }: TenantClients, { journal, staging, copies }: Files): Promise<Verdict> {
  // The journal may have gone ahead to another cluster's HDFS.
  if (hdfs.qualify(journal) !== undefined && !(await hdfs.status(journal))) return 'no journal';
  for (const { uri, modifiedAt } of copies) if ((await hdfs.status(uri))?.modifiedAt !== modifiedAt) return 'no copy';
  return staging === undefined || (await hdfs.status(staging)) ? 'whole' : 'no staging';
}

const keyOfCheck = ({ journal }: Ledger): string => `verify-files:${journal.n}`;

/** Refused, and so repeated, for as long as a copy cannot be put back. */
export const verifyFiles = ({ ledger }: World, run: Run): Action<Verdict> => ({
  key: keyOfCheck(ledger),
  changes: 'anything',
  isBookkeeping: () => true,
  async run(ctx) {
    const files = filesOf(ledger, run);
    const clients = await ctx.clients(files.cluster);
    const verdict = await verdictOn(clients, files);
    if (verdict !== 'no copy') return verdict;
    await restoreCopies(ctx, clients, revisionOf(ledger, run.revision));
    return verdictOn(clients, files);
  },
});

export function missingFiles(world: World, run: Run): Problem | undefined {
  const action = verifyFiles(world, run);
  const failure = failureOf(world, action);
  if (failure?.state === 'stalled')
    return { reason: 'FilesMissing', message: `The job could not be started again after a crash. ${failure.message}` };
  if (valueOf(world, action) !== 'no staging') return undefined;
  const message = `The files that ${run.app} was launched from are gone, so it cannot start another TaskManager. Change restartNonce to move the job to a new cluster.`;
  return { reason: 'FilesMissing', message };
}

/** Has the files verified again when they are no longer as they were. */
export function filesPoll({ tenants }: Context, world: World, run: Run): Poll<Verdict> | undefined {
  const { namespace, uid } = world.resource.metadata;
  const key = keyOfCheck(world.ledger);
  const verdict = valueOf<Verdict>(world, { key });
  if (verdict === undefined) return undefined;
  const files = filesOf(world.ledger, run);
  return {
    id: `files ${uid}`,
    every: MINUTE,
    budget: 300,
    read: async () => verdictOn(await tenants.get(files.cluster, namespace), files),
    sign: (answer) => ifPresent(answer) ?? verdict,
    expected: verdict,
    outdates: key,
  };
}
