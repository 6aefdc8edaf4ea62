import { withStage } from '../../../ledger/job/model.ts';
import type { In } from '../state.ts';
import type { Step, World } from '../world.ts';

/** The run is live after all. If it is no longer wanted, it is stopped like any other. */
export const revive = ({ ledger }: World, { run }: In<'Reappearing'>): Step => ({
  ledger: withStage(ledger, run, { stage: 'live' }),
});
