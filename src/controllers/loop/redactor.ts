/**
 * A program that is given a secret may repeat it in an exception or a log, which the status, the ledger, Events and our
 * log then quote. Rules decide on the real words, and these are masked as they are written out.
 */
import type { Namespaced } from '../../api/resource.ts';
import { referencesIn } from '../../launch/references.ts';
import { SECOND } from '../../runtime/clock.ts';
import type { Log } from '../../runtime/log.ts';
import { MASK } from '../../runtime/mask.ts';
import { bestEffort } from '../../runtime/observation.ts';
import type { Context } from '../context.ts';
import { FingerprintFolder } from './fingerprint-folder.ts';
import {
  fingerprintPlacesOf,
  KnownSecrets,
  namesSecrets,
  specsOf,
  storedLedgerOf,
  withoutProgramsWords,
} from './known-secrets.ts';
import { proseIn, type Rewrite, withProse } from './prose.ts';
import type { Action } from './step.ts';

/** How long a pass waits for a folder, and how long it leaves HDFS alone after that has not helped. */
const PATIENCE = 2 * SECOND;
const REREAD = 30 * SECOND;

/** A session and its jobs share a folder. Only the operator writes it, so one process reads it once. */
const foldersOfProcess = new WeakMap<Context, Map<string, FingerprintFolder>>();

/** Masks what the operator writes about one resource. */
export class Redactor {
  readonly #context: Context;
  readonly #namespace: string;
  readonly #known: KnownSecrets;
  readonly #folders: Map<string, FingerprintFolder>;
  /** How many lines of each folder `#known` has. */
  readonly #taken = new WeakMap<FingerprintFolder, number>();
  /** The resource whose programs are quoted, and then its sessions. */
  #holders: Namespaced[] = [];
  #rereadAt = 0;

  constructor(context: Context, namespace: string) {
    this.#context = context;
    this.#namespace = namespace;
    this.#known = new KnownSecrets(referencesIn(context.core, namespace));
    this.#folders = foldersOfProcess.get(context) ?? new Map<string, FingerprintFolder>();
    foldersOfProcess.set(context, this.#folders);
  }

  /** Reads each Secret and each folder once. Later versions of a Secret are learnt as actions read them. */
  async learn(resource: Namespaced | undefined): Promise<void> {
    if (!resource) return;
    this.#holders = [resource, ...this.#sessionsOf(resource)];
    await this.#known.learn(this.#holders);
    for (const { cluster: name } of specsOf(resource)) {
      const cluster = name === undefined ? undefined : this.#context.clusters.get(name);
      if (cluster) this.#known.learnInherited(cluster);
    }
    const { clock } = this.#context;
    const unread = this.#foldersInUse().filter(({ isRead }) => !isRead);
    if (unread.length === 0 || clock.now() < this.#rereadAt) return;
    this.#rereadAt = clock.now() + REREAD;
    await new Promise<void>((resolve, reject) => {
      const cancel = clock.after(PATIENCE, resolve);
      Promise.all(unread.map((folder) => bestEffort(this.#read(folder))))
        .then(() => resolve(), reject)
        .finally(cancel);
    });
    if (unread.every(({ isRead }) => isRead)) this.#rereadAt = 0;
  }

  /** For when the resource has gone. */
  forget(uid: string): void {
    const [resource] = this.#holders;
    if (resource?.metadata.uid !== uid) return;
    const clusters = storedLedgerOf(resource).stateFolders.map(({ cluster }) => cluster);
    for (const { uri } of fingerprintPlacesOf(resource, clusters)) this.#folders.delete(uri);
  }

  mask(text: string): string {
    return this.#rewriter()?.(text, false) ?? text;
  }

  /** A ledger, a report or a status, with its prose masked. */
  conceal<T>(value: T): T {
    const rewrite = this.#rewriter();
    return rewrite ? withProse(value, rewrite) : value;
  }

  /** For `catch`, where the error goes on to the log. */
  readonly failure = (error: unknown): never => {
    if (error instanceof Error)
      Object.assign(error, { message: this.mask(error.message), stack: this.mask(error.stack ?? '') });
    throw error;
  };

  /** The operator's log, with the fields masked that may quote a program. */
  get log(): Log {
    const masked = (text: unknown): string | undefined => (typeof text === 'string' ? this.mask(text) : undefined);
    const at =
      (level: keyof Log): Log['info'] =>
      (message, fields = {}) =>
        this.#context.log[level](message, { ...fields, error: masked(fields.error), stack: masked(fields.stack) });
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  /** An action that can pass a Secret on to Flink gets it only once HDFS has its fingerprints. */
  guard(action: Action): Action {
    return {
      ...action,
      run: (ctx) => {
        const read: typeof ctx.references.read = async (kind, name) => {
          const data = await ctx.references.read(kind, name);
          if (kind !== 'Secret' || !data) return data;
          const sessions = this.#sessionsOf(ctx.resource);
          await this.#known.learn([ctx.resource, ...sessions]);
          const lines = this.#known.note(name, data);
          if (action.changes === 'anything') await this.#record(ctx.resource, sessions, lines);
          return data;
        };
        return action.run({ ...ctx, references: { ...ctx.references, read } });
      },
    };
  }

  /** A session keeps the lines of its jobs, because its logs outlive them. */
  async #record(resource: Namespaced, sessions: Namespaced[], lines: string[]): Promise<void> {
    const { hosts } = storedLedgerOf(resource);
    const isUsed = (session: Namespaced): boolean =>
      storedLedgerOf(session).hosts.some(({ app }) => hosts.some((host) => host.app === app));
    for (const holder of [resource, ...sessions.filter(isUsed)]) {
      const [current, ...former] = this.#foldersOf(holder);
      if (!current) continue;
      const { hdfs } = await this.#context.tenants.get(current.cluster, this.#namespace);
      const losses = this.#catchUp() ? this.#known.lossesAmong(storedLedgerOf(holder).hosts) : [];
      const moved = former.flatMap((folder) => [...folder.lines]);
      await current.add(hdfs, this.#context.ids(), [...moved, ...losses, ...lines]);
    }
  }

  async #read(folder: FingerprintFolder): Promise<void> {
    await folder.read((await this.#context.tenants.get(folder.cluster, this.#namespace)).hdfs);
  }

  #sessionsOf(resource: Namespaced): Namespaced[] {
    const { sessions } = this.#context;
    const found = specsOf(resource).flatMap(({ session }) => {
      if (!session) return [];
      if (session.name !== undefined) return sessions.get(`${this.#namespace}/${session.name}`) ?? [];
      return sessions
        .list()
        .filter((each) => each.metadata.namespace === this.#namespace)
        .filter((each) => storedLedgerOf(each).hosts.some(({ app }) => app === session.applicationId));
    });
    return [...new Set(found)];
  }

  #foldersOf(holder: Namespaced): FingerprintFolder[] {
    const clusters = storedLedgerOf(holder).hosts.map(({ cluster }) => cluster);
    return fingerprintPlacesOf(holder, clusters).map(({ cluster, uri }) => {
      const folder = this.#folders.get(uri) ?? new FingerprintFolder(cluster, uri);
      this.#folders.set(uri, folder);
      return folder;
    });
  }

  /** A job that names no Secret has nothing in its own folder that matters. A session may have had any job. */
  #foldersInUse(): FingerprintFolder[] {
    const hasSecrets = this.#holders.some(namesSecrets);
    return this.#holders
      .filter((holder) => hasSecrets || holder.kind === 'FlinkSession')
      .flatMap((holder) => this.#foldersOf(holder));
  }

  /** Takes in what the folders have gained, and says whether all of them have been read. */
  #catchUp(): boolean {
    const folders = this.#foldersInUse();
    for (const folder of folders.filter((each) => each.lines.size !== this.#taken.get(each))) {
      this.#known.take(folder.lines);
      this.#taken.set(folder, folder.lines.size);
    }
    return folders.every(({ isRead }) => isRead);
  }

  /** Nothing if there is nothing to mask. While a host may have values that are not known, no new words of a program pass. */
  #rewriter(): Rewrite | undefined {
    const known = this.#known;
    const isRead = this.#catchUp();
    const hosts = this.#holders.flatMap((holder) => storedLedgerOf(holder).hosts);
    const isInDoubt = !isRead && this.#holders.some(namesSecrets) && hosts.some(({ origin }) => !origin);
    if (!isInDoubt && !hosts.some((host) => known.lacksSecretsOf(host)))
      return known.isEmpty ? undefined : (text) => known.mask(text);
    const stored = proseIn(this.#holders.map(storedLedgerOf));
    return (text, isWhole) => known.mask(stored.has(text) ? text : isWhole ? MASK : withoutProgramsWords(text));
  }
}
