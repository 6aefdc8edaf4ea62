import type { Settings } from '../flink/flink.ts';
import { parseMemory } from '../flink/settings.ts';
import { memoryForFlink } from '../flink/units.ts';
import { MiB } from '../runtime/bytes.ts';
import { itemsOf, lastPartOf } from './lists.ts';

/** Hands each option out once, so that those that no field has taken are left. */
export class Options {
  readonly rest: Map<string, string>;
  readonly notes: string[] = [];

  constructor(settings: Settings) {
    this.rest = new Map(Object.entries(settings));
  }

  text(key: string): string | undefined {
    const value = this.rest.get(key);
    this.rest.delete(key);
    return value;
  }

  number(key: string): number | undefined {
    const value = this.text(key);
    if (value === undefined || /^\d+$/.test(value.trim())) return value === undefined ? undefined : Number(value);
    // To Flink, -1 means the default.
    if (value.trim() !== '-1') this.notes.push(`${key} is left out: "${value}" is not a whole number.`);
    return undefined;
  }

  /** Flink 1's client on YARN takes the `old` option for the same size. */
  memory(key: string, old: string): string | undefined {
    const [current, earlier] = [this.text(key), this.text(old)];
    const value = current ?? earlier;
    if (value?.includes('$')) return value;
    const mebibytes = value === undefined ? 0 : parseMemory(memoryForFlink(value, key), key) / MiB;
    return value && /^\d+\s*(b|bytes)?$/.test(value) && Number.isInteger(mebibytes) ? `${mebibytes}m` : value;
  }

  list(key: string): string[] {
    return itemsOf(this.text(key) ?? '');
  }

  /** The operator reads files from HDFS or a URL, never from the machine that ran Flink's client. */
  remote(place: string): string {
    const slash = isFolder(place) ? '/' : '';
    if (/^(hdfs|viewfs|https?):/i.test(place)) return /^http/i.test(place) ? place : place.replace(/\/*$/, slash);
    const path = place.replace(/^(file|local):(\/\/)?/, '');
    const uri = `hdfs:///jobs/${lastPartOf(path)}`;
    const [from, to] = [path, uri].map((word) =>
      /^[\w/:.+=@~-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`,
    );
    const upload =
      path.endsWith('.jar') && !path.includes('://')
        ? `flink-yarn upload ${from} --to ${to}`
        : `hdfs dfs -put ${from} ${to}`;
    this.notes.push(`${place} is not on HDFS. Put it there: ${upload}`);
    return uri + slash;
  }
}

/** A guess, since the files may be on another machine. A folder works without its last slash too. */
const isFolder = (place: string): boolean => place.endsWith('/') || !/\$|\.[a-z]\w+$/i.test(lastPartOf(place));
