/** Takes the journal to the cluster or folder that the spec names. */
import { journalFormat } from '../../../ledger/job/codec.ts';
import { moveJournalTo } from '../../hosts/journal.ts';
import type { Moving } from '../check-spec.ts';
import type { Step, World } from '../world.ts';

export function moveJournal(world: World, { stateFolder }: Moving): Step {
  const { ledger } = world;
  const { inherited, stateFolders } = ledger;
  const cluster = stateFolders[0]?.cluster;
  // What a deleted namesake has left stays where the journal was found.
  if (typeof inherited === 'object' && cluster !== undefined && inherited.cluster === undefined)
    return { ledger: { ...ledger, inherited: { ...inherited, cluster } } };
  return moveJournalTo(world, journalFormat, stateFolder);
}
