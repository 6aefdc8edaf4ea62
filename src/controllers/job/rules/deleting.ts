import { journalFormat } from '../../../ledger/job/codec.ts';
import { clusterOfState, history, type Run, stateLeft } from '../../../ledger/job/model.ts';
import { finalize } from '../../hosts/finalize.ts';
import type { ActionContext } from '../../loop/step.ts';
import { ownCheckpoints, removeFolders, sharesFiles, unneededOf } from '../housekeeping/prune.ts';
import { isStateful, policyOf } from '../policy.ts';
import { isOwnSnapshot, stillKept } from '../restore-point.ts';
import type { Step, World } from '../world.ts';

/** A FlinkBlueGreenJob makes a side stateless to be rid of state that its other side has taken over. */
function keepsState(world: World, run: Run): boolean {
  const isSide = world.resource.metadata.ownerReferences?.some(({ kind }) => kind === 'FlinkBlueGreenJob');
  return isSide ? isStateful(world, run.revision) : run.stateful === true;
}

/** Removes all that the job has stored, but for the state that a namesake would resume from, and state that was dropped. */
export function finishDeletion(world: World): Step {
  const { ledger } = world;
  const { run, lastSavepoint, adoptionLock, stateFolders } = ledger;
  const [past, left, dropped] = [history(ledger), stateLeft(ledger), stillKept(world)];
  const isResumable = (left === 'missing' || isOwnSnapshot(left)) && (!run || keepsState(world, run));
  const snapshots = [...(isResumable && isOwnSnapshot(left) ? [left] : []), ...dropped.map(({ snapshot }) => snapshot)];
  const folders = [...new Set([...past.flatMap((each) => ownCheckpoints(each) ?? []), ...(ledger.otherState ?? [])])];
  const cluster = clusterOfState(ledger);
  async function clear(ctx: ActionContext): Promise<void> {
    const candidates = isResumable && left === 'missing' ? [] : folders;
    const unneeded = await unneededOf(ctx, ledger, candidates, {
      snapshots,
      cluster: cluster ?? stateFolders[0]?.cluster,
    });
    await removeFolders(ctx, ledger, [...unneeded, ...(adoptionLock ? [adoptionLock] : [])]);
  }
  // A namesake may find the journal of any of the state folders.
  const isElsewhere = stateFolders.some((stateFolder) => stateFolder.cluster !== cluster);
  const state = typeof left === 'object' && isElsewhere ? { ...left, cluster } : left;
  // A namesake takes these folders over, and prunes them in its turn.
  const otherState = sharesFiles(ledger) || policyOf(world, run?.revision).claimState ? folders : undefined;
  return finalize(world, journalFormat, {
    keepsState: isResumable || dropped.length > 0,
    keeps: { past, lastSavepoint, adoptionLock, otherState, inherited: isResumable ? state : undefined },
    clear,
  });
}
