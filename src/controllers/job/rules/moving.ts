/** Takes the journal to the cluster or folder that the spec names. */
import { journalFormat } from '../../../ledger/job/codec.ts';
import { moveHome } from '../../hosts/journal.ts';
import type { Moving } from '../check-spec.ts';
import type { Step, World } from '../world.ts';

export function moveJournal(world: World, { home }: Moving): Step {
  const { ledger } = world;
  const { inherited, homes } = ledger;
  const cluster = homes[0]?.cluster;
  // What a deleted namesake has left stays where the journal was found.
  if (typeof inherited === 'object' && cluster !== undefined && inherited.cluster === undefined)
    return { ledger: { ...ledger, inherited: { ...inherited, cluster } } };
  return moveHome(world, journalFormat, home);
}
