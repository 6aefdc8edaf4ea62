/** What every request goes through: who calls, whether RBAC allows it, and whether the namespace has quota left. */
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { NOT_SERVED, SUBRESOURCES_GROUP, SUBRESOURCES_ROOT, SUBRESOURCES_VERSION } from '../api/subresources.ts';
import { isAllowed, type Subject } from '../kube/access-review.ts';
import { answerJson, Declined, targetOf } from '../runtime/http-server.ts';
import { Failure, messageOf, problemOf } from '../runtime/problem.ts';
import { Namespace, type Services } from './namespace.ts';
import { Quota } from './quota.ts';
import { jsonLine, type Route, untilTaken, VERBS } from './route.ts';
import { ROUTES } from './routes.ts';

const DISCOVERY = {
  kind: 'APIResourceList',
  apiVersion: 'v1',
  groupVersion: SUBRESOURCES_VERSION,
  resources: ROUTES.map(({ resource, subresource, method }) => ({
    name: `${resource}/${subresource}`,
    singularName: '',
    namespaced: true,
    kind: '',
    verbs: [VERBS[method]],
  })),
};

const PATH = /^\/namespaces\/([a-z0-9-]{1,63})\/([a-z]+)\/([a-z0-9][a-z0-9.-]{0,252})\/([a-z]+)(\/.*)?$/;

interface Target {
  route: Route;
  namespace: string;
  name: string;
  rest: string;
}

function resolve(method: string | undefined, path: string): Target {
  const within = path.startsWith(SUBRESOURCES_ROOT) ? path.slice(SUBRESOURCES_ROOT.length) : '';
  const [, namespace = '', resource, name = '', subresource, rest = ''] = PATH.exec(within) ?? [];
  const route = ROUTES.find((each) => each.resource === resource && each.subresource === subresource);
  if (!route || (rest && subresource !== 'proxy')) throw new Declined(404, 'Self-service has no such subresource.');
  if (route.method !== method) throw new Declined(405, `${resource}/${subresource} takes only ${route.method}.`);
  return { route, namespace, name, rest };
}

/** A failure behind us is 424, Failed Dependency. Clients would take a 5xx for an outage of this API. */
function codeOf(error: unknown): number {
  if (error instanceof Declined) return error.code;
  if (!(error instanceof Failure)) return 500;
  return error.reason === 'NotFound' ? 404 : 424;
}

export interface HandlerOptions {
  services: Services;
  /** Absent: all. */
  namespaces?: string[];
  callerOf: (request: IncomingMessage) => Subject;
}

export function handler({ services, namespaces, callerOf }: HandlerOptions): RequestListener {
  const { api, clock, log } = services;
  const quota = new Quota(clock);

  /** The API server has asked RBAC already. Asking again means that the answer is about the path as we read it. */
  async function authorize(caller: Subject, { route, namespace, name }: Target): Promise<void> {
    const { resource, subresource, method } = route;
    const attributes = { verb: VERBS[method], group: SUBRESOURCES_GROUP, resource, subresource, namespace, name };
    if (await isAllowed(api, attributes, caller)) return;
    throw new Declined(
      403,
      `User "${caller.user}" cannot ${attributes.verb} ${resource}/${subresource} in namespace "${namespace}".`,
    );
  }

  function fail(response: ServerResponse, error: unknown, namespace?: Namespace): void {
    if (response.destroyed) return;
    const code = codeOf(error);
    const message = messageOf(error);
    if (code === 500) log.error('Request failed', { namespace: namespace?.name, error: message });
    const { reason } = problemOf(error);
    if (response.headersSent) return void response.end(jsonLine({ failure: { reason, message } }));
    const cause = error instanceof Declined ? {} : { reason };
    answerJson(response, code, { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message, ...cause });
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const caller = callerOf(request);
    const { path } = targetOf(request);
    if (path === SUBRESOURCES_ROOT) return answerJson(response, 200, DISCOVERY);
    const target = resolve(request.method, path);
    if (namespaces && !namespaces.includes(target.namespace))
      throw new Declined(
        NOT_SERVED,
        `The operator that serves this API does not watch namespace "${target.namespace}".`,
      );
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    quota.admit(target.namespace);
    await authorize(caller, target);
    const namespace = new Namespace(services, target.namespace);
    const exchange = { ...target, request, response, namespace, signal: gone.signal };
    await quota.within(namespace.name, target.route.weightOf(request), async () => {
      await target.route.serve(exchange).catch((error: unknown) => fail(response, error, namespace));
      await untilTaken(exchange);
    });
  }

  return (request, response) => void serve(request, response).catch((error: unknown) => fail(response, error));
}
