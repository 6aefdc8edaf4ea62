/** The client of the self-service API, for one namespace. */
import {
  NOT_SERVED,
  SUBRESOURCES_ROOT,
  SUBRESOURCES_VERSION,
  type Uploaded,
  type UploadQuery,
} from '../api/subresources.ts';
import type { FlinkJob } from '../api/flink-job.ts';
import type { Page } from '../flink/flink.ts';
import { checkPage } from '../flink/web-ui.ts';
import type { Capacity } from '../inspect/capacity.ts';
import type { Forecast } from '../inspect/forecast.ts';
import type { History } from '../inspect/history.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { LiveStatus } from '../inspect/live-status.ts';
import type { LogPart, LogReader } from '../inspect/log-text.ts';
import type { LogQuery } from '../inspect/logs.ts';
import { type JobOrSession, kindOf } from '../inspect/summary.ts';
import { type Call, Rejected, tolerate } from '../kube/api-server.ts';
import { pathOf } from '../kube/collection.ts';
import type { Source } from '../runtime/bytes.ts';
import { HOUR, MINUTE } from '../runtime/clock.ts';
import { Failure, messageOf, type Problem, Refused, Unreachable } from '../runtime/problem.ts';
import type { Kubernetes } from './kubernetes.ts';

const asQuery = (values: object): Call['query'] =>
  Object.fromEntries(Object.entries(values).map(([name, value]: [string, unknown]) => [name, value?.toString()]));

/** Whether somebody with a route to Hadoop, and the rights for it, could do better. */
const isWorthGoingDirectly = (error: unknown): boolean =>
  error instanceof Unreachable || (error instanceof Rejected && [403, NOT_SERVED].includes(error.code));

export class SelfService implements Inspector {
  readonly #kube: Kubernetes;

  constructor(kube: Kubernetes) {
    this.#kube = kube;
  }

  /** Uses it where it is there. `directly` is told why it did not help, and a failure of both names both causes. */
  async orDirectly<T>(ask: (service: SelfService) => Promise<T>, directly: (why?: string) => Promise<T>): Promise<T> {
    let why: string | undefined;
    try {
      if (await this.#kube.api.send({ path: SUBRESOURCES_ROOT }).catch(tolerate(403, 404))) return await ask(this);
    } catch (error) {
      if (!isWorthGoingDirectly(error)) throw error;
      why = `Self-service: ${messageOf(error)}`;
    }
    return directly(why).catch((error: unknown) => {
      throw why && error instanceof Failure ? new Refused(error.reason, `${why}\nDirectly: ${error.message}`) : error;
    });
  }

  live(resource: JobOrSession): Promise<LiveStatus> {
    return this.#send({ path: this.#pathOf(resource, 'live') });
  }

  history(job: FlinkJob): Promise<History> {
    return this.#send({ path: this.#pathOf(job, 'history') });
  }

  async log(resource: JobOrSession, query: LogQuery, reader: LogReader): Promise<void> {
    const call = { path: this.#pathOf(resource, 'log'), query: asQuery(query), signal: reader.signal };
    let hasBegun = false;
    await this.#kube.api
      .stream<LogPart | { failure: Problem }>({ ...call, timeout: query.follow ? 480 * HOUR : 2 * MINUTE }, (part) => {
        if ('failure' in part) throw new Refused(part.failure.reason, part.failure.message);
        hasBegun = true;
        void reader.receive(part);
      })
      .catch((error: unknown) => {
        // Going on directly would print the same lines again.
        throw hasBegun && error instanceof Unreachable ? new Refused(error.reason, error.message) : error;
      });
  }

  async page(resource: JobOrSession, path: string): Promise<Page> {
    // A tenant's script chooses the path, and the user's credentials go with it, so it must not lead out of the proxy.
    checkPage(path);
    return this.#kube.api.read({ path: this.#pathOf(resource, 'proxy') + path, timeout: MINUTE });
  }

  capacity(cluster: string): Promise<Capacity> {
    return this.#send({ path: this.#path('yarnclusters', cluster, 'capacity') });
  }

  /** `resource` is as it would be once applied. */
  plan(resource: JobOrSession): Promise<Forecast> {
    const body = { spec: resource.spec, annotations: resource.metadata.annotations };
    return this.#send({ method: 'POST', path: this.#pathOf(resource, 'plan'), body });
  }

  upload(cluster: string, jar: Source, query: UploadQuery): Promise<Uploaded> {
    const path = this.#path('jars', cluster, 'proxy');
    return this.#send({ method: 'POST', path, query: asQuery(query), upload: jar, timeout: HOUR });
  }

  /** The API server gives up after a minute, and says so. */
  #send<T>(call: Call): Promise<T> {
    return this.#kube.api.send({ timeout: 2 * MINUTE, ...call });
  }

  #pathOf(resource: JobOrSession, subresource: string): string {
    return this.#path(kindOf(resource).plural, resource.metadata.name, subresource);
  }

  #path(plural: string, name: string, subresource: string): string {
    return `${pathOf({ apiVersion: SUBRESOURCES_VERSION, plural }, this.#kube.namespace, name)}/${subresource}`;
  }
}
