/**
 * What is remembered of the secrets that a resource's applications were given: `secrets/` in its work folder. A Secret
 * can change or go, while a run still has its old value and a log still shows it. The files hold no value, only lines
 * that KnownSecrets makes.
 */
import type { Hdfs } from '../../hadoop/hdfs.ts';
import { MiB } from '../../runtime/bytes.ts';

/** The newest are kept. */
const MOST_LINES = 200_000;

export class FingerprintFolder {
  readonly cluster: string;
  /** Oldest first. */
  readonly lines = new Set<string>();
  /** Whether the last try to read it has succeeded. */
  isRead = false;
  readonly #uri: string;
  /** A file never changes, so it is read once. */
  #files: string[] = [];
  #adding: Promise<void> = Promise.resolve();

  constructor(cluster: string, uri: string) {
    this.cluster = cluster;
    this.#uri = uri;
  }

  async read(hdfs: Hdfs): Promise<void> {
    const listed = ((await hdfs.list(this.#uri)) ?? []).map(({ name }) => name).filter((name) => !name.startsWith('.'));
    for (const name of listed.filter((each) => !this.#files.includes(each))) {
      const text = await hdfs.readText(`${this.#uri}/${name}`, 16 * MiB);
      // Since the listing, a writer has put its lines into a newer file.
      if (text === undefined) return this.read(hdfs);
      for (const line of text.split('\n')) this.lines.add(line);
    }
    this.#files = listed;
    this.isRead = true;
  }

  /** Once this has ended, HDFS has the lines. `name` must be new. */
  add(hdfs: Hdfs, name: string, lines: string[]): Promise<void> {
    const added = this.#adding.then(() => this.#merge(hdfs, name, lines));
    this.#adding = added.catch(() => {});
    return added;
  }

  /** HDFS replaces no file safely. So a writer makes a new one, and removes only those whose lines it has taken over. */
  async #merge(hdfs: Hdfs, name: string, lines: string[]): Promise<void> {
    const hasAll = (): boolean => lines.every((line) => this.lines.has(line));
    if (!hasAll()) await this.read(hdfs);
    if (hasAll()) return;
    const older = this.#files;
    await hdfs.create(`${this.#uri}/${name}`, [...new Set([...this.lines, ...lines])].slice(-MOST_LINES).join('\n'));
    for (const line of lines) this.lines.add(line);
    for (const old of older) await hdfs.remove(`${this.#uri}/${old}`);
  }
}
