/** Where a JobManager is, and how to speak to it. Only YARN's word counts, since a JobManager is a tenant's program. */
import { flinkClient } from '../flink/client.ts';
import type { ApplicationReport, Yarn } from '../hadoop/yarn.ts';
import type { Http } from '../runtime/http.ts';
import { TLS_TAG } from './protection.ts';
import type { Connection } from './tenant-clients.ts';

/** An application master registers any address that it likes. Of that, only the port is believed. */
function onItsNode(report: ApplicationReport): ApplicationReport {
  const port = report.masterAddress?.split(':').at(-1);
  // A gateway may blank or rewrite the node.
  const node = /^([^/]+):\d+$/.exec(report.masterContainer?.node ?? '')?.[1];
  return port && node ? { ...report, masterAddress: `${node}:${port}` } : report;
}

const MOST_REMEMBERED = 10_000;

/** With `secure`, a JobManager is called over TLS unless YARN shows that it was launched without. */
export function jobManagers(yarn: Yarn, plain: Http, secure?: Http): Pick<Connection, 'yarn' | 'flink'> {
  const open = new Set<string>();

  function note(reported: ApplicationReport): ApplicationReport {
    const report = onItsNode(reported);
    const address = report.masterAddress;
    if (!secure || address === undefined) return report;
    open.delete(address);
    if (!report.tags.includes(TLS_TAG)) open.add(address);
    const [oldest = ''] = open;
    if (open.size > MOST_REMEMBERED) open.delete(oldest);
    return report;
  }

  return {
    yarn: {
      ...yarn,
      application: (id) => yarn.application(id).then((report) => report && note(report)),
      liveApplications: async (type) => (await yarn.liveApplications(type)).map(note),
    },
    flink: (address) =>
      secure && !open.has(address)
        ? flinkClient(secure, `https://${address}`)
        : flinkClient(plain, `http://${address}`),
  };
}
