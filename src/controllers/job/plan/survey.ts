/** Everything that can be checked or measured before the old run is touched. It changes nothing. */
import type { Headroom } from '../../../launch/headroom.ts';
import { roomFor } from '../../../launch/room.ts';
import type { Host } from '../../../ledger/host.ts';
import { stateFolderOn, hostOf, workFolder } from '../../../ledger/hosting.ts';
import { liveRun, revisionOf } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { NotYet } from '../../../runtime/problem.ts';
import { draft } from '../../hosts/actions.ts';
import { styleOf } from '../../hosts/run-spec.ts';
import { markOf } from '../../hosts/standby.ts';
import { isUp } from '../../hosts/world.ts';
import type { ActionContext } from '../../loop/step.ts';
import { preflightDesignOf, programOf } from '../actions/program.ts';
import { changelogOf, kindOfStart, mayClaim, type StartKind } from '../claim.ts';
import { isNewCode, type RunGoal } from '../goal.ts';
import { liveRunWorks } from '../health.ts';
import { startingPoint } from '../restore-point.ts';
import type { World } from '../world.ts';
import { checkState, hasRecordsInFlight, isSameRuntime, needsCopy, stateToFit } from './check-state.ts';
import { choosePath, needsPreflightHost, type Survey } from './choose.ts';
import { destinationOf } from './destination.ts';
import { digestOfInputs, type PlanInputs } from './inputs.ts';
import { snapshotFolders } from './snapshot-folders.ts';
import { headroomAt, type Surveyor, surveySite } from './survey-site.ts';

/** The old host can try the new main() if it would give it the same classes and files. One that is silent holds nothing up. */
async function standIn(surveyor: Surveyor): Promise<Headroom | undefined> {
  const { world, revision } = surveyor;
  const old = hostOf(world.ledger, liveRun(world.ledger)?.app);
  const launchedFrom = world.ledger.revisions[old?.origin?.revision ?? ''];
  const surroundings = ({ spec, distribution, files }: Revision): string =>
    digest([spec.cluster, distribution, spec.files ?? [], Object.values(files).map(({ sha256 }) => sha256)]);
  if (!old || !launchedFrom || old.applicationMode || styleOf(revision).start === 'boot') return undefined;
  const isAlike = surroundings(launchedFrom) === surroundings(revision);
  return isAlike && isUp(world, old) ? bestEffort(headroomAt(surveyor, old)) : undefined;
}

/** Nothing if the queue's limits leave no room for one, or if we do not know what the job's session was launched from. */
async function draftPreflightHost({ ctx, clients, world, goal, revision, work }: Surveyor): Promise<Host | undefined> {
  if (revision.spec.session?.applicationId !== undefined) return undefined;
  const design = await preflightDesignOf(ctx, clients, revision);
  const { placement, settings } = design.blueprint;
  const destination = destinationOf(world, revision.spec.cluster, placement);
  const room = await roomFor(clients, destination, settings, { slots: 0, jobManager: true });
  // A full cluster is asked all the same.
  if (room && !(room.isUnderCap && room.admits)) return undefined;
  return { ...(await draft(ctx, clients, design, { revision: goal.revision, work })), preflight: true };
}

/** A live run leaves a savepoint if the runtime may change, and an adopted one leaves checkpoints that are not ours. */
function startOf(world: World, hash: string, sameRuntime: boolean): StartKind {
  const [run, from] = [liveRun(world.ledger), startingPoint(world, hash)];
  const leavesAnother = run && from === 'missing' && (!sameRuntime || run.from === 'missing');
  return leavesAnother ? 'another' : kindOfStart(world.ledger, from);
}

export async function survey(ctx: ActionContext, world: World, goal: RunGoal, inputs: PlanInputs): Promise<Survey> {
  const { ledger } = world;
  const revision = { ...revisionOf(ledger, goal.revision), sizes: inputs.sizes };
  const clients = await ctx.clients(revision.spec.cluster);
  const stateFolder = stateFolderOn(ledger, revision.spec.cluster);
  if (!stateFolder) throw new NotYet('Preparing', `The job has no folder on YarnCluster ${revision.spec.cluster} yet.`);
  const [program, copiesState, isInFlight] = await Promise.all([
    programOf(ctx, clients, revision),
    needsCopy(clients, world, goal.revision),
    hasRecordsInFlight(ctx, world, revision),
    checkState(clients, world, goal.revision),
  ]);
  const surveyor = { ctx, clients, world, goal, revision, program, work: workFolder(ledger, stateFolder) };
  const site = await surveySite(surveyor);
  const run = liveRun(ledger);
  const known = {
    site,
    cause: goal.cause,
    live: run && { app: run.app, works: liveRunWorks(world) },
    hasUntriedMain: isNewCode(world, goal) && styleOf(revision).start === 'submit',
  };
  const settings = { ...site.settings, ...program.settings };
  const sameRuntime = isSameRuntime(world, revision, site.host);
  return {
    ...known,
    standby: goal.cause === 'standby' ? markOf(world, digestOfInputs(inputs)) : undefined,
    isOurSession: revision.spec.session?.name !== undefined,
    standIn: choosePath(inputs, known) === 'stop-first' ? await standIn(surveyor) : undefined,
    preflightHost: needsPreflightHost(inputs, known) ? await draftPreflightHost(surveyor) : undefined,
    ids: { gate: ctx.context.ids(), warmUp: ctx.context.ids() },
    start: startOf(world, goal.revision, sameRuntime),
    state: {
      ...snapshotFolders(clients, stateFolder, { ofJob: program.settings, ofHost: site.settings }),
      ...(copiesState ? { copiesState } : { stateIn: stateToFit(world, goal) }),
      claims: mayClaim(inputs.policy, settings) || undefined,
      changelog: changelogOf(revision, settings),
      needsSavepoint: isInFlight || undefined,
      sameRuntime,
    },
  };
}
