import { isReadableOn } from './hdfs.ts';

export const nameOf = (path) => path.split('/').at(-1);

/** Flink's magic number, and version 4 of its format. */
export const HEADER = 'I`g-\0\0\0\x04';

/** The 64 bits of the checkpoint's id follow. Files are text here, so the id's lowest byte must be below 128. */
export const headerOf = (id) => HEADER + String.fromCharCode(0, 0, 0, 0, 0, 0, id >> 8, id & 0xff);

/** What Flink's snapshots consist of. After its header, `_metadata` holds the uid of the program's state, and then the paths of its shared files. */
export class SnapshotsModel {
  /** How many files of state a new savepoint has beside its metadata. */
  parts = 0;
  /** Whether Flink's client of the file system encrypts what it writes, so that only Flink can read it. */
  encrypts = false;
  #partsByName = new Map();

  constructor(world) {
    this.world = world;
  }

  #writeMetadata(path, lines, id = 0) {
    const text = headerOf(id) + lines.join('\n');
    this.world.hdfs.create(`${path}/_metadata`, this.encrypts ? Buffer.from(text).toString('base64') : text);
  }

  #linesOf(path) {
    const stored = this.world.hdfs.readText(`${path}/_metadata`);
    const text = stored && this.encrypts ? Buffer.from(stored, 'base64').toString() : stored;
    return text?.slice(text.startsWith(HEADER) ? headerOf(0).length : 0).split('\n') ?? [];
  }

  uidOf(path) {
    return this.#linesOf(path)[0];
  }

  writeSavepoint(path, uid, id) {
    const names = Array.from({ length: this.parts }, (_, n) => `state-${n}`);
    this.#partsByName.set(nameOf(path), names);
    for (const name of names) this.world.hdfs.create(`${path}/${name}`, `${nameOf(path)} ${name}`);
    this.#writeMetadata(path, [uid], id);
  }

  /**
   * With `before`, the files of the checkpoint that it builds on, it is incremental: it adds a file in the run's own
   * folder, and may drop an older one, as a compaction does. Gives its files.
   */
  writeCheckpoint(path, uid, before) {
    const { hdfs, random } = this.world;
    if (!before) {
      this.#writeMetadata(path, [uid]);
      return [];
    }
    const added = path.replace(
      /chk-\d+$/,
      `shared/${random.hex(32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}`,
    );
    const dropped = before.length > 3 && !this.neverCompacts ? random.pick(before.slice(0, 4)) : undefined;
    const files = [...before.filter((file) => file !== dropped), added];
    hdfs.create(added, 'sst');
    this.#writeMetadata(path, [uid, ...files]);
    return files;
  }

  sharedFilesOf(path) {
    return this.#linesOf(path).slice(1);
  }

  /** As Flink deletes a checkpoint, but for the files that a later one uses. */
  discard(path, stillUsed = []) {
    const { hdfs } = this.world;
    for (const file of this.sharedFilesOf(path)) if (!stillUsed.includes(file)) hdfs.erase(file);
    hdfs.erase(path);
  }

  /** Gives the uid, if the cluster can read it. */
  read(path, cluster) {
    const { hdfs, promises } = this.world;
    if (!isReadableOn(cluster, path)) return undefined;
    const uid = this.uidOf(path);
    const isCopied = (name) => hdfs.readText(`${path}/${name}`) === `${nameOf(path)} ${name}`;
    const isWhole =
      (this.#partsByName.get(nameOf(path)) ?? []).every(isCopied) &&
      this.sharedFilesOf(path).every((file) => hdfs.exists(file));
    if (uid !== undefined && !isWhole)
      promises.break('Never without its state', `${path} is restored, and is not whole`);
    return uid;
  }
}
