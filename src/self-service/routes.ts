/** Each subresource. The API server ends a request after a minute, unless its subresource is named `log` or `proxy`. */
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { flinkSessionKind } from '../api/flink-session.ts';
import type { Kind } from '../api/kind.ts';
import type { LogPart } from '../inspect/log-text.ts';
import { logQuery } from '../inspect/logs.ts';
import { answer, queryOf, targetOf } from '../runtime/http-server.ts';
import { plan } from './plan.ts';
import { type Exchange, jsonLine, reply, type Route, untilTaken } from './route.ts';
import { upload } from './upload.ts';

async function live(kind: Kind, exchange: Exchange): Promise<void> {
  const { namespace, name } = exchange;
  reply(exchange, await namespace.inspector.live(await namespace.get(kind, name)));
}

async function history(exchange: Exchange): Promise<void> {
  const { namespace, name } = exchange;
  reply(exchange, await namespace.inspector.history(await namespace.get<FlinkJob>(flinkJobKind, name)));
}

async function capacity(exchange: Exchange): Promise<void> {
  reply(exchange, await exchange.namespace.inspector.capacity(exchange.name));
}

/** One line of JSON for each part. */
async function log(kind: Kind, exchange: Exchange): Promise<void> {
  const { request, response, namespace, name, signal } = exchange;
  const query = queryOf(request, logQuery);
  async function receive(part: LogPart): Promise<void> {
    if (!response.headersSent) response.writeHead(200, { 'Content-Type': 'application/x-ndjson' });
    if (!response.write(jsonLine(part))) await untilTaken(exchange);
  }
  await namespace.inspector.log(await namespace.get(kind, name), query, { receive, signal });
  response.end();
}

async function flinkUi(kind: Kind, { request, response, namespace, name, rest }: Exchange): Promise<void> {
  const path = rest || '/';
  const { type, body } = await namespace.inspector.page(
    await namespace.get(kind, name),
    path + targetOf(request).search,
  );
  // Through `kubectl proxy`, a tenant's script would otherwise run where it can call Kubernetes as the user.
  response.setHeader('Content-Security-Policy', 'sandbox');
  answer(response, 200, body, type);
}

type Manner = Pick<Route, 'method' | 'weightOf'>;
const READ: Manner = { method: 'GET', weightOf: () => 'read' };
const WITH_JAR: Manner = { method: 'POST', weightOf: () => 'jar' };

export const ROUTES: Route[] = [
  ...[flinkJobKind, flinkSessionKind].flatMap((kind): Route[] => {
    const resource = kind.plural;
    return [
      { ...READ, resource, subresource: 'live', serve: (exchange) => live(kind, exchange) },
      { ...READ, resource, subresource: 'proxy', serve: (exchange) => flinkUi(kind, exchange) },
      { ...WITH_JAR, resource, subresource: 'plan', serve: (exchange) => plan(kind, exchange) },
      {
        method: 'GET',
        resource,
        subresource: 'log',
        weightOf: (request) => (queryOf(request, logQuery).follow ? 'follow' : 'read'),
        serve: (exchange) => log(kind, exchange),
      },
    ];
  }),
  { ...READ, resource: flinkJobKind.plural, subresource: 'history', serve: history },
  { ...READ, resource: 'yarnclusters', subresource: 'capacity', serve: capacity },
  { ...WITH_JAR, resource: 'jars', subresource: 'proxy', serve: upload },
];
