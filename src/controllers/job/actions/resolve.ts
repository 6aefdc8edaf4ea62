import { isClusterLevel } from '../../../flink/settings.ts';
import { storeJar } from '../../../launch/artifacts.ts';
import { USER_JAR } from '../../../launch/blueprint.ts';
import { declaredSettings } from '../../../launch/settings.ts';
import type { Revision, RunSpec } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { Refused } from '../../../runtime/problem.ts';
import { pinHost, withArtifactStore } from '../../hosts/revision.ts';
import type { Action } from '../../loop/step.ts';
import { pinDriven } from '../driver.ts';
import { styleOf } from '../revision.ts';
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

/** Turns the spec into a revision: fetches and checks its files, copies them, and pins the distribution. */
export const resolve = ({ declared, ledger, resource, location }: World): Action<Revision> => ({
  key: `resolve:${digest([resource.metadata.generation, declared, location])}`,
  changes: 'nothing',
  async run(ctx) {
    const clients = await ctx.clients(declared.cluster);
    const previous = ledger.revisions[ledger.run?.revision ?? ''];
    const isBorrowed = styleOf({ spec: declared }).host === 'borrowed';
    if (isBorrowed) refuseClusterSettings(declared);
    return withArtifactStore(ctx, clients, ledger, async (store) => {
      const { spec, ...pinned } = await pinHost(store, declared, previous);
      const { jarURI: uri, jarSha256: sha256, entryClass } = declared.program;
      return {
        ...pinned,
        ...(await (uri === undefined
          ? pinDriven(store, ctx.references, declared, pinned.files)
          : storeJar(store, { uri, sha256, entryClass }))),
        ...(isBorrowed && { distribution: '' }),
        spec: { ...declared, ...spec, redeployNonce: declared.redeployNonce ?? previous?.spec.redeployNonce },
      };
    });
  },
});
