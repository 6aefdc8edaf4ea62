/** What the console's pages can ask. All of it is done with the user's own kubeconfig. */
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { inspectorOf } from '../access/inspector.ts';
import type { Kubernetes } from '../access/kubernetes.ts';
import { flinkBlueGreenJobKind } from '../api/flink-blue-green-job.ts';
import { flinkJobKind } from '../api/flink-job.ts';
import { flinkSessionKind } from '../api/flink-session.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { LogPart } from '../inspect/log-text.ts';
import { logQuery } from '../inspect/logs.ts';
import type { JobOrSession } from '../inspect/summary.ts';
import { Declined, queryOf, targetOf } from '../runtime/http-server.ts';
import { ACTIONS, detailsOf, savepointsOf } from './details.ts';
import type { Fleet } from './fleet.ts';
import type { FlinkUis } from './flink-ui.ts';
import { LogSearch } from './log-search.ts';

const PATH =
  /^\/api\/(flinkjobs|flinkbluegreenjobs|flinksessions|yarnclusters)\/([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)(?:\/([a-z-]+))?$/;
const fleetQuery = z.object({ since: z.coerce.number().default(0) });

const unknown = (): Declined => new Declined(404, 'The console has no such request.');

const searchQuery = z.object({ search: z.string().default('') });

/** The end of a log or, for a search, what is found in the whole of it. */
async function logOf(inspector: Inspector, resource: JobOrSession, request: IncomingMessage): Promise<LogPart[]> {
  const { search } = queryOf(request, searchQuery);
  const query = { ...queryOf(request, logQuery), follow: false, brief: search === '' };
  const [parts, searching] = [[] as LogPart[], new LogSearch(search)];
  await inspector.log(resource, query, {
    receive: (part) => (search ? searching.receive(part) : void parts.push(part)),
  });
  return search ? searching.result : parts;
}

export function api(
  root: Kubernetes,
  fleet: Fleet,
  flinkUis: FlinkUis,
): (request: IncomingMessage) => Promise<unknown> {
  const inspectors = new Map<string, Inspector>();

  return async (request) => {
    const { path } = targetOf(request);
    if (path === '/api/fleet') return fleet.since(queryOf(request, fleetQuery).since);
    const [, plural, namespace = '', name = '', part = ''] = PATH.exec(path) ?? [];
    if (!plural) throw unknown();
    const kube = root.in(namespace);
    const inspector = inspectors.get(namespace) ?? inspectorOf(kube);
    inspectors.set(namespace, inspector);
    if (plural === 'yarnclusters') return inspector.capacity(name);
    if (plural === flinkBlueGreenJobKind.plural) {
      if (part !== '') throw unknown();
      return detailsOf(kube, await kube.send(flinkBlueGreenJobKind, name));
    }
    const kind = plural === flinkJobKind.plural ? flinkJobKind : flinkSessionKind;
    const resource = (): Promise<JobOrSession> => kube.send(kind, name);

    const action = Object.entries(ACTIONS).find(([each]) => each === part)?.[1];
    if (action && request.method === 'POST' && kind === flinkJobKind)
      return { name: (await action(kube, await kube.job(name))).metadata.name };

    switch (`${request.method} ${part}`) {
      case 'GET ':
        return detailsOf(kube, await resource());
      case 'GET live':
        return inspector.live(await resource());
      case 'GET history':
        return inspector.history(await kube.job(name));
      case 'GET savepoints':
        return savepointsOf(kube, name);
      case 'GET log':
        return logOf(inspector, await resource(), request);
      case 'POST flink-ui':
        await inspector.page(await resource(), '/config');
        return {
          url: await flinkUis.urlOf(`${plural}/${namespace}/${name}`, async (page) =>
            inspector.page(await resource(), page),
          ),
        };
      default:
        throw unknown();
    }
  };
}
