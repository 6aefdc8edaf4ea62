import { isClusterLevel } from '../../../flink/settings.ts';
import { storeJar } from '../../../launch/artifacts.ts';
import { USER_JAR } from '../../../launch/blueprint.ts';
import { declaredSettings } from '../../../launch/settings.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { refuseLocalSnapshot } from '../../../launch/unworkable.ts';
import { usedNonce } from '../../../ledger/job/model.ts';
import type { Revision, RunSpec, Stored } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { Refused } from '../../../runtime/problem.ts';
import {
  artifactStoreOf,
  hasChecksum,
  keptBy,
  pinHost,
  resolving,
  restore,
  restoreFiles,
} from '../../hosts/revision.ts';
import { specWithScript, styleOf } from '../../hosts/run-spec.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { codeOf, pinPythonOrSql, unrepeatableIn } from '../driver.ts';
import { policyIn } from '../policy.ts';
import type { World } from '../world.ts';

/** A session would accept these with a job, and ignore them. */
function refuseClusterSettings(spec: RunSpec): void {
  const keys = [...Object.keys(declaredSettings(spec)), ...(spec.flinkConfigurationFrom ?? []).map(({ key }) => key)];
  const misplaced = spec.flinkVersion === undefined ? keys.find(isClusterLevel) : 'flinkVersion';
  if (misplaced === undefined) return;
  const way =
    misplaced === USER_JAR ? 'Use mode per-job or application.' : 'Set it on the session, or use mode per-job.';
  throw new Refused(
    'InvalidConfiguration',
    `${misplaced} belongs to a cluster, so a job in a session cannot set it. ${way}`,
  );
}

function deployedJar({ program: { jarURI, jarSha256 } }: RunSpec, kept: Revision[]): Stored | undefined {
  return kept.find(({ spec, jar }) => spec.program.jarURI?.trim() === jarURI?.trim() && hasChecksum(jar, jarSha256))
    ?.jar;
}

/** Turns the spec into a revision: fetches and checks its files, copies them, and pins the distribution. */
export function resolve(world: World): Action<Revision> {
  const { declared, ledger, resource, location } = world;
  return resolving(world, `resolve:${digest([resource.metadata.generation, declared, location])}`, async (plain) => {
    const store = { ...plain, named: codeOf(declared) };
    // An edit that is under way may be all that still has the bytes of the revision that was rolled back.
    const rolledBack = ledger.rolledBackFrom === undefined ? [] : [ledger.plan?.revision, ledger.rolledBackFrom];
    const deployed = [ledger.run?.revision, ledger.lastGoodRevision, ...rolledBack].map(
      (hash) => ledger.revisions[hash ?? ''],
    );
    const kept = keptBy(declared, deployed);
    const isBorrowed = styleOf({ spec: declared }).host === 'borrowed';
    if (isBorrowed) refuseClusterSettings(declared);
    // A path that has been used may stay in the manifest.
    if (!ledger.run || declared.redeployNonce !== usedNonce(ledger))
      refuseLocalSnapshot(resource.spec.job.initialSavepointPath);
    const { spec, ...pinned } = await pinHost(store, declared, deployed);
    const { jarURI: uri, jarSha256: sha256, entryClass } = declared.program;
    const revision = {
      ...pinned,
      ...(await (uri === undefined
        ? pinPythonOrSql(store, declared, pinned.files, kept)
        : storeJar(store, { uri, sha256, entryClass, deployed: deployedJar(declared, kept) }))),
      ...(isBorrowed && { distribution: '' }),
      spec: { ...declared, ...spec },
      policy: policyIn(resource.spec),
    };
    // A script's options are known only now.
    if (isBorrowed) refuseClusterSettings(specWithScript(revision));
    const unrepeatable = ledger.run && !ledger.run.batch ? unrepeatableIn(revision) : undefined;
    if (unrepeatable) throw new Refused(unrepeatable.reason, unrepeatable.message);
    return revision;
  });
}

/** Fetches the copies that are gone again, if their sources still have the same bytes. */
export async function restoreCopies(ctx: ActionContext, clients: TenantClients, revision: Revision): Promise<void> {
  const store = artifactStoreOf(ctx, clients, revision.folder);
  const { jar: deployed, entryClass } = revision;
  const uri = revision.spec.program.jarURI ?? '';
  if (deployed) await restore(ctx, store, deployed, () => storeJar(store, { uri, entryClass, deployed }));
  await restoreFiles(ctx, store, revision);
}
