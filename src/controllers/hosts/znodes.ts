/** A host that is killed or crashes leaves its znodes. The next host of the same resource that takes jars removes them. */
import { keyOf } from '../../kube/store.ts';
import { addressTaken, isJobManagerOf } from '../../launch/observe.ts';
import { removeZnodes } from '../../launch/zookeeper.ts';
import type { Host } from '../../ledger/host.ts';
import type { HostingLedger } from '../../ledger/hosting.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { Refused } from '../../runtime/problem.ts';
import { type Action, ask, progress, type Step } from '../loop/step.ts';
import { answeringAt, type HostingWorld, viewOf } from './world.ts';

/** In application mode no host takes jars, so the list would only grow. */
const REMEMBERED = 20;

/** For a host that has ended: the ledger, which now knows of the znodes that the host has left. */
export function withZnodesOf<L extends HostingLedger>(world: HostingWorld<L>, { app, zooKeeper }: Host): L {
  const { ledger } = world;
  const report = ifPresent(viewOf(world, app).report);
  const hasShutDown = report?.state === 'FINISHED';
  if (!zooKeeper || hasShutDown) return ledger;
  return { ...ledger, leftInZooKeeper: [...(ledger.leftInZooKeeper ?? []), app].slice(-REMEMBERED) };
}

/** A refusal is final, because each attempt loads classes in a JobManager that jobs depend on. */
const removal = (host: Host, address: string, apps: string[]): Action<void> => ({
  key: `remove-znodes:${apps.join()}`,
  changes: 'removes',
  async run(ctx) {
    const flink = (await ctx.clients(host.cluster)).flink(address);
    if (!(await isJobManagerOf(flink, host.app))) throw addressTaken(host);
    await removeZnodes(flink, apps).catch((error: unknown) => {
      if (!(error instanceof Refused)) throw error;
      ctx.context.log.warn('Znodes not removed', { key: keyOf(ctx.resource), apps: apps.join(), error: error.message });
    });
  },
});

/** Nothing if no znodes are left, or if this host cannot remove them. A note holds only the field to change. */
export function clearZnodes(world: HostingWorld, host: Host): Step<Pick<HostingLedger, 'leftInZooKeeper'>> | undefined {
  const { ledger } = world;
  const address = answeringAt(world, host.app);
  if (!ledger.leftInZooKeeper || !host.zooKeeper || !host.owned || host.applicationMode || !address) return undefined;
  const doing = progress('Pruning', 'Removing the znodes of earlier applications.');
  return ask(world, removal(host, address, ledger.leftInZooKeeper), doing, () => ({ leftInZooKeeper: undefined }));
}
