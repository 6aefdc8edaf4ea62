/** Flink writes an archive for each job that ends, and never removes one. */
import type { JobId } from '../flink/flink.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import type { Entry } from '../runtime/files.ts';

/** A FlinkJob that was lost with etcd may come back, and ask how its run has ended. So the newest always stay. */
const KEPT = 100;

/** Flink 1 writes `<job id>`. Flink 2 writes `<cluster id>/applications/<job id>/` for a job that came with a jar. */
async function archivesIn(hdfs: Hdfs, root: string): Promise<(Entry & { parent: string })[]> {
  const within = async (parent: string): Promise<(Entry & { parent: string })[]> =>
    ((await hdfs.list(parent)) ?? []).map((entry) => ({ ...entry, parent }));
  const found = [];
  for (const entry of await within(root))
    found.push(...(entry.isFolder ? await within(`${root}/${entry.name}/applications`) : [entry]));
  return found;
}

/** Removes the older archives from a folder of ours, except those that somebody may still read. */
export async function pruneArchives(hdfs: Hdfs, root: string, isNeeded: (job: JobId) => boolean): Promise<void> {
  const newestFirst = (await archivesIn(hdfs, root)).sort((a, b) => b.modifiedAt - a.modifiedAt);
  const unneeded = newestFirst.slice(KEPT).filter(({ name }) => !isNeeded(name));
  for (const { parent, name } of unneeded) await hdfs.remove(`${parent}/${name}`);
  for (const parent of new Set(unneeded.filter(({ isFolder }) => isFolder).map((each) => each.parent))) {
    await hdfs.removeIfEmpty(parent);
    await hdfs.removeIfEmpty(parent.replace(/\/applications$/, ''));
  }
}
