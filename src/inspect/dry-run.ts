/** The operator's loop on a resource that is not applied, against the real cluster, with no effect on it. */
import { FLINK_READS, readOnly, restricted } from '../controllers/loop/reads.ts';
import { settle, type Settled } from '../controllers/loop/settle.ts';
import { type ActionContext, type Moment, needsJournal, type Step } from '../controllers/loop/step.ts';
import { reportOf } from '../controllers/loop/tasks.ts';
import type { Connect } from '../controllers/tenants.ts';
import type { FileStatus, Hdfs } from '../hadoop/hdfs.ts';
import type { Connection } from '../launch/tenant-clients.ts';

/** Of a file that would have been written, only the size is kept. */
function unwritten(hdfs: Hdfs): Hdfs {
  const created = new Map<string, FileStatus>();
  const skip = async (): Promise<void> => {};
  return restricted(hdfs, ['qualify', 'list', 'open', 'readText'], {
    status: async (uri) => created.get(uri) ?? hdfs.status(uri),
    async create(uri, content, mode = 0o600) {
      const size = typeof content === 'object' && 'size' in content ? content.size : Buffer.byteLength(content);
      created.set(uri, { name: uri.replace(/.*\//, ''), isFolder: false, size, modifiedAt: 0, mode });
      return true;
    },
    makeFolder: skip,
    setModifiedAt: skip,
    remove: skip,
    removeIfEmpty: skip,
  });
}

/** The same clients, but none of them changes anything. */
export const forLooking = <C extends Connection>(real: C): C => ({
  ...readOnly(real),
  hdfs: unwritten(real.hdfs),
  flink: (address) =>
    restricted(real.flink(address), FLINK_READS, {
      triggerCheckpoint: async () => '',
      isCheckpointing: async () => false,
    }),
});

export const lookingOnly =
  (connect: Connect): Connect =>
  async (cluster, tenant) =>
    forLooking(await connect(cluster, tenant));

const MOST_ROUNDS = 50;

/** Decides, and runs each action that needs no journal entry, until the rules want nothing else of that kind. */
export async function dryRun<L, W extends Moment & { ledger: L }>(
  ctx: ActionContext,
  observed: W,
  decide: (world: W) => Step<L>,
): Promise<Settled<W>> {
  let world = observed;
  for (let round = 0; round < MOST_ROUNDS; round += 1) {
    const settled = settle(world, decide);
    const attempts = new Map(settled.world.attempts);
    const due = settled.wait.wants.filter(
      (action) => !needsJournal(action) && !action.every && !attempts.has(action.key),
    );
    if (due.length === 0) return settled;
    for (const action of due) {
      const outcome = await action.run({ ...ctx, confirm: async () => {} }).then(
        (value) => ({ value }),
        (error: unknown) => ({ failure: reportOf(error) }),
      );
      attempts.set(action.key, { running: false, outcome });
    }
    world = { ...settled.world, attempts };
  }
  throw new Error('The rules came to no decision');
}
