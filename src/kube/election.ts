import { type Cancel, SECOND } from '../runtime/clock.ts';
import { messageOf } from '../runtime/problem.ts';
import { tolerate } from './api-server.ts';
import { pathOf } from './collection.ts';
import type { Kube } from './watch.ts';

export interface Candidacy {
  namespace: string;
  name: string;
  /** Unique to this process. */
  identity: string;
}

export interface Lease {
  metadata: { name: string; resourceVersion?: string };
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export const LEASES = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' };
const LEASE_DURATION = 15 * SECOND;
/** A leader that cannot renew steps down this long after its last renewal began, well before a standby steps up. */
const RENEW_DEADLINE = 10 * SECOND;
const RENEW_EVERY = 2 * SECOND;
const STANDBY_POLL = SECOND;
const CALL_TIMEOUT = 3 * SECOND;

const microTime = (time: number): string => new Date(time).toISOString().replace('Z', '000Z');

/** Campaigns for a Lease from construction until `resign()`, and leads at most once. */
export class Election {
  readonly won: Promise<void>;
  /** Whoever leads must stop acting at once. */
  readonly lost: Promise<void>;
  readonly #kube: Kube;
  readonly #candidacy: Candidacy;
  #onWon = (): void => {};
  #onLost = (): void => {};
  #state: 'standby' | 'leading' | 'over' = 'standby';
  /** Expiry is measured from when we saw the Lease change, as the holder's clock may differ from ours. */
  #seen: { version?: string; at: number } = { at: 0 };
  #round: Promise<void>;
  #cancelNext: Cancel | undefined;
  #cancelDeadline: Cancel | undefined;

  constructor(kube: Kube, candidacy: Candidacy) {
    this.#kube = kube;
    this.#candidacy = candidacy;
    this.won = new Promise((resolve) => {
      this.#onWon = resolve;
    });
    this.lost = new Promise((resolve) => {
      this.#onLost = resolve;
    });
    this.#round = this.#campaign();
  }

  /** Frees the Lease, so that a standby need not wait for it to expire. The caller must start no more work. */
  async resign(): Promise<void> {
    this.#end();
    await this.#round;
    const lease = await this.#read();
    if (lease?.spec?.holderIdentity !== this.#candidacy.identity) return;
    await this.#write({ ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
  }

  async #campaign(): Promise<void> {
    const { clock, log } = this.#kube;
    try {
      await this.#claim();
    } catch (error) {
      log.warn('Lease not available', { lease: this.#candidacy.name, error: messageOf(error) });
    }
    if (this.#state === 'over') return;
    this.#cancelNext = clock.after(this.#state === 'leading' ? RENEW_EVERY : STANDBY_POLL, () => {
      this.#round = this.#campaign();
    });
  }

  async #claim(): Promise<void> {
    const { clock } = this.#kube;
    const { name, identity } = this.#candidacy;
    const lease = await this.#read();
    const now = clock.now();
    const { holderIdentity, acquireTime, leaseTransitions = -1 } = lease?.spec ?? {};
    const ours = holderIdentity === identity;
    if (holderIdentity && !ours && this.#state === 'leading') return this.#lose();
    if (this.#state === 'over' || this.#isTaken(lease, now)) return;
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_DURATION / SECOND,
      acquireTime: ours ? acquireTime : microTime(now),
      renewTime: microTime(now),
      leaseTransitions: ours ? leaseTransitions : leaseTransitions + 1,
    };
    if (await this.#write({ metadata: lease?.metadata ?? { name }, spec })) this.#leadUntil(now + RENEW_DEADLINE);
  }

  /** A Lease that somebody deletes under its holder counts as held until it would have expired. */
  #isTaken(lease: Lease | undefined, now: number): boolean {
    const { holderIdentity, leaseDurationSeconds = LEASE_DURATION / SECOND } = lease?.spec ?? {};
    if (lease && (!holderIdentity || holderIdentity === this.#candidacy.identity)) this.#seen = { at: 0 };
    else if (lease && lease.metadata.resourceVersion !== this.#seen.version) {
      this.#seen = { version: lease.metadata.resourceVersion, at: now };
    }
    return this.#seen.version !== undefined && now < this.#seen.at + leaseDurationSeconds * SECOND;
  }

  #leadUntil(deadline: number): void {
    if (this.#state === 'over') return;
    const { clock } = this.#kube;
    this.#state = 'leading';
    this.#cancelDeadline?.();
    this.#cancelDeadline = clock.after(deadline - clock.now(), () => this.#lose());
    this.#onWon();
  }

  #lose(): void {
    this.#end();
    this.#onLost();
  }

  #end(): void {
    this.#state = 'over';
    this.#cancelNext?.();
    this.#cancelDeadline?.();
  }

  #read(): Promise<Lease | undefined> {
    const { namespace, name } = this.#candidacy;
    const path = pathOf(LEASES, namespace, name);
    return this.#kube.api.send<Lease>({ path, timeout: CALL_TIMEOUT }).catch(tolerate(404));
  }

  /** `undefined` if somebody else wrote first. */
  #write(body: Lease): Promise<Lease | undefined> {
    const { namespace, name } = this.#candidacy;
    const exists = body.metadata.resourceVersion !== undefined;
    const path = pathOf(LEASES, namespace, exists ? name : undefined);
    return this.#kube.api
      .send<Lease>({ method: exists ? 'PUT' : 'POST', path, body, timeout: CALL_TIMEOUT })
      .catch(tolerate(409));
  }
}
