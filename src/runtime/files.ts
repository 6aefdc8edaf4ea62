import PQueue from 'p-queue';
import type { Bytes } from './bytes.ts';

export interface Entry {
  name: string;
  isFolder: boolean;
  size: number;
  modifiedAt: number;
}

/**
 * What HDFS and object stores have in common. `undefined` means that the server itself said "not found".
 * Every call has a deadline, and fails with Unreachable or Refused.
 */
export interface Files {
  /** The URI in full, as containers need it; `undefined` if it is not in a place that this client serves. */
  qualify(uri: string): string | undefined;
  status(uri: string): Promise<Entry | undefined>;
  list(folder: string): Promise<Entry[] | undefined>;
  open(uri: string): Promise<Bytes | undefined>;
  /** Removes a file, or a folder with all in it. A missing one is no error. */
  remove(uri: string): Promise<void>;
  /** Removes files that lie below one folder, where that takes fewer calls than `remove` would. */
  removeFiles?(uris: string[]): Promise<void>;
}

export async function removeFiles(files: Files, uris: string[]): Promise<void> {
  await (files.removeFiles?.(uris) ??
    new PQueue({ concurrency: 8 }).addAll(uris.map((uri) => () => files.remove(uri))));
}

/** All files below a folder, each with its path in there as its name. */
export async function filesUnder(files: Files, root: string): Promise<Entry[]> {
  const [folders, found] = [[''], [] as Entry[]];
  for (const folder of folders) {
    for (const entry of (await files.list(`${root}/${folder}`)) ?? []) {
      if (entry.isFolder) folders.push(`${folder}${entry.name}/`);
      else found.push({ ...entry, name: folder + entry.name });
    }
  }
  return found;
}
