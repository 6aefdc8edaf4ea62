import { once } from 'node:events';
import { createServer } from 'node:http';
import { collectDefaultMetrics } from 'prom-client';
import { type Address, answer } from '../runtime/http-server.ts';
import { registry } from '../runtime/metrics.ts';

/** Serves /healthz, /readyz and /metrics for as long as the process lives. */
export async function serveProbes(
  address: Address,
  isReady: () => boolean,
  sampled: (scrape: () => Promise<string>) => Promise<string>,
): Promise<void> {
  collectDefaultMetrics({ register: registry });
  const scrape = async (): Promise<string> => sampled(() => registry.metrics());
  const server = createServer(({ url = '' }, response) => {
    switch (url.replace(/\?.*/, '')) {
      case '/healthz':
        return answer(response, 200, 'ok\n');
      case '/readyz':
        return isReady() ? answer(response, 200, 'ok\n') : answer(response, 503, 'waiting for the API server\n');
      case '/metrics':
        return void scrape().then(
          (metrics) => answer(response, 200, metrics, registry.contentType),
          () => answer(response, 500, 'metrics are not available\n'),
        );
      default:
        return answer(response, 404, 'try /healthz, /readyz or /metrics\n');
    }
  });
  await once(server.listen(address), 'listening');
}
