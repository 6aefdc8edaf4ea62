import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import { offerOf } from '../../ledger/session.ts';

/** A host of the resource's own that is at work, and that could be replaced. */
export interface Serving {
  namespace: string;
  host: Host;
  revision: HostRevision;
  /** If its JobManager has already been asked. */
  flinkVersion?: string;
}

/** Nothing for a job in a session, which moves with that, or for a batch job, which would have to start again. */
export function servingJob(job: FlinkJob, ledger = readableLedgerOf(job)): Serving | undefined {
  const { metadata, status } = job;
  const host = ledger && hostOf(ledger, ledger.run?.app);
  const revision = ledger?.revisions[ledger.run?.revision ?? ''];
  if (!host?.owned || isReleased(host) || !revision || revision.spec.session || ledger?.run?.batch) return undefined;
  const flinkVersion = status?.application?.id === host.app ? status.revision?.flinkVersion : undefined;
  return { namespace: metadata.namespace, host, revision, flinkVersion };
}

export function servingSession(session: FlinkSession): Serving | undefined {
  const offer = offerOf(session);
  return offer && { ...offer, namespace: session.metadata.namespace };
}
