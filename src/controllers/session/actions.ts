import type { ApplicationReport } from '../../hadoop/yarn.ts';
import { pruneArchives } from '../../launch/archives.ts';
import { drawBlueprint } from '../../launch/blueprint.ts';
import { causeOfExit } from '../../launch/exit.ts';
import { roomFor } from '../../launch/room.ts';
import type { Host } from '../../ledger/host.ts';
import { type StateFolder, stateFolderOn, hostOf, workFolder } from '../../ledger/hosting.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import type { Ledger } from '../../ledger/session.ts';
import { digest } from '../../runtime/ids.ts';
import { NotYet, type Problem } from '../../runtime/problem.ts';
import { managerOf } from '../admission/neighbours.ts';
import { draft, isLaunchable, launch } from '../hosts/actions.ts';
import { artifactStoreOf, pinHost, pruneFiles, resolving, restoreFiles } from '../hosts/revision.ts';
import { refusalOfRoom } from '../hosts/standby.ts';
import type { Action } from '../loop/step.ts';
import type { World } from './world.ts';

export function resolve(world: World): Action<HostRevision> {
  const { resource, ledger, location } = world;
  const previous =
    ledger.revisions[hostOf(ledger, ledger.current)?.origin?.revision ?? ''] ?? Object.values(ledger.revisions)[0];
  return resolving(world, `resolve:${digest([resource.metadata.generation, location])}`, (store) =>
    pinHost(store, resource.spec, [previous]),
  );
}

export const draftHost = (
  { ledger, location }: World,
  hash: string,
  revision: HostRevision,
  { needsRoom = false } = {},
): Action<Host> => ({
  key: `draft:${digest([hash, location, revision.keptDistribution, needsRoom])}`,
  changes: 'unrecorded',
  async run(ctx) {
    const { cluster } = revision.spec;
    const clients = await ctx.clients(cluster);
    const stateFolder = stateFolderOn(ledger, cluster);
    if (!stateFolder) throw new NotYet('Preparing', `The session has no folder on YarnCluster ${cluster} yet.`);
    await restoreFiles(ctx, artifactStoreOf(ctx, clients, revision.folder), revision);
    const blueprint = await drawBlueprint(clients, ctx.references, revision);
    const { placement, settings } = blueprint;
    const room = needsRoom && (await roomFor(clients, placement, settings, { slots: 0, jobManager: true }));
    const refusal = room && refusalOfRoom(placement.queue, room);
    if (refusal) throw refusal;
    // Its jobs may come to ask how they ended after the host has been swept away.
    return draft(
      ctx,
      clients,
      { blueprint },
      { revision: hash, work: workFolder(ledger, stateFolder), keepsArchive: true },
    );
  },
});

export function launchOf({ revisions }: Ledger, host: Host): Action<'sent' | 'expired'> | undefined {
  const revision = revisions[host.origin?.revision ?? ''];
  if (!revision || !isLaunchable(host)) return undefined;
  return launch(host, async (ctx, clients) => ({ blueprint: await drawBlueprint(clients, ctx.references, revision) }));
}

export const diagnoseExit = ({ app, cluster }: Host, report: ApplicationReport | undefined): Action<Problem> => ({
  key: `diagnose-exit:${app}`,
  changes: 'nothing',
  run: async (ctx) => (await causeOfExit(await ctx.clients(cluster), app, report)).cause,
});

export const prune = ({ ledger, resource }: World): Action<string[]> => ({
  key: `prune:${resource.metadata.generation}`,
  changes: 'anything',
  run: (ctx) => pruneFiles(ctx, ledger, Object.values(ledger.revisions)),
});

/** @param endedAt When the session's latest job ended, so that this runs once after each end. */
export const pruneSessionArchives = ({ ledger }: World, stateFolder: StateFolder, endedAt: number): Action<true> => ({
  key: `prune-archives:${endedAt}`,
  changes: 'removes',
  async run(ctx) {
    const { hdfs } = await ctx.clients(stateFolder.cluster);
    await pruneArchives(
      hdfs,
      `${workFolder(ledger, stateFolder)}/archive`,
      (job) => managerOf(ctx.context, job) !== undefined,
    );
    return true;
  },
});
