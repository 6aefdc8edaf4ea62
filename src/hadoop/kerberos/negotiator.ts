import { type ChildProcess, fork } from 'node:child_process';
import { extname } from 'node:path';
import { backoff, type Cancel, type Clock, HOUR, MINUTE, SECOND, systemClock } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { type Failure, Refused, Unreachable } from '../../runtime/problem.ts';
import type { Answer, Login } from './gssapi.ts';

const HELPER = new URL(`./gssapi${extname(import.meta.url)}`, import.meta.url);
/** For each token. The first includes the start of the helper. */
const DEADLINE = 20 * SECOND;

/** Active Directory locks an account after a few wrong keys. So a login that the KDC has refused rests, longer each time. */
const REST = { first: 5 * MINUTE, longest: HOUR };
const WRONG_KEYS =
  /Preauthentication failed|Password incorrect|Decrypt integrity check failed|credentials have been revoked/;
/** By the digest of the login, so that they outlast a Negotiator, and a changed Secret is tried at once. */
const refusals = new Map<string, { failure: Failure; count: number; until: number }>();

interface Question {
  host: string;
  resolve(token: string): void;
  reject(failure: Failure): void;
}

/** Makes SPNEGO tokens as one principal, and gets new tickets for as long as its keytab is good. */
export class Negotiator {
  readonly #login: Login;
  readonly #digest: string;
  readonly #clock: Clock;
  readonly #questions: Question[] = [];
  #helper: ChildProcess | undefined;
  #cancelTimer: Cancel | undefined;

  constructor(login: Login, clock = systemClock) {
    this.#login = login;
    this.#digest = digest([login.principal, Buffer.from(login.keytab).toString('base64'), login.krb5Conf]);
    this.#clock = clock;
  }

  /** The value of an Authorization header for one request to the host. A server refuses one that it has seen. */
  async authorization(host: string): Promise<string> {
    const refusal = refusals.get(this.#digest);
    if (refusal && this.#clock.now() < refusal.until) throw refusal.failure;
    const token = await new Promise<string>((resolve, reject) => {
      this.#questions.push({ host, resolve, reject });
      if (this.#questions.length === 1) this.#askNext();
    });
    return `Negotiate ${token}`;
  }

  /** Ends the helper. A later call starts another. An unused one is ended anyway, so nobody has to. */
  close(why = 'its helper process ended'): void {
    this.#cancelTimer?.();
    this.#helper?.kill('SIGKILL');
    this.#helper = undefined;
    for (const question of this.#questions.splice(0)) question.reject(this.#unreachable(why));
  }

  #start(): ChildProcess {
    const helper = fork(HELPER, { serialization: 'advanced', stdio: 'ignore' });
    const ended = (): void => {
      if (this.#helper === helper) this.close();
    };
    helper.on('error', ended).on('exit', ended);
    helper.on('message', (answer: Answer | 'idle') => {
      if (this.#helper !== helper) return;
      if (answer !== 'idle') this.#take(answer);
      else if (this.#questions.length === 0) this.close();
    });
    helper.send(this.#login);
    // It ends by itself when this process does.
    helper.unref();
    helper.channel?.unref();
    return helper;
  }

  #take(answer: Answer): void {
    const question = this.#questions.shift();
    if ('token' in answer) {
      refusals.delete(this.#digest);
      question?.resolve(answer.token);
    } else if ('error' in answer && WRONG_KEYS.test(answer.error)) {
      const failure = this.#rest(answer.error);
      for (const each of [question, ...this.#questions.splice(0)]) each?.reject(failure);
    } else question?.reject(this.#failure(question.host, answer));
    this.#askNext();
  }

  #rest(error: string): Failure {
    const count = (refusals.get(this.#digest)?.count ?? 0) + 1;
    const rest = backoff(count, REST.first, REST.longest);
    const failure = new Refused(
      'KerberosRefused',
      `The KDC has refused the keytab of ${this.#login.principal}: ${error}. So that the account is not locked, the next try comes after ${rest / MINUTE} minutes, or when the Secret changes`,
    );
    refusals.set(this.#digest, { failure, count, until: this.#clock.now() + rest });
    return failure;
  }

  /** One at a time, or each question that waits would be another wrong login. */
  #askNext(): void {
    this.#cancelTimer?.();
    const [next] = this.#questions;
    if (!next) return;
    (this.#helper ??= this.#start()).send(next.host);
    this.#cancelTimer = this.#clock.after(DEADLINE, () => this.close(`no KDC answered within ${DEADLINE / SECOND} s`));
  }

  #unreachable(why: string): Unreachable {
    return new Unreachable('KdcUnreachable', `No Kerberos ticket for ${this.#login.principal}: ${why}`);
  }

  #failure(host: string, answer: Exclude<Answer, { token: string }>): Failure {
    if ('missing' in answer) {
      return new Refused(
        'KerberosUnavailable',
        `Kerberos needs Linux, the optional package koffi and libgssapi_krb5.so.2 where the operator runs: ${answer.missing}`,
      );
    }
    if (/Cannot contact any KDC|Cannot resolve network address/.test(answer.error))
      return this.#unreachable(answer.error);
    return new Refused(
      'KerberosRefused',
      `No Kerberos ticket for ${this.#login.principal} to HTTP/${host}: ${answer.error}. Check the principal, its keytab and krb5.conf`,
    );
  }
}
