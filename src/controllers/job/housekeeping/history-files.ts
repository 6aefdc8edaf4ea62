/** Reads and writes a job's history on HDFS: `<day>.<n>.jsonl` for each day (UTC) on which something happened. */
import type { Hdfs } from '../../../hadoop/hdfs.ts';
import { changedAt, type HistoryEntry, merged, parseLine } from '../../../ledger/history.ts';
import { MiB } from '../../../runtime/bytes.ts';
import { sameJson } from '../../../runtime/ids.ts';
import { NotYet } from '../../../runtime/problem.ts';

const DAYS_KEPT = 35;
/** Of a day with more, the first and the last are kept. */
const MOST_IN_A_DAY = 200;

const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

interface DayFile {
  uri: string;
  day: string;
  n: number;
}

/** Oldest first. */
async function filesIn(hdfs: Hdfs, folder: string): Promise<DayFile[]> {
  const files = ((await hdfs.list(folder)) ?? []).flatMap(({ name }) => {
    const [, day, n] = /^(\d{4}-\d\d-\d\d)\.(\d+)\.jsonl$/.exec(name) ?? [];
    return day ? [{ uri: `${folder}/${name}`, day, n: Number(n) }] : [];
  });
  return files.sort((a, b) => a.day.localeCompare(b.day) || a.n - b.n);
}

async function readFiles(hdfs: Hdfs, files: DayFile[]): Promise<HistoryEntry[]> {
  const texts: string[] = [];
  for (const { uri } of files) texts.push((await hdfs.readText(uri, 4 * MiB)) ?? '');
  return texts.flatMap((text) => text.split('\n').flatMap(parseLine));
}

export const readHistory = async (hdfs: Hdfs, folder: string): Promise<HistoryEntry[]> =>
  readFiles(hdfs, await filesIn(hdfs, folder));

/** HDFS replaces no file safely, so a day gets a file with the next number, and then loses the older ones. */
async function extendDay(hdfs: Hdfs, base: string, files: DayFile[], entries: HistoryEntry[]): Promise<void> {
  const stored = merged(await readFiles(hdfs, files));
  const all = merged([...stored, ...entries]);
  const kept = all.toSpliced(MOST_IN_A_DAY / 2, Math.max(all.length - MOST_IN_A_DAY, 0));
  if (files.length === 1 && sameJson(kept, stored)) return;
  const text = kept.map((each) => `${JSON.stringify(each)}\n`).join('');
  if (!(await hdfs.create(`${base}.${(files.at(-1)?.n ?? 0) + 1}.jsonl`, text)))
    throw new NotYet('Superseded', 'Somebody else is writing the history.');
  for (const { uri } of files) await hdfs.remove(uri);
}

/** Adds what is new among the entries, and removes the days that are too many. */
export async function writeHistory(hdfs: Hdfs, folder: string, entries: HistoryEntry[]): Promise<void> {
  const files = await filesIn(hdfs, folder);
  const newest = files.at(-1)?.day ?? '';
  const dayFor = (each: HistoryEntry): string => dayOf(changedAt(each));
  // What had last changed before the newest stored day was written then, and is not worth reading again.
  const fresh = entries.filter((each) => dayFor(each) >= newest);
  const days = [...new Set([...files.map(({ day }) => day), ...fresh.map(dayFor)])].sort();
  for (const [index, day] of days.entries()) {
    const ofDay = files.filter((file) => file.day === day);
    const added = fresh.filter((each) => dayFor(each) === day);
    if (added.length > 0) await extendDay(hdfs, `${folder}/${day}`, ofDay, added);
    else if (index < days.length - DAYS_KEPT) for (const { uri } of ofDay) await hdfs.remove(uri);
  }
}
