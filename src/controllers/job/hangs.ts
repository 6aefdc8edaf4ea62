import type { Step, World } from './world.ts';
export const watchProgress = (_world: World): Step | undefined => undefined;
