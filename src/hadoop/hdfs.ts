import type { Source } from '../runtime/bytes.ts';
import type { Entry, Files } from '../runtime/files.ts';

/** `hdfs://<authority>/<path>`, `hdfs:///<path>` or `/<path>`. As in Hadoop, the path is plain text, not percent-encoded. */
export type HdfsUri = string;

export interface FileStatus extends Entry {
  /** Permission bits, such as 0o644. */
  mode: number;
}

/** HDFS, as one user. */
export interface Hdfs extends Files {
  status(uri: HdfsUri): Promise<FileStatus | undefined>;
  list(folder: HdfsUri): Promise<FileStatus[] | undefined>;
  /** For small files: a longer one than `maxBytes` is refused. */
  readText(uri: HdfsUri, maxBytes: number): Promise<string | undefined>;
  /**
   * Creates the file and its parents, whole or not at all; false if it exists, in which case it is untouched.
   * While it is written it has a name that starts with a dot, in the same folder. `mode` defaults to 0o600.
   */
  create(uri: HdfsUri, content: string | Uint8Array | Source, mode?: number): Promise<boolean>;
  /** The same for a text that an upgrade's pause waits for. It does not wait for the file to be closed, so `modifiedAt` may yet change. */
  createAtOnce(uri: HdfsUri, text: string): Promise<boolean>;
  makeFolder(uri: HdfsUri, mode: number): Promise<void>;
  setModifiedAt(uri: HdfsUri, time: number): Promise<void>;
  /** Removes a folder only if it is empty, atomically. A missing or occupied one is no error. */
  removeIfEmpty(folder: HdfsUri): Promise<void>;
}
