import PQueue from 'p-queue';
import type { Resource } from '../api/resource.ts';
import { randomIds } from '../runtime/ids.ts';
import { messageOf } from '../runtime/problem.ts';
import { shorten } from '../runtime/shorten.ts';
import { tolerate } from './api-server.ts';
import { pathOf } from './collection.ts';
import { timestamp } from './conditions.ts';
import { type Event, keyOf } from './store.ts';
import type { Kube } from './watch.ts';

const EVENTS = { apiVersion: 'v1', plural: 'events' };
const LONGEST_PREFIX = 200;
const LONGEST_MESSAGE = 1024;
/** While the API server is down, further Events are dropped. The log has them all. */
const LONGEST_BACKLOG = 2000;

/** Sends Events one at a time, so that they keep their order and never crowd out the writes that matter. */
export class Events {
  readonly #kube: Kube;
  readonly #backlog = new PQueue({ concurrency: 1 });

  constructor(kube: Kube) {
    this.#kube = kube;
  }

  emit(about: Resource, { type, reason, message }: Event): void {
    const { api, clock, log } = this.#kube;
    const { apiVersion, kind } = about;
    const { name, namespace, uid } = about.metadata;
    const fields = { kind, key: keyOf(about), reason };
    log[type === 'Warning' ? 'warn' : 'info']('Event', { ...fields, detail: message });
    if (this.#backlog.size >= LONGEST_BACKLOG) return;
    const time = timestamp(clock.now());
    const body = {
      // With a name of our own choosing, an Event that is sent twice is stored once.
      metadata: { name: `${name.slice(0, LONGEST_PREFIX).replace(/\W+$/, '')}.${randomIds().slice(0, 16)}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      source: { component: 'flink-yarn-operator' },
      type,
      reason,
      message: shorten(message, LONGEST_MESSAGE),
      count: 1,
      firstTimestamp: time,
      lastTimestamp: time,
    };
    this.#backlog
      .add(() => api.send({ method: 'POST', path: pathOf(EVENTS, namespace ?? 'default'), body }).catch(tolerate(409)))
      .catch((error: unknown) => log.warn('Event not recorded', { ...fields, error: messageOf(error) }));
  }

  flush(): Promise<void> {
    return this.#backlog.onIdle();
  }
}
