/** The one masking of what people are shown, on the direct route and through self-service alike. */
import type { Context } from '../controllers/context.ts';
import { FingerprintFolder } from '../controllers/loop/fingerprint-folder.ts';
import {
  fingerprintPlacesOf,
  KnownSecrets,
  namesSecrets,
  specsOf,
  storedLedgerOf,
  withoutProgramsWords,
} from '../controllers/loop/known-secrets.ts';
import { proseIn, withProse } from '../controllers/loop/prose.ts';
import { Redactor } from '../controllers/loop/redactor.ts';
import type { Page } from '../flink/flink.ts';
import { CREDENTIAL, holdsCredential, isSensitive } from '../flink/settings.ts';
import type { ApplicationReport } from '../hadoop/yarn.ts';
import type { References } from '../launch/references.ts';
import type { ClientsOf } from '../launch/tenant-clients.ts';
import { SECOND, systemClock as clock } from '../runtime/clock.ts';
import { MASK } from '../runtime/mask.ts';
import { observe } from '../runtime/observation.ts';
import { Refused } from '../runtime/problem.ts';
import { isJob, type JobOrSession } from './summary.ts';

/** What the views of one namespace are made from. */
export interface Sources {
  clientsOf: ClientsOf;
  references: References;
  /** The namespace's jobs and sessions. */
  resources(): Promise<JobOrSession[]>;
}

/** A credential as Flink logs a setting at its start, and as a command, a URL or SQL assigns it. */
const CREDENTIALS = [
  String.raw`(configuration property: \S{0,200}${CREDENTIAL}, ).+`,
  String.raw`(${CREDENTIAL}'? ?= ?)(?:"(?:[^"\\\n]|\\.){0,4096}"|'[^'\n]{0,4096}'|[^\s"';&]+)`,
].map((source) => new RegExp(source, 'gi'));

/** This also covers values that come from no Secret, and those of an application that somebody else has launched. */
const withoutCredentials = (text: string): string =>
  CREDENTIALS.reduce((rest, pattern) => rest.replace(pattern, `$1${MASK}`), text);

/** Flink's UI builds its links from these. */
const ID = /^([0-9a-f]{32}|container_\w+)$/;

const LOST =
  'HDFS has no fingerprints of them, and a Secret may have changed since the launch, or you may not read it. Change restartNonce to get an application that has fingerprints.';

/** Masks one view of one resource. The view must use `clientsOf`, which shows whose words it has. */
export class Masking {
  readonly #sources: Sources;
  readonly #resource: JobOrSession;
  readonly #known: KnownSecrets;
  readonly #folders = new Map<string, FingerprintFolder>();
  #application: { cluster: string; report: ApplicationReport } | undefined;
  #neighbours: { all: JobOrSession[]; until: number } | undefined;

  constructor(sources: Sources, resource: JobOrSession) {
    this.#sources = sources;
    this.#resource = resource;
    this.#known = new KnownSecrets(sources.references);
  }

  readonly clientsOf: ClientsOf = async (cluster) => {
    const clients = await this.#sources.clientsOf(cluster);
    this.#known.learnInherited(clients.cluster);
    const application = async (id: string): Promise<ApplicationReport | undefined> => {
      const report = await clients.yarn.application(id);
      if (report) this.#application = { cluster, report };
      return report;
    };
    return { ...clients, yarn: { ...clients.yarn, application } };
  };

  /** A view that has few words of a program, with its prose masked. The console asks often, so most read nothing. */
  async view<T>(view: T): Promise<T> {
    const mayHaveSecrets = namesSecrets(this.#resource) || hasSession(this.#resource);
    const doubt = mayHaveSecrets && proseIn(view).size > 0 ? await this.#learn() : undefined;
    return withProse(view, (text, isWhole) => (doubt && isWhole ? MASK : this.#known.mask(text)));
  }

  /** For `catch`. An error may quote YARN's diagnostics of the application. */
  readonly failure = async (error: unknown): Promise<never> => {
    if (!(error instanceof Error) || !this.#application) throw error;
    const doubt = await observe(this.#learn());
    error.message = this.#known.mask(doubt.is === 'absent' ? error.message : withoutProgramsWords(error.message));
    throw error;
  };

  /** Lines of a log, of which the last may be half written. Refused if the application may have values that are not known. */
  async log({ text, continues }: { text: string; continues?: boolean }): Promise<string> {
    // A reply has only what the log had when the reply began.
    if (!continues) await this.#requireAll();
    return withoutCredentials(this.#known.mask(`${text}…`).replace(/…$/, ''));
  }

  /** Refused like a log. JSON spells some characters in its own way, so it is masked value by value. */
  async page({ type, body }: Page): Promise<Page> {
    await this.#requireAll();
    const text = body.toString();
    const masked = (name: string, value: unknown): unknown => {
      if (typeof value === 'string') return holdsCredential(name) ? MASK : ID.test(value) ? value : this.#output(value);
      const key = (value as { key?: unknown } | null)?.key;
      return typeof key === 'string' && isSensitive(key) ? { key, value: MASK } : value;
    };
    try {
      return { type, body: Buffer.from(JSON.stringify(JSON.parse(text), masked)) };
    } catch {
      return { type, body: Buffer.from(this.#output(text)) };
    }
  }

  #output(text: string): string {
    return withoutCredentials(this.#known.mask(text));
  }

  async #requireAll(): Promise<void> {
    const doubt = await this.#learn();
    if (doubt === undefined) return;
    const app = this.#application?.report.id;
    throw new Refused('SecretsUnknown', `The secrets of ${app} cannot be masked, so its output is not shown. ${doubt}`);
  }

  /**
   * Says why the application may have values that are not known, if it may. Fingerprints are stored before a value is
   * given out, so this knows every value in a text that was read before it.
   */
  async #learn(): Promise<string | undefined> {
    if (!this.#application) return this.#known.learn([this.#resource]).then(() => undefined);
    const { cluster, report } = this.#application;
    const holders = await this.#holdersOf(report);
    await this.#known.learn(holders);
    const owner = holders.find((each) => owns(each, report));
    // A session keeps the fingerprints of its jobs. On one that somebody else has launched, each job keeps its own.
    const keepers = owner ? [owner] : holders.filter((each) => each === this.#resource || isOn(each, report));
    const { failure, isEmpty } = await this.#readFolders(keepers, cluster);
    const host = owner && storedLedgerOf(owner).hosts.find(({ app }) => app === report.id);
    const isLost = host?.origin
      ? this.#known.lacksSecretsOf(host)
      : this.#known.hasLostSecretsOf(report.id) || (isEmpty && keepers.some(namesSecrets));
    if (failure !== undefined && (isLost || !keepers.every(isJob)))
      return `Their fingerprints on HDFS cannot be read: ${failure}`;
    if (!report.tags.includes('flinkyarn')) return undefined;
    if (!owner) return 'The resource that launched it, and kept their fingerprints, is not in this namespace.';
    return isLost ? LOST : undefined;
  }

  /** Any job may have been in a session, and another may join while its log is followed. */
  async #holdersOf(report: ApplicationReport): Promise<JobOrSession[]> {
    const resource = this.#resource;
    if (isJob(resource) && owns(resource, report) && !hasSession(resource)) return [resource];
    if (!this.#neighbours || clock.now() >= this.#neighbours.until)
      this.#neighbours = { all: await this.#sources.resources(), until: clock.now() + 3 * SECOND };
    return [resource, ...this.#neighbours.all.filter(({ metadata }) => metadata.uid !== resource.metadata.uid)];
  }

  async #readFolders(holders: JobOrSession[], cluster: string): Promise<{ failure?: string; isEmpty: boolean }> {
    let failure: string | undefined;
    for (const place of holders.flatMap((holder) => fingerprintPlacesOf(holder, [cluster]))) {
      const folder = this.#folders.get(place.uri) ?? new FingerprintFolder(place.cluster, place.uri);
      this.#folders.set(place.uri, folder);
      const had = folder.lines.size;
      const seen = await observe(this.#sources.clientsOf(place.cluster).then(({ hdfs }) => folder.read(hdfs)));
      if (seen.is === 'unreachable') failure = seen.problem.message;
      if (folder.lines.size > had) this.#known.take(folder.lines);
    }
    return { failure, isEmpty: [...this.#folders.values()].every(({ lines }) => lines.size === 0) };
  }
}

const hasSession = (resource: JobOrSession): boolean => specsOf(resource).some(({ session }) => session);

const isOn = (resource: JobOrSession, { id }: ApplicationReport): boolean =>
  storedLedgerOf(resource).hosts.some(({ app }) => app === id);

/** After a loss of etcd, the application's tag has the UID that the ledger's lineage begins with, or only its name tells. */
function owns(resource: JobOrSession, { id, name, tags }: ApplicationReport): boolean {
  const { hosts, lineageId } = storedLedgerOf(resource);
  if (hosts.some(({ app, owned }) => owned && app === id)) return true;
  const prefix = `${resource.kind.toLowerCase()}:`;
  const uid = tags.find((tag) => tag.startsWith(prefix))?.slice(prefix.length);
  if (!uid) return false;
  const { namespace, name: own } = resource.metadata;
  return (
    uid === resource.metadata.uid || lineageId.startsWith(uid) || (isJob(resource) && name === `${namespace}/${own}`)
  );
}

/** A plan quotes what the operator would write, so it is masked as the operator would mask it. */
export async function maskedForecast<T>(context: Context, resource: JobOrSession, forecast: Promise<T>): Promise<T> {
  const redactor = new Redactor(context, resource.metadata.namespace);
  const [found] = await Promise.allSettled([forecast]);
  await redactor.learn(resource);
  return found.status === 'fulfilled' ? redactor.conceal(found.value) : redactor.failure(found.reason);
}
