import { stringify } from 'yaml';
import type { HostStatus } from '../../api/status.ts';
import type { Settings } from '../../flink/flink.ts';
import { hasEnded } from '../../hadoop/yarn.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { shorten } from '../../runtime/shorten.ts';
import { steadyDiagnostics } from './rules.ts';
import { type HostingWorld, viewOf } from './world.ts';

function jobManagerOf(world: HostingWorld, app: string | undefined): HostStatus['jobManager'] {
  const host = hostOf(world.ledger, app);
  const [, address, port] = /^(.+):(\d+)$/.exec(host && !isReleased(host) ? (host.address ?? '') : '') ?? [];
  return address === undefined ? undefined : { address, restPort: Number(port) };
}

function applicationOf(world: HostingWorld, app: string | undefined): HostStatus['application'] {
  const before = world.resource.status?.application;
  if (app === undefined) return before;
  const report = ifPresent(viewOf(world, app).report);
  // What YARN said last still stands when it is silent, or has forgotten.
  if (!report) return before?.id === app ? before : { id: app };
  const { id, state, finalStatus, queue, user, trackingUrl } = report;
  const diagnostics = hasEnded(report) || !report.masterAddress ? shorten(steadyDiagnostics(report), 2048) : '';
  return { id, state, finalStatus, queue, user, trackingUrl, diagnostics: diagnostics || undefined };
}

function usageOf(world: HostingWorld): HostStatus['usage'] {
  const reports = world.ledger.hosts.filter(({ owned }) => owned).map(({ app }) => viewOf(world, app).report);
  if (reports.some(({ is }) => is === 'unreachable')) return world.resource.status?.usage;
  const live = reports
    .flatMap((each) => ifPresent(each) ?? [])
    .filter((each) => each.allocatedMb > 0 && !hasEnded(each));
  if (live.length === 0) return undefined;
  return {
    memoryMB: live.reduce((sum, { allocatedMb }) => sum + allocatedMb, 0),
    vcores: live.reduce((sum, { allocatedVcores = 0 }) => sum + allocatedVcores, 0),
  };
}

export const presentHost = (
  world: HostingWorld,
  app: string | undefined,
  standby: Host | undefined,
): Omit<HostStatus, 'conditions' | 'ledger'> => ({
  observedGeneration: world.resource.metadata.generation,
  application: applicationOf(world, app),
  jobManager: jobManagerOf(world, app),
  standby: standby?.address === undefined ? undefined : { applicationId: standby.app },
  usage: usageOf(world),
});

const MOST_TEXTS = 4096;
const texts = new Map<string, string>();

/** Every pass asks for its resource's text, which seldom changes and is slow to write. */
function yamlOf(settings: object): string {
  const key = JSON.stringify(settings);
  const text = texts.get(key) ?? stringify(settings, { lineWidth: 0 });
  if (texts.size >= MOST_TEXTS) texts.clear();
  texts.set(key, text);
  return text;
}

/** The four keys that Flink's own client takes from an ApplicationReport, and any more that are given. */
export function clientConfig(
  world: HostingWorld,
  app: string | undefined,
  more: Settings = {},
): Record<string, string> | undefined {
  const jobManager = jobManagerOf(world, app);
  if (!jobManager) return undefined;
  const { address, restPort } = jobManager;
  const settings = {
    'jobmanager.rpc.address': address,
    'jobmanager.rpc.port': restPort,
    'rest.address': address,
    'rest.port': restPort,
    ...more,
  };
  return { 'config.yaml': yamlOf(settings) };
}
