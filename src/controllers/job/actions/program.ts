/** A revision as Flink is told of it, whether by a request or in a host's configuration. */
import type { JobRequest, Program, Settings } from '../../../flink/flink.ts';
import { isClusterLevel, isJobLevel } from '../../../flink/settings.ts';
import { keyOf } from '../../../kube/store.ts';
import { drawBlueprint, PREFLIGHT, type HostRequest, parallelismOf } from '../../../launch/blueprint.ts';
import { callOf } from '../../../launch/driver.ts';
import type { Gate } from '../../../launch/gate.ts';
import { isFixedPort } from '../../../launch/remarks.ts';
import { declaredSettings, resolveSettings, selectSettings } from '../../../launch/settings.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { pathOf, type Run } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { type Offer, offerOf } from '../../../ledger/session.ts';
import { NotYet } from '../../../runtime/problem.ts';
import type { Design } from '../../hosts/actions.ts';
import { specWithScript, styleOf, submittedWith } from '../../hosts/run-spec.ts';
import type { ActionContext } from '../../loop/step.ts';
import { pythonOrSqlOf } from '../driver.ts';
import { CHECKPOINT_DIR } from '../plan/snapshot-folders.ts';

export function offerFor({ context, resource }: ActionContext, { spec }: Revision): Offer | undefined {
  const name = spec.session?.name;
  return name === undefined ? undefined : offerOf(context.sessions.get(`${resource.metadata.namespace}/${name}`));
}

/** Flink would restart a job for each checkpoint that fails, also for the one that we trigger. */
const TOLERANCE = { 'execution.checkpointing.tolerable-failed-checkpoints': '2' };

export async function programOf(ctx: ActionContext, clients: TenantClients, revision: Revision): Promise<Program> {
  const [spec, { entryClass }] = [specWithScript(revision), revision];
  const session = offerFor(ctx, revision)?.revision.spec;
  const { settings } = await resolveSettings(clients, ctx.references, session ? [session, spec] : [spec]);
  // A borrowed host knows nothing of the job's own settings, which its main() may read.
  const own = [...Object.keys(declaredSettings(spec)), ...(spec.flinkConfigurationFrom ?? []).map(({ key }) => key)];
  const travels = (key: string): boolean =>
    isJobLevel(key) || (styleOf(revision).host === 'borrowed' && own.includes(key) && !isClusterLevel(key));
  const pythonOrSql = pythonOrSqlOf(revision);
  const { args = [] } = spec.program;
  const call = pythonOrSql && (await callOf(ctx.references, pythonOrSql, args, settings));
  return {
    entryClass: call?.entryClass ?? entryClass,
    args: call?.args ?? args,
    parallelism: parallelismOf(submittedWith(revision), settings),
    settings: { ...TOLERANCE, ...selectSettings(settings, travels), ...call?.settings },
  };
}

export const withSettings = <P extends Program>(program: P, more: Settings): P => ({
  ...program,
  settings: { ...program.settings, ...more },
});

type Start = Pick<Run, 'id' | 'from' | 'claims' | 'allowNonRestoredState' | 'checkpointsIn' | 'entropyDir'>;

/** Without it, Flink would put the checkpoints of all runs into one folder, where none can be told from another. */
const FOLDER_FOR_EACH_RUN = { 'execution.checkpointing.create-subdir': 'true' };

/** Flink adds a job's id to this folder. The jobs of a multi-part program have other ids than their run, so they go inside its folder. */
function checkpointDirOf({ id, checkpointsIn, entropyDir }: Start, multiPart: boolean): string | undefined {
  const parent = checkpointsIn && (entropyDir ?? checkpointsIn.replace(/\/[^/]*$/, ''));
  return parent && multiPart ? `${parent}/${id}` : parent;
}

/** Checkpoints go where the ledger says, whatever has been edited since. */
export function requestOf(program: Program, start: Start, multiPart = false): JobRequest {
  const { id, from, claims, allowNonRestoredState } = start;
  const checkpointDir = checkpointDirOf(start, multiPart);
  return {
    ...program,
    id,
    allowNonRestoredState,
    restoreFrom: pathOf(from),
    claims,
    settings: {
      ...program.settings,
      ...FOLDER_FOR_EACH_RUN,
      ...(checkpointDir && { [CHECKPOINT_DIR]: checkpointDir }),
    },
  };
}

/** The host that a revision needs. Only one in application mode is told of the run. */
export async function designOf(
  ctx: ActionContext,
  clients: TenantClients,
  revision: Revision & Pick<HostRequest, 'sizes'>,
  run: (Start & { gate?: Gate }) | undefined,
): Promise<Design> {
  const applicationMode = styleOf(revision).start === 'boot';
  const { jar, spec } = revision;
  const [blueprint, program] = await Promise.all([
    drawBlueprint(clients, ctx.references, {
      ...revision,
      spec: specWithScript(revision),
      job: {
        jar,
        jarURI: spec.program.jarURI,
        pythonOrSql: pythonOrSqlOf(revision),
        parallelism: submittedWith(revision),
        applicationMode,
      },
    }),
    applicationMode ? programOf(ctx, clients, revision) : undefined,
  ]);
  const { multiPart } = spec.program;
  return {
    blueprint,
    boot: program &&
      run && { ...requestOf(program, run, multiPart), gateless: revision.gateless, multiPart, gate: run.gate },
  };
}

/** The host that would run the revision, but without TaskManagers and without a second attempt. */
export async function preflightDesignOf(
  ctx: ActionContext,
  clients: TenantClients,
  revision: Revision,
): Promise<Design> {
  const offer = offerFor(ctx, revision);
  if (!offer && styleOf(revision).host === 'borrowed')
    throw new NotYet('WaitingForSession', 'Waiting for the session, which is not up.');
  const full = offer
    ? await drawBlueprint(clients, ctx.references, offer.revision)
    : (await designOf(ctx, clients, revision, undefined)).blueprint;
  const kept = Object.entries(full.settings).filter(
    ([key, value]) => !key.startsWith('slotmanager.') && !isFixedPort(key, value),
  );
  const settings = {
    ...Object.fromEntries(kept),
    'high-availability.type': 'NONE',
    'yarn.application.name': `${keyOf(ctx.resource)} (preflight)`,
  };
  return { blueprint: { ...full, settings, hash: PREFLIGHT, inputs: undefined, slots: 0, keptSlots: 0 } };
}
