/** Notices when somebody removes the files that a running job would need to heal, and puts back what can be. */
import { stagingFolder } from '../../../launch/launch-context.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run } from '../../../ledger/job.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { type Problem, Refused } from '../../../runtime/problem.ts';
import type { Context } from '../../context.ts';
import type { Poll } from '../../loop/pollers.ts';
import { type Action, valueOf } from '../../loop/step.ts';
import type { World } from '../world.ts';
import { restoreCopies } from './resolve.ts';

export interface FileCheck {
  /** The revision, with the copies that had to be fetched again. */
  revision: Revision;
  /** What is still not there. */
  missing: string[];
  lacksJournal: boolean;
  problem?: Problem;
}

/** Lives long in a poll, so it holds names only. */
interface Files {
  cluster: string;
  journal: string;
  staging?: string;
  copies: string[];
}

function filesOf(ledger: Ledger, run: Run): Files {
  const { spec, jar, files } = revisionOf(ledger, run.revision);
  const origin = hostOf(ledger, run.app)?.origin;
  return {
    cluster: spec.cluster,
    journal: `${ledger.homes[0]?.folder}/runs/${ledger.journal.n}`,
    staging: origin && stagingFolder(origin),
    copies: [...(jar ? [jar] : []), ...Object.values(files)].map(({ uri }) => uri),
  };
}

async function missingOf({ hdfs }: TenantClients, { journal, staging, copies }: Files): Promise<string[]> {
  const missing: string[] = [];
  for (const uri of [journal, ...(staging ? [staging] : []), ...copies]) {
    if (hdfs.qualify(uri) !== undefined && !(await hdfs.status(uri))) missing.push(uri);
  }
  return missing;
}

const filesMissing = (message: string): Problem => ({ reason: 'FilesMissing', message });

export const verifyKey = ({ journal }: Ledger): string => `verify-files:${journal.n}`;

export const verifyFiles = ({ ledger }: World, run: Run): Action<FileCheck> => ({
  key: verifyKey(ledger),
  changes: 'anything',
  async run(ctx) {
    const files = filesOf(ledger, run);
    const clients = await ctx.clients(files.cluster);
    const missing = await missingOf(clients, files);
    const check = {
      revision: revisionOf(ledger, run.revision),
      missing,
      lacksJournal: missing.includes(files.journal),
    };
    try {
      if (files.copies.some((uri) => missing.includes(uri))) {
        await ctx.confirm(
          ({ metadata }) => !metadata.deletionTimestamp && metadata.generation === ctx.resource.metadata.generation,
        );
        return { ...check, revision: await restoreCopies(ctx, clients, check.revision) };
      }
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      return { ...check, problem: filesMissing(`The job could not be started again after a crash. ${error.message}`) };
    }
    const unstaged = `${files.staging} is gone, so ${run.app} cannot start another TaskManager. Change restartNonce to move the job to a new cluster.`;
    return missing.includes(files.staging ?? '') ? { ...check, problem: filesMissing(unstaged) } : check;
  },
});

/** Has the files verified again when they are no longer as they were. */
export function filesPoll({ tenants }: Context, world: World, run: Run): Poll<string[]> | undefined {
  const { namespace, uid } = world.resource.metadata;
  const key = verifyKey(world.ledger);
  const expected = valueOf<FileCheck>(world, { key })?.missing.join();
  if (expected === undefined) return undefined;
  const files = filesOf(world.ledger, run);
  return {
    id: `files ${uid}`,
    every: MINUTE,
    budget: 300,
    read: async () => missingOf(await tenants.get(files.cluster, namespace), files),
    sign: (answer) => ifPresent(answer)?.join() ?? expected,
    expected,
    outdates: key,
  };
}
